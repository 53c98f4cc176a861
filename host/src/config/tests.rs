use super::*;

const START: &str = r#"
[agent]
elsewhere = true
[[keys]]
name = "ops"
role = "issuer"
secret = "0123456789abcdef-ops"
"#;

const ROLES: &str = "[sources.roles]\nkind = \"file\"\npath = \"roles.json\"\nagent_writable = false\n";

fn load(text: &str) -> Result<Config, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("regrant.toml");
    std::fs::write(&path, text).unwrap();
    Config::load(&path, &[])
}

/// The field, the message and the line of a configuration's error.
fn fault(text: &str) -> (String, String, usize) {
    let Err(Error::Invalid { field, message }) = load(text) else { panic!("it loads: {text}") };
    let (message, line) = message.rsplit_once(", line ").unwrap();
    (field, message.to_owned(), line.trim_end_matches(')').parse().unwrap())
}

#[test]
fn settings_that_are_left_out_have_their_defaults() {
    let config = load(&format!("{START}{ROLES}")).unwrap();
    assert_eq!(config.listen.to_string(), values::DEFAULT_LISTEN);
    assert_eq!(config.budget.0, 512_000_000);
    assert_eq!(config.sources["roles"].1.timeout.as_secs(), 5);
    assert!(config.keys[0].values);
}

#[test]
fn sizes_and_durations_are_read_with_their_units() {
    let config = load(&format!("max_memory = \"1 GiB\"{START}{ROLES}timeout = \"1.5s\"")).unwrap();
    assert_eq!(config.budget.0, 1 << 30);
    assert_eq!(config.sources["roles"].1.timeout.as_millis(), 1500);
}

#[test]
fn an_error_names_its_field_and_its_line() {
    let cases = [
        (format!("lisen = 1{START}"), "lisen", 1, "the keys here are listen"),
        (format!("listen = \"nowhere\"{START}"), "listen", 1, "an address and a port"),
        (format!("{START}valeus = true"), "keys[0].valeus", 8, "unknown key"),
        (format!("{START}{ROLES}watch = \"/role\""), "sources.roles.watch", 12, "expected a sequence"),
        (format!("{START}{ROLES}timeout = 5"), "sources.roles.timeout", 12, "a duration"),
        (format!("{START}[mcp.shop]\nrecipient = \"a\""), "mcp.shop.upstream", 8, "is required"),
    ];
    for (text, field, line, words) in cases {
        let found = fault(&text);
        assert_eq!((found.0.as_str(), found.2), (field, line));
        assert!(found.1.contains(words), "{}", found.1);
    }
}

#[test]
fn an_error_quotes_no_value() {
    for text in [START.replace("\"issuer\"", "\"hunter2\""), format!("allow_plaintext = \"hunter2\"{START}")]
    {
        assert!(!fault(&text).1.contains("hunter2"));
    }
}

#[test]
fn a_checker_may_ask_only_on_a_source_that_turns_some_records_down() {
    let text = format!("{START}requests = [\"roles\"]\n{ROLES}");
    assert_eq!(fault(&text).0, "keys[0].requests");
    assert!(load(&format!("{text}require = {{ \"/role\" = \"admin\" }}")).is_ok());
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let config = load(&format!("\u{feff}{START}{ROLES}").replace('\n', "\r\n")).unwrap();
    assert_eq!(config.keys[0].secret, "0123456789abcdef-ops");
}

//! Strings as they are read, and values as they are written.
#![cfg(test)]

use regrant_json::{Document, Value};

fn written(text: &str, write: impl Fn(Value<'_>) -> String) -> String {
    write(Document::parse(text).unwrap().root())
}

#[test]
fn each_escape_stands_for_its_character() {
    let decoded = written(r#""\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00""#, |value| value.as_str().unwrap().into());
    assert_eq!(decoded, "\"\\/\u{8}\u{c}\n\r\té😀");
}

#[test]
fn a_bare_control_character_is_refused_anywhere_in_a_string() {
    for character in '\0'..=' ' {
        for at in 0..20 {
            let text = format!("\"{}{character}{}\"", "a".repeat(at), "a".repeat(20 - at));
            assert_eq!(Document::parse(&text).is_ok(), character == ' ', "{text:?}");
        }
    }
}

#[test]
fn canonical_text_has_one_spelling_and_keys_in_order() {
    let text = r#"{"ba": [ 1.50, -0, 1E2 ], "b": "\u00e9\/", "az": null, "aaa": true, "": {}}"#;
    let canonical = r#"{"":{},"aaa":true,"az":null,"b":"é/","ba":[15e-1,0,1e2]}"#;
    assert_eq!(written(text, |value| value.to_canonical()), canonical);
}

#[test]
fn what_is_blanked_is_written_as_null() {
    let document = Document::parse(r#"["secret",2]"#).unwrap();
    document.root().retain(|place, _| place == Err(1));
    let first = document.root().elements().next().unwrap();
    assert_eq!(
        [first.to_json(), first.to_canonical(), document.root().to_json()],
        ["null", "null", "[null,2]"]
    );
}

#[test]
fn pretty_text_is_indented_by_depth() {
    let pretty = "{\n  \"a\": [\n    1.50,\n    {}\n  ],\n  \"b\": null\n}";
    assert_eq!(written(r#"{"a":[1.50,{ }],"b":null}"#, |value| value.to_pretty()), pretty);
}

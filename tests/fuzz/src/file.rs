//! What the YAML and TOML readers write is JSON, and YAML that is also JSON keeps its value.
#![no_main]

use regrant::fuzzing::{toml_to_json, yaml_to_json};
use regrant_json::{Document, Fault};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let yaml = yaml_to_json(text).ok();
    for json in yaml.iter().chain(&toml_to_json(text).ok()) {
        let fault = Document::parse(json).err().map(|error| error.fault);
        assert!(matches!(fault, None | Some(Fault::TooDeep | Fault::HugeExponent)), "{json}");
    }
    if let (Some(yaml), Ok(json)) = (&yaml, Document::parse(text)) {
        assert!(Document::parse(yaml).unwrap().root() == json.root(), "{yaml}");
    }
});

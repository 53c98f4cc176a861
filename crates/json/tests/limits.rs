//! Where the parser stops, and what it says there.
#![cfg(test)]

use regrant_json::{Document, Fault, Pointer};

#[test]
fn every_prefix_of_a_document_is_cut_off() {
    let text = r#"{"a": ["\n\u00e9\ud83d\ude00", -1.5e+3, true, false, null, {}]}"#;
    assert!(Document::parse(text).is_ok());
    for end in 0..text.len() {
        assert_eq!(Document::parse(text.split_at(end).0).unwrap_err().fault, Fault::CutOff, "{end}");
    }
    assert!(matches!(Document::parse(r#""\u00g"#).unwrap_err().fault, Fault::Expected(_)));
}

#[test]
fn nesting_stops_after_100_levels() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        let nested = |levels| format!("{}1{}", open.repeat(levels), close.repeat(levels));
        assert!(Document::parse(&nested(100)).is_ok());
        assert_eq!(Document::parse(&nested(101)).unwrap_err().fault, Fault::TooDeep);

        let envelope = format!("[{},{}]", nested(100), nested(101));
        let document = Document::parse_envelope(&envelope, 2).unwrap();
        assert_eq!(
            document.root().elements().map(|part| part.is_too_deep()).collect::<Vec<_>>(),
            [false, true]
        );
    }
}

#[test]
fn an_exponent_may_have_30_digits() {
    let number = |digits| format!("1e-{}", "9".repeat(digits));
    assert!(Document::parse(&number(30)).is_ok());
    assert_eq!(Document::parse(&number(31)).unwrap_err().fault, Fault::HugeExponent);
}

#[test]
fn a_pointer_may_have_100_steps() {
    assert!(Pointer::exact(&"/a".repeat(100)).is_ok());
    assert!(Pointer::exact(&"/a".repeat(101)).unwrap_err().to_string().contains("100 levels"));
}

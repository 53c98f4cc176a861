//! Equality where its short cuts could go wrong.
#![cfg(test)]

use regrant_json::{Document, Value, same_text};

/// Whether two texts are equal with every array unordered.
fn same_unordered(a: &str, b: &str) -> bool {
    fn mark(value: Value<'_>) {
        value.mark_unordered();
        value.elements().chain(value.members().map(|(_, child)| child)).for_each(mark);
    }
    let [a, b] = [a, b].map(|text| Document::parse(text).unwrap());
    [a.root(), b.root()].into_iter().for_each(mark);
    assert_eq!(a.root() == b.root(), a.root().to_canonical() == b.root().to_canonical());
    a.root() == b.root()
}

#[test]
fn a_change_to_any_one_byte_of_a_text_is_seen() {
    for length in 0..40 {
        let text = "a".repeat(length);
        assert!(same_text(&text, &text.clone()) && !same_text(&text, &format!("{text}a")));
        for at in 0..length {
            let changed: String = (0..length).map(|index| if index == at { 'b' } else { 'a' }).collect();
            assert!(!same_text(&text, &changed), "{changed}");
        }
    }
}

#[test]
fn elements_with_one_hash_are_still_told_apart() {
    assert!(same_unordered("[1,10,100]", "[100,1,10]"));
    assert!(!same_unordered("[1,10,10]", "[10,1,1]"));
    assert!(same_unordered(r#"[{"a":1,"b":2},{"a":2,"b":1}]"#, r#"[{"a":2,"b":1},{"b":2,"a":1}]"#));
    assert!(!same_unordered(r#"[{"a":1,"b":2}]"#, r#"[{"a":2,"b":1}]"#));
}

/// Work that doubled at each level would never end.
#[test]
fn unordered_arrays_may_nest_to_the_limit() {
    let nested = |inner| format!("{}{inner}{}", "[".repeat(100), "]".repeat(100));
    assert!(!same_unordered(&nested("1"), &nested("10")));
    assert!(same_unordered(&nested("1,2"), &nested("2,1")));
}

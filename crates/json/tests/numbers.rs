//! Numbers as integers and as doubles.
#![cfg(test)]

use regrant_json::{Document, decimal_to_f64};

#[test]
fn a_double_agrees_with_the_standard_library() {
    let double = |text: &str| Document::parse(text).unwrap().root().as_f64();
    for short in ["0", "72", "-1.5", "0.1", "25e-2", "7200E+3", "87659.9999999997", "1e999", "1e-999"] {
        assert_eq!(double(short), short.parse().ok(), "{short}");
    }
    for long in
        ["0.000002777777777777778", "87659.99999999972222222222222", "123456789012345678901234567e-25"]
    {
        assert!((double(long).unwrap() / long.parse::<f64>().unwrap() - 1.0).abs() < 1e-15, "{long}");
    }
    assert_eq!(double(r#""1""#), None);
}

#[test]
fn a_decimal_has_digits_and_at_most_one_point() {
    assert_eq!(["1.5", ".5", "007", "2."].map(decimal_to_f64), [1.5, 0.5, 7.0, 2.0].map(Some));
    assert_eq!(["", ".", "1.2.3", "1e3", "-1"].map(decimal_to_f64), [None; 5]);
}

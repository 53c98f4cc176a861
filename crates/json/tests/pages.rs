//! What looks like the first page of a list, and what does not.
#![cfg(test)]

use regrant_json::Document;

fn sign(text: &str, as_sent: bool) -> Option<String> {
    Document::parse(text).unwrap().root().sign_of_first_page(as_sent)
}

#[test]
fn a_next_page_field_is_named_however_it_is_spelt() {
    let pages = [
        (r#"{"items":[1],"next_token":"2"}"#, "/next_token"),
        (r#"{"NEXT_TOKEN":"2"}"#, "/NEXT_TOKEN"),
        (r#"{"hasmore":true}"#, "/hasmore"),
        (r#"{"ne\u0078t_page":2}"#, "/next_page"),
        (r#"{"@odata.nextLink":"x"}"#, "/@odata.nextLink"),
        (r#"{"next":"https://example.com/2"}"#, "/next"),
        (r#"{"next":"?page=2"}"#, "/next"),
        (r#"{"links":{"next":2}}"#, "/links/next"),
        (r#"{"metadata":{"continue":"abc"}}"#, "/metadata/continue"),
        (r#"{"totalResults":2,"Resources":[1]}"#, "/totalResults"),
    ];
    for (page, field) in pages {
        assert_eq!(sign(page, false), Some(format!("\"{field}\", a sign of another page")));
    }
}

#[test]
fn a_last_page_and_an_ordinary_record_show_no_sign() {
    let wholes = [
        r#"{"has_more":false,"next_cursor":"","nextLink":null}"#,
        r#"{"next":"review"}"#,
        r#"{"role":{"next_token":"2"}}"#,
        r#"{"totalResults":1,"Resources":[1]}"#,
    ];
    for whole in wholes {
        assert_eq!(sign(whole, true), None, "{whole}");
    }
}

#[test]
fn a_bare_list_of_exactly_100_is_a_sign_only_as_a_service_sent_it() {
    let list = |count| format!("[{}]", vec!["0"; count].join(","));
    assert!(sign(&list(100), true).unwrap().contains("exactly 100"));
    assert_eq!([sign(&list(99), true), sign(&list(101), true), sign(&list(100), false)], [None, None, None]);
    assert_eq!(sign(&format!(r#"{{"Resources":{}}}"#, list(100)), true), None);
}

//! Errors that a service sends with status 200.

use regrant_json::{Kind, Value};

use super::{inside, is_one_of, is_set, names, whole_number};

/// Fields that report an error whenever they are set.
const ERRORS: &str = "error errors err errorcode errorcodes errormessage errormessages errormsg errcode errmsg \
    errno errordescription errorsummary errortype odataerror fault faultcode faultstring exception";
/// Fields that report an error by being false.
const OUTCOMES: &str = "ok success successful succeeded issuccess";
/// Fields that report an error by a word, or by an HTTP status.
const STATUSES: &str = "status statuscode httpstatus httpcode code result stat type";
const FAILURES: &str = "error err fail failed failure fatal unavailable busy timeout";
/// Fields in which an error is explained.
const MESSAGES: &str = "message msg detail";
/// What else an error holds. Alone, these describe no subject.
const TRAPPINGS: &str = "title reason description details data instance path timestamp time requestid \
    traceid correlationid retry retryafter documentationurl schemas scimtype kind apiversion metadata meta";

/// A sentence that says why an answer is an error, and not the subject's record.
pub fn error_sign(body: Value<'_>) -> Option<String> {
    let (mut failure, mut message, mut has_facts) = (None, None, false);
    for (key, value) in body.members() {
        let mut letters = [0; names::MAX_NAME];
        let count = letters
            .iter_mut()
            .zip(key.bytes().filter(u8::is_ascii_alphabetic))
            .map(|(to, from)| *to = from)
            .count();
        let name = letters.get(..count).and_then(|letters| str::from_utf8(letters).ok()).unwrap_or_default();
        if is_one_of(name, ERRORS) {
            if reports_error(name, value) {
                return Some(sentence(&key));
            }
        } else if is_one_of(name, OUTCOMES) {
            failure = failure.or((!is_set(value)).then_some(key));
        } else if is_one_of(name, STATUSES) && is_failure(value) {
            failure = failure.or(Some(key));
        } else if is_one_of(name, MESSAGES) {
            message = message.or(is_set(value).then_some(key));
        } else if is_one_of(name, "data result") {
            has_facts |= is_set(value);
        } else {
            has_facts |= !is_one_of(name, TRAPPINGS) && !is_one_of(name, STATUSES);
        }
    }
    // A record may have a status of "failed", or a message. It has facts as well, and rarely both of those.
    match (failure, message) {
        (Some(key), Some(_)) => Some(sentence(&key)),
        (Some(key), None) | (None, Some(key)) if !has_facts => Some(sentence(&key)),
        _ => None,
    }
}

fn reports_error(name: &str, value: Value<'_>) -> bool {
    let is_a_count = name.eq_ignore_ascii_case("errors") && value.kind() == Kind::Number;
    let says_fine = value.as_str().is_some_and(|text| is_one_of(&text, "ok success"));
    is_set(value) && !is_a_count && !says_fine
}

fn is_failure(value: Value<'_>) -> bool {
    whole_number(value).is_some_and(|status| (400..600).contains(&status))
        || value.as_str().is_some_and(|word| is_one_of(&word, FAILURES))
}

fn sentence(key: &str) -> String {
    format!("the answer reports an error in \"{}\"", inside(key, ""))
}

//! Numbers as YAML and TOML spell them, as JSON numbers with the same exact value.

/// From a decimal such as `+007`, `.5`, `1.` or `1e3`. None for anything else.
pub fn decimal(text: &str) -> Option<String> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) =
        text.split_once(['e', 'E']).map_or((text, None), |(mantissa, exponent)| (mantissa, Some(exponent)));
    let (whole, fraction) = unsigned(mantissa).split_once('.').unwrap_or((unsigned(mantissa), ""));
    let exponent_is_valid =
        exponent.map(unsigned).is_none_or(|digits| !digits.is_empty() && is_digits(digits));
    if whole.len() + fraction.len() == 0 || !is_digits(whole) || !is_digits(fraction) || !exponent_is_valid {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    let mut json = format!("{}{whole}", if text.starts_with('-') { "-" } else { "" });
    if !fraction.is_empty() {
        json.extend([".", fraction]);
    }
    json.extend(exponent.into_iter().flat_map(|exponent| ["e", exponent]));
    Some(json)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// From digits in another base.
pub fn radix(digits: &str, radix: u32) -> Option<String> {
    u128::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))
        .map(|number| number.to_string())
}

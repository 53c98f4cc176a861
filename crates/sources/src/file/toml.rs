//! TOML as JSON, with numbers kept exact. Dates and times become strings.

use regrant_gate::{Outage, source::Unreachable};
use regrant_json::{line_and_column, push_string};
use toml::de::{DeTable, DeValue};

use super::number;

pub fn convert(text: &str) -> Result<String, Unreachable> {
    let table = DeTable::parse(text).map_err(|error| {
        let (line, column) = line_and_column(text, error.span().unwrap_or_default().start);
        Unreachable::new(
            Outage::Malformed,
            format_args!("not TOML: {} (line {line}, column {column})", error.message()),
        )
    })?;
    let json = to_json(&DeValue::Table(table.into_inner()));
    json.ok_or_else(|| {
        Unreachable::new(Outage::Malformed, "it holds a number that JSON cannot, such as inf or nan")
    })
}

/// None if the value holds a number that JSON cannot.
pub fn to_json(value: &DeValue<'_>) -> Option<String> {
    let mut out = String::new();
    write(value, &mut out).map(|()| out)
}

fn write(value: &DeValue<'_>, out: &mut String) -> Option<()> {
    match value {
        DeValue::String(text) => push_string(out, text),
        DeValue::Datetime(time) => push_string(out, &time.to_string()),
        DeValue::Boolean(flag) => *out += &flag.to_string(),
        DeValue::Integer(integer) if integer.radix() == 10 => *out += &number::decimal(integer.as_str())?,
        DeValue::Integer(integer) => *out += &number::radix(integer.as_str(), integer.radix())?,
        DeValue::Float(float) => *out += &number::decimal(float.as_str())?,
        DeValue::Array(elements) => {
            out.push('[');
            for (index, element) in elements.iter().enumerate() {
                *out += if index > 0 { "," } else { "" };
                write(element.get_ref(), out)?;
            }
            out.push(']');
        }
        DeValue::Table(members) => {
            out.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                *out += if index > 0 { "," } else { "" };
                push_string(out, key.get_ref());
                out.push(':');
                write(member.get_ref(), out)?;
            }
            out.push('}');
        }
    }
    Some(())
}

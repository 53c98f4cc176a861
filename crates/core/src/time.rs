//! Instants and lifetimes, to the microsecond.

use std::{fmt, ops::Range};

use regrant_json::decimal_to_f64;
use time::{
    OffsetDateTime, UtcDateTime,
    format_description::well_known::{Iso8601, Rfc3339},
};

use crate::{Error, limits::MAX_TTL_HOURS};

const HOUR: i64 = 3_600_000_000;
/// From the start of the year 1 to that of 9999, in microseconds since 1970.
const RANGE: Range<i64> = -62_135_596_800_000_000..253_370_764_800_000_000;

/// A point in time, to the microsecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(i64);

impl Instant {
    /// Reads an RFC 3339 or ISO 8601 time with an offset.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let iso = |_| OffsetDateTime::parse(&text.trim().replacen(' ', "T", 1), &Iso8601::PARSING);
        let time = OffsetDateTime::parse(text, &Rfc3339).or_else(iso).map_err(|_| Self::misspelt())?;
        Self::from_micros(
            time.unix_timestamp().saturating_mul(1_000_000).saturating_add(time.microsecond().into()),
        )
    }

    /// Reads a time as people type one: how long ago, such as `2h`; a date, which is its start in UTC; or a
    /// time with an offset.
    pub fn parse_typed(text: &str, now: Self) -> Result<Self, Error> {
        let text = text.trim();
        if let Some(milliseconds) = parse_duration(text).ok().filter(|_| !text.is_empty()) {
            return Self::from_micros(now.0.saturating_sub((milliseconds * 1000.0) as i64));
        }
        Self::parse(text).or_else(|_| Self::parse(&format!("{text}T00:00:00Z"))).map_err(|_| {
            let expected = "expected how long ago, such as 2h; a date, such as 2026-06-05; \
                            or a date, a time and an offset, such as 2026-06-05T14:02:00Z";
            Error::new("", expected)
        })
    }

    pub(crate) fn misspelt() -> Error {
        Error::new("", "expected a date, a time and an offset (RFC 3339), such as \"2026-06-04T20:00:00Z\"")
    }

    /// From microseconds since 1970.
    pub fn from_micros(micros: i64) -> Result<Self, Error> {
        if RANGE.contains(&micros) {
            Ok(Self(micros))
        } else {
            Err(Error::new("", "the time is out of range"))
        }
    }

    /// Microseconds since 1970.
    pub fn as_micros(self) -> i64 {
        self.0
    }

    /// Appends it as RFC 3339 in UTC, with no more decimals than it needs.
    pub(crate) fn write(self, out: &mut String) {
        let Ok(time) = UtcDateTime::from_unix_timestamp(self.0.div_euclid(1_000_000)) else { return };
        let ((year, month, day), (hour, minute, second)) = (time.to_calendar_date(), time.as_hms());
        push_digits(out, year.unsigned_abs(), 4);
        for (mark, number) in [('-', month.into()), ('-', day), ('T', hour), (':', minute), (':', second)] {
            out.push(mark);
            push_digits(out, number.into(), 2);
        }
        push_millionths(out, self.0.rem_euclid(1_000_000) as u32);
        out.push('Z');
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

/// Appends a number, with zeros in front up to `width`. Through `fmt`, this is a fifth of a small decision.
fn push_digits(out: &mut String, number: u32, width: u32) {
    if number > 9 || width > 1 {
        push_digits(out, number / 10, width.saturating_sub(1));
    }
    out.push(char::from(b'0' + (number % 10) as u8));
}

/// Appends a fraction as `.25`, or nothing if it is zero.
fn push_millionths(out: &mut String, mut digits: u32) {
    if digits > 0 {
        let mut width = 6;
        while digits.is_multiple_of(10) {
            (digits, width) = (digits / 10, width - 1);
        }
        out.push('.');
        push_digits(out, digits, width);
    }
}

/// Appends the hours of a record, which have at most six decimals.
pub(crate) fn push_hours(out: &mut String, hours: f64) {
    let millionths = (hours.abs() * 1e6).round() as u64;
    out.extend((hours < 0.0).then_some('-'));
    push_digits(out, (millionths / 1_000_000) as u32, 1);
    push_millionths(out, (millionths % 1_000_000) as u32);
}

/// Its hours, with the decimals that [`Ttl::from_hours`] needs to give the same microsecond back.
impl fmt::Display for Ttl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = format!("{}.{:012}", self.0 / HOUR, self.0 % HOUR * 2500 / 9);
        f.write_str(exact.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// The units of a duration, in milliseconds.
pub const DURATION_UNITS: [(&str, u32); 15] = [
    ("ms", 1),
    ("s", 1000),
    ("sec", 1000),
    ("second", 1000),
    ("seconds", 1000),
    ("m", 60_000),
    ("min", 60_000),
    ("minute", 60_000),
    ("minutes", 60_000),
    ("h", 3_600_000),
    ("hour", 3_600_000),
    ("hours", 3_600_000),
    ("d", 86_400_000),
    ("day", 86_400_000),
    ("days", 86_400_000),
];

/// The milliseconds of a duration such as `500ms`, `1.5h` or `1d 12h`. Lifetimes and time-outs are all written so.
pub fn parse_duration(text: &str) -> Result<f64, Error> {
    let misspelt =
        || Error::new("", "expected a number and a unit (ms, s, m, h or d), such as \"15m\" or \"1h30m\"");
    let (mut rest, mut total) = (text.trim(), 0.0);
    while !rest.is_empty() {
        let (number, tail) = split_while(rest, |c| c.is_ascii_digit() || c == '.');
        let (unit, tail) = split_while(tail.trim_start(), |c| c.is_ascii_alphabetic());
        let (_, milliseconds) = DURATION_UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(misspelt)?;
        total += decimal_to_f64(number).ok_or_else(misspelt)? * f64::from(*milliseconds);
        rest = tail.trim_start();
    }
    Ok(total)
}

/// How long a grant lasts: more than nothing, and at most [`MAX_TTL_HOURS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ttl(i64);

impl Ttl {
    /// Rounded to the microsecond.
    pub fn from_hours(hours: f64) -> Result<Self, Error> {
        let micros = (hours * HOUR as f64).round();
        if micros >= 1.0 && hours <= f64::from(MAX_TTL_HOURS) {
            return Ok(Self(micros as i64));
        }
        Err(Error::new("", format_args!("must be above 0 and at most {} hours (ten years)", MAX_TTL_HOURS)))
    }

    /// Reads a duration such as `15m`, `1.5h` or `1d 12h`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::from_hours(parse_duration(text)? / 3_600_000.0)
    }

    /// Takes the lifetime of a request for a grant, which gives it in exactly one of two ways.
    pub fn requested(ttl_hours: Option<f64>, ttl: Option<&str>) -> Result<Self, Error> {
        match (ttl_hours, ttl) {
            (Some(hours), None) => Self::from_hours(hours).map_err(|error| error.within("ttl_hours")),
            (None, Some(text)) => Self::parse(text).map_err(|error| error.within("ttl")),
            _ => Err(Error::new("ttl", "give either ttl, such as \"15m\", or ttl_hours")),
        }
    }

    /// The same, unless `micros` is shorter.
    pub(crate) fn at_most(self, micros: i64) -> Self {
        Self(self.0.min(micros.max(1)))
    }

    /// As a grant's `ttl_hours`.
    pub fn as_hours(self) -> f64 {
        self.0 as f64 / HOUR as f64
    }

    /// Its exact length.
    pub fn as_micros(self) -> i64 {
        self.0
    }
}

fn split_while(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at_checked(text.find(|c| !test(c)).unwrap_or(text.len())).unwrap_or((text, ""))
}

/// Microseconds as a record's hours: to six decimal places.
pub fn hours(micros: i64) -> f64 {
    (micros as f64 / 3600.0).round() / 1e6
}

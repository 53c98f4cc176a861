//! What the SQL sources share: placeholders, and rows as a document.

use regrant_core::limits::MAX_READING;
use regrant_gate::{
    Error,
    source::{Reading, Subject, Unreachable, parse, scope},
    support::offload,
};

use crate::Template;

/// A query whose placeholders have become bound parameters.
#[derive(Clone)]
pub struct Query {
    pub sql: String,
    names: Vec<String>,
}

impl Query {
    /// `marker` is what the database puts before a parameter's number.
    pub fn new(text: &str, marker: char) -> Result<Self, Error> {
        let mut names: Vec<String> = Vec::new();
        let sql = Template::new(text.trim().trim_end_matches(';')).fill(|before, name| {
            match (is_quoted(before), name) {
                (true, "subject") => {
                    return Err(Error::invalid(
                        "query",
                        "has {subject} in quotes; leave them out, since it is a bound parameter",
                    ));
                }
                // Such as the array literal '{admin}'.
                (true, _) => return Ok(format!("{{{name}}}")),
                _ => names.push(name.to_owned()),
            }
            Ok(format!("{marker}{}", names.len()))
        })?;
        Ok(Self { sql, names })
    }

    pub fn accepts(&self, subject: &Subject) -> Result<(), Error> {
        self.parameters(subject, self.names.len()).map(drop)
    }

    /// For PostgreSQL: the highest `$N` outside strings and comments.
    #[cfg(feature = "postgres")]
    pub fn count_parameters(&self) -> usize {
        let numbers = self.sql.match_indices('$').filter_map(|(at, _)| {
            let (before, after) = self.sql.split_at(at + 1);
            let digits = after.split(|c: char| !c.is_ascii_digit()).next()?;
            digits.parse().ok().filter(|_| !is_quoted(before))
        });
        numbers.max().unwrap_or(0)
    }

    /// The values for a statement with `count` parameters. One that is written in the database's
    /// own way, such as `$1` or `?`, is the subject.
    pub fn parameters<'a>(&self, subject: &'a Subject, count: usize) -> Result<Vec<&'a str>, Error> {
        match (self.names.len(), count) {
            (0, 1) => Ok(vec![subject.get("subject")?]),
            (named, _) if named == count => self.names.iter().map(|name| subject.get(name)).collect(),
            _ => Err(Error::invalid("query", "has several parameters; write each as {name}")),
        }
    }
}

/// Whether a string or a comment is open at the end of `sql`.
fn is_quoted(mut sql: &str) -> bool {
    let spans = [("'", "'"), ("\"", "\""), ("--", "\n"), ("/*", "*/")];
    while let Some((_, rest, close)) = (spans.iter())
        .filter_map(|(open, close)| sql.split_once(open).map(|(before, rest)| (before, rest, close)))
        .min_by_key(|(before, ..)| before.len())
    {
        match rest.split_once(close) {
            Some((_, after)) => sql = after,
            None => return true,
        }
    }
    false
}

/// The rows of one answer, each a JSON object.
pub struct Rows {
    rows: Vec<String>,
    size: usize,
    charge: Box<dyn Fn(usize) -> Result<(), Unreachable> + Send + Sync>,
}

impl Rows {
    /// They are charged to the read that is under way on this task.
    pub fn new() -> Self {
        Self { rows: Vec::new(), size: 0, charge: Box::new(scope::charger()) }
    }

    pub fn push(&mut self, row: String) -> Result<(), Unreachable> {
        (self.charge)(row.len() + 1)?;
        self.size += row.len() + 1;
        self.rows.push(row);
        if self.size > MAX_READING { Err(Unreachable::too_large()) } else { Ok(()) }
    }

    /// No row is gone. One is an object, unless `always_list`. Several are an array, sorted by
    /// value, since a database may send the same rows in any order.
    pub fn finish(self, always_list: bool) -> Result<Reading, Unreachable> {
        let mut rows = self.rows;
        if rows.is_empty() || (rows.len() == 1 && !always_list) {
            return Ok(rows.pop().map_or(Reading::Gone, Reading::Document));
        }
        let keyed = rows.iter().map(|row| Ok((parse(row)?.root().to_canonical(), row.as_str())));
        let keyed = offload::sized(self.size, || {
            let mut keyed = keyed.collect::<Result<Vec<_>, Unreachable>>()?;
            keyed.sort_unstable();
            Ok::<_, Unreachable>(keyed)
        })?;
        Ok(Reading::Document(format!(
            "[{}]",
            keyed.iter().map(|(_, row)| *row).collect::<Vec<_>>().join(",")
        )))
    }
}

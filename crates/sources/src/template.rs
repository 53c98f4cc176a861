//! Texts that have places for a subject.

use regrant_gate::Error;

/// A text with `{name}` placeholders. Braces around anything but a name are plain text.
#[derive(Clone, Debug)]
pub struct Template {
    /// Each placeholder's name, after the plain text before it.
    pub places: Vec<(String, String)>,
    /// The plain text after the last.
    pub tail: String,
}

impl Template {
    /// Finds the placeholders.
    pub fn new(text: &str) -> Self {
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let mut pieces = text.split('{');
        let (mut places, mut tail) = (Vec::new(), pieces.next().unwrap_or_default().to_owned());
        for piece in pieces {
            match piece.split_once('}') {
                Some((name, rest)) if is_name(name) => {
                    places.push((std::mem::replace(&mut tail, rest.to_owned()), name.to_owned()))
                }
                _ => tail.extend(["{", piece]),
            }
        }
        Self { places, tail }
    }

    /// `value` is given the text so far and a placeholder's name, and returns what stands for it.
    pub fn fill(&self, mut value: impl FnMut(&str, &str) -> Result<String, Error>) -> Result<String, Error> {
        let mut text = String::new();
        for (before, name) in &self.places {
            text += before;
            text += &value(&text, name)?;
        }
        Ok(text + &self.tail)
    }
}

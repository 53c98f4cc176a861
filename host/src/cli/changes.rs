//! A refusal's delta, for people. The description is the core's; this only keeps it short.

use regrant_core::{Change, Difference, describe_changes};

use super::show::{BAD, BOLD, DIM, GOOD, paint, plain};

/// The most paths, and the most elements on each side of a list.
const MAX_PATHS: usize = 20;
const MAX_ELEMENTS: usize = 10;
/// The most characters of one value.
const MAX_CHARACTERS: usize = 400;

/// The lines that say what differs between two JSON texts.
pub fn describe(before: &str, after: &str, changed: &[String]) -> Vec<String> {
    let changes = describe_changes(before, after, changed).unwrap_or_default();
    let mut lines = vec![format!("  {}  {}", paint(BAD, "- before"), paint(GOOD, "+ after"))];
    for Change { path, difference } in changes.iter().take(MAX_PATHS) {
        let path = paint(BOLD, if path.is_empty() { "the whole record".to_owned() } else { shortened(path) });
        match difference {
            Difference::Value { before, after } => {
                lines.push(format!("  {path}"));
                lines.push(paint(
                    BAD,
                    format_args!("  - {}", shortened(before.as_deref().unwrap_or("(absent)"))),
                ));
                lines.push(paint(
                    GOOD,
                    format_args!("  + {}", shortened(after.as_deref().unwrap_or("(absent)"))),
                ));
            }
            Difference::Elements { left, joined } => {
                lines.push(format!("  {path}: {} left, {} joined", left.len(), joined.len()));
                for (style, sign, elements) in [(BAD, '-', left), (GOOD, '+', joined)] {
                    let shown = elements.iter().take(MAX_ELEMENTS);
                    lines.extend(
                        shown.map(|element| paint(style, format_args!("  {sign} {}", shortened(element)))),
                    );
                    lines.extend(more(elements.len(), MAX_ELEMENTS));
                }
            }
            Difference::Order => lines.push(format!("  {path}: the same elements, in another order")),
        }
    }
    lines.extend(more(changes.len(), MAX_PATHS));
    lines
}

fn more(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| paint(DIM, format_args!("    and {} more; --json has them all", count - shown)))
}

fn shortened(text: &str) -> String {
    let start: String = text.chars().take(MAX_CHARACTERS).collect();
    plain(&start) + if start.len() < text.len() { "... (--json has it whole)" } else { "" }
}

/// A refusal's changed paths, on one line.
pub fn paths(changed: &[String]) -> Option<String> {
    let shown = changed.iter().take(5).map(String::as_str).collect::<Vec<_>>().join(", ");
    (!shown.is_empty()).then(|| if changed.len() > 5 { shown + ", ..." } else { shown })
}

//! Showing how far a long command has got.

use std::{
    io::{self, IsTerminal, Read, Write},
    time::{Duration, Instant},
};

/// One line on standard error, if that is a terminal.
pub struct Progress {
    verb: &'static str,
    total: Option<u64>,
    done: u64,
    /// None if there is nobody to show it to.
    shown_at: Option<Instant>,
}

impl Progress {
    pub fn new(verb: &'static str, total: Option<u64>) -> Self {
        Self {
            verb,
            total: total.filter(|total| *total > 0),
            done: 0,
            shown_at: io::stderr().is_terminal().then(Instant::now),
        }
    }

    pub fn advance(&mut self, amount: impl FnOnce() -> usize) {
        let Some(shown_at) = &mut self.shown_at else { return };
        self.done += amount() as u64;
        if shown_at.elapsed() > Duration::from_millis(100) {
            *shown_at = Instant::now();
            let _ = match self.total {
                Some(total) => {
                    write!(io::stderr(), "\r{}: {}%", self.verb, (self.done * 100 / total).min(100))
                }
                None => write!(io::stderr(), "\r{}: {} MiB", self.verb, self.done >> 20),
            };
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown_at.is_some() {
            let _ = write!(io::stderr(), "\r{:30}\r", "");
        }
    }
}

/// A reader whose bytes count as progress.
pub struct Counted {
    pub input: Box<dyn Read>,
    pub progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| self.progress.advance(|| count))
    }
}

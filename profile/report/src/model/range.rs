//! Turns `FROM` and `UNTIL` into times, where they name marks.
//!
//! A mark may reach the recording after the samples around it, so the marks are found in a pass of
//! their own, before the profile is made.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::{Event, Mark, MarkKind, Micros};

use crate::error::RenderError;
use crate::pattern;
use crate::text::{list, safe};

/// So many different marks are kept for the message that lists them, and so many are listed.
const MOST_TEXTS: usize = 256;
const LISTED: usize = 12;
/// So many marks that match `UNTIL` are kept.
const MOST_ENDS: usize = 4096;

/// The value of `FROM` or `UNTIL`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    Time(Micros),
    /// A mark's text in any case, or a pattern.
    Mark(String),
}

/// `FROM` is the first mark that matches it, and `UNTIL` the first that matches after that.
pub struct RangeFinder {
    from: Option<Bound>,
    until: Option<Bound>,
    start: Option<Micros>,
    ends: Vec<Micros>,
    texts: Vec<Box<str>>,
}

impl RangeFinder {
    pub fn new(from: Option<Bound>, until: Option<Bound>) -> Self {
        Self {
            start: time(&from),
            from,
            until,
            ends: Vec::new(),
            texts: Vec::new(),
        }
    }

    /// Whether the recording's events must be given to [`add`](Self::add).
    pub fn needs_marks(&self) -> bool {
        mark(&self.from).or(mark(&self.until)).is_some()
    }

    pub fn add(&mut self, event: &Event) {
        let Event::Mark(Mark {
            time,
            kind: MarkKind::Label { text, .. },
        }) = event
        else {
            return;
        };
        let matches = |bound| mark(bound).is_some_and(|wanted| pattern::matches(wanted, text));
        if matches(&self.from) && self.start.is_none_or(|start| *time < start) {
            self.start = Some(*time);
        }
        if matches(&self.until) {
            if self.ends.len() == MOST_ENDS {
                // Only an end after the start can be chosen, and the start is still to come.
                let start = self.start.or(mark(&self.from).and(Some(*time)));
                self.ends.retain(|&end| Some(end) > start);
                self.ends.truncate(MOST_ENDS / 2);
            }
            self.ends.push(*time);
        }
        if self.texts.len() < MOST_TEXTS && !self.texts.contains(text) {
            self.texts.push(text.clone());
        }
    }

    /// The values for `Options::from` and `until`.
    pub fn finish(
        self,
        catalog: &dyn Catalog,
    ) -> Result<(Option<Micros>, Option<Micros>), RenderError> {
        let after_start = self.ends.iter().filter(|&&end| Some(end) > self.start);
        let end = time(&self.until).or(after_start.min().copied());
        let (keyword, wanted, is_known) = match (mark(&self.from), mark(&self.until)) {
            (Some(wanted), _) if self.start.is_none() => ("FROM", wanted, false),
            (_, Some(wanted)) if end.is_none() => ("UNTIL", wanted, !self.ends.is_empty()),
            _ => return Ok((self.start, end)),
        };
        let message = match is_known {
            true => Msg::MarkTooEarly,
            false if self.texts.is_empty() => Msg::NoMarks,
            false => Msg::NoSuchMark,
        };
        let texts: Vec<&str> = self.texts.iter().map(|text| &**text).collect();
        let (given, marks) = (
            format!("{keyword}={}", safe(wanted)),
            list(&texts, LISTED, catalog),
        );
        Err(RenderError::BadOption(
            catalog.format(message, &[&given, &marks]),
        ))
    }
}

fn time(bound: &Option<Bound>) -> Option<Micros> {
    match bound {
        Some(Bound::Time(time)) => Some(*time),
        _ => None,
    }
}

fn mark(bound: &Option<Bound>) -> Option<&str> {
    match bound {
        Some(Bound::Mark(text)) => Some(text),
        _ => None,
    }
}

//! Turns `FROM` and `UNTIL` into times, where they name marks or count from the end.
//!
//! A mark may reach the recording after the samples around it, so the marks are found in a pass of
//! their own, before the profile is made.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::{Event, MarkKind, Micros};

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
    /// So long before the recording ends, or else its beginning.
    FromEnd(Micros),
    /// A mark's text in any case, or a pattern.
    Mark(String),
}

impl Bound {
    /// What `seconds` can read is a time, which counts from the end after a minus sign.
    pub fn parse(text: String, seconds: &dyn Fn(&str) -> Option<Micros>) -> Self {
        let time = match text.trim().strip_prefix('-') {
            Some(rest) => seconds(rest).map(Self::FromEnd),
            None => seconds(text.trim()).map(Self::Time),
        };
        time.unwrap_or(Self::Mark(text))
    }
}

/// `FROM` is the first mark that matches it, and `UNTIL` the first that matches after that.
pub struct RangeFinder {
    from: Option<Bound>,
    until: Option<Bound>,
    /// The latest time in any event, and the first mark that matches `from`.
    latest: Micros,
    start: Option<Micros>,
    ends: Vec<Micros>,
    texts: Vec<Box<str>>,
}

impl RangeFinder {
    pub fn new(from: Option<Bound>, until: Option<Bound>) -> Self {
        Self {
            from,
            until,
            latest: 0,
            start: None,
            ends: Vec::new(),
            texts: Vec::new(),
        }
    }

    /// Whether the recording's events must be given to [`add`](Self::add).
    pub fn needs_marks(&self) -> bool {
        let needs = |bound: &Option<Bound>| !matches!(bound, None | Some(Bound::Time(_)));
        needs(&self.from) || needs(&self.until)
    }

    pub fn add(&mut self, event: &Event) {
        let time = match event {
            Event::Sample(sample) => sample.time,
            Event::Status(status) => status.time,
            Event::Mark(mark) => mark.time,
            _ => return,
        };
        self.latest = self.latest.max(time);
        if let Event::Mark(mark) = event
            && let MarkKind::Label { text, .. } = &mark.kind
        {
            self.add_label(time, text);
        }
    }

    /// A bound's time by the events so far, unless it is a mark.
    fn time(&self, bound: &Option<Bound>) -> Option<Micros> {
        match *bound.as_ref()? {
            Bound::Time(time) => Some(time),
            Bound::FromEnd(time) => Some(self.latest.saturating_sub(time)),
            Bound::Mark(_) => None,
        }
    }

    fn add_label(&mut self, time: Micros, text: &str) {
        let matches = |bound| mark(bound).is_some_and(|wanted| pattern::matches(wanted, text));
        if matches(&self.from) && self.start.is_none_or(|start| time < start) {
            self.start = Some(time);
        }
        if matches(&self.until) {
            if self.ends.len().is_multiple_of(MOST_ENDS) {
                self.drop_useless_ends(time);
            }
            self.ends.push(time);
        }
        if self.texts.len() < MOST_TEXTS && !self.texts.iter().any(|it| **it == *text) {
            self.texts.push(text.into());
        }
    }

    /// Only the first end after the start can be chosen.
    fn drop_useless_ends(&mut self, now: Micros) {
        let still_to_come = mark(&self.from).and(Some(now));
        let start = self.time(&self.from).or(self.start).or(still_to_come);
        self.ends.retain(|&end| Some(end) > start);
        // A start that counts from the end moves on with every event.
        if !matches!(self.from, Some(Bound::FromEnd(_))) {
            self.ends.truncate(MOST_ENDS / 2);
        }
    }

    /// The values for `Options::from` and `until`.
    pub fn finish(
        self,
        catalog: &dyn Catalog,
    ) -> Result<(Option<Micros>, Option<Micros>), RenderError> {
        let start = self.time(&self.from).or(self.start);
        let after_start = self.ends.iter().filter(|&&end| Some(end) > start);
        let end = self.time(&self.until).or(after_start.min().copied());
        let (keyword, wanted, is_known) = match (mark(&self.from), mark(&self.until)) {
            (Some(wanted), _) if start.is_none() => ("FROM", wanted, false),
            (_, Some(wanted)) if end.is_none() => ("UNTIL", wanted, !self.ends.is_empty()),
            _ => return Ok((start, end)),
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

fn mark(bound: &Option<Bound>) -> Option<&str> {
    match bound {
        Some(Bound::Mark(text)) => Some(text),
        _ => None,
    }
}

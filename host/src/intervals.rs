//! The single intervals of counted calls, files and zones, which the page sums for any range.

use std::ops::Range;

use hieronymus_recording::{Calls, Event, Micros, Zones};

/// With more entries than this none is kept, and those tables cover the whole page whatever is
/// selected. An hour with a hundred busy zones has about one and a half million.
const MOST_ENTRIES: usize = 2_000_000;

/// Each kind is in order of time.
#[derive(Default)]
pub struct Intervals {
    pub calls: Vec<Calls>,
    pub zones: Vec<Zones>,
    entries: usize,
}

impl Intervals {
    /// Keeps an interval that reaches into the range.
    pub fn add(&mut self, event: &Event, range: Range<Micros>) {
        let reaches = |from, until| from <= range.end && until >= range.start;
        match event {
            Event::Calls(it) if reaches(it.from, it.until) => {
                let frames = (it.frames.iter()).chain(it.straddling.iter().map(|it| &it.frames));
                let in_frames: usize = frames.map(|it| 1 + it.calls.len()).sum();
                if self.has_room(it.counts.len() + it.file_calls.len() + in_frames) {
                    self.calls.push(Calls {
                        functions: Vec::new(),
                        files: Vec::new(),
                        ..Calls::clone(it)
                    });
                }
            }
            Event::Zones(it) if reaches(it.from, it.until) => {
                let entries = it.times.iter().map(|it| 1 + it.counts.len()).sum();
                if self.has_room(entries) {
                    self.zones.push(Zones {
                        from: it.from,
                        until: it.until,
                        times: it.times.clone(),
                        ..Zones::default()
                    });
                }
            }
            _ => {}
        }
    }

    fn has_room(&mut self, entries: usize) -> bool {
        self.entries = self.entries.saturating_add(1 + entries);
        if self.entries > MOST_ENTRIES {
            (self.calls, self.zones) = (Vec::new(), Vec::new());
        }
        self.entries <= MOST_ENTRIES
    }
}

//! `LAST` and `TRIGGER`: what the user has asked for, and what they are told.

use alloc::boxed::Box;
use alloc::string::String;
use core::ops::RangeInclusive;

use hieronymus_catalogs::Msg;
use hieronymus_recording::Micros;
use hieronymus_report::number::{self, millis};
use hieronymus_report::text::safe;
use hieronymus_sampler::{Batch, Chooser, FrameWatch, Session, Window};

use crate::arguments::{Arguments, Keyword, parse_seconds};
use crate::counting::{FRAME, MEMORY};
use crate::failure::{Failure, Outcome};
use crate::shell::Shell;

pub const LAST: Keyword = Keyword::new("LAST/K", "LAST=10", Msg::HelpLast);
pub const TRIGGER: Keyword = Keyword::new("TRIGGER/K", "TRIGGER=50", Msg::HelpTrigger);

const LENGTHS: RangeInclusive<Micros> = 500_000..=3_600_000_000;
/// For `TRIGGER` without `LAST`.
const USUAL_LENGTH: Micros = 10_000_000;
/// Sampling goes on for this long after the frame.
const AFTERMATH: Micros = 1_000_000;
/// The user is told if `TRIGGER` has seen no frame by then.
const PATIENCE: Micros = 5_000_000;

/// Reads the length of the window, and the longest frame that does not end the run.
pub fn read(shell: &Shell, arguments: &Arguments) -> Outcome<Option<(Micros, Option<Micros>)>> {
    let seconds = |text: &str| parse_seconds(text).filter(|it| LENGTHS.contains(it));
    let length = arguments.parse(&LAST, seconds, || text!(shell, ExpectLast))?;
    let millis = |text: &str| {
        parse_seconds(text)
            .map(|it| it / 1000)
            .filter(|&it| it >= 1000)
    };
    let limit = arguments.parse(&TRIGGER, millis, || text!(shell, ExpectMillis))?;
    let Some(length) = length.or(limit.map(|_| USUAL_LENGTH)) else {
        return Ok(None);
    };
    if arguments.has(&MEMORY) {
        let given = if arguments.has(&LAST) { LAST } else { TRIGGER };
        return Err(Failure::BadInput(text!(shell, LastNotMemory, given.name())));
    } else if limit.is_some_and(|limit| limit >= length) {
        return Err(Failure::BadInput(text!(
            shell,
            TriggerTooLong,
            number::seconds(length)
        )));
    }
    Ok(Some((length, limit)))
}

/// The end of a run that is under way.
pub struct Flight<'a> {
    shell: &'a Shell,
    pub window: Window,
    /// The value of `FRAME`.
    frame: Option<String>,
    is_ending: bool,
    has_warned: bool,
}

impl<'a> Flight<'a> {
    /// `chooser` says whose frames `TRIGGER` times.
    pub fn new(
        shell: &'a Shell,
        arguments: &Arguments,
        (length, limit): (Micros, Option<Micros>),
        mut chooser: Chooser,
    ) -> Self {
        let frame = arguments.text(&FRAME).map(safe);
        if frame.is_some() {
            // The collector has chosen already.
            chooser = Box::new(|_| true);
        }
        Self {
            shell,
            window: Window::new(length, limit.map(|limit| FrameWatch::new(limit, chooser))),
            frame,
            is_ending: false,
            has_warned: false,
        }
    }

    /// Takes a batch, and has the session end if it is time.
    pub fn add(&mut self, batch: Batch, session: &Session) {
        self.window.add_batch(batch.bytes, batch.next_epoch);
        if self.is_ending {
        } else if let Some((end, _)) = self.window.frames.as_ref().and_then(|it| it.found) {
            self.is_ending = true;
            session.end_at(end + AFTERMATH);
        } else if self.window.has_too_many_tasks() {
            self.is_ending = true;
            session.stop();
            note!(self.shell, TooManyTasks);
        } else if batch.status.time >= PATIENCE || batch.status.finished {
            self.tell_of_frames(batch.status.finished);
        }
    }

    fn tell_of_frames(&mut self, is_over: bool) {
        match &self.window.frames {
            Some(frames) if frames.has_frames && is_over => {
                note!(self.shell, NotTriggered, millis(frames.limit));
            }
            Some(frames) if !frames.has_frames && !self.has_warned => {
                self.has_warned = true;
                match &self.frame {
                    Some(frame) => note!(self.shell, TriggerNoCall, frame),
                    None => note!(self.shell, TriggerNoFrames),
                }
            }
            _ => {}
        }
    }
}

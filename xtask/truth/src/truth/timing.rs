//! The zones, frames, marks and pauses that the programs have set.

use super::window::Window;
use super::{Invocation, Span, Truth};
use crate::scenario::source::{
    BEGIN_ZONE, END_FRAME, END_ZONE, PAUSE, RESUME, SET_MARK, UNWIND_ZONES, mark_text,
};
use std::collections::BTreeMap;

/// One call of a zone. The library reads its clock somewhere in the call that begins it, and in the
/// one that ends it.
pub struct ZoneCall {
    pub task: usize,
    /// The names of the zones around it, and its own.
    pub path: Vec<String>,
    pub begin: Span,
    pub end: Span,
    /// When its task ended or crashed, if that was before the zone's end.
    pub stops: f64,
    /// The calls of the library inside it, whose time the library may take off.
    pub measuring: Vec<Span>,
}

pub struct Mark {
    pub task: usize,
    pub text: String,
    pub span: Span,
}

#[derive(Default)]
pub struct Timing {
    pub zones: Vec<ZoneCall>,
    /// The ends of zones that had not begun, with their tasks.
    pub stray_ends: Vec<(usize, Span)>,
    pub marks: Vec<Mark>,
    /// The calls that end a frame, by task.
    pub frame_ends: BTreeMap<usize, Vec<Span>>,
    /// From each call that asks for a pause to the one that ends it. Only one task makes them.
    pub pauses: Vec<Window>,
}

impl Timing {
    pub fn new(truth: &Truth) -> Self {
        let is_library_call = |name: &str| {
            [
                BEGIN_ZONE,
                END_ZONE,
                UNWIND_ZONES,
                SET_MARK,
                END_FRAME,
                PAUSE,
                RESUME,
            ]
            .iter()
            .any(|it| name.starts_with(it))
        };
        let mut timing = Self::default();
        let mut open = BTreeMap::<usize, Vec<usize>>::new();
        for Invocation {
            task,
            function,
            span,
        } in truth.invocations(is_library_call)
        {
            let open = open.entry(task).or_default();
            if function == END_ZONE {
                match open.pop() {
                    Some(call) => timing.zones[call].end = span,
                    None => timing.stray_ends.push((task, span)),
                }
            } else if function == UNWIND_ZONES {
                let ended = open.drain(open.len().saturating_sub(2)..);
                ended.for_each(|call| timing.zones[call].end = span);
            }
            open.iter()
                .for_each(|&call| timing.zones[call].measuring.push(span));
            if let Some(name) = function.strip_prefix(BEGIN_ZONE) {
                let mut path = open
                    .last()
                    .map_or(Vec::new(), |&it| timing.zones[it].path.clone());
                path.push(name.into());
                open.push(timing.zones.len());
                timing.zones.push(ZoneCall {
                    task,
                    path,
                    begin: span,
                    end: Span::new(f64::INFINITY, f64::INFINITY),
                    stops: f64::INFINITY,
                    measuring: Vec::new(),
                });
            } else if let Some(ending) = function.strip_prefix(SET_MARK) {
                timing.marks.push(Mark {
                    task,
                    text: mark_text(ending),
                    span,
                });
            } else if function == END_FRAME {
                timing.frame_ends.entry(task).or_default().push(span);
            } else if function == PAUSE {
                timing.pauses.push(Window {
                    opens: span,
                    closes: Span::new(f64::INFINITY, f64::INFINITY),
                });
            } else if let Some(pause) = timing.pauses.last_mut().filter(|_| function == RESUME) {
                pause.closes = span;
            }
        }
        // A zone that is left open stops with its task, or when the profiler sees that.
        for (task, calls) in open {
            let task = &truth.tasks[task];
            for call in calls {
                timing.zones[call].stops = task.stops_at();
            }
        }
        timing
    }
}

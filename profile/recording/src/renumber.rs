//! Closes the gaps that lost chunks leave among the ids of stacks.

use alloc::vec::Vec;

use crate::event::{Event, Sink};
use crate::module::NoModule;
use crate::sample::{Stack, StackId};

/// Ids that follow one another both in the file and in what the decoder gives out.
struct Span {
    in_file: u32,
    given: u32,
    length: u32,
}

/// Gives stacks the ids 1, 2, 3…, which in a whole recording they already have. So a reader's
/// tables grow with the bytes that it has read, whatever ids a file claims.
#[derive(Default)]
pub struct Renumbering {
    spans: Vec<Span>,
    newest: u32,
    /// Stands for every stack whose definition is missing.
    lost: Option<StackId>,
}

impl Renumbering {
    /// Passes a stack on under its new id, unless the file has defined that id before.
    pub fn define(&mut self, stack: Stack, sink: &mut dyn Sink) {
        let next = self
            .spans
            .last()
            .map_or(1, |span| span.in_file + span.length);
        if stack.id.0 < next {
            return;
        }
        let callers = self.translate(stack.callers, sink);
        self.newest += 1;
        match self.spans.last_mut() {
            Some(span) if stack.id.0 == next && span.given + span.length == self.newest => {
                span.length += 1;
            }
            _ => self.spans.push(Span {
                in_file: stack.id.0,
                given: self.newest,
                length: 1,
            }),
        }
        sink.add(Event::Stack(Stack {
            id: StackId(self.newest),
            callers,
            frame: stack.frame,
        }));
    }

    /// The new id of a stack, which has been passed on by the time this returns.
    #[inline]
    pub fn translate(&mut self, id: StackId, sink: &mut dyn Sink) -> StackId {
        let after = self.spans.partition_point(|span| span.in_file <= id.0);
        match self.spans[..after].last() {
            Some(span) if id.0 - span.in_file < span.length => {
                StackId(span.given + (id.0 - span.in_file))
            }
            _ if id == StackId::EMPTY => id,
            _ => *self.lost.get_or_insert_with(|| {
                self.newest += 1;
                let id = StackId(self.newest);
                let frame = NoModule::Lost.frame();
                sink.add(Event::Stack(Stack {
                    id,
                    callers: StackId::EMPTY,
                    frame,
                }));
                id
            }),
        }
    }
}

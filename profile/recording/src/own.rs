//! Reads chunks that have never left the memory of the program that wrote them.

use crate::chunk;
use crate::event::Sink;
use crate::record::{Context, Record, Unread};

/// Gives `sink` the events of whole chunks, from any part of a stream and with their ids as they were written.
pub fn read_own(chunks: &[u8], sink: &mut dyn Sink) {
    for (_, mut payload, _) in chunk::split(chunks).filter(|it| it.0 == chunk::EVENTS) {
        let mut context = Context::FRESH;
        loop {
            match context.get(&mut payload) {
                Ok(Record::Sample(sample)) => sink.add_sample(&sample),
                Ok(Record::Other(event)) => sink.add(event),
                Err(Unread::Unknown | Unread::Malformed) => {}
                Err(Unread::Stuck) => break,
            }
        }
    }
}

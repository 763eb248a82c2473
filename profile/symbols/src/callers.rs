//! Settles the callers that the sampler could not, now that the functions are known.

use alloc::vec::Vec;

use hieronymus_recording::{Function, FunctionKind, Holders, NameSource, Settled};
use hieronymus_unwind::{Bounds, Trace, analyse};

use crate::code::Code;
use crate::system::System;

/// How far from a function without a name a call of it is looked for, in bytes.
const CALL_DISTANCE: u32 = 16 << 10;

/// `functions` and `offsets` are in order. `source` is the best one that has named any function.
pub fn settle(
    system: &dyn System,
    functions: &[Function],
    source: NameSource,
    mut offsets: &[u32],
    code: &mut Code,
) -> Vec<Settled> {
    let mut settled = Vec::new();
    for function in functions.iter().take_while(|_| !system.interrupted()) {
        let addresses = function.start..function.start + function.size;
        let inside;
        offsets = &offsets[offsets.partition_point(|&offset| offset < addresses.start)..];
        (inside, offsets) = offsets.split_at(offsets.partition_point(|&it| it < addresses.end));
        if inside.is_empty() || code.word(function.start).is_none() {
            continue;
        }
        let mut trace = None;
        settled.extend(inside.iter().filter_map(|&offset| {
            // The sampler has not read code that had already been unloaded, so its rule comes first.
            let mut top = code.unwind(|code| analyse(offset, code));
            if top.is_unsettled() {
                let trace = trace.get_or_insert_with(|| {
                    let bounds = bounds(function, source, code);
                    code.unwind(|code| Trace::of(addresses.clone(), bounds, code))
                });
                top = (trace.top_frame(offset)).filter(|it| top.choices().any(|top| top == *it))?;
            }
            let holders = Holders(top.code());
            Some(Settled { offset, holders })
        }));
    }
    settled
}

/// Each offset's new answer, or else its known one.
pub fn merge(known: &[Settled], new: &[Settled]) -> Vec<Settled> {
    let is_new = |old: &&Settled| (new.binary_search_by_key(&old.offset, |it| it.offset)).is_ok();
    let kept = known.iter().filter(|old| !is_new(old));
    let mut all = Vec::from_iter(new.iter().chain(kept).copied());
    sort::ascending(&mut all, |it| it.offset);
    all
}

fn bounds(function: &Function, source: NameSource, code: &mut Code) -> Bounds {
    match function.kind {
        // The rarely run part of a function is jumped to, with the frame in place.
        _ if function.name.split('.').skip(1).any(|it| it == "cold") => Bounds::Guessed,
        FunctionKind::Symbol if source > NameSource::LinkerMap => Bounds::Exact,
        FunctionKind::Symbol | FunctionKind::Public => Bounds::Start,
        FunctionKind::Unnamed if is_called(function.start, code) => Bounds::Start,
        FunctionKind::Unnamed | FunctionKind::Guess => Bounds::Guessed,
    }
}

fn is_called(start: u32, code: &mut Code) -> bool {
    code.range_around(start).is_some_and(|range| {
        let first = start.saturating_sub(CALL_DISTANCE).max(range.start);
        let end = start.saturating_add(CALL_DISTANCE).min(range.end);
        code.called_in(&(first..end)).contains(&start)
    })
}

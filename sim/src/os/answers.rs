//! Calls that answer a tag list, in which each item points at the place for its answer.

use crate::{Args, Library, Result, Sim, cost};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Answer {
    Word(u32),
    Long(u64),
    Text(&'static str),
}

/// Every tag that a call knows, with its answer.
pub type Answers = fn(&Sim) -> Vec<(u32, Answer)>;

#[derive(Default)]
struct Texts(FxHashMap<&'static str, u32>);

/// Adds a call that answers a list of tags, and its `...Tags` form. Both return how many tags they
/// knew.
pub fn add_query_calls(
    library: &mut Library,
    [by_list, by_stack]: [&'static str; 2],
    answers: Answers,
) {
    let list = async move |sim: &Sim, args: Args| answer(sim, args[0], answers);
    let stack = async move |sim: &Sim, args: Args| answer(sim, args.stack, answers);
    library.call(by_list, cost::MODERATE, list).never_waits();
    library.call(by_stack, cost::MODERATE, stack).never_waits();
}

fn answer(sim: &Sim, tags: u32, answers: Answers) -> Result<u32> {
    let answers = answers(sim);
    let mut known = 0;
    for (tag, place) in sim.read_tags(tags)?.0 {
        match answers.iter().find(|answer| answer.0 == tag) {
            Some(&(_, Answer::Word(value))) => sim.write_u32(place, value)?,
            Some(&(_, Answer::Long(value))) => sim.write_u64(place, value)?,
            Some(&(_, Answer::Text(text))) => {
                let address = sim.with(|texts: &mut Texts| {
                    *texts
                        .0
                        .entry(text)
                        .or_insert_with(|| sim.allocate_string(text))
                });
                sim.write_u32(place, address)?;
            }
            None => continue,
        }
        known += 1;
    }
    Ok(known)
}

//! Sets the unwinder's answers beside the truth.

use crate::program::Program;
use crate::trace::trace;
use crate::truth::{Truth, Verdict};
use hieronymus_unwind::{Code, TopFrame, analyse_range};
use std::collections::{BTreeMap, BTreeSet};

/// An instruction at which the unwinder can give an answer that is not right.
pub struct Miss {
    pub verdict: Verdict,
    pub truth: Truth,
    pub answer: TopFrame,
}

#[derive(Default)]
pub struct Score {
    pub instructions: usize,
    pub misses: Vec<Miss>,
    /// At how many instructions the back chain alone is right.
    pub back_chain: usize,
    /// The functions that are not scored, because their trace and their table disagree.
    pub untraced: Vec<u32>,
}

impl Score {
    /// Takes each `step`th function. The sampler keeps one answer for a whole range, so every
    /// instruction is judged by the worst answer of any range that holds it.
    pub fn of(program: &Program, step: usize) -> Self {
        let (mut score, mut truths) = (Self::default(), BTreeMap::<u32, BTreeSet<Truth>>::new());
        // A helper that saves registers is traced from each function that calls it.
        let is_helper = |start| {
            program
                .name_at(start)
                .is_some_and(|name| name.starts_with("_save"))
        };
        let functions = program
            .functions
            .iter()
            .filter(|it| !is_helper(it.addresses.start));
        for function in functions.step_by(step) {
            let Some(traced) = trace(program, function) else {
                score.untraced.push(function.addresses.start);
                continue;
            };
            for truth in traced {
                truths.entry(truth.address).or_default().insert(truth);
            }
        }
        let (mut misses, mut last) = (BTreeMap::<u32, Miss>::new(), None);
        for &pc in truths.keys() {
            let (answer, range) = analyse_range(pc, &mut Code::new(&mut program.section_of(pc)));
            assert!(range.contains(&pc), "{pc:#x} is outside its own range");
            if last.replace((answer, range.clone())) == Some((answer, range.clone())) {
                continue;
            }
            for &truth in truths.range(range).flat_map(|(_, truths)| truths) {
                let (verdict, worst) = (truth.judge(answer), misses.get(&truth.address));
                if verdict > worst.map_or(Verdict::Right, |miss| miss.verdict) {
                    let miss = Miss {
                        verdict,
                        truth,
                        answer,
                    };
                    misses.insert(truth.address, miss);
                }
            }
        }
        let suits_chain = |truth: &Truth| truth.judge(TopFrame::FRAMED) == Verdict::Right;
        let all_suit = |truths: &&BTreeSet<Truth>| truths.iter().all(suits_chain);
        score.back_chain = truths.values().filter(all_suit).count();
        score.instructions = truths.len();
        score.misses = misses.into_values().collect();
        score
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        match verdict {
            Verdict::Right => self.instructions - self.misses.len(),
            _ => self.misses.iter().filter(|m| m.verdict == verdict).count(),
        }
    }
}

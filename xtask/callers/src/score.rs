//! Sets the unwinder's answers beside the truth.

use crate::program::Program;
use crate::trace::trace;
use crate::truth::{Truth, Verdict};
use hieronymus_unwind::{Bounds, Code, TopFrame, Trace, analyse_range, callee, visit_stub};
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
    /// At how many instructions the code alone, with no symbol, leaves the callers unsettled.
    pub unsettled: usize,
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
        // `_mcount`, or a helper that saves registers, is traced from each function that calls it.
        let is_helper = |start| {
            program
                .name_at(start)
                .is_some_and(|name| name.starts_with("_save") || name == "_mcount")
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
        let (mut unwinder, mut unsettled) = (Unwinder::new(program), BTreeSet::new());
        for &pc in truths.keys() {
            let (answer, range) = analyse_range(pc, &mut Code::new(&mut program.section_of(pc)));
            assert!(range.contains(&pc), "{pc:#x} is outside its own range");
            if last.replace((answer, range.clone())) == Some((answer, range.clone())) {
                continue;
            }
            for &truth in truths.range(range).flat_map(|(_, truths)| truths) {
                let is_stub = unwinder.stubs.contains(&truth.address);
                let answer = if is_stub { TopFrame::ENTRY } else { answer };
                unsettled.extend(answer.is_unsettled().then_some(truth.address));
                let answer = unwinder.complete(answer, &truth);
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
        score.unsettled = unsettled.len();
        score.misses = misses.into_values().collect();
        score
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        match verdict {
            Verdict::Right => self.instructions - self.misses.len(),
            _ => self.misses.iter().filter(|m| m.verdict == verdict).count(),
        }
    }

    /// No caller is invented or left out, and under a thousandth of the instructions have `?caller`
    /// where the return address could be known.
    pub fn passes(&self) -> bool {
        self.count(Verdict::Invented) + self.count(Verdict::LeftOut) == 0
            && self.count(Verdict::Unknown) * 1000 < self.instructions
    }

    pub fn add(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.misses.extend(other.misses);
        self.unsettled += other.unsettled;
        self.back_chain += other.back_chain;
        self.untraced.extend(other.untraced);
    }
}

/// Takes the steps that follow the sampler's first answer.
struct Unwinder<'a> {
    program: &'a Program,
    /// By the start of their functions.
    traces: BTreeMap<u32, Trace>,
    /// The instructions that the sampler settles by the call that has led to them.
    stubs: BTreeSet<u32>,
}

impl<'a> Unwinder<'a> {
    fn new(program: &'a Program) -> Self {
        let called = |at| callee(at, &mut Code::new(&mut program.section_of(at)));
        let mut stubs = BTreeSet::new();
        for entry in BTreeSet::from_iter(program.addresses().filter_map(called)) {
            let mut section = program.section_of(entry);
            let code = &mut Code::new(&mut section);
            visit_stub(entry, code, |at| _ = stubs.insert(at));
        }
        Self {
            program,
            traces: BTreeMap::new(),
            stubs,
        }
    }

    /// The sampler asks a helper's caller. Naming settles a PC if a symbol gives its function, and
    /// if the sample has kept the words that the answer needs.
    fn complete(&mut self, answer: TopFrame, truth: &Truth) -> TopFrame {
        let pc = truth.address;
        let mut section = self.program.section_of(pc);
        let code = &mut Code::new(&mut section);
        if answer == TopFrame::HELPER {
            let caller = truth.helper_return.map(|at| analyse_range(at, code).0);
            // What only looks like a helper is called like any function.
            return TopFrame::in_helper_of(caller.unwrap_or(TopFrame::FRAMED));
        }
        let function = (self.program.symbol_around(pc)).filter(|_| answer.is_unsettled());
        let settled = function.and_then(|function| {
            let trace = self.traces.entry(function.start);
            let trace = trace.or_insert_with(|| Trace::of(function, Bounds::Exact, code));
            trace.top_frame(pc)
        });
        (answer.choices().find(|&choice| Some(choice) == settled)).unwrap_or(answer)
    }
}

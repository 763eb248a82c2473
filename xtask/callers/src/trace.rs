//! Follows every path through a function, from its entry.

use crate::machine::{Machine, Value};
use crate::program::{Function, Program};
use crate::truth::Truth;
use std::collections::{BTreeMap, BTreeSet};

/// `nop`, and the one that ends a group of instructions on a POWER7.
const PADDING: [u32; 2] = [0x6000_0000, 0x6042_0000];
const TRAP: u32 = 0x7fe0_0008;
const BLRL: u32 = 0x4e80_0021;
/// The functions that are called outside the ABI's rules, by how their names begin.
const HELPERS: [&str; 7] = [
    "_savegpr_",
    "_savefpr_",
    "_savevr_",
    "_restgpr_",
    "_restfpr_",
    "_restvr_",
    "_mcount",
];

struct Branch {
    /// `None` if it is in a register.
    target: Option<u32>,
    links: bool,
    is_conditional: bool,
}

fn branch(at: u32, word: u32) -> Option<Branch> {
    let target = |distance: i32| Some(at.wrapping_add_signed(distance & !3));
    let (opcode, extended) = (word >> 26, word >> 1 & 0x3ff);
    Some(Branch {
        target: match (opcode, extended) {
            (16, _) => target((word as i16).into()),
            (18, _) => target((word << 6) as i32 >> 6),
            (19, 16 | 528) => None,
            _ => return None,
        },
        links: word & 1 != 0,
        is_conditional: opcode != 18 && word >> 21 & 0x14 != 0x14,
    })
}

/// The truth at each of a function's instructions but for padding, and in the helpers that it uses.
/// `None` if the trace and the table disagree at a call.
pub fn trace(program: &Program, function: &Function) -> Option<BTreeSet<Truth>> {
    let mut tracer = Tracer {
        program,
        function,
        dead_ends: BTreeSet::new(),
        truths: BTreeSet::new(),
    };
    let machines = loop {
        match tracer.settle() {
            Ok(machines) => break machines,
            // What follows a call has another frame, so that call never returns.
            Err(at) if tracer.dead_ends.insert(at) => {}
            Err(_) => return None,
        }
    };
    tracer.truths.clear();
    for (&at, machine) in &machines {
        if tracer.is_plain_call(at) && !tracer.table_agrees(at, machine) {
            return None;
        }
        tracer.truths.insert(Truth::new(at, machine, None));
        tracer.successors(at, machine.clone());
    }
    Some(tracer.truths)
}

struct Tracer<'a> {
    program: &'a Program,
    function: &'a Function,
    /// The addresses to which a call does not return.
    dead_ends: BTreeSet<u32>,
    truths: BTreeSet<Truth>,
}

impl Tracer<'_> {
    /// What holds at each instruction on every path to it. Fails with an address at which paths
    /// with and without a frame meet.
    fn settle(&mut self) -> Result<BTreeMap<u32, Machine>, u32> {
        let mut machines = BTreeMap::<u32, Machine>::new();
        for start in self.function.addresses.clone().step_by(4) {
            if machines.contains_key(&start) || self.is_never_run(start) {
                continue;
            }
            let mut machine = match self.function.row(start) {
                Some(row) => Machine::from_table(row),
                None if start == self.function.addresses.start => Machine::at_entry(),
                None => continue,
            };
            // The table does not say so when a function that never returns overwrites LR unsaved.
            if machine.is_framed() && machines.values().any(|it| !it.has_return_address()) {
                machine.lr = Value::Unknown;
            }
            // Nor does it say that r1 still equals the frame pointer, as it does without `alloca`.
            let has_known_size = |it: &Machine| matches!(it.gpr[1], Value::Stack(_));
            if matches!(machine.gpr[31], Value::Stack(_)) && machines.values().all(has_known_size) {
                machine.gpr[1] = machine.gpr[31];
            }
            let mut arrivals = vec![(start, machine)];
            while let Some((at, mut machine)) = arrivals.pop() {
                if let Some(known) = machines.get(&at) {
                    let joined = known.join(&machine);
                    let is_lost = known.has_return_address() && !joined.has_return_address();
                    if known.is_framed() != machine.is_framed() || is_lost && self.follows_call(at)
                    {
                        return Err(at);
                    }
                    machine = joined;
                }
                if machines.insert(at, machine.clone()).as_ref() != Some(&machine) {
                    arrivals.extend(self.successors(at, machine));
                }
            }
        }
        Ok(machines)
    }

    /// For a word that no traced path reaches: whether it is padding, or data after a `bl`.
    fn is_never_run(&self, at: u32) -> bool {
        let before = self.branch_at(at.wrapping_sub(4));
        self.is_padding(at)
            || before.is_some_and(|before| before.links && before.target == Some(at + 4))
    }

    /// Without a table, it does.
    fn table_agrees(&self, at: u32, machine: &Machine) -> bool {
        (self.function.row(at)).is_none_or(|row| machine.agrees_with(row))
    }

    fn follows_call(&self, at: u32) -> bool {
        let mut before = (self.function.addresses.start..at).step_by(4).rev();
        (before.find(|&at| !self.is_padding(at))).is_some_and(|at| self.is_plain_call(at))
    }

    fn is_padding(&self, at: u32) -> bool {
        (self.program.word(at)).is_none_or(|word| PADDING.contains(&word))
    }

    fn branch_at(&self, at: u32) -> Option<Branch> {
        branch(at, self.program.word(at)?)
    }

    fn is_helper(&self, at: u32) -> bool {
        let name = self.program.name_at(at).unwrap_or_default();
        HELPERS.iter().any(|helper| name.starts_with(helper))
    }

    /// Where a call that only finds the code's own address goes on.
    fn after_locating(&self, at: u32, target: u32) -> Option<u32> {
        match self.program.word(target) {
            Some(BLRL) => Some(at + 4),
            _ => [at + 4, at + 8].contains(&target).then_some(target),
        }
        .filter(|next| self.function.addresses.contains(next))
    }

    fn is_plain_call(&self, at: u32) -> bool {
        let is_special = |to| self.is_helper(to) || self.after_locating(at, to).is_some();
        (self.branch_at(at)).is_some_and(|call| call.links && !call.target.is_some_and(is_special))
    }

    /// Runs the instruction at `at`. Returns where in the function control may go, and how.
    fn successors(&mut self, at: u32, mut machine: Machine) -> Vec<(u32, Machine)> {
        let word = self.program.word(at).unwrap_or(TRAP);
        let mut targets = Vec::new();
        match branch(at, word) {
            None if word == TRAP || word >> 26 == 0 => {}
            None => {
                machine.step(word);
                targets.push(at + 4);
            }
            Some(_) if self.is_plain_call(at) => {
                machine.return_from_call();
                // The table describes padding as it does the call, whatever follows.
                let returns = |&next: &u32| {
                    let mut rest = (next..self.function.addresses.end).step_by(4);
                    rest.find(|&at| !self.is_padding(at)).is_some_and(|at| {
                        !self.dead_ends.contains(&at) && self.table_agrees(at, &machine)
                    })
                };
                targets.extend(Some(at + 4).filter(returns));
            }
            Some(branch) => match branch.target {
                Some(to) if self.is_helper(to) && !self.function.addresses.contains(&to) => {
                    self.run_helper(to, &mut machine, branch.links.then_some(at + 4));
                    targets.extend(branch.links.then_some(at + 4));
                }
                Some(to) if branch.links => {
                    machine.lr = Value::Unknown;
                    targets.extend(self.after_locating(at, to));
                }
                to => {
                    targets.extend(to);
                    targets.extend(branch.is_conditional.then_some(at + 4));
                }
            },
        }
        targets.retain(|to| self.function.addresses.contains(to));
        Vec::from_iter(targets.into_iter().map(|to| (to, machine.clone())))
    }

    /// A helper is straight code. One that is jumped to returns in its caller's place.
    fn run_helper(&mut self, start: u32, machine: &mut Machine, returns_to: Option<u32>) {
        match returns_to {
            Some(_) => machine.lr = Value::HelperReturn,
            // Its contract: r11 is the r1 that the function was entered with.
            None => machine.gpr[11] = Value::Stack(0),
        }
        for at in (start..).step_by(4) {
            let Some(word) = self.program.word(at) else {
                break;
            };
            self.truths.insert(Truth::new(at, machine, returns_to));
            match branch(at, word) {
                None => machine.step(word),
                Some(call) if call.links => machine.return_from_call(),
                Some(_) => break,
            }
        }
        if machine.lr == Value::HelperReturn {
            machine.lr = Value::Unknown;
        }
    }
}

//! Where the return addresses really are at an instruction, and what an answer makes of them.

use crate::machine::{Machine, Value};
use hieronymus_unwind::TopFrame;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Right,
    /// The stack has `?caller`, and no unwinder could do better: the function has overwritten its
    /// return address without saving it.
    Destroyed,
    /// The stack has `?caller`, though the return address is still somewhere.
    Unknown,
    /// Every caller that it gives is true, but one or two are missing.
    LeftOut,
    /// It gives something that is no caller, or a caller twice.
    Invented,
}

/// One way in which things stand before an instruction runs. A helper has one for each caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Truth {
    pub address: u32,
    is_framed: bool,
    /// In a helper, the address that it will return to.
    pub helper_return: Option<u32>,
    has_return_address: bool,
    ctr: Value,
    lr: Value,
    r0: Value,
    r12: Value,
    slot: Value,
}

impl Truth {
    pub(crate) fn new(address: u32, machine: &Machine, helper_return: Option<u32>) -> Self {
        let keep = |value| match value {
            Value::Return | Value::HelperReturn => value,
            _ => Value::Unknown,
        };
        Self {
            address,
            is_framed: machine.is_framed(),
            helper_return,
            has_return_address: machine.has_return_address(),
            ctr: keep(machine.ctr),
            lr: keep(machine.lr),
            r0: keep(machine.gpr[0]),
            r12: keep(machine.gpr[12]),
            slot: keep(machine.slot()),
        }
    }

    pub fn judge(&self, answer: TopFrame) -> Verdict {
        if answer.is_unsettled() {
            return match self.has_return_address {
                true => Verdict::Unknown,
                false => Verdict::Destroyed,
            };
        }
        let registers = [&self.ctr, &self.lr, &self.r0, &self.r12].into_iter();
        // The chain's words as far as the function's own. All beyond are true.
        let chain = &[Value::Unknown, self.slot][usize::from(!self.is_framed)..];
        let skip = answer.skip();
        let held = registers.zip(answer.holders()).filter(|r| r.1).map(|r| r.0);
        let given = Vec::from_iter(held.chain(chain.iter().skip(skip)));
        let callers =
            &[Value::HelperReturn, Value::Return][usize::from(self.helper_return.is_none())..];
        let mut unmet = callers.iter();
        if !given.iter().all(|&value| unmet.any(|other| other == value)) {
            Verdict::Invented
        } else if given.len() < callers.len() || skip > chain.len() {
            Verdict::LeftOut
        } else {
            Verdict::Right
        }
    }
}

//! A PowerPC that knows only where its stack pointer and its return addresses are.

use crate::program::Row;
use std::collections::BTreeMap;

/// The offset of a return address from the r1 that the function was entered with.
pub const SLOT: i32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Unknown,
    Number(i32),
    /// The r1 that the function was entered with, plus this.
    Stack(i32),
    /// The function's r1, after a push of unknown size.
    OwnFrame,
    /// The function's return address.
    Return,
    /// The address in the function to which a helper returns.
    HelperReturn,
}

impl Value {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => Self::Number(a.wrapping_add(b)),
            (Self::Stack(a), Self::Number(b)) | (Self::Number(b), Self::Stack(a)) => {
                Self::Stack(a.wrapping_add(b))
            }
            (same, Self::Number(0)) => same,
            _ => Self::Unknown,
        }
    }

    fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Machine {
    pub gpr: [Value; 32],
    pub lr: Value,
    pub ctr: Value,
    /// The words of the stack that are known, by their offset as in [`Value::Stack`].
    stack: BTreeMap<i32, Value>,
}

impl Machine {
    pub fn at_entry() -> Self {
        let mut gpr = [Value::Unknown; 32];
        gpr[1] = Value::Stack(0);
        Self {
            gpr,
            lr: Value::Return,
            ctr: Value::Unknown,
            stack: BTreeMap::new(),
        }
    }

    /// For code that no traced branch reaches: an entry, a case of a switch or a landing pad.
    pub fn from_table(row: &Row) -> Self {
        let mut machine = Self::at_entry();
        machine.gpr[1] = Value::OwnFrame;
        if let Some((register, distance)) = row.caller_frame {
            machine.set(register % 32, Value::Stack(-distance));
        }
        if row.is_saved {
            machine.lr = Value::Unknown;
            machine.stack.insert(SLOT, Value::Return);
        }
        machine
    }

    /// Whether this is how the table has things at a call.
    pub fn agrees_with(&self, row: &Row) -> bool {
        let has_frame = row.caller_frame.is_none_or(|(register, distance)| {
            let value = self.gpr[register % 32];
            // clang finds a realigned frame's caller through r30, at a distance of 0.
            let may_have_frame = distance > 0 || register != 1;
            value == Value::Stack(-distance) || may_have_frame && !matches!(value, Value::Stack(_))
        });
        has_frame && row.is_saved == (self.slot() == Value::Return)
    }

    pub fn is_framed(&self) -> bool {
        self.gpr[1] != Value::Stack(0)
    }

    pub fn slot(&self) -> Value {
        self.load(Value::Stack(SLOT))
    }

    /// Whether the return address is still anywhere.
    pub fn has_return_address(&self) -> bool {
        let mut values = self.gpr.iter().chain([&self.lr]).chain(self.stack.values());
        values.any(|&value| value == Value::Return)
    }

    /// Keeps what is also true of `other`.
    pub fn join(&self, other: &Self) -> Self {
        let mut joined = self.clone();
        for (register, &value) in other.gpr.iter().enumerate() {
            joined.set(register, self.gpr[register].join(value));
        }
        joined.lr = self.lr.join(other.lr);
        joined.ctr = self.ctr.join(other.ctr);
        (joined.stack).retain(|offset, value| other.stack.get(offset) == Some(value));
        joined
    }

    pub fn return_from_call(&mut self) {
        self.lr = Value::Unknown;
        self.forget_volatile_registers();
    }

    fn forget_volatile_registers(&mut self) {
        self.ctr = Value::Unknown;
        self.gpr[0] = Value::Unknown;
        self.gpr[3..=12].fill(Value::Unknown);
    }

    fn set(&mut self, register: usize, value: Value) {
        self.gpr[register] = match (register, value) {
            (1, Value::Stack(_)) => value,
            (1, _) => Value::OwnFrame,
            _ => value,
        };
    }

    fn load(&self, address: Value) -> Value {
        match address {
            Value::Stack(offset) => self.stack.get(&offset).copied().unwrap_or(Value::Unknown),
            Value::OwnFrame => Value::Stack(0),
            _ => Value::Unknown,
        }
    }

    fn store(&mut self, address: Value, value: Value) {
        match (address, value) {
            (Value::Stack(offset), Value::Unknown | Value::Number(_)) => self.stack.remove(&offset),
            (Value::Stack(offset), _) => self.stack.insert(offset, value),
            _ => None,
        };
    }

    /// Runs an instruction that is not a branch.
    pub fn step(&mut self, word: u32) {
        const LINK_REGISTER: (usize, usize) = (8, 0);
        const COUNT_REGISTER: (usize, usize) = (9, 0);
        let [d, a, b] = [21, 16, 11].map(|shift| (word >> shift & 31) as usize);
        let (opcode, extended) = (word >> 26, word >> 1 & 0x3ff);
        let immediate = i32::from(word as i16);
        let base = [Value::Number(0), self.gpr[a]][usize::from(a != 0)];
        let address = base.plus(match opcode {
            31 => self.gpr[b],
            _ => Value::Number(immediate),
        });
        match (opcode, extended) {
            // addi, addis, add, ori, mr
            (14, _) => self.set(d, address),
            (15, _) => self.set(d, base.plus(Value::Number(immediate << 16))),
            (31, 266) => self.set(d, self.gpr[a].plus(self.gpr[b])),
            (24, _) => match (self.gpr[d], immediate & 0xffff) {
                (Value::Number(high), low) => self.set(a, Value::Number(high | low)),
                (same, 0) => self.set(a, same),
                _ => self.set(a, Value::Unknown),
            },
            (31, 444) if d == b => self.set(a, self.gpr[d]),
            // lwz, stw, stwu, stwux
            (32, _) if address == self.gpr[1] && self.is_framed() => self.set(d, Value::Stack(0)),
            (32, _) => self.set(d, self.load(address)),
            (36, _) => self.store(address, self.gpr[d]),
            (37, _) | (31, 183) => {
                self.store(address, self.gpr[d]);
                self.set(a, address);
            }
            // mflr, mtlr, mtctr
            (31, 339) if (a, b) == LINK_REGISTER => self.set(d, self.lr),
            (31, 467) if (a, b) == LINK_REGISTER => self.lr = self.gpr[d],
            (31, 467) if (a, b) == COUNT_REGISTER => self.ctr = self.gpr[d],
            // lmw, sc
            (46, _) => self.gpr[d..].fill(Value::Unknown),
            (17, _) => self.forget_volatile_registers(),
            _ => {
                let (writes_d, writes_a) = written_fields(opcode, extended);
                for (register, _) in [(d, writes_d), (a, writes_a)].iter().filter(|r| r.1) {
                    self.set(*register, Value::Unknown);
                }
            }
        }
    }
}

/// Whether an instruction writes the general register of its first field, and that of its second.
fn written_fields(opcode: u32, extended: u32) -> (bool, bool) {
    match (opcode, extended) {
        // Loads that update their base.
        (33 | 35 | 41 | 43, _) | (31, 55 | 119 | 311 | 375) => (true, true),
        // Logic and shifts, and the other accesses that update their base.
        (20..=29 | 39 | 45 | 49 | 51 | 53 | 55, _)
        | (31, 24 | 26 | 28 | 60 | 124 | 284 | 316 | 412 | 444 | 476 | 536 | 792 | 824)
        | (31, 922 | 954 | 247 | 439 | 567 | 631 | 695 | 759) => (false, true),
        // Compares, traps, stores, moves to special registers, caches, floats and vectors.
        (31, 0 | 4 | 32 | 150 | 151 | 215 | 407 | 661 | 662 | 725 | 918 | 144 | 467)
        | (31, 54 | 86 | 246 | 278 | 598 | 854 | 982 | 1014 | 535 | 599 | 663 | 727 | 983)
        | (31, 6 | 7 | 38 | 39 | 71 | 103 | 135 | 167 | 199 | 231 | 359 | 487) => (false, false),
        (7 | 8 | 12 | 13 | 31 | 34 | 40 | 42, _) => (true, false),
        _ => (false, false),
    }
}

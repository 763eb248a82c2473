//! The variable arguments of a C function, where the System V ABI puts them.

use super::headers::{VA_DOUBLES_USED, VA_REGISTERS, VA_STACK, VA_WORDS_USED};
use crate::{Args, Result, Sim};

/// Eight words are passed in registers, and so are eight doubles. The rest are on the stack.
const IN_REGISTERS: u32 = 8;

enum Registers {
    /// Those of the call that is running.
    Live([u32; 8]),
    /// The address where `va_start` has saved the words, and after them the doubles.
    Saved(u32),
}

pub struct Arguments<'a> {
    sim: &'a Sim,
    registers: Registers,
    stack: u32,
    words_used: u32,
    doubles_used: u32,
}

impl<'a> Arguments<'a> {
    /// The arguments of the running call that follow the one at `index`.
    pub fn after(sim: &'a Sim, args: Args, index: usize) -> Result<Self> {
        Ok(Self {
            sim,
            registers: Registers::Live(args.registers),
            stack: args.stack,
            words_used: index as u32 + 1,
            doubles_used: 0,
        })
    }

    /// The arguments in the `va_list` that follows the argument at `index`.
    pub fn listed_after(sim: &'a Sim, args: Args, index: usize) -> Result<Self> {
        let list = args[index + 1];
        Ok(Self {
            sim,
            registers: Registers::Saved(sim.get(list, VA_REGISTERS)?),
            stack: sim.get(list, VA_STACK)?,
            words_used: sim.get(list, VA_WORDS_USED)?,
            doubles_used: sim.get(list, VA_DOUBLES_USED)?,
        })
    }

    pub fn word(&mut self) -> Result<u32> {
        let index = self.words_used;
        self.words_used += 1;
        match self.registers {
            _ if index >= IN_REGISTERS => {
                self.stack += 4;
                self.sim.read_u32(self.stack - 4)
            }
            Registers::Live(words) => Ok(words[index as usize]),
            Registers::Saved(words) => self.sim.read_u32(words + 4 * index),
        }
    }

    fn pair_at(&self, address: u32) -> Result<u64> {
        let (high, low) = (self.sim.read_u32(address)?, self.sim.read_u32(address + 4)?);
        Ok(u64::from(high) << 32 | u64::from(low))
    }

    fn stacked_pair(&mut self) -> Result<u64> {
        self.stack = self.stack.next_multiple_of(8) + 8;
        self.pair_at(self.stack - 8)
    }

    /// A pair of registers starts at r3, r5, r7 or r9.
    pub fn long_long(&mut self) -> Result<u64> {
        self.words_used = self.words_used.next_multiple_of(2);
        if self.words_used >= IN_REGISTERS {
            return self.stacked_pair();
        }
        Ok(u64::from(self.word()?) << 32 | u64::from(self.word()?))
    }

    pub fn double(&mut self) -> Result<f64> {
        let index = self.doubles_used;
        self.doubles_used += 1;
        match self.registers {
            _ if index >= IN_REGISTERS => self.stacked_pair().map(f64::from_bits),
            Registers::Live(_) => Ok(self.sim.float_register(index as usize + 1)),
            Registers::Saved(words) => {
                (self.pair_at(words + 4 * IN_REGISTERS + 8 * index)).map(f64::from_bits)
            }
        }
    }
}

/// The bits of the integer that a length modifier of `printf` or `scanf` stands for.
pub fn integer_bits(length: &str) -> u8 {
    match length {
        "hh" => 8,
        "h" => 16,
        "ll" | "j" => 64,
        _ => 32,
    }
}

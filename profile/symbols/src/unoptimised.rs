//! Tells from a function's instructions whether it was compiled without optimisation.
//!
//! Without it every variable lives in the frame, and is loaded again for each use. A frame pointer
//! proves nothing, since `alloca` and `-fno-omit-frame-pointer` make one too. Nor do a few loads,
//! since a `volatile` variable lives in the frame at any level. So any mark of an optimiser decides.

/// `mr r31,r1`, with which gcc and clang set up a frame pointer.
const SET_FRAME_POINTER: u32 = 0x7c3f_0b78;
/// So many instructions are searched for that, and so many after it are judged.
const PROLOGUE: u32 = 16;
const BODY: usize = 128;
/// In unoptimised code, at least one instruction in this many loads or stores a local variable.
const LOCALS_ONE_IN: usize = 6;
/// r0 and r3 to r12, which calls change, and r14 to r29. PIC code keeps its table in r30.
const VOLATILE: u32 = 0x0000_1ff9;
const PRESERVED: u32 = 0x3fff_c000;

#[derive(Clone, Copy)]
struct Instruction(u32);

/// A load or store at an offset from the frame pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Local {
    offset: u16,
    is_float: bool,
}

impl Instruction {
    fn opcode(self) -> u32 {
        self.0 >> 26
    }

    /// The three fields that may name registers, from the left.
    fn fields(self) -> [u32; 3] {
        [21, 16, 11].map(|shift| self.0 >> shift & 31)
    }

    fn extended(self) -> u32 {
        self.0 >> 1 & 0x3ff
    }

    fn is_load(self) -> bool {
        matches!(self.opcode(), 32 | 34 | 40 | 42 | 48 | 50)
    }

    fn local(self) -> Option<Local> {
        let is_store = matches!(self.opcode(), 36 | 38 | 44 | 52 | 54);
        ((self.is_load() || is_store) && self.fields()[1] == 31).then_some(Local {
            offset: self.0 as u16,
            is_float: self.opcode() >= 48,
        })
    }

    fn is_call(self) -> bool {
        matches!(self.opcode(), 16 | 18 | 19) && self.0 & 1 != 0
    }

    /// Whether it is the `stwu` or `stwux` on r1 that `alloca` becomes.
    fn grows_stack(self) -> bool {
        let is_update = self.opcode() == 37 || self.opcode() == 31 && self.extended() == 183;
        is_update && self.fields()[1] == 1
    }

    /// How many instructions back it branches, if it does.
    fn loop_length(self) -> Option<usize> {
        let bytes = match self.opcode() {
            16 => i32::from(self.0 as i16),
            18 => (self.0 << 6) as i32 >> 6,
            _ => return None,
        };
        (bytes < 0 && bytes & 3 == 0).then_some(bytes.unsigned_abs() as usize / 4)
    }

    /// The general registers that it surely reads, and those that it may write, as bits.
    fn registers(self) -> (u32, u32) {
        let [first, second, third] = self.fields().map(|register| 1 << register);
        // As a base, r0 means zero.
        let base = second & !1;
        match (self.opcode(), self.extended()) {
            _ if self.is_call() => (0, VOLATILE),
            (10 | 11, _) => (second, 0),
            (7 | 8 | 12..=15 | 32..=35 | 40..=43, _) => (base, first),
            (21 | 24..=29, _) | (31, 26 | 824 | 922 | 954) => (first, second),
            (36..=39 | 44 | 45, _) => (first | base, 0),
            (48..=55, _) => (base, 0),
            (16..=19 | 59 | 63, _) => (0, 0),
            (31, 0 | 32) => (second | third, 0),
            // `subf`, `mullw`, `add`, and the indexed loads.
            (31, 40 | 235 | 266 | 23 | 87 | 279) => (base | third, first),
            // `slw`, `and`, `xor`, `or`, `srw` and `sraw`.
            (31, 24 | 28 | 316 | 444 | 536 | 792) => (first | third, second),
            (31, 151 | 215 | 407) => (first | base | third, 0),
            _ => (0, first | second),
        }
    }
}

/// `word` gives the function's code by offset.
pub fn is_unoptimised(word: &mut dyn FnMut(u32) -> Option<u32>) -> bool {
    let Some(set) = (0..PROLOGUE).find(|at| word(4 * at) == Some(SET_FRAME_POINTER)) else {
        return false;
    };
    let (mut body, mut length) = ([Instruction(0); BODY], 0);
    for (place, word) in body
        .iter_mut()
        .zip((set + 1..).map_while(|at| word(4 * at)))
    {
        (*place, length) = (Instruction(word), length + 1);
    }
    let body = &body[..length];
    let locals = body.iter().filter(|it| it.local().is_some()).count();
    locals * LOCALS_ONE_IN >= length && reloads(body) && !keeps_values_in_registers(body)
}

/// Whether a variable is loaded that has just been used, which an optimiser would have kept.
/// Converting a number goes through the frame at any level, but changes the kind of register.
fn reloads(body: &[Instruction]) -> bool {
    let mut recent = [None; 4];
    body.iter().any(|instruction| {
        let local = instruction.local();
        let is_reload = instruction.is_load() && local.is_some() && recent.contains(&local);
        if instruction.is_call() {
            recent = [None; 4];
        } else if local.is_some() {
            recent = [local, recent[0], recent[1], recent[2]];
        }
        is_reload
    })
}

fn keeps_values_in_registers(body: &[Instruction]) -> bool {
    // Unoptimised code loads the size for `alloca` from the frame, as it does any variable.
    let alloca = body.iter().position(|it| it.grows_stack());
    let is_loaded =
        |before: &[Instruction]| before.iter().any(|it| it.is_load() && it.local().is_some());
    // Unoptimised code uses the last few preserved registers, for `register` variables among others.
    let uses_many = |it: &Instruction| it.local().is_some() && (14..26).contains(&it.fields()[0]);
    let watched = VOLATILE | alloca.map_or(0, |_| PRESERVED);
    let carries = |(end, instruction): (usize, &Instruction)| {
        let start = (instruction.loop_length()).and_then(|length| end.checked_sub(length));
        start.is_some_and(|start| needed_by_loop(&body[start..end]) & watched != 0)
    };
    alloca.is_some_and(|at| !is_loaded(&body[..at]))
        || body.iter().any(uses_many)
        || body.iter().enumerate().any(carries)
}

/// The registers that a loop reads before it has written them. A loop that never uses the frame may
/// be inline assembler or the copying of a struct, and tells nothing.
fn needed_by_loop(body: &[Instruction]) -> u32 {
    let (mut needed, mut written) = (0, 0);
    for (reads, writes) in body.iter().map(|it| it.registers()) {
        needed |= reads & !written;
        written |= writes;
    }
    match body.iter().any(|it| it.local().is_some()) {
        true => needed,
        false => 0,
    }
}

//! The shell's console, for a display that fills it.

use amiga_sys::{BPTR, FALSE, TRUE};

use super::dos;
use super::file::File;
use crate::ledger::{Held, Order};

/// The Window Status Request. The answer is `CSI 1;1;rows;columns r`.
const ASK_SIZE: &[u8] = b"\x1b[ q";
const PATIENCE_MICROS: i32 = 500_000;
/// Keys that were typed come before the answer. No more than this many are passed over.
const MOST_BYTES: usize = 4096;

/// While this lives the console neither shows what is typed nor holds output back for it.
pub struct RawConsole {
    input: BPTR,
    output: File,
    _held: Held,
}

impl RawConsole {
    /// Puts the console into raw mode. `None` unless input and output are both a console. A command
    /// that was started in the background has no such input, and leaves the console to its shell.
    pub fn open() -> Option<Self> {
        let output = File::output().filter(File::is_interactive)?;
        // SAFETY: the process's input stays open while it runs, and its mode is put back once.
        unsafe {
            let input = dos().Input();
            if input == 0
                || dos().IsInteractive(input) == 0
                || dos().SetMode(input, TRUE as i32) == 0
            {
                return None;
            }
            let restore = |[input, ..]: [u32; 3]| {
                // What was typed, such as the Ctrl-C, was not meant for the shell.
                let _ = (0..MOST_BYTES).all(|_| read(input, 1).is_some());
                dos().SetMode(input, FALSE as i32);
            };
            let held = Held::new(Order::Passive, [input, 0, 0], restore).ok()?;
            Some(Self {
                input,
                output,
                _held: held,
            })
        }
    }

    /// The console's rows and columns now; `None` if it does not tell.
    pub fn size(&self) -> Option<(usize, usize)> {
        self.output.write(ASK_SIZE).ok()?;
        let (mut numbers, mut count) = ([0_u16; 4], 0);
        for _ in 0..MOST_BYTES {
            // SAFETY: the input is open.
            match unsafe { read(self.input, PATIENCE_MICROS) }? {
                digit @ b'0'..=b'9' => {
                    let tens = numbers[count].saturating_mul(10);
                    numbers[count] = tens.saturating_add((digit - b'0').into());
                }
                b';' if count < 3 => count += 1,
                b' ' => {}
                b'r' if count == 3 => return Some((numbers[2].into(), numbers[3].into())),
                _ => (numbers, count) = ([0; 4], 0),
            }
        }
        None
    }
}

/// The next byte of an open console, if one comes in time.
unsafe fn read(console: BPTR, micros: i32) -> Option<u8> {
    let mut byte = 0_u8;
    // SAFETY: the caller vouches for the handle, and the call writes one byte.
    let is_read = unsafe {
        dos().WaitForChar(console, micros) != 0
            && dos().Read(console, (&raw mut byte).cast(), 1) == 1
    };
    is_read.then_some(byte)
}

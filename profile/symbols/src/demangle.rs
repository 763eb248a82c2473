//! C++ and Rust names as their authors wrote them.

use alloc::string::String;
use core::fmt::{self, Write};

use cpp_demangle::error::Error;
use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::plain_cpp::PlainCpp;
use crate::text::{LONGEST_NAME, decode};

/// How deep the C++ demangler may recurse. A level takes up to 2 KB of stack.
const DEPTH: u32 = 64;
/// A name that cannot be parsed takes time exponential in its depth. So after a few of those, only
/// shallow names are tried, and those are still nineteen in twenty.
const MOST_FAILURES: u32 = 4;
const CAUTIOUS_DEPTH: u32 = 32;
/// The bytes of demangled names that a module may have. Further names stay as they are.
const BUDGET: usize = 4 << 20;

/// Text that refuses to grow past [`LONGEST_NAME`], which stops a demangler at once.
struct Bounded(String);

impl Default for Bounded {
    fn default() -> Self {
        Self(String::with_capacity(64))
    }
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

/// The readable form of a symbol's name, or the name itself if it has none of at most 4 KB.
pub fn demangle(name: &[u8]) -> String {
    Demangler::default().demangle(name)
}

/// Demangles one module's names, within bounds for all of them together.
#[derive(Default)]
pub struct Demangler {
    written: usize,
    failures: u32,
    plain: PlainCpp,
}

impl Demangler {
    pub fn demangle(&mut self, name: &[u8]) -> String {
        let plain = (self.written < BUDGET).then(|| rust(name).or_else(|| self.cpp(name)));
        let plain = plain.flatten().inspect(|plain| self.written += plain.len());
        plain.unwrap_or_else(|| decode(name))
    }

    /// Leaves all further names as they are.
    pub fn give_up(&mut self) {
        self.written = BUDGET;
    }

    fn cpp(&mut self, name: &[u8]) -> Option<String> {
        // One that was cut to the longest length cannot be parsed.
        if !name.starts_with(b"_Z") || name.len() >= LONGEST_NAME {
            return None;
        }
        if let Some(text) = self.plain.demangle(&name[2..]) {
            return Some(text);
        }
        let depth = match self.failures {
            ..MOST_FAILURES => DEPTH,
            _ => CAUTIOUS_DEPTH,
        };
        let parsed =
            Symbol::new_with_options(name, &ParseOptions::default().recursion_limit(depth));
        // Running out of depth ends the parser at once.
        let is_costly = |error: &Error| *error != Error::TooMuchRecursion && nests_deeply(name);
        self.failures += u32::from(parsed.as_ref().is_err_and(is_costly));
        let symbol = parsed.ok()?;
        let whole = DemangleOptions::new()
            .recursion_limit(DEPTH)
            .no_return_type();
        [whole, whole.no_params()].iter().find_map(|options| {
            let mut text = Bounded::default();
            symbol.structured_demangle(&mut text, options).ok()?;
            Some(text.0)
        })
    }
}

/// Whether a name has enough template argument lists to be slow, if they were all nested.
fn nests_deeply(name: &[u8]) -> bool {
    name.iter().filter(|&&byte| byte == b'I').count() > 6
}

fn rust(name: &[u8]) -> Option<String> {
    // The older scheme is a C++ name that ends in a hash.
    let has_hash = || name.windows(3).rev().take(48).any(|part| part == b"17h");
    if !(name.starts_with(b"_R") || (name.starts_with(b"_ZN") && has_hash())) {
        return None;
    }
    let symbol = rustc_demangle::try_demangle(core::str::from_utf8(name).ok()?).ok()?;
    let mut text = Bounded::default();
    write!(text, "{symbol:#}").ok()?;
    Some(text.0)
}

//! Work whose profile is known: three parts heavy, one part light.
//!
//! These functions keep their names in the shipped file. Each does something after its call, so
//! that it stays on the stack.

#![allow(unsafe_code, reason = "`no_mangle`, for names that nothing else has")]

use core::hint::black_box;

pub const HEAVY: &str = "hieronymus_selftest_heavy";
pub const LIGHT: &str = "hieronymus_selftest_light";
pub const INNERMOST: &str = "hieronymus_selftest_spin";

/// Its first instruction is patched, so it has no loop and no call.
#[inline(never)]
pub fn counted() {
    black_box(1000);
}

/// Runs for about 400,000 instructions.
#[inline(never)]
pub fn run() {
    hieronymus_selftest_heavy();
    hieronymus_selftest_light();
    black_box(());
}

#[unsafe(no_mangle)]
#[inline(never)]
fn hieronymus_selftest_heavy() {
    black_box(pass_on(3));
}

#[unsafe(no_mangle)]
#[inline(never)]
fn hieronymus_selftest_light() {
    black_box(pass_on(1));
}

/// The stack source misses the two innermost frames.
#[inline(never)]
fn pass_on(parts: u32) -> u32 {
    black_box(hieronymus_selftest_spin(parts * 20_000))
}

#[unsafe(no_mangle)]
#[inline(never)]
fn hieronymus_selftest_spin(rounds: u32) -> u32 {
    let mut value = rounds;
    for _ in 0..rounds {
        value = (value ^ (value >> 7)).wrapping_mul(69_069);
    }
    value
}

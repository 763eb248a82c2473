//! `COUNT`, `FILES`, `FRAME` and `MEMORY`, in the shipped executable on the simulator.

mod builds;
mod callers;
mod counts;
mod file_calls;
mod files;
mod frames;
mod functions;
mod guests;
mod interfaces;
mod memory;
mod patched_code;
mod ranges;
mod safety;

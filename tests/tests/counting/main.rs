//! `COUNT`, `FILES` and `FRAME`, in the shipped executable on the simulator.

mod builds;
mod callers;
mod counts;
mod file_calls;
mod files;
mod frames;
mod functions;
mod guests;
mod interfaces;
mod patched_code;
mod ranges;
mod safety;

//! `COUNT`, `FILES` and `FRAME`, in the shipped executable on the simulator.

mod counts;
mod files;
mod frames;
mod guests;
mod ranges;
mod safety;

//! Names programs that the PowerPC gcc builds, and compares with binutils.

mod companions;
mod damage;
mod debug_data;
mod lines;
mod placement;
mod relocations;
mod renaming;
mod slots;
mod symbols;
mod workshop;

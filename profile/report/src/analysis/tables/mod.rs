//! The tables of a report, one file for each.

pub mod callers;
pub mod counts;
pub mod files;
pub mod hitches;
pub mod lines;
pub mod marks;
pub mod shares;
pub mod tree;
pub mod waits;

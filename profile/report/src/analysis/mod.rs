//! What the outputs show, as data.
//!
//! A [`Query`](query::Query) gives `tables`, `findings` and `notes`. The other files hold the types of
//! those, and the sums that several of them share.

pub mod calls;
pub mod column;
pub mod counted_caller;
pub mod counts;
pub mod culprits;
pub mod files;
pub mod find;
pub mod findings;
pub mod frames;
mod locks;
pub mod memory;
pub mod namer;
pub mod no_match;
pub mod notes;
pub mod precision;
pub mod query;
pub mod rivals;
mod row;
pub mod sampling;
pub mod shares;
pub mod spikes;
pub mod subject;
pub mod table;
pub mod tables;
pub mod tree;

//! What the views show, as data. Most files add methods to `Resolved`.

pub mod calls;
pub mod counts;
pub mod culprits;
pub mod files;
pub mod find;
pub mod findings;
pub mod frames;
pub mod no_match;
pub mod notes;
pub mod shares;
pub mod spikes;
pub mod subject;
pub mod tables;
pub mod tree;

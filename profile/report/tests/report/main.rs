//! Reports of made-up runs whose answers are known.

mod cancel;
mod counted;
mod damage;
mod elapsed;
mod filters;
mod findings;
mod groups;
mod hitches;
mod intervals;
mod json;
mod labels;
mod ledger;
mod live;
mod memory;
mod notes;
mod own_code;
mod phases;
mod scenes;
mod script;
mod views;
mod waits;

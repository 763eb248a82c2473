//! The sampler's logic. It calls no OS, so it is tested on the PC.
//!
//! An interrupt asks the [`Schedule`] when the next sample is due, and writes a [`Record`] into a
//! [`Ring`], or leaves a [`Request`] for the sampler task to do that. None of these allocates or
//! panics. The collector gives each record to the [`Resolver`], which turns its runtime addresses
//! into an interned stack, and writes the sample to the [`Stream`].

#![no_std]

extern crate alloc;

mod blocks;
mod budget;
mod code;
mod event_period;
mod frequent;
mod interner;
mod map;
mod modules;
mod random;
mod record;
mod region;
mod request;
mod resolver;
mod ring;
mod schedule;
mod stream;
mod system;
mod word;
mod zones;

pub use budget::Budget;
pub use event_period::EventPeriod;
pub use interner::Interner;
pub use map::ModuleMap;
pub use random::Ratio;
pub use record::{Ending, Record, Registers, Tick};
pub use region::ResolvedAddress;
pub use request::Request;
pub use resolver::Resolver;
pub use ring::{Ring, RingSize};
pub use schedule::{Due, Pace, Schedule};
pub use stream::Stream;
pub use system::{Interface, LoadedCode, System};
pub use word::Word;
pub use zones::{ZoneKey, ZoneLog};

//! The sampler's logic, against a model of the OS's loaded code. Random inputs are seeded.

mod budget;
mod interleaving;
mod machine;
mod map;
mod resolver;
mod ring;
mod schedule;
mod stream;
mod zones;

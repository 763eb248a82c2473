//! The sampler's logic, against a model of the OS. Random inputs are seeded.

mod budget;
mod calls;
mod interleaving;
mod lifetimes;
mod machine;
mod map;
mod own_time;
mod resolver;
mod ring;
mod schedule;
mod stack_use;
mod stream;
mod tasks;
mod turns;
mod unread;
mod waits;
mod world;
mod zones;

//! Who owns what. The OS frees nothing when a program ends, so what the profiler still holds then
//! is a leak. Memory is counted by the heap; everything else is entered here.

use super::Sim;
use crate::abi::field;
use crate::memory::PAGE;
use crate::memory::heap::Kind;
use crate::rule::{Result, Rule};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// The program on whose behalf code runs, and which owns what that code acquires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    System,
    /// `hieronymus` or `--program`, and the tasks that it creates, but not the commands it starts.
    Profiler,
    /// Any other program. Only the profiler is held to all of the rules.
    Neighbour(u32),
}

/// The kind under which a node in one of exec's public lists is held.
pub const PUBLIC: &str = "public name";

/// A held resource: its kind, its address or number, and its owner.
type Key = (&'static str, u32, Owner);

#[derive(Default)]
pub struct Held {
    /// See [`Sim::hold_through`].
    pointers: RefCell<BTreeMap<(&'static str, u32), Vec<u32>>>,
    /// A description for each time that a thing is held.
    things: RefCell<BTreeMap<Key, Vec<String>>>,
    neighbours: Cell<u32>,
}

impl Sim {
    /// An owner for a program that is not the profiler.
    pub fn new_neighbour(&self) -> Owner {
        self.held.neighbours.update(|count| count + 1);
        Owner::Neighbour(self.held.neighbours.get())
    }

    /// Notes that the running code holds a thing, perhaps once more:
    /// `sim.hold("library", base, "dos.library")`. The name is for the message, and may be empty.
    pub fn hold(&self, kind: &'static str, key: u32, name: impl Into<String>) {
        let mut things = self.held.things.borrow_mut();
        things
            .entry((kind, key, self.owner()))
            .or_default()
            .push(name.into());
    }

    /// As [`Sim::hold`], for a thing that the OS refers to only through the words at `pointers`.
    /// It is no leak if they are all zero at exit. Release it before their memory is freed.
    pub fn hold_through(&self, kind: &'static str, key: u32, name: String, pointers: &[u32]) {
        self.hold(kind, key, name);
        (self.held.pointers.borrow_mut()).insert((kind, key), pointers.into());
    }

    fn release_from(&self, key: Key) -> bool {
        let mut things = self.held.things.borrow_mut();
        let Some(times) = things.get_mut(&key) else {
            return false;
        };
        times.pop();
        if times.is_empty() {
            things.remove(&key);
        }
        true
    }

    /// Undoes one [`Sim::hold`] of the running code's owner, or else anybody's, since handles get
    /// passed on. Returns whether anybody held the thing.
    pub fn release(&self, kind: &'static str, key: u32) -> bool {
        let anybody = || {
            let things = self.held.things.borrow();
            let mut holders = things
                .range((kind, key, Owner::System)..)
                .map(|(&key, _)| key);
            holders
                .next()
                .filter(|held| (held.0, held.1) == (kind, key))
        };
        self.release_from((kind, key, self.owner()))
            || anybody().is_some_and(|held| self.release_from(held))
    }

    /// Undoes one [`Sim::hold`] of a shared thing. The profiler must have held it itself.
    pub fn release_own(&self, kind: &'static str, key: u32) -> Result<()> {
        let owner = self.owner();
        if self.release_from((kind, key, owner)) || owner != Owner::Profiler {
            return Ok(());
        }
        Rule::BadRelease.broken(format!("the caller holds no {kind} at {key:#x}"))
    }

    /// The one thing that the profiler may leave behind: a block of code that others may still call,
    /// and that the next run can find by a public name inside it. Returns the block and that node.
    fn permanent_block(&self) -> Option<(u32, u32)> {
        let (heap, things) = (self.heap.borrow(), self.held.things.borrow());
        let nodes = things
            .keys()
            .filter(|key| key.0 == PUBLIC && key.2 == Owner::Profiler);
        nodes.into_iter().find_map(|&(_, node, _)| {
            let name = self.memory.peek(node, field!(Node.ln_Name));
            let block = heap
                .block_at(node)
                .filter(|it| it.kind == Kind::Code && !it.os_frees)?;
            let is_whole = heap.block_at(name)?.address == block.address;
            (is_whole && !self.memory.is_pageable(node / PAGE)).then_some((block.address, node))
        })
    }

    /// Fails if the profiler holds anything else.
    pub(super) fn check_leaks(&self) -> Result<()> {
        let (permanent, its_node) = self.permanent_block().unzip();
        let mut leaks = BTreeMap::<String, u32>::new();
        for (&(kind, key, owner), names) in self.held.things.borrow().iter() {
            let is_null = |&word: &u32| self.read_bytes(word, 4).is_ok_and(|it| it == [0; 4]);
            let pointers = self.held.pointers.borrow();
            if (pointers.get(&(kind, key))).is_some_and(|words| words.iter().all(is_null))
                || (kind, Some(key)) == (PUBLIC, its_node)
            {
                continue;
            }
            for name in names.iter().filter(|_| owner == Owner::Profiler) {
                *leaks
                    .entry(format!("{kind} {name}").trim_end().into())
                    .or_default() += 1;
            }
        }
        for block in self.heap.borrow().blocks() {
            if block.owner == Owner::Profiler && !block.os_frees && Some(block.address) != permanent
            {
                *leaks
                    .entry(format!("{} of {} bytes", block.what, block.size))
                    .or_default() += 1;
            }
        }
        if leaks.is_empty() {
            return Ok(());
        }
        const SHOWN: usize = 12;
        let mut items = Vec::from_iter(leaks.iter().take(SHOWN).map(|(leak, count)| match count {
            1 => leak.clone(),
            _ => format!("{leak} ({count} times)"),
        }));
        if leaks.len() > SHOWN {
            items.push(format!("{} more", leaks.len() - SHOWN));
        }
        Rule::Leak.broken(format!("still held at exit: {}", items.join("; ")))
    }
}

//! `hieronymus`, the AmigaOS 4 program.

#![no_std]
#![no_main]
#![deny(unsafe_code)]

extern crate alloc;

#[macro_use]
mod shell;

mod arguments;
mod command;
mod commands;
mod counting;
mod crashes;
#[allow(unsafe_code)]
mod entry;
mod failure;
mod flight;
mod help;
mod language;
mod naming;
mod outlet;
mod output;
mod output_file;
mod recorder;
mod reporting;
mod requester;
mod run_command;
mod snapshot;
mod sources;
mod workbench;

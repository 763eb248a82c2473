//! The checksums that tell one build's files from another's.

use core::hash::Hasher;

use hieronymus_recording::Build;
use twox_hash::XxHash32;

use crate::elf::{Elf, Section};
use crate::fault::Fault;
use crate::reader::{stream, word};
use crate::system::System;

/// Reads all the code of a program.
pub fn of_program(system: &dyn System, elf: &Elf) -> Result<Build, Fault> {
    let mut code = XxHash32::with_seed(0);
    for section in loaded(elf).filter(|section| section.is_code()) {
        add_place(&mut code, section);
        if section.is_lost() {
            return Err(Fault::Damaged);
        } else if let Some(bytes) = section.bytes.clone() {
            stream(system, &*elf.file, bytes, &mut |chunk| code.write(chunk))?;
        }
    }
    // An interrupted stream ends early, and its checksum must not be recorded.
    if system.interrupted() {
        return Err(Fault::NothingToCompare);
    }
    // A debug link is a file name and then that file's CRC-32.
    let link = elf.load(".gnu_debuglink");
    Ok(Build {
        code: code.finish_32(),
        layout: layout(elf),
        build_id: build_id(elf),
        debug_file: link.map(|link| word(&link, link.len().saturating_sub(4))),
    })
}

/// Whether a build id or a checksum proves that `debug`, a file without code, belongs to `build`.
/// It is an error if they, or the sections, show that it does not.
pub fn prove_debug_file(system: &dyn System, debug: &Elf, build: Build) -> Result<bool, Fault> {
    let verdict = |is_same: bool| is_same.then_some(true).ok_or(Fault::OtherBuild);
    verdict(layout(debug) == build.layout)?;
    if let Some((ours, theirs)) = build_id(debug).zip(build.build_id) {
        return verdict(ours == theirs);
    }
    let Some(expected) = build.debug_file else {
        return Ok(false);
    };
    let mut crc = crc32fast::Hasher::new();
    let whole = 0..debug.file.size();
    stream(system, &*debug.file, whole, &mut |chunk| crc.update(chunk))?;
    verdict(crc.finalize() == expected)
}

/// `strip` may drop an empty section.
fn loaded<'a>(elf: &'a Elf) -> impl Iterator<Item = &'a Section> {
    (elf.sections.iter()).filter(|section| section.is_loaded() && section.size > 0)
}

fn add_place(hash: &mut XxHash32, section: &Section) {
    hash.write(
        [section.address.0, section.size]
            .map(u32::to_be_bytes)
            .as_flattened(),
    );
}

pub fn layout(elf: &Elf) -> u32 {
    let mut hash = XxHash32::with_seed(0);
    loaded(elf).for_each(|section| add_place(&mut hash, section));
    hash.finish_32()
}

fn build_id(elf: &Elf) -> Option<u32> {
    elf.build_id().map(|id| crc32fast::hash(&id))
}

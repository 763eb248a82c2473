//! The CPU profile of gperftools: 32-bit big-endian words, and then a memory map as text.
//!
//! It holds addresses and no names. The program keeps its link addresses. Every Amiga file is
//! linked at much the same address, so the other modules are moved apart.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;

use anyhow::{Context, Result};
use hieronymus_recording::{Frame, ModuleId, NoModule};
use hieronymus_report::text::safe;
use hieronymus_report::{ModuleInfo, Resolved};

use crate::image::{Image, Subject};
use crate::naming::{Detail, Places};

/// The address for frames without a module. The other modules are placed above it.
const NO_MODULE: u32 = 0x8000_0000;
const PAGE: u32 = 0x1_0000;

pub fn write(
    resolved: &Resolved,
    places: &Places,
    notes: &mut String,
    out: &mut dyn io::Write,
) -> Result<()> {
    let (tree, own) = super::counted_frames(resolved, notes)?;
    let map = Map::new(resolved, places)?;
    let addresses = Vec::from_iter(tree.nodes.iter().map(|node| map.address(node.item)));
    let mut stacks = BTreeMap::new();
    for (node, weight) in (0..).zip(own).filter(|it| it.1 != 0) {
        // Readers expect return addresses, and step back from them.
        let callers = tree.outwards(node).skip(1);
        let callers = callers.map(|at| addresses[at].wrapping_add(4));
        let stack = Box::from_iter([addresses[node as usize]].into_iter().chain(callers));
        *stacks.entry(stack).or_insert(0) += weight;
    }

    let mut put = |words: &[u32]| {
        let bytes = Vec::from_iter(words.iter().map(|word| word.to_be_bytes()));
        out.write_all(bytes.as_flattened())
    };
    let period = (resolved.unit()).map_or(resolved.profile.micros(1).max(1) as u32, |_| 1);
    put(&[0, 3, 0, period, 0])?;
    let mut records = 0;
    for (addresses, mut weight) in stacks {
        while weight != 0 {
            let count = weight.min(i32::MAX as u64);
            put(&[count as u32, addresses.len() as u32])?;
            put(&addresses)?;
            weight -= count;
            records += 1;
        }
    }
    // Readers take a second frame that nearly all records share for a signal handler, and delete
    // it. Enough empty records without one prevent that.
    for _ in 0..=records / 31 {
        put(&[0, 1, map.address(NoModule::NoPc.frame())])?;
    }
    put(&[0, 1, 0])?;
    Ok(out.write_all(map.text.as_bytes())?)
}

struct Map<'a> {
    resolved: &'a Resolved<'a>,
    subject: Subject<'a>,
    /// What is added to a frame's offset, for the modules other than the subject.
    shifts: BTreeMap<ModuleId, u32>,
    text: String,
}

impl<'a> Map<'a> {
    fn new(resolved: &'a Resolved<'a>, places: &Places) -> Result<Self> {
        let subject = Subject::choose(resolved)?;
        let (mut shifts, mut own, mut others) = (BTreeMap::new(), String::new(), String::new());
        let mut free = NO_MODULE + PAGE;
        for (module, offsets) in resolved.profile.sampled_offsets() {
            let Some(info) = resolved.profile.module(module) else {
                continue;
            };
            if module == subject.info.module.id {
                own = own_line(info, places, &offsets);
            }
            let unplaced = |&offset: &u32| subject.link_address(Frame { module, offset }).is_none();
            let offsets: Vec<_> = offsets.into_iter().filter(unplaced).collect();
            if let (Some(&low), Some(&high)) = (offsets.first(), offsets.last()) {
                let pages = ((high - low) / PAGE).saturating_add(2);
                let end = pages
                    .checked_mul(PAGE)
                    .and_then(|size| free.checked_add(size));
                let end = end.context("The modules do not fit in 32 bits. Use --format pprof.")?;
                shifts.insert(module, free.wrapping_sub(low));
                let path = unix_path(&info.module.path);
                writeln!(others, "{free:08x}-{end:08x} r-xp 00000000 00:00 0 {path}")?;
                free = end;
            }
        }
        Ok(Self {
            resolved,
            subject,
            shifts,
            // Readers take the first line for the program.
            text: own + &others,
        })
    }

    fn address(&self, frame: Frame) -> u32 {
        let moved = || Some(self.shifts.get(&frame.module)?.wrapping_add(frame.offset));
        let known = self
            .subject
            .link_address(frame)
            .map(|link| link.0)
            .or_else(moved);
        // A first address of 0 would end the file.
        let reason = || NO_MODULE + 8 * self.resolved.functions.of(frame).0.min(PAGE / 8 - 1);
        known.filter(|&address| address != 0).unwrap_or_else(reason)
    }
}

/// The subject's line. Go's reader needs it to begin where the ELF segment does; without the file,
/// that is taken to be at the start of both the page and the file, as linkers have it.
fn own_line(info: &ModuleInfo, places: &Places, offsets: &[u32]) -> String {
    let sections = || info.names.iter().flat_map(|names| &names.sections);
    let low = sections().map(|s| s.link_address.0).min().unwrap_or(0);
    let end = sections()
        .map(|s| s.link_address.0.saturating_add(s.size))
        .max()
        .unwrap_or(0);
    let image = Image::among(&places.look_up(info, offsets, Detail::ALL).1);
    let segment = image
        .as_ref()
        .and_then(|image| image.segment(hieronymus_recording::LinkAddress(low)));
    let (start, position) = segment.map_or((low - low % PAGE, 0), |(link, at)| (link.0, at));
    let path = match &image {
        Some(image) => unix_path(&image.path.to_string_lossy()),
        None => unix_path(&info.module.path),
    };
    format!("{start:08x}-{end:08x} r-xp {position:08x} 00:00 0 {path}\n")
}

/// Such as `/LIBS/x.library`. Go's reader blanks a path with a volume, and cuts one at a space.
fn unix_path(path: &str) -> String {
    let path = safe(path)
        .replace(':', "/")
        .replace(char::is_whitespace, "_");
    format!("/{}", path.trim_start_matches('/'))
}

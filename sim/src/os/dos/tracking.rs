//! What DOS tells about loaded files: `FindTrackedAddress` and `GetSegListInfo`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::fs::path::file_part;
use super::guard::{self, List};
use super::placement::has_headers;
use super::segments::{self, Loaded};
use super::{variadic, write_date};
use crate::abi::{constant, field, struct_size};
use crate::{Args, Library, Quirk, Result, Sim, cost};

/// The address that asks for every tracked range.
const ALL: u32 = 1;

/// One tracked range.
#[derive(Clone)]
pub struct Tracked {
    pub name: Rc<str>,
    seglist: u32,
    date: u64,
    pub number: u32,
    /// What DOS gives as the range.
    range: Range<u32>,
    /// Where the kernel counts its offsets from, which is past any header.
    pub start: u32,
}

/// The tracked ranges, by the address of their section.
#[derive(Default)]
struct Tracking(BTreeMap<u32, Tracked>);

/// What is tracked for a section, which may be followed by another at `limit`.
///
/// Offsets in real crash logs are 4 short of the section's, and a size may be an allocator's.
fn skewed(sim: &Sim, section: Range<u32>, limit: Option<u32>) -> Range<u32> {
    if !sim.has_quirk(Quirk::SkewedRanges) {
        return section;
    }
    let end = (section.end.next_multiple_of(32)).min(limit.unwrap_or(u32::MAX));
    (section.start + 4).min(end)..end
}

pub fn track(sim: &Sim, file: &Loaded) {
    if file.object.is_shared() && sim.has_quirk(Quirk::UntrackedSo) {
        return;
    }
    for (ordinal, segment) in file.segments.iter().enumerate() {
        let number = if sim.has_quirk(Quirk::SegmentOrdinals) {
            ordinal
        } else {
            segment.section
        } as u32;
        let section = segment.address..segment.address + segment.size;
        let starts = file.segments.iter().map(|other| other.address);
        let next = starts.filter(|&start| start >= section.end).min();
        let Range { start, end } = skewed(sim, section, next);
        let tracked = Tracked {
            name: file.name.as_str().into(),
            seglist: file.seglist,
            date: file.date,
            number,
            range: start - segment.header..end,
            start,
        };
        sim.with(|all: &mut Tracking| all.0.insert(segment.address, tracked));
    }
}

/// Tracks code that DOS did not load, and which so has neither a seglist nor a date.
pub fn track_range(sim: &Sim, name: &str, code: Range<u32>) {
    let range = skewed(sim, code.clone(), None);
    let tracked = Tracked {
        name: match sim.has_quirk(Quirk::BareNames) {
            true => file_part(name).into(),
            false => name.into(),
        },
        seglist: 0,
        date: 0,
        number: 0,
        start: range.start,
        range,
    };
    sim.with(|all: &mut Tracking| all.0.insert(code.start, tracked));
}

pub fn untrack(sim: &Sim, address: u32) {
    sim.with(|all: &mut Tracking| all.0.remove(&address));
}

pub fn at(sim: &Sim, address: u32) -> Option<Tracked> {
    let below =
        sim.with(|all: &mut Tracking| Some(all.0.range(..=address).next_back()?.1.clone()))?;
    below.range.contains(&address).then_some(below)
}

/// Calls the hook with a message that exists only meanwhile. Returns whether to go on.
async fn tell(sim: &Sim, (address, hook): (u32, u32), tracked: &Tracked) -> Result<bool> {
    let (full_size, range) = (
        struct_size!(FindTrackedAddressMsg),
        field!(FindTrackedAddressMsg.ftam_AAS).offset,
    );
    let size = if sim.has_quirk(Quirk::OldKernel) {
        range
    } else {
        full_size
    };
    // The message ends where its block does, so that reading a field that it lacks is caught.
    let block = sim.allocate_system(full_size.next_multiple_of(16), "tracking message");
    let (message, name) = (
        block + full_size.next_multiple_of(16) - size,
        sim.allocate_string(&tracked.name),
    );
    for (field, value) in [
        (field!(FindTrackedAddressMsg.ftam_Size), size),
        (field!(FindTrackedAddressMsg.ftam_Name), name),
        (field!(FindTrackedAddressMsg.ftam_SegList), tracked.seglist),
        (
            field!(FindTrackedAddressMsg.ftam_SegmentNumber),
            tracked.number,
        ),
        (
            field!(FindTrackedAddressMsg.ftam_SegmentOffset),
            address.saturating_sub(tracked.range.start),
        ),
    ] {
        sim.set(message, field, value)?;
    }
    write_date(
        sim,
        message + field!(FindTrackedAddressMsg.ftam_Date).offset,
        tracked.date,
    )?;
    if size == full_size {
        sim.set(
            message + range,
            field!(AddressAndSize.aas_Address),
            tracked.range.start,
        )?;
        sim.set(
            message + range,
            field!(AddressAndSize.aas_Size),
            tracked.range.len() as u32,
        )?;
    }
    let proceed = sim
        .call_hook(hook, [address, message], Some("FindTrackedAddress"))
        .await?;
    sim.free(name, "string")?;
    sim.free(block, "tracking message")?;
    Ok(proceed != 0)
}

async fn find_tracked_address(sim: &Sim, args: Args) -> Result<u32> {
    let scan = async {
        let all: Vec<_> = match args[0] {
            ALL if !sim.has_quirk(Quirk::OldKernel) => {
                sim.with(|all: &mut Tracking| all.0.values().cloned().collect())
            }
            address => at(sim, address).into_iter().collect(),
        };
        let count = sim.with(|all: &mut Tracking| all.0.len());
        sim.spend(cost::PER_ITEM * count as u64).await;
        for tracked in &all {
            if !tell(sim, (args[0], args[1]), tracked).await? {
                break;
            }
        }
        Ok(0)
    };
    guard::reading(sim, List::Tracking, scan).await
}

/// The answer to one tag, or `None` if the segment is not of the kind that it asks about.
fn answer(sim: &Sim, segment: u32, tag: u32) -> Result<Option<u32>> {
    if segments::containing(sim, segment).is_some_and(|(file, _)| file.is_68k) {
        return Ok((tag == constant!(GSLI_68KHUNK)).then_some(segment));
    }
    if tag == constant!(GSLI_Native) {
        return Ok(Some(segment << 2));
    }
    if tag == constant!(GSLI_NextSegment) {
        return sim
            .get(segment << 2, field!(PseudoSegList.ps_Next))
            .map(Some);
    }
    let Some((file, index)) = segments::containing(sim, segment) else {
        return Ok(None);
    };
    Ok(match tag {
        _ if tag == constant!(GSLI_ElfHandle) && sim.has_quirk(Quirk::NullElfHandle) => None,
        _ if tag == constant!(GSLI_ElfHandle) => Some(crate::os::elf::lend(sim, &file)),
        _ if tag == constant!(GSLI_SectionData) => Some(file.segments[index].address),
        _ if tag == constant!(GSLI_SectionSize) => Some(file.segments[index].size),
        _ if tag == constant!(GSLI_ResidentStruct) => file.resident(sim),
        _ => None,
    })
}

async fn get_seglist_info(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        return Ok(0);
    }
    sim.check_readable(args[0] << 2, struct_size!(PseudoSegList))?;
    let tags = sim.read_tags(args[1])?;
    // These tags came with DOS 54, and an older DOS ignores them.
    let newer = [
        constant!(GSLI_NextSegment),
        constant!(GSLI_SectionData),
        constant!(GSLI_SectionSize),
    ];
    let older = [
        constant!(GSLI_Native),
        constant!(GSLI_ElfHandle),
        constant!(GSLI_ResidentStruct),
        constant!(GSLI_68KHUNK),
        constant!(GSLI_68KOVLAY),
        constant!(GSLI_68KPS),
    ];
    tags.expect_only(&[&newer[..], &older].concat())?;
    let mut count = 0;
    for (tag, result) in tags
        .0
        .into_iter()
        .filter(|item| !(has_headers(sim) && newer.contains(&item.0)))
    {
        if let Some(value) = answer(sim, args[0], tag)? {
            count += 1;
            (result != 0)
                .then(|| sim.write_u32(result, value))
                .transpose()?;
        }
    }
    Ok(count)
}

pub fn add_calls(dos: &mut Library) {
    dos.call("FindTrackedAddress", cost::MODERATE, find_tracked_address);
    dos.call("GetSegListInfo", cost::MODERATE, get_seglist_info)
        .never_waits();
    dos.call(
        "GetSegListInfoTags",
        cost::MODERATE,
        variadic(1, get_seglist_info),
    )
    .never_waits();
}

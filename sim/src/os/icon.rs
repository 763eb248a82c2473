//! `icon.library`: the tool types of an `.info` file.
//!
//! Such a file is a `DiskObject`, and then each thing that a pointer in it is not null for: a
//! drawer's data, one or two images, the default tool and the tool types.

use super::dos::error::DosError;
use super::dos::{DosResult, allocate_copy, disk};
use crate::abi::{Field, constant, field, struct_size};
use crate::{Args, Library, Result, Sim, cost};

const ICON: &str = "DiskObject";

struct Reader<'a>(&'a [u8]);

fn number(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(0, |all, &byte| all << 8 | u32::from(byte))
}

fn get(bytes: &[u8], field: Field) -> u32 {
    number(&bytes[field.offset as usize..][..field.size as usize])
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: u32) -> Option<&'a [u8]> {
        self.0.split_off(..count as usize)
    }

    /// Reads a string of an icon file. Its length comes first, and counts the NUL at its end.
    fn string(&mut self) -> Option<&'a [u8]> {
        let length = number(self.take(4)?);
        self.take(length).filter(|string| string.ends_with(&[0]))
    }
}

/// The type of an icon, and its tool types if it has any.
fn parse(file: &[u8]) -> Option<(u32, Option<Vec<&[u8]>>)> {
    let mut reader = Reader(file);
    let icon = reader.take(struct_size!(DiskObject))?;
    if get(icon, field!(DiskObject.do_Magic)) != constant!(WB_DISKMAGIC) {
        return None;
    } else if get(icon, field!(DiskObject.do_DrawerData)) != 0 {
        reader.take(struct_size!(OldDrawerData))?;
    }
    let gadget = &icon[field!(DiskObject.do_Gadget).offset as usize..];
    for render in [field!(Gadget.GadgetRender), field!(Gadget.SelectRender)] {
        if get(gadget, render) != 0 {
            let image = reader.take(struct_size!(Image))?;
            let row = get(image, field!(Image.Width)).div_ceil(16) * 2;
            let plane = row * get(image, field!(Image.Height));
            reader.take(plane.checked_mul(get(image, field!(Image.Depth)))?)?;
        }
    }
    if get(icon, field!(DiskObject.do_DefaultTool)) != 0 {
        reader.string()?;
    }
    let tool_types = match get(icon, field!(DiskObject.do_ToolTypes)) {
        0 => None,
        // The size of the array of pointers, with the null one at its end.
        _ => Some(
            (1..number(reader.take(4)?) / 4)
                .map(|_| reader.string())
                .collect::<Option<_>>()?,
        ),
    };
    Some((get(icon, field!(DiskObject.do_Type)), tool_types))
}

async fn get_icon(sim: &Sim, args: Args) -> DosResult<u32> {
    let (_, file) = disk::read_file(sim, &(sim.read_string(args[0])? + ".info"))?;
    let (kind, tool_types) = parse(&file).ok_or(DosError::ObjectWrongType)?;
    let strings = tool_types.as_deref().unwrap_or_default();
    let head = struct_size!(DiskObject).next_multiple_of(4);
    let mut offset = head + 4 * (strings.len() as u32 + 1);
    let icon = allocate_copy(
        sim,
        &[vec![0; offset as usize], strings.concat()].concat(),
        ICON,
    )?;
    sim.set(icon, field!(DiskObject.do_Magic), constant!(WB_DISKMAGIC))?;
    sim.set(icon, field!(DiskObject.do_Type), kind)?;
    if tool_types.is_some() {
        sim.set(icon, field!(DiskObject.do_ToolTypes), icon + head)?;
    }
    for (slot, string) in (icon + head..).step_by(4).zip(strings) {
        sim.write_u32(slot, icon + offset)?;
        offset += string.len() as u32;
    }
    Ok(icon)
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut icons = Library::new("icon.library", "icon.library");
    let failure = (0, DosError::NoFreeStore);
    icons.fallible_call("GetDiskObject", cost::CREATION, failure, get_icon);
    icons.call(
        "FreeDiskObject",
        cost::HEAVY,
        async |sim, args| match args[0] {
            0 => Ok(0),
            icon => sim.free(icon, ICON),
        },
    );
    icons.install(sim).map(drop)
}

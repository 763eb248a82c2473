//! The default public screen, with the font and the pens that the options choose.

use crate::abi::{constant, field, struct_size};
use crate::os::graphics;
use crate::{Args, Library, Result, Rule, Sim, cost};

pub const SIZE: (i32, i32) = (1280, 800);
const LOCK: &str = "lock on the screen";
const DRAW_INFO: &str = "DrawInfo";
/// The colour of a pen that the screen has not given out, so that its use stands out.
const MAGENTA: [u8; 3] = [255, 0, 255];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Pens {
    /// Black on grey
    #[default]
    Light,
    /// White on dark grey, with other pen numbers
    Dark,
}

impl Pens {
    /// Each use of colour, with its pen and that pen's colour.
    fn table(self) -> [(u32, u8, u32); 6] {
        let pick = |usage, light: (u8, u32), dark| {
            let (pen, colour) = if self == Self::Light { light } else { dark };
            (usage, pen, colour)
        };
        [
            pick(constant!(BACKGROUNDPEN), (0, 0xcfcfcf), (21, 0x2b2d31)),
            pick(constant!(TEXTPEN), (1, 0x000000), (22, 0xe8e8e8)),
            pick(constant!(SHINEPEN), (2, 0xffffff), (23, 0x6b6f78)),
            pick(constant!(SHADOWPEN), (1, 0x000000), (24, 0x0c0c0e)),
            pick(constant!(FILLPEN), (3, 0x7a9ccd), (25, 0xd98e32)),
            pick(constant!(FILLTEXTPEN), (1, 0x000000), (24, 0x0c0c0e)),
        ]
    }

    /// The pen for a use such as `TEXTPEN`. Those that the model has no colour for get the last.
    pub fn pen(self, usage: u32) -> u8 {
        let entry = self.table().into_iter().find(|entry| entry.0 == usage);
        entry.map_or(u8::MAX, |entry| entry.1)
    }

    /// Red, green and blue of all 256 pens.
    pub fn palette(self) -> Vec<u8> {
        let mut palette = [MAGENTA; 256];
        for (_, pen, colour) in self.table() {
            palette[usize::from(pen)].copy_from_slice(&colour.to_be_bytes()[1..]);
        }
        palette.concat()
    }
}

/// The screen is opened by the first who asks for it.
#[derive(Default)]
struct Screen {
    address: u32,
    font: u32,
    pens: u32,
    locks: u32,
}

fn open(sim: &Sim) -> Result<Screen> {
    let address = sim.allocate_system(struct_size!(Screen), "Screen");
    sim.set(address, field!(Screen.Width), SIZE.0.cast_unsigned())?;
    sim.set(address, field!(Screen.Height), SIZE.1.cast_unsigned())?;
    let pens = (0..constant!(NUMDRIPENS)).flat_map(|usage| [0, sim.options.pens.pen(usage)]);
    let table = sim.allocate_system(2 * constant!(NUMDRIPENS), "pens");
    sim.write_bytes(table, &Vec::from_iter(pens))?;
    Ok(Screen {
        address,
        font: graphics::open_font(sim, sim.options.font)?,
        pens: table,
        locks: 0,
    })
}

pub fn check_locked(sim: &Sim, address: u32) -> Result<()> {
    match sim.with(|screen: &mut Screen| screen.address == address && screen.locks != 0) {
        true => Ok(()),
        false => Rule::BadArgument.broken(format!("{address:#x} is not a screen that is locked")),
    }
}

async fn lock(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 && sim.read_string(args[0])? != "Workbench" {
        return Ok(0);
    }
    if sim.with(|screen: &mut Screen| screen.address == 0) {
        let opened = open(sim)?;
        sim.with(|screen: &mut Screen| *screen = opened);
    }
    let address = sim.with(|screen: &mut Screen| {
        screen.locks += 1;
        screen.address
    });
    sim.hold(LOCK, address, "");
    Ok(address)
}

async fn unlock(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 {
        return Rule::UnmodelledCall.broken("unlocking a screen by its name");
    } else if args[1] != 0 {
        sim.release_own(LOCK, args[1])?;
        sim.with(|screen: &mut Screen| screen.locks = screen.locks.saturating_sub(1));
    }
    Ok(0)
}

async fn get_draw_info(sim: &Sim, args: Args) -> Result<u32> {
    check_locked(sim, args[0])?;
    let (font, pens) = sim.with(|screen: &mut Screen| (screen.font, screen.pens));
    let info = sim.allocate_system(struct_size!(DrawInfo), DRAW_INFO);
    for (field, value) in [
        (field!(DrawInfo.dri_Version), constant!(DRI_VERSION)),
        (field!(DrawInfo.dri_NumPens), constant!(NUMDRIPENS)),
        (field!(DrawInfo.dri_Pens), pens),
        (field!(DrawInfo.dri_Font), font),
        (field!(DrawInfo.dri_Screen), args[0]),
    ] {
        sim.set(info, field, value)?;
    }
    sim.hold(DRAW_INFO, info, "");
    Ok(info)
}

async fn free_draw_info(sim: &Sim, args: Args) -> Result<u32> {
    if args[1] == 0 {
        return Ok(0);
    }
    check_locked(sim, args[0])?;
    sim.release_own(DRAW_INFO, args[1])?;
    sim.free(args[1], DRAW_INFO)
}

pub fn add_calls(intuition: &mut Library) {
    (intuition.call("LockPubScreen", cost::MODERATE, lock)).may_fail(0);
    intuition.call("UnlockPubScreen", cost::MODERATE, unlock);
    (intuition.call("GetScreenDrawInfo", cost::LIGHT, get_draw_info)).may_fail(0);
    intuition.call("FreeScreenDrawInfo", cost::LIGHT, free_draw_info);
}

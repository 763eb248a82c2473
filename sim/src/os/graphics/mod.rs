//! `graphics.library`: rectangles and text in a window's `RastPort`.

mod canvas;
mod font;

use rustc_hash::FxHashMap;

pub use self::canvas::Canvas;
pub use self::font::Font;
use crate::abi::{constant, field, struct_size};
use crate::{Args, Library, Result, Rule, Sim, cost};

/// The font of a new `RastPort`, whatever the screen's font is.
const SYSTEM_FONT: Font = Font::Small;

/// The state of a `RastPort`, and what it draws on.
pub struct Port {
    pub canvas: Canvas,
    font: Font,
    pen: u8,
    /// Text is drawn on this pen, unless the mode is `JAM1`.
    ground: Option<u8>,
    position: (i32, i32),
}

#[derive(Default)]
struct Graphics {
    ports: FxHashMap<u32, Port>,
    fonts: FxHashMap<u32, Font>,
}

/// Makes a `RastPort` for a canvas.
pub fn create_port(sim: &Sim, canvas: Canvas) -> u32 {
    let address = sim.allocate_system(struct_size!(RastPort), "RastPort");
    let port = Port {
        canvas,
        font: SYSTEM_FONT,
        pen: u8::MAX,
        ground: Some(0),
        position: (0, 0),
    };
    sim.with(|all: &mut Graphics| all.ports.insert(address, port));
    address
}

pub fn destroy_port(sim: &Sim, address: u32) -> Result<()> {
    sim.with(|all: &mut Graphics| all.ports.remove(&address));
    sim.free(address, "RastPort").map(drop)
}

pub fn with_port<T>(sim: &Sim, address: u32, action: impl FnOnce(&mut Port) -> T) -> Result<T> {
    let result = sim.with(|all: &mut Graphics| all.ports.get_mut(&address).map(action));
    result.ok_or_else(|| Rule::BadArgument.fault(format!("{address:#x} is not a RastPort")))
}

/// Makes a `TextFont`.
pub fn open_font(sim: &Sim, font: Font) -> Result<u32> {
    let address = sim.allocate_system(struct_size!(TextFont), "TextFont");
    let flags = match font {
        Font::Proportional => constant!(FPF_PROPORTIONAL),
        _ => 0,
    };
    for (field, value) in [
        (field!(TextFont.tf_YSize), font.height()),
        (field!(TextFont.tf_XSize), font.nominal_width()),
        (field!(TextFont.tf_Baseline), font.baseline()),
        (field!(TextFont.tf_Flags), flags.cast_signed()),
    ] {
        sim.set(address, field, value.cast_unsigned())?;
    }
    sim.with(|all: &mut Graphics| all.fonts.insert(address, font));
    Ok(address)
}

/// An argument of 16 bits.
fn word(register: u32) -> i32 {
    (register as i16).into()
}

/// The string of a call whose second and third arguments are a string and its length.
fn string(sim: &Sim, args: Args) -> Result<Vec<u8>> {
    match args[2] & 0xffff {
        0 => Ok(Vec::new()),
        length => sim.read_bytes(args[1], length),
    }
}

async fn set_font(sim: &Sim, args: Args) -> Result<u32> {
    let font = sim.with(|all: &mut Graphics| all.fonts.get(&args[1]).copied());
    let font = font.ok_or_else(|| Rule::BadArgument.fault("that is not an open font"))?;
    with_port(sim, args[0], |port| port.font = font).map(|()| 0)
}

async fn set_mode(sim: &Sim, args: Args) -> Result<u32> {
    let ground = match args[1] & 0xff {
        mode if mode == constant!(JAM1) => None,
        mode if mode == constant!(JAM2) => Some(0),
        mode => return Rule::UnmodelledCall.broken(format!("the drawing mode {mode}")),
    };
    with_port(sim, args[0], |port| port.ground = ground).map(|()| 0)
}

async fn fill(sim: &Sim, args: Args) -> Result<u32> {
    let area @ [left, top, right, bottom] = [1, 2, 3, 4].map(|index| word(args[index]));
    if right < left || bottom < top {
        return Rule::BadArgument.broken(format!("the corners of {area:?} are not in order"));
    }
    with_port(sim, args[0], |port| port.canvas.fill(area, port.pen)).map(|()| 0)
}

async fn write(sim: &Sim, args: Args) -> Result<u32> {
    let text = string(sim, args)?;
    sim.spend(cost::PER_ITEM * text.len() as u64).await;
    with_port(sim, args[0], |port| {
        let (font, left) = (port.font, port.position.0);
        let top = port.position.1 - font.baseline();
        if let Some(ground) = port.ground {
            let area = [
                left,
                top,
                left + font.width(&text) - 1,
                top + font.height() - 1,
            ];
            port.canvas.fill(area, ground);
        }
        port.position.0 += port.canvas.write((left, top), &text, font, port.pen);
        0
    })
}

async fn measure(sim: &Sim, args: Args) -> Result<u32> {
    let text = string(sim, args)?;
    let width = with_port(sim, args[0], |port| port.font.width(&text))?;
    Ok(i16::try_from(width).map_or(0, |width| width as u32))
}

async fn fit(sim: &Sim, args: Args) -> Result<u32> {
    if args[4] != 0 || word(args[5]) != 1 {
        return Rule::UnmodelledCall.broken("TextFit with an extent, or from the end");
    }
    let (text, font) = (
        string(sim, args)?,
        with_port(sim, args[0], |port| port.font)?,
    );
    let (room, height) = (word(args[6]), word(sim.read_u32(args.stack)?));
    let fits = |&count: &usize| font.height() <= height && font.width(&text[..count]) <= room;
    let count = (1..=text.len()).take_while(fits).count();
    sim.write_bytes(args[3], &vec![0; struct_size!(TextExtent) as usize])?;
    if count != 0 {
        let (width, extent) = (
            font.width(&text[..count]),
            field!(TextExtent.te_Extent).offset,
        );
        for (base, field, value) in [
            (0, field!(TextExtent.te_Width), width),
            (0, field!(TextExtent.te_Height), font.height()),
            (extent, field!(Rectangle.MinY), -font.baseline()),
            (extent, field!(Rectangle.MaxX), width - 1),
            (
                extent,
                field!(Rectangle.MaxY),
                font.height() - font.baseline() - 1,
            ),
        ] {
            sim.set(args[3] + base, field, value.cast_unsigned())?;
        }
    }
    Ok(count as u32)
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut graphics =
        Library::new("graphics.library", "graphics.library.kmod").version((54, 0), (53, 0));
    graphics.call("WaitTOF", cost::LIGHT, async |sim, _| {
        sim.sleep(sim.vertical_blank_after(sim.now()) - sim.now())
            .await
            .map(|()| 0)
    });
    graphics.call("SetFont", cost::LIGHT, set_font);
    graphics.call("SetDrMd", cost::LIGHT, set_mode);
    graphics.call("SetAPen", cost::LIGHT, async |sim, args| {
        with_port(sim, args[0], |port| port.pen = args[1] as u8).map(|()| 0)
    });
    graphics.call("Move", cost::TRIVIAL, async |sim, args| {
        let position = (word(args[1]), word(args[2]));
        with_port(sim, args[0], |port| port.position = position).map(|()| 0)
    });
    graphics.call("RectFill", cost::HEAVY, fill).inside();
    graphics.call("Text", cost::HEAVY, write).inside();
    graphics.call("TextLength", cost::MODERATE, measure);
    graphics.call("TextFit", cost::MODERATE, fit);
    graphics.install(sim).map(drop)
}

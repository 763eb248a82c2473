//! One window, whose inside is a layer of its own that the system refreshes.

use super::screen;
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::{Tags, to_latin1};
use crate::os::exec::tasks::{allocate_signal, free_signal};
use crate::os::graphics::{self, Canvas};
use crate::os::outbox;
use crate::{Args, Library, Result, Rule, Sim, cost};

const WINDOW: &str = "window";
const PORT: &str = "window's port";
/// The side borders, and the bottom one with the size gadget.
const EDGE: i32 = 4;
const BOTTOM: i32 = 12;

#[derive(Clone)]
pub struct Window {
    address: u32,
    pub rast_port: u32,
    port: u32,
    flags: u32,
    classes: u32,
    title: String,
    least: (i32, i32),
    most: (i32, i32),
}

/// The window that is open.
pub fn current(sim: &Sim) -> Option<Window> {
    sim.with(|window: &mut Option<Window>| window.clone())
}

/// The upper left corner of the window's inside.
pub fn corner(sim: &Sim) -> (i32, i32) {
    (EDGE, sim.options.font.height() + 6)
}

/// What the borders add to the size of the inside.
fn borders(sim: &Sim) -> (i32, i32) {
    (2 * EDGE, corner(sim).1 + BOTTOM)
}

fn check_tags(tags: &Tags) -> Result<()> {
    tags.expect_only(&[
        constant!(WA_PubScreen),
        constant!(WA_Title),
        constant!(WA_Flags),
        constant!(WA_IDCMP),
        constant!(WA_Left),
        constant!(WA_Top),
        constant!(WA_InnerWidth),
        constant!(WA_InnerHeight),
        constant!(WA_MinWidth),
        constant!(WA_MinHeight),
        constant!(WA_MaxWidth),
        constant!(WA_MaxHeight),
    ])?;
    let needed = constant!(WFLG_GIMMEZEROZERO) | constant!(WFLG_NOCAREREFRESH);
    let flags = tags.get(constant!(WA_Flags)).unwrap_or(0);
    match flags & (needed | constant!(WFLG_REFRESHBITS)) == needed | constant!(WFLG_SMART_REFRESH) {
        true => Ok(()),
        false => Rule::UnmodelledCall.broken("a window that clips or refreshes itself"),
    }
}

async fn open(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 || current(sim).is_some() {
        return Rule::UnmodelledCall.broken("a NewWindow, or a second window");
    }
    let tags = sim.read_tags(args[1])?;
    check_tags(&tags)?;
    let value = |tag| tags.get(tag).unwrap_or(0);
    if value(constant!(WA_PubScreen)) != 0 {
        screen::check_locked(sim, value(constant!(WA_PubScreen)))?;
    }
    let title = match value(constant!(WA_Title)) {
        0 => String::new(),
        title => sim.read_string(title)?,
    };
    let Some(signal) = allocate_signal(sim, None) else {
        return Ok(0);
    };
    // The size and its limits on one axis. A limit of 0, or on the wrong side of the size, means
    // the size itself.
    let axis = |[inner, least, most]: [u32; 3], borders: i32, screen: i32| {
        let pixels = |tag| i32::from(value(tag) as u16).min(screen);
        let size = (pixels(inner) + borders).min(screen);
        let least = Some(pixels(least)).filter(|least| (1..=size).contains(least));
        (size, least.unwrap_or(size), pixels(most).max(size))
    };
    let across = [
        constant!(WA_InnerWidth),
        constant!(WA_MinWidth),
        constant!(WA_MaxWidth),
    ];
    let down = [
        constant!(WA_InnerHeight),
        constant!(WA_MinHeight),
        constant!(WA_MaxHeight),
    ];
    let across = axis(across, borders(sim).0, screen::SIZE.0);
    let down = axis(down, borders(sim).1, screen::SIZE.1);
    let window = Window {
        address: sim.allocate_system(struct_size!(Window), WINDOW),
        rast_port: graphics::create_port(sim, Canvas::default()),
        port: sim.allocate_system(struct_size!(MsgPort), PORT),
        flags: value(constant!(WA_Flags)),
        classes: value(constant!(WA_IDCMP)),
        title,
        least: (across.1, down.1),
        most: (across.2, down.2),
    };
    sim.init_port(window.port, sim.task().address, signal)?;
    for (field, value) in [
        (field!(Window.RPort), window.rast_port),
        (field!(Window.UserPort), window.port),
        (field!(Window.Flags), window.flags),
        (field!(Window.IDCMPFlags), window.classes),
        (field!(Window.BorderLeft), EDGE.cast_unsigned()),
        (field!(Window.BorderRight), EDGE.cast_unsigned()),
        (field!(Window.BorderTop), corner(sim).1.cast_unsigned()),
        (field!(Window.BorderBottom), BOTTOM.cast_unsigned()),
    ] {
        sim.set(window.address, field, value)?;
    }
    window.resize(sim, (across.0, down.0))?;
    sim.hold(WINDOW, window.address, &window.title);
    Ok(sim.with(|open: &mut Option<Window>| open.insert(window).address))
}

async fn close(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        return Ok(0);
    }
    let is_it = |window: &mut Window| window.address == args[0];
    let Some(window) = sim.with(|open: &mut Option<Window>| open.take_if(is_it)) else {
        return Rule::BadRelease.broken(format!("{:#x} is not an open window", args[0]));
    };
    sim.release(WINDOW, window.address);
    free_signal(sim, sim.get(window.port, field!(MsgPort.mp_SigBit))?)?;
    outbox::recall(sim, window.port)?;
    sim.free(window.port, PORT)?;
    graphics::destroy_port(sim, window.rast_port)?;
    sim.free(window.address, WINDOW)
}

/// The parts of an `IntuiMessage` beside its class.
#[derive(Clone, Copy, Default)]
pub struct Details {
    pub code: u32,
    pub qualifiers: u32,
    /// The mouse's position, from the corner of the window's inside.
    pub mouse: (i32, i32),
    pub wheel: Option<i16>,
}

impl Window {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn hears(&self, class: u32) -> bool {
        self.classes & class != 0
    }

    /// Gives the window this outer size, as far as its limits allow. New parts are in pen 0.
    pub fn resize(&self, sim: &Sim, (width, height): (i32, i32)) -> Result<()> {
        let width = width.clamp(self.least.0, self.most.0);
        let height = height.clamp(self.least.1, self.most.1);
        let inside = (
            (width - borders(sim).0).max(1),
            (height - borders(sim).1).max(1),
        );
        graphics::with_port(sim, self.rast_port, |port| {
            let old = std::mem::replace(&mut port.canvas, Canvas::new(inside.0, inside.1, 0));
            port.canvas.paste(&old, (0, 0));
        })?;
        [
            (field!(Window.Width), width),
            (field!(Window.Height), height),
            (field!(Window.GZZWidth), inside.0),
            (field!(Window.GZZHeight), inside.1),
        ]
        .into_iter()
        .try_for_each(|(field, value)| sim.set(self.address, field, value.cast_unsigned()))
    }

    /// Sends a message, if the window has asked for its class.
    pub fn tell(&self, sim: &Sim, class: u32, details: Details) -> Result<()> {
        if !self.hears(class) {
            return Ok(());
        }
        let size = struct_size!(IntuiMessage) + struct_size!(IntuiWheelData);
        let (message, corner) = (outbox::create(sim, self.port, size)?, corner(sim));
        for (field, value) in [
            (field!(IntuiMessage.Class), class),
            (field!(IntuiMessage.Code), details.code),
            (field!(IntuiMessage.Qualifier), details.qualifiers),
            (
                field!(IntuiMessage.MouseX),
                (details.mouse.0 + corner.0).cast_unsigned(),
            ),
            (
                field!(IntuiMessage.MouseY),
                (details.mouse.1 + corner.1).cast_unsigned(),
            ),
            (field!(IntuiMessage.IDCMPWindow), self.address),
        ] {
            sim.set(message, field, value)?;
        }
        if let Some(turns) = details.wheel {
            let data = message + struct_size!(IntuiMessage);
            sim.set(message, field!(IntuiMessage.IAddress), data)?;
            sim.set(
                data,
                field!(IntuiWheelData.Version),
                constant!(INTUIWHEELDATA_VERSION),
            )?;
            sim.set(
                data,
                field!(IntuiWheelData.WheelY),
                turns.cast_unsigned().into(),
            )?;
        }
        sim.put_message(self.port, message)
    }

    pub fn inside(&self, sim: &Sim) -> Result<Canvas> {
        graphics::with_port(sim, self.rast_port, |port| port.canvas.clone())
    }

    /// A picture of the window, with its borders and its title.
    pub fn picture(&self, sim: &Sim) -> Result<Canvas> {
        let (inside, (left, top)) = (self.inside(sim)?, corner(sim));
        let pen = |usage| sim.options.pens.pen(usage);
        let (width, height) = (
            inside.width + borders(sim).0,
            inside.height + borders(sim).1,
        );
        let (dark, light) = (pen(constant!(SHADOWPEN)), pen(constant!(SHINEPEN)));
        let mut picture = Canvas::new(width, height, dark);
        picture.fill([0, 0, width - 2, height - 2], light);
        picture.fill([1, 1, width - 2, height - 2], pen(constant!(FILLPEN)));
        picture.fill(
            [left - 1, top - 1, left + inside.width, top + inside.height],
            dark,
        );
        let gadgets = [
            (constant!(WFLG_CLOSEGADGET), top / 2, top / 2, 3),
            (constant!(WFLG_DEPTHGADGET), width - top / 2 - 1, top / 2, 5),
            (
                constant!(WFLG_SIZEGADGET),
                width - 8,
                height - BOTTOM / 2,
                3,
            ),
        ];
        for (_, x, y, half) in gadgets.into_iter().filter(|gadget| self.has(gadget.0)) {
            for (half, pen) in [(half, dark), (half - 1, light)] {
                picture.fill([x - half, y - half, x + half, y + half], pen);
            }
        }
        let (title, ink) = (to_latin1(&self.title), pen(constant!(FILLTEXTPEN)));
        picture.write((top + 4, 3), &title, sim.options.font, ink);
        picture.paste(&inside, (left, top));
        Ok(picture)
    }
}

pub fn add_calls(intuition: &mut Library) {
    (intuition.call("OpenWindowTagList", cost::CREATION, open))
        .inside()
        .may_fail(0);
    (intuition.call("CloseWindow", cost::CREATION, close)).inside();
}

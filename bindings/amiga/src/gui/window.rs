//! A window that its owner draws in with the screen's font and pens.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use amiga_sys::{
    BACKGROUNDPEN, DrawInfo, END, FILLPEN, FILLTEXTPEN, GraphicsIFace, IntuiMessage,
    IntuitionIFace, JAM1, RastPort, SHADOWPEN, SHINEPEN, TEXTPEN, TextExtent, WA_Flags, WA_IDCMP,
    WA_InnerHeight, WA_InnerWidth, WA_Left, WA_MaxHeight, WA_MaxWidth, WA_MinHeight, WA_MinWidth,
    WA_PubScreen, WA_Title, WA_Top, WFLG_ACTIVATE, WFLG_CLOSEGADGET, WFLG_DEPTHGADGET,
    WFLG_DRAGBAR, WFLG_GIMMEZEROZERO, WFLG_NOCAREREFRESH, WFLG_REPORTMOUSE, WFLG_SIZEBBOTTOM,
    WFLG_SIZEGADGET, WFLG_SMART_REFRESH, tag, tag_pointer,
};

use super::input::{self, Input};
use super::{Rect, VERSION};
use crate::Result;
use crate::ledger::{Held, Order};
use crate::library::Library;
use crate::signal::Signals;
use crate::system::exec;

/// The system keeps what is covered, and clips at the borders even while the user resizes it.
const FLAGS: u32 = WFLG_SMART_REFRESH
    | WFLG_NOCAREREFRESH
    | WFLG_GIMMEZEROZERO
    | WFLG_ACTIVATE
    | WFLG_REPORTMOUSE
    | WFLG_CLOSEGADGET
    | WFLG_DEPTHGADGET
    | WFLG_DRAGBAR
    | WFLG_SIZEGADGET
    | WFLG_SIZEBBOTTOM;
/// The most characters that are drawn at once. No window is as wide, and their width fits in a
/// word.
const LONGEST_TEXT: usize = 400;

/// A use of colour, which the screen gives its own pen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Pen {
    Background = BACKGROUNDPEN,
    Text = TEXTPEN,
    Fill = FILLPEN,
    FillText = FILLTEXTPEN,
    Shine = SHINEPEN,
    Shadow = SHADOWPEN,
}

pub struct Window {
    window: NonNull<amiga_sys::Window>,
    port: *mut RastPort,
    pens: *const u16,
    font_height: i32,
    baseline: i32,
    /// The window, the screen's drawing information and the lock on the screen.
    _held: [Held; 3],
    graphics: Library<GraphicsIFace>,
    _intuition: Library<IntuitionIFace>,
}

/// The interface that was entered in the ledger as a word.
unsafe fn entered(intuition: u32) -> IntuitionIFace {
    // SAFETY: the caller passes the address of the interface.
    IntuitionIFace(unsafe { NonNull::new_unchecked(intuition as *mut _) })
}

impl Window {
    /// The sizes are in heights of the screen's font. `None` if Intuition refuses.
    pub fn open(title: &'static CStr, size: (i32, i32), least: (i32, i32)) -> Result<Option<Self>> {
        let intuition = super::intuition()?;
        let this = intuition.0.as_ptr() as u32;
        // SAFETY: each thing is given back once, before what it depends on. The screen keeps its
        // font and pens while it is locked, and the title is static.
        unsafe {
            let graphics = Library::<GraphicsIFace>::open(c"graphics.library", VERSION)?;
            let screen = intuition.LockPubScreen(ptr::null());
            if screen.is_null() {
                return Ok(None);
            }
            let unlock = |[this, screen, _]: [u32; 3]| {
                entered(this).UnlockPubScreen(ptr::null(), screen as *mut _);
            };
            let lock = Held::new(Order::Passive, [this, screen as u32, 0], unlock)?;
            let info = intuition.GetScreenDrawInfo(screen);
            let Some(&DrawInfo {
                dri_Font, dri_Pens, ..
            }) = info.as_ref()
            else {
                return Ok(None);
            };
            let free = |[this, screen, info]: [u32; 3]| {
                entered(this).FreeScreenDrawInfo(screen as *mut _, info as *mut _);
            };
            let drawing = Held::new(Order::Passive, [this, screen as u32, info as u32], free)?;

            let font_height = i32::from((*dri_Font).tf_YSize);
            let room = (i32::from((*screen).Width), i32::from((*screen).Height));
            let pixels = |heights: i32, room: i32| (heights * font_height).min(room * 7 / 8) as u32;
            let tags = [
                tag_pointer(WA_PubScreen, screen),
                tag_pointer(WA_Title, title.as_ptr()),
                tag(WA_Flags, FLAGS),
                tag(WA_IDCMP, input::CLASSES),
                tag(WA_Left, room.0 as u32 / 20),
                tag(WA_Top, room.1 as u32 / 20),
                tag(WA_InnerWidth, pixels(size.0, room.0)),
                tag(WA_InnerHeight, pixels(size.1, room.1)),
                tag(WA_MinWidth, pixels(least.0, room.0)),
                tag(WA_MinHeight, pixels(least.1, room.1)),
                tag(WA_MaxWidth, u32::MAX),
                tag(WA_MaxHeight, u32::MAX),
                END,
            ];
            let Some(window) =
                NonNull::new(intuition.OpenWindowTagList(ptr::null(), tags.as_ptr()))
            else {
                return Ok(None);
            };
            let close = |[this, window, _]: [u32; 3]| entered(this).CloseWindow(window as *mut _);
            let open = Held::new(Order::Passive, [this, window.as_ptr() as u32, 0], close)?;
            let port = window.as_ref().RPort;
            graphics.SetFont(port, dri_Font);
            graphics.SetDrMd(port, JAM1 as u8);
            Ok(Some(Self {
                window,
                port,
                pens: dri_Pens,
                font_height,
                baseline: (*dri_Font).tf_Baseline.into(),
                _held: [open, drawing, lock],
                graphics,
                _intuition: intuition,
            }))
        }
    }

    pub(super) fn as_ptr(&self) -> *mut amiga_sys::Window {
        self.window.as_ptr()
    }

    /// The window's structure, which Intuition keeps up to date.
    fn now(&self) -> &amiga_sys::Window {
        ppc_asm::barrier();
        // SAFETY: the window is open.
        unsafe { self.window.as_ref() }
    }

    /// The area inside the borders.
    pub fn area(&self) -> Rect {
        Rect {
            x: 0,
            y: 0,
            width: self.now().GZZWidth.max(0).into(),
            height: self.now().GZZHeight.max(0).into(),
        }
    }

    pub fn font_height(&self) -> i32 {
        self.font_height
    }

    /// The signal that comes when there is [`input`](Self::input).
    pub fn signals(&self) -> Signals {
        // SAFETY: the port lives as long as the window.
        Signals::from_bits_retain(1 << unsafe { (*self.now().UserPort).mp_SigBit })
    }

    pub fn input(&self) -> Option<Input> {
        let corner = (self.now().BorderLeft.into(), self.now().BorderTop.into());
        loop {
            // SAFETY: all that comes to this port is an `IntuiMessage`, read before it is replied.
            unsafe {
                let message = exec().GetMsg(self.now().UserPort);
                let input = input::read(message.cast::<IntuiMessage>().as_ref()?, corner);
                exec().ReplyMsg(message);
                if input.is_some() {
                    return input;
                }
            }
        }
    }

    fn take(&self, pen: Pen) {
        // SAFETY: every screen has these pens.
        unsafe { (self.graphics).SetAPen(self.port, *self.pens.add(pen as usize) as u8) }
    }

    pub fn fill(&self, area: Rect, pen: Pen) {
        if area.width > 0 && area.height > 0 {
            let (right, bottom) = (area.x + area.width - 1, area.y + area.height - 1);
            let [x, y, right, bottom] = [area.x as i16, area.y as i16, right as i16, bottom as i16];
            self.take(pen);
            // SAFETY: the corners are in order, and the window's layer clips.
            unsafe { self.graphics.RectFill(self.port, x, y, right, bottom) }
        }
    }

    pub fn text_width(&self, text: &[u8]) -> i32 {
        let length = text.len().min(LONGEST_TEXT) as u16;
        // SAFETY: the call reads that many bytes.
        unsafe {
            (self.graphics)
                .TextLength(self.port, text.as_ptr(), length)
                .into()
        }
    }

    /// Writes as much of a text as fits, from the left of an area and halfway down it.
    pub fn text(&self, area: Rect, text: &[u8], pen: Pen) {
        let (graphics, start) = (*self.graphics, text.as_ptr());
        let mut extent = MaybeUninit::<TextExtent>::uninit();
        let mut length = text.len().min(LONGEST_TEXT) as u16;
        let y = area.y + (area.height - self.font_height) / 2 + self.baseline;
        self.take(pen);
        // SAFETY: the calls read no more than the text, and write only the extent.
        unsafe {
            // Ink may reach beyond a text's width, which must not cost it its last character.
            if self.text_width(text) > area.width {
                let (extent, width, height) =
                    (extent.as_mut_ptr(), area.width as u16, i16::MAX as u16);
                length = graphics.TextFit(
                    self.port,
                    start,
                    length,
                    extent,
                    ptr::null(),
                    1,
                    width,
                    height,
                );
            }
            graphics.Move(self.port, area.x as i16, y as i16);
            graphics.Text(self.port, start, length);
        }
    }
}

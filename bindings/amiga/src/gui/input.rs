//! What the user does to a window.

use amiga_sys::{
    IDCMP_CLOSEWINDOW, IDCMP_EXTENDEDMOUSE, IDCMP_MOUSEBUTTONS, IDCMP_MOUSEMOVE, IDCMP_NEWSIZE,
    IDCMP_RAWKEY, IDCMP_VANILLAKEY, IEQUALIFIER_CONTROL, IEQUALIFIER_LSHIFT, IEQUALIFIER_RSHIFT,
    IMSGCODE_INTUIWHEELDATA, IntuiMessage, IntuiWheelData, RAWKEY_CRSRDOWN, RAWKEY_CRSRUP,
    RAWKEY_END, RAWKEY_HOME, RAWKEY_PAGEDOWN, RAWKEY_PAGEUP, SELECTDOWN, SELECTUP,
};

pub(super) const CLASSES: u32 = IDCMP_CLOSEWINDOW
    | IDCMP_NEWSIZE
    | IDCMP_VANILLAKEY
    | IDCMP_RAWKEY
    | IDCMP_MOUSEBUTTONS
    | IDCMP_MOUSEMOVE
    | IDCMP_EXTENDEDMOUSE;

/// A point is measured from the corner inside the borders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Close,
    Resized,
    Key(Key),
    /// The left button has been pressed at this point.
    Press((i32, i32)),
    Release((i32, i32)),
    Move((i32, i32)),
    /// Downwards, by so many notches.
    Wheel((i32, i32), i16),
}

/// A key that moves through a list. For keyboards without the paging keys, Up and Down stand for
/// them with Shift and with Ctrl.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Character(u8),
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
}

/// What a message from Intuition means to us. `corner` is where the inside of the window begins.
///
/// # Safety
/// The message must not have been replied.
pub(super) unsafe fn read(message: &IntuiMessage, corner: (i32, i32)) -> Option<Input> {
    let point = (
        i32::from(message.MouseX) - corner.0,
        i32::from(message.MouseY) - corner.1,
    );
    Some(match (message.Class, u32::from(message.Code)) {
        (IDCMP_CLOSEWINDOW, _) => Input::Close,
        (IDCMP_NEWSIZE, _) => Input::Resized,
        (IDCMP_VANILLAKEY, code) => Input::Key(Key::Character(code as u8)),
        (IDCMP_RAWKEY, code) => Input::Key(key(code, message.Qualifier.into())?),
        (IDCMP_MOUSEBUTTONS, SELECTDOWN) => Input::Press(point),
        (IDCMP_MOUSEBUTTONS, SELECTUP) => Input::Release(point),
        (IDCMP_MOUSEMOVE, _) => Input::Move(point),
        (IDCMP_EXTENDEDMOUSE, IMSGCODE_INTUIWHEELDATA) => {
            // SAFETY: with that code, the message points at such data until it is replied.
            let turns = unsafe { (*message.IAddress.cast::<IntuiWheelData>()).WheelY };
            Input::Wheel(point, turns)
        }
        _ => return None,
    })
}

fn key(code: u32, qualifiers: u32) -> Option<Key> {
    let reach = match () {
        () if qualifiers & IEQUALIFIER_CONTROL != 0 => 2,
        () => usize::from(qualifiers & (IEQUALIFIER_LSHIFT | IEQUALIFIER_RSHIFT) != 0),
    };
    Some(match code {
        RAWKEY_CRSRUP => [Key::Up, Key::PageUp, Key::Home][reach],
        RAWKEY_CRSRDOWN => [Key::Down, Key::PageDown, Key::End][reach],
        RAWKEY_PAGEUP => Key::PageUp,
        RAWKEY_PAGEDOWN => Key::PageDown,
        RAWKEY_HOME => Key::Home,
        RAWKEY_END => Key::End,
        _ => return None,
    })
}

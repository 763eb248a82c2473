//! Messages and questions in a requester.

use amiga::{gui, text};

use crate::shell::Shell;

/// Requesters do not break lines, so we do, at this column.
const WIDTH: usize = 60;

pub fn tell(shell: &Shell, message: &str) {
    ask(message, &text!(shell, TopOk));
}

/// Shows a question with `answers` that are separated by `|`. Returns whether another than the last
/// was given.
pub fn ask(question: &str, answers: &str) -> bool {
    let mut body = text::c_string(question).into_bytes_with_nul();
    gui::ask(wrap(&mut body), &text::c_string(answers))
}

/// Breaks a text that ends in a NUL at spaces. It needs no heap, and so serves after a fault.
pub fn wrap(body: &mut [u8]) -> &core::ffi::CStr {
    let (mut line, mut space) = (0, None);
    for at in 0..body.len() {
        if body[at] == b' ' {
            space = Some(at);
        }
        if at - line >= WIDTH
            && let Some(space) = space.take()
        {
            (body[space], line) = (b'\n', space);
        }
    }
    core::ffi::CStr::from_bytes_until_nul(body).unwrap_or_default()
}

//! One value of a table. Hundreds are shown each second, so this does without `core::fmt`.

use alloc::rc::Rc;
use core::cmp::Ordering;

use amiga::text;
use hieronymus_catalogs::Msg;
use hieronymus_report::text::safe;

use crate::shell::Shell;

/// In the Amiga's character set, and free of control characters.
pub type Text = Rc<[u8]>;

pub fn encode(text: &str) -> Text {
    let bytes: alloc::vec::Vec<u8> = text::encode(&safe(text)).collect();
    bytes.into()
}

pub fn message(shell: &Shell, message: Msg) -> Text {
    encode(&shell.catalog().format(message, &[]))
}

/// `part` in thousandths of `whole`, rounded; 0 if `whole` is.
pub fn permille(mut part: u32, mut whole: u32) -> u32 {
    while whole >= 1 << 21 {
        (part, whole) = (part / 16, whole / 16);
    }
    let scaled = part.min(whole) * 1000 + whole / 2;
    scaled.checked_div(whole).unwrap_or(0)
}

#[derive(Clone, Default, PartialEq)]
pub enum Cell {
    #[default]
    Blank,
    Number(i32),
    /// Thousandths, shown as a percentage.
    Share(u32),
    Text(Text),
}

/// Room for the longest number.
pub type Digits = [u8; 12];

impl Cell {
    #[inline(always)]
    pub fn bytes<'a>(&'a self, digits: &'a mut Digits) -> &'a [u8] {
        match self {
            Self::Text(text) => text,
            _ => {
                let start = self.write_number(digits);
                &digits[start..]
            }
        }
    }

    /// Writes a number or a share at the end of `digits`, and returns where it starts.
    fn write_number(&self, digits: &mut Digits) -> usize {
        let mut start = digits.len();
        let mut rest = match *self {
            Self::Blank | Self::Text(_) => return start,
            Self::Number(number) => number.unsigned_abs(),
            Self::Share(share) => {
                start -= 3;
                digits[start..].copy_from_slice(&[b'.', b'0' + (share % 10) as u8, b'%']);
                share / 10
            }
        };
        for digit in digits[1..start].iter_mut().rev() {
            (*digit, rest, start) = (b'0' + (rest % 10) as u8, rest / 10, start - 1);
            if rest == 0 {
                break;
            }
        }
        if matches!(self, Self::Number(..0)) {
            start -= 1;
            digits[start] = b'-';
        }
        start
    }

    /// A quick test, which takes two equal texts for different unless one is a clone of the other.
    #[inline(always)]
    pub fn is_surely(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(one), Self::Text(other)) => Rc::ptr_eq(one, other),
            (Self::Number(one), Self::Number(other)) => one == other,
            (Self::Share(one), Self::Share(other)) => one == other,
            _ => matches!((self, other), (Self::Blank, Self::Blank)),
        }
    }

    /// The order of a column as it is first shown: large numbers first, texts from A, blanks last.
    pub fn rank(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => other.cmp(one),
            (Self::Share(one), Self::Share(other)) => other.cmp(one),
            (Self::Text(one), Self::Text(other)) => {
                let lower = u8::to_ascii_lowercase;
                one.iter().map(lower).cmp(other.iter().map(lower))
            }
            _ => matches!(self, Self::Blank).cmp(&matches!(other, Self::Blank)),
        }
    }
}

//! Keys, as commodities describe them: `ctrl alt p`, `shift down`, `f5`.

use std::str::FromStr;

use crate::abi::constant;

/// A key with its qualifiers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chord {
    /// For each qualifier, the bits of which one must be down: `alt` is either Alt key.
    qualifiers: Vec<u32>,
    pub key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// A key that makes this character, without qualifiers.
    Character(u8),
    /// A key that makes no character, by its raw code.
    Raw(u32),
}

fn qualifier(word: &str) -> Option<u32> {
    let shift = [constant!(IEQUALIFIER_LSHIFT), constant!(IEQUALIFIER_RSHIFT)];
    let alt = [constant!(IEQUALIFIER_LALT), constant!(IEQUALIFIER_RALT)];
    Some(match word {
        "shift" => shift[0] | shift[1],
        "lshift" => shift[0],
        "rshift" => shift[1],
        "alt" => alt[0] | alt[1],
        "lalt" => alt[0],
        "ralt" => alt[1],
        "ctrl" | "control" => constant!(IEQUALIFIER_CONTROL),
        "lamiga" | "lcommand" => constant!(IEQUALIFIER_LCOMMAND),
        "ramiga" | "rcommand" => constant!(IEQUALIFIER_RCOMMAND),
        _ => return None,
    })
}

fn key(word: &str) -> Option<Key> {
    let function = word
        .strip_prefix('f')
        .and_then(|number| number.parse::<u32>().ok());
    Some(match (word, word.as_bytes(), function) {
        (_, &[character], _) => Key::Character(character),
        (_, _, Some(number @ 1..=10)) => Key::Raw(constant!(RAWKEY_F1) + number - 1),
        ("space", ..) => Key::Character(b' '),
        ("tab", ..) => Key::Character(b'\t'),
        ("return", ..) => Key::Character(b'\r'),
        ("backspace", ..) => Key::Character(8),
        ("esc" | "escape", ..) => Key::Character(27),
        ("help", ..) => Key::Raw(constant!(RAWKEY_HELP)),
        ("up", ..) => Key::Raw(constant!(RAWKEY_CRSRUP)),
        ("down", ..) => Key::Raw(constant!(RAWKEY_CRSRDOWN)),
        ("left", ..) => Key::Raw(constant!(RAWKEY_CRSRLEFT)),
        ("right", ..) => Key::Raw(constant!(RAWKEY_CRSRRIGHT)),
        ("page_up", ..) => Key::Raw(constant!(RAWKEY_PAGEUP)),
        ("page_down", ..) => Key::Raw(constant!(RAWKEY_PAGEDOWN)),
        ("home", ..) => Key::Raw(constant!(RAWKEY_HOME)),
        ("end", ..) => Key::Raw(constant!(RAWKEY_END)),
        _ => return None,
    })
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_ascii_lowercase();
        let mut words = lower.split_whitespace();
        let key = words.next_back().and_then(key);
        let chord = key.zip(words.map(qualifier).collect());
        let chord = chord.map(|(key, qualifiers)| Self { qualifiers, key });
        chord.ok_or_else(|| format!("'{text}' is not a key such as 'down' or 'ctrl alt p'"))
    }
}

impl Chord {
    /// The qualifiers that are down when it is pressed: the left one where either would do.
    pub fn pressed(&self) -> u32 {
        let lowest = |bits: &u32| bits & bits.wrapping_neg();
        self.qualifiers
            .iter()
            .map(lowest)
            .fold(0, |all, one| all | one)
    }

    /// Whether `other` is this key with these qualifiers, and no others.
    pub fn matches(&self, other: &Self) -> bool {
        let allowed = self.qualifiers.iter().fold(0, |all, one| all | one);
        self.key == other.key
            && other.pressed() & !allowed == 0
            && (self.qualifiers.iter()).all(|bits| bits & other.pressed() != 0)
    }

    /// The character that the keymap makes of the key.
    pub fn character(&self) -> Option<u8> {
        let is_down = |word| qualifier(word).is_some_and(|bits| bits & self.pressed() != 0);
        match self.key {
            Key::Character(letter) if is_down("ctrl") => Some(letter & 0x1f),
            Key::Character(letter) if is_down("shift") => Some(letter.to_ascii_uppercase()),
            Key::Character(character) => Some(character),
            Key::Raw(_) => None,
        }
    }
}

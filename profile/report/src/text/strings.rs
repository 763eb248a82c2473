//! Users' text, made fit for a terminal, a column or a folded stack.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::{Catalog, Msg};
pub use hieronymus_recording::file_name;

/// Whether a text is all printable ASCII: it is safe as it is, and has a character for each byte.
pub fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// Writes out whatever a terminal would obey, such as `\x1b`: control characters (the Amiga's
/// console takes 0x9b for an escape too), and those that break or reorder a line.
pub fn safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character) {
            code @ (0..0x20 | 0x7f..0xa0) => safe += &format!("\\x{code:02x}"),
            code @ (0x200e | 0x200f | 0x2028..=0x202e | 0x2066..=0x2069) => {
                safe += &format!("\\u{code:04x}");
            }
            _ => safe.push(character),
        }
    }
    safe
}

/// Cuts text to `width` characters. It keeps both ends, since names differ at either.
pub fn fit(text: &str, width: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return text.into();
    }
    let dots = &"..."[..width.min(3)];
    let head = (width - dots.len()) / 2;
    let tail = text.chars().skip(length - (width - dots.len() - head));
    text.chars()
        .take(head)
        .chain(dots.chars())
        .chain(tail)
        .collect()
}

/// Like [`fit`], and also keeps the character at `at` with its neighbours.
fn fit_around(text: &str, at: usize, width: usize) -> String {
    let split = text
        .char_indices()
        .nth(at)
        .map_or(text.len(), |found| found.0);
    let (before, after) = text.split_at(split);
    let before = fit(
        before,
        (width / 2).max(width.saturating_sub(after.chars().count())),
    );
    let after = fit(after, width - before.chars().count());
    before + &after
}

/// Cuts the texts of a column to `width`, so that no two that differ read the same.
///
/// A text may have been shortened already, as a chain of callers is. `whole` gives the text at an
/// index in full, and is asked only about those that would read the same.
pub fn fit_apart(
    texts: Vec<String>,
    width: usize,
    whole: &mut dyn FnMut(usize) -> String,
) -> Vec<String> {
    if width == usize::MAX {
        return texts;
    }
    let cut = |text: String| {
        if text.len() > width {
            fit(&text, width)
        } else {
            text
        }
    };
    let mut shown = Vec::from_iter(texts.into_iter().map(cut));
    // By index: the whole text, and where it differs from the one most like it.
    let mut recut = BTreeMap::new();
    for alike in alike(&shown) {
        let texts = Vec::from_iter(alike.iter().map(|&index| whole(index)));
        let distinct = sort::unique(&texts);
        for (&index, text) in alike.iter().zip(&texts).filter(|_| distinct.len() > 1) {
            // The text that shares the longest beginning with this one is beside it in order.
            let at = distinct.partition_point(|other| *other < text);
            let beside = [at.wrapping_sub(1), at + 1].map(|at| distinct.get(at));
            let differences = beside
                .into_iter()
                .flatten()
                .map(|other| difference(text, other));
            let difference = differences.max().unwrap_or(0);
            shown[index] = fit_around(text, difference, width);
            recut.insert(index, (text.clone(), difference));
        }
    }
    if recut.is_empty() {
        return shown;
    }
    // Texts that differ in several places far apart may still read the same, and get numbers.
    let mut numbers = BTreeMap::new();
    for alike in alike(&shown) {
        for (index, (text, difference)) in alike.iter().filter_map(|it| recut.get_key_value(it)) {
            if recut.get(&alike[0]).is_none_or(|(first, _)| first != text) {
                let next = numbers.len() + 2;
                let number = format!(" #{}", numbers.entry(text).or_insert(next));
                let rest = fit_around(text, *difference, width.saturating_sub(number.len()));
                shown[*index] = fit(&(rest + &number), width);
            }
        }
    }
    shown
}

/// The indices of each set of two or more equal texts.
fn alike(texts: &[String]) -> Vec<Vec<usize>> {
    let order = sort::order(texts.len(), &|a, b| texts[a].cmp(&texts[b]));
    let sets = order.chunk_by(|&a, &b| texts[a as usize] == texts[b as usize]);
    let indices = |set: &[u32]| set.iter().map(|&index| index as usize).collect();
    sets.filter(|set| set.len() > 1).map(indices).collect()
}

/// The character at which `text` parts from `other`, or the start of that word if it is near.
fn difference(text: &str, other: &str) -> usize {
    const NEAR: usize = 8;
    let shared = Vec::from_iter(text.chars().zip(other.chars()).take_while(|(a, b)| a == b));
    let in_word = shared
        .iter()
        .rev()
        .take_while(|(it, _)| it.is_alphanumeric());
    shared.len()
        - Some(in_word.count())
            .filter(|&count| count <= NEAR)
            .unwrap_or(0)
}

/// Names separated by commas, with a count for those beyond the first few.
pub fn list(names: &[&str], most: usize, catalog: &dyn Catalog) -> String {
    let shown = safe(&names[..names.len().min(most)].join(", "));
    match names.len().saturating_sub(most) {
        0 => shown,
        more => catalog.format(Msg::ListAndMore, &[&shown, &more]),
    }
}

/// A task's name as the first frame of a folded stack.
pub fn folded_task(name: &str) -> String {
    let mut frame = safe(name).replace(';', ":");
    // Readers take such a line for a comment.
    if frame.trim_start().starts_with("# ") {
        frame.insert(0, '\\');
    }
    frame
}

/// A function as a frame of a folded stack, where `;` ends a frame and a last number is a count.
pub fn folded_frame(name: &str) -> String {
    let frame = folded_task(name.trim_end_matches(' '));
    let is_number = |word: &str| word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    match frame.rsplit_once(' ') {
        Some((before, last)) if is_number(last) => format!("{before} ({last})"),
        _ => frame,
    }
}

/// How much of a C++ or Rust name is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// No template or parameter list, and no return type: `Mob::think`.
    Short,
    /// `Mob<9>::think`
    Templates,
    /// `Mob::think(int) const`
    Parameters,
    Whole,
}

impl Detail {
    pub const ALL: [Self; 4] = [Self::Short, Self::Templates, Self::Parameters, Self::Whole];
}

/// A demangled name without its template and parameter lists, or its return type.
pub fn short_name(name: &str) -> String {
    shorten(name, Detail::Short)
}

pub fn shorten(name: &str, detail: Detail) -> String {
    if detail == Detail::Whole || !name.contains(['<', '(']) {
        return name.into();
    }
    let mut short = String::new();
    let mut rest = name;
    let mut is_operator = false;
    // Where the last word outside any list begins.
    let mut word = 0;
    // Rust's `<Type as Trait>::method` goes by its type.
    if let Some(after) = name.starts_with('<').then(|| after_list(name)).flatten() {
        let inside = &name[1..name.len() - after.len() - 1];
        short += inside
            .split(" as ")
            .next()
            .unwrap_or(inside)
            .split('<')
            .next()
            .unwrap_or(inside);
        rest = after;
    }
    while let Some(character) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix("(anonymous namespace)::") {
            rest = after;
        } else if let Some(length) = operator(rest, &short) {
            is_operator = true;
            short += &rest[..length];
            rest = &rest[length..];
        } else if character == '<' || character == '(' && !short.ends_with(' ') {
            let Some(after) = after_list(rest) else {
                return name.into();
            };
            // Only a template's instance is demangled with its return type.
            if character == '<' && after.starts_with('(') && !is_operator {
                short.drain(..word.min(short.len()));
                word = 0;
            }
            short.truncate(short.trim_end_matches([':', ' ']).len());
            word = word.min(short.len());
            let list = core::mem::replace(&mut rest, after);
            for qualifier in [" const", " volatile", " &&", " &"] {
                rest = rest.strip_prefix(qualifier).unwrap_or(rest);
            }
            if matches!(
                (character, detail),
                ('<', Detail::Templates) | ('(', Detail::Parameters)
            ) {
                short += &list[..list.len() - rest.len()];
            }
        } else {
            short.push(character);
            if character == ' ' {
                word = short.len();
            }
            rest = &rest[character.len_utf8()..];
        }
    }
    if short.is_empty() { name.into() } else { short }
}

/// The length of a C++ operator's name at the front of `rest`: its brackets are no list.
fn operator(rest: &str, before: &str) -> Option<usize> {
    const SIGNS: [&str; 12] = [
        "()", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">",
    ];
    let after = rest.strip_prefix("operator")?;
    let in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let sign = SIGNS
        .iter()
        .find(|sign| after.starts_with(**sign))
        .map_or(0, |sign| sign.len());
    (!before.ends_with(in_word) && !after.starts_with(in_word)).then_some("operator".len() + sign)
}

/// What follows the bracketed list at the front of `text`, if that ends.
fn after_list(text: &str) -> Option<&str> {
    let (open, close) = if text.starts_with('<') {
        (b'<', b'>')
    } else {
        (b'(', b')')
    };
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        if byte == open {
            depth += 1;
        } else if byte == close && !text[..=at].ends_with("->") {
            depth -= 1;
            if depth == 0 {
                return Some(&text[at + 1..]);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_lists() {
        for (name, short) in [
            ("main", "main"),
            ("Mesh::draw(Camera const&, int) const", "Mesh::draw"),
            (
                "std::vector<int, std::allocator<int> >::push_back(int&&)",
                "std::vector::push_back",
            ),
            (
                "unsigned int hash<std::pair<int, int> >(int (*)(int))",
                "hash",
            ),
            ("(anonymous namespace)::step(float)", "step"),
            ("Vec::operator<(Vec const&) const", "Vec::operator<"),
            ("Less<int>::operator()(int, int) const", "Less::operator()"),
            ("Ptr<A>::operator->() const", "Ptr::operator->"),
            ("operator new(unsigned int)", "operator new"),
            ("cooperator<int>::run()", "cooperator::run"),
            (
                "main::{lambda(int)#1}::operator()(int) const",
                "main::{lambda#1}::operator()",
            ),
            ("step(int) [clone .part.0]", "step [clone .part.0]"),
            ("<game::Map<T> as core::ops::Drop>::drop", "game::Map::drop"),
            (
                "core::ptr::drop_in_place::<fn() -> [u8; 2]>",
                "core::ptr::drop_in_place",
            ),
            ("core::slice::<impl [T]>::sort", "core::slice::sort"),
            ("slot 7 (main)", "slot 7 (main)"),
            ("broken<(", "broken<("),
            ("<>", "<>"),
        ] {
            assert_eq!(short_name(name), short);
        }
    }

    #[test]
    fn a_name_keeps_one_kind_of_list() {
        let name = "unsigned int Mob<9, long int>::think<char>(int, Map<int>&) const";
        assert_eq!(
            Detail::ALL.map(|detail| shorten(name, detail)),
            [
                "Mob::think",
                "Mob<9, long int>::think<char>",
                "Mob::think(int, Map<int>&) const",
                name
            ]
        );
    }

    #[test]
    fn text_stays_text() {
        assert_eq!(
            safe("Bj\u{f6}rn\x1b[2J\u{9b}\n\u{202e}"),
            "Bj\u{f6}rn\\x1b[2J\\x9b\\x0a\\u202e"
        );
        assert_eq!(folded_frame("fill<[u8; 2]>"), "fill<[u8: 2]>");
        assert_eq!(folded_frame("slot 3"), "slot (3)");
        assert_eq!(folded_task("# a;b"), "\\# a:b");
    }

    #[test]
    fn fitting_keeps_both_ends() {
        assert_eq!(fit("abcdefgh\u{e9}j", 8), "ab...h\u{e9}j");
        assert_eq!(
            [fit("abc", 3), fit("abc", 2), fit("abc", 0)],
            ["abc", "..", ""]
        );
    }
}

//! Reads the order of an interface's methods from its description in an SDK.
//!
//! Only tags matter, so this is no XML parser: descriptions are written by hand, and few that a
//! parser would refuse are of no use.

use alloc::string::String;
use alloc::vec::Vec;

use crate::reader::load;
use crate::system::File;
use crate::text::{decode, file_name, stem};

const LARGEST_DESCRIPTION: u32 = 6 << 20;
const MOST_METHODS: usize = 16_384;

#[derive(Default)]
pub struct Description {
    /// A name for each slot, empty for a private one. `None` if another interface is described.
    pub methods: Option<Vec<String>>,
    pub is_damaged: bool,
}

/// Takes the next tag off `text`, without its brackets.
fn next_tag<'a>(text: &mut &'a str) -> Option<&'a str> {
    loop {
        let (_, rest) = text.split_once('<')?;
        let hidden = [("!--", "-->"), ("![CDATA[", "]]>")];
        if let Some((_, end)) = hidden.iter().find(|(start, _)| rest.starts_with(start)) {
            *text = rest.split_once(end)?.1;
            continue;
        }
        let mut quote = None;
        let end = rest.bytes().position(|byte| {
            match (quote, byte) {
                (None, b'"' | b'\'') => quote = Some(byte),
                (Some(open), _) if open == byte => quote = None,
                _ => {}
            }
            quote.is_none() && byte == b'>'
        })?;
        *text = &rest[end + 1..];
        return Some(&rest[..end]);
    }
}

fn attribute<'a>(tag: &'a str, wanted: &str) -> Option<&'a str> {
    let mut rest = tag;
    loop {
        let (before, after) = rest.split_once('=')?;
        let after = after.trim_ascii_start();
        let quote = after.chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let value;
        (value, rest) = after[1..].split_once(quote)?;
        let name = before.split_ascii_whitespace().next_back()?;
        if name.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
    }
}

/// The text of a description, or of its first megabytes.
pub fn read(file: &dyn File) -> String {
    let mut bytes = load(file, 0..file.size().min(LARGEST_DESCRIPTION)).unwrap_or_default();
    // Without its zeros, UTF-16 of plain letters is ASCII.
    bytes.retain(|&byte| byte != 0);
    decode(&bytes)
}

/// The library that a description is of.
pub fn library(mut text: &str) -> Option<&str> {
    let mut tags = core::iter::from_fn(|| next_tag(&mut text));
    let tag = tags.find(|tag| is_element(tag, "library"))?;
    attribute(tag, "openname").or(attribute(tag, "name"))
}

/// Whether a name in a description means `library`, the name of a file.
pub fn means(name: &str, library: &str) -> bool {
    let name = file_name(name);
    let is_it = |it: &str| name.eq_ignore_ascii_case(it) || name.eq_ignore_ascii_case(stem(it));
    is_it(library) || without_version(library).is_some_and(|it| is_it(&it))
}

/// `amissl.library` for `amissl_v362.library`: each version has its file, and all one description.
pub fn without_version(library: &str) -> Option<String> {
    let (name, ending) = library.split_at(stem(library).len());
    let is_version = |&(at, _): &(usize, &str)| {
        let version = name[at + 1..].trim_start_matches(['v', 'V']);
        version.starts_with(|first: char| first.is_ascii_digit())
    };
    let (end, _) = name.match_indices(['_', '-']).find(is_version)?;
    Some([&name[..end], ending].concat())
}

fn is_element(tag: &str, name: &str) -> bool {
    (tag.split_ascii_whitespace().next()).is_some_and(|first| first.eq_ignore_ascii_case(name))
}

/// The methods of `library`'s `interface`, as far as they can be counted.
pub fn methods(mut text: &str, library: &str, interface: &str) -> Description {
    let mut found = Description {
        methods: None,
        is_damaged: true,
    };
    let mut is_ours = false;
    while let Some(tag) = next_tag(&mut text) {
        let is = |name: &str| is_element(tag, name);
        let has = |name, value: &str| {
            attribute(tag, name).is_some_and(|v| file_name(v).eq_ignore_ascii_case(value))
        };
        match &mut found.methods {
            None if is("library") => {
                let mut names = ["openname", "name"]
                    .into_iter()
                    .filter_map(|it| attribute(tag, it));
                is_ours = names.any(|name| means(name, library));
            }
            None if is("interface") && is_ours && has("name", interface) => {
                found.methods = Some(Vec::new());
            }
            None if is("/library") => found.is_damaged = false,
            Some(_) if is("/interface") => {
                found.is_damaged = false;
                break;
            }
            // After a broken tag, nobody knows which slot a method has.
            Some(methods) if tag.contains('<') || methods.len() == MOST_METHODS => break,
            Some(methods) if is("method") => {
                let is_public = !has("status", "private") && !has("status", "unimplemented");
                let name = attribute(tag, "name").filter(|_| is_public);
                methods.push(name.unwrap_or_default().into());
            }
            _ => {}
        }
    }
    found
}

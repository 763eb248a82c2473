//! Names for a library's public functions, from the interface slots that point at them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{NameProblem, Slots};

use crate::labels::{LabelRef, Labels, Rank};
use crate::request::Request;
use crate::slot_tables::{self, index};
use crate::system::System;
use crate::text::{file_name, join, stem};
use crate::xml;

const SDK_INTERFACES: &str = "SDK:Include/interfaces";
/// `Obtain`, `Release`, `Expunge` and `Clone`.
const COMMON_SLOTS: usize = 4;

/// Whether `path` is that of an interface description.
pub fn is_description(path: &str) -> bool {
    let suffix = path.rsplit('.').next();
    suffix.is_some_and(|suffix| suffix.eq_ignore_ascii_case("xml"))
}

/// Whether a name is only a slot's number, such as `slot 12`.
pub fn is_numbered(name: &str) -> bool {
    name.contains("slot ")
}

/// What a slot is called.
pub struct SlotName {
    /// Its function's name, or else its number, such as `slot 12`.
    pub text: String,
    pub is_named: bool,
    /// The SDK has no public function there, or the slot is one that every interface begins with.
    pub is_private: bool,
}

/// What the search for descriptions of interfaces has come to.
#[derive(Default)]
pub struct Descriptions {
    /// The paths of those that gave names.
    pub used: Vec<String>,
    pub problems: Vec<NameProblem>,
}

/// Offers `labels` a name for each slot that points into the module.
pub fn scan(system: &dyn System, request: &Request, labels: &mut Labels) -> Descriptions {
    let mut descriptions = Descriptions::default();
    let ours = |slots: &&Slots| slots.module == request.module.id;
    for slots in request.slots.iter().filter(ours) {
        let names = name_slots(system, request.places, slots, &mut descriptions);
        for (slot, name) in slots.slots.iter().zip(names) {
            // Of several slots for one function, the first that has a name is used.
            let earliness = u16::MAX - u16::try_from(index(slot)).unwrap_or(u16::MAX);
            labels.offer(LabelRef {
                start: slot.offset,
                rank: ((1 + Rank::from(name.is_named)) << 16) | Rank::from(earliness),
                name: name.text.as_bytes(),
                ..LabelRef::default()
            });
        }
    }
    descriptions
}

/// A name for each of `slots`, from the built-in tables or a description in `places` or the SDK.
pub fn slot_names(system: &dyn System, places: &[String], slots: &Slots) -> Vec<SlotName> {
    name_slots(system, places, slots, &mut Descriptions::default())
}

fn name_slots(
    system: &dyn System,
    places: &[String],
    slots: &Slots,
    descriptions: &mut Descriptions,
) -> Vec<SlotName> {
    let library = file_name(&slots.library);
    let built_in = slot_tables::names(slots);
    let known = built_in.as_deref().unwrap_or_default();
    // A library may be newer than the table.
    let is_newer = slots.slots.iter().any(|slot| index(slot) >= known.len());
    let described =
        is_newer.then(|| describe(system, places, library, &slots.interface, descriptions));
    let described = described.flatten();
    if built_in.is_none() && described.is_none() {
        descriptions
            .problems
            .push(NameProblem::NoInterface(library.into()));
    }
    let described = described.unwrap_or_default();
    let name = |index: usize| {
        let listed = known.get(index).copied();
        let listed = listed.or_else(|| described.get(index).map(String::as_str));
        let name = listed.filter(|name| !name.is_empty()).map(as_called);
        let number = || match slots.interface.as_str() {
            "main" => format!("slot {index}"),
            other => format!("{other} slot {index}"),
        };
        SlotName {
            text: name.map_or_else(number, String::from),
            is_named: name.is_some(),
            is_private: listed == Some("") || index < COMMON_SLOTS,
        }
    };
    slots.slots.iter().map(index).map(name).collect()
}

/// The SDK calls a method `OBSOLETESeek`, and gives programs a macro `Seek` for it.
fn as_called(method: &str) -> &str {
    let name = method
        .strip_prefix("OBSOLETE")
        .map(|name| name.trim_start_matches('_'));
    name.filter(|name| name.starts_with(char::is_alphabetic))
        .unwrap_or(method)
}

/// The names of an interface's slots, from the first description of it that is found.
fn describe(
    system: &dyn System,
    places: &[String],
    library: &str,
    interface: &str,
    descriptions: &mut Descriptions,
) -> Option<Vec<String>> {
    let mut paths = Vec::new();
    let unversioned = xml::without_version(library);
    let names = [Some(library), unversioned.as_deref()]
        .into_iter()
        .flatten();
    let files = Vec::from_iter(names.map(|name| [stem(name), ".xml"].concat()));
    for file in &files {
        for place in places {
            if system.is_drawer(place) {
                let drawers = ["", "interfaces", "Include/interfaces"];
                paths.extend(drawers.map(|drawer| join(place, &join(drawer, file))));
            } else if is_description(place) && !paths.contains(place) {
                paths.push(place.clone());
            }
        }
        paths.extend(system.find(file));
    }
    paths.extend(files.iter().map(|file| join(SDK_INTERFACES, file)));
    paths.into_iter().find_map(|path| {
        let found = xml::methods(&xml::read(&*system.open(&path)?), library, interface);
        if found.is_damaged {
            descriptions
                .problems
                .push(NameProblem::Damaged(path.clone()));
        }
        descriptions
            .used
            .extend(found.methods.is_some().then_some(path));
        found.methods
    })
}

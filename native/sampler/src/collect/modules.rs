//! From a runtime address to a module and an offset, while that module is loaded.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::{Range, RangeInclusive};

use amiga::debug::{Debugger, Kickstart, KickstartCode};
use amiga::dos::tracking::{self, PathBytes, Tracked};
use amiga::elf::ElfLibrary;
use amiga::text;
use hieronymus_recording::{
    Event, Fingerprint, Frame, Module, ModuleId, ModuleKind, NoModule, Segment,
};
use hieronymus_unwind::{TopFrame, analyse, same_around};

use super::resident::{Resident, is_kernel};

/// Each segment of a module has so many frame offsets.
pub(super) const SEGMENT_BITS: u32 = 27;

/// What an address turned out to be.
#[derive(Clone, Copy)]
pub struct Place {
    pub frame: Frame,
    /// Where the callers are when this is the PC; `None` if the code was not read.
    pub top: Option<TopFrame>,
    /// It is in the kernel or in DOS, whose frames lie below every program's.
    pub launches: bool,
}

impl Place {
    pub const fn nowhere(why: NoModule) -> Self {
        Self {
            frame: why.frame(),
            top: None,
            launches: false,
        }
    }
}

/// A segment that DOS has loaded.
struct Loading {
    identity: Identity,
    /// As far as it is known.
    addresses: Range<u32>,
    module: ModuleId,
    segment: usize,
}

/// Tells one loading from a later one at the same address.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Identity {
    start: u32,
    size: Option<u32>,
    seglist: u32,
    stamp: u32,
    name_hash: u32,
}

impl Identity {
    fn of(tracked: &Tracked) -> Self {
        let name_hash = tracked
            .name()
            .iter()
            .fold(0, |hash: u32, &byte| hash.rotate_left(5) ^ u32::from(byte));
        Self {
            start: tracked.start,
            size: tracked.size,
            seglist: tracked.seglist,
            stamp: tracked.stamp,
            name_hash,
        }
    }
}

pub struct Modules {
    pub debugger: Debugger,
    elf: Option<ElfLibrary>,
    pub(super) kickstart_code: KickstartCode,
    /// In order of id.
    pub(super) modules: Vec<Module>,
    loadings: Vec<Loading>,
    pub(super) resident: Vec<Resident>,
    recently_unloaded: heapless::HistoryBuf<Range<u32>, 16>,
    /// The addresses around the last PC that was read whose callers are where its are.
    pub alike: RangeInclusive<u32>,
    /// A known loading wins over another that has taken its place.
    pub trusts_known: bool,
    /// Addresses whose places no longer hold.
    pub stale: Vec<Range<u32>>,
}

impl Modules {
    pub fn new(debugger: Debugger) -> Self {
        Self {
            debugger,
            elf: ElfLibrary::open().ok(),
            kickstart_code: KickstartCode::default(),
            modules: Vec::new(),
            loadings: Vec::new(),
            recently_unloaded: heapless::HistoryBuf::new(),
            alike: 0..=0,
            trusts_known: false,
            resident: Vec::new(),
            stale: Vec::new(),
        }
    }

    pub fn path(&self, module: ModuleId) -> Option<&str> {
        self.modules
            .get((module.0 as usize).checked_sub(1)?)
            .map(|module| module.path.as_str())
    }

    /// Asks the system. The code at a PC is read too, which only now is sure to be there.
    pub fn place(&mut self, address: u32, is_pc: bool, events: &mut Vec<Event>) -> Place {
        self.alike = address..=address;
        if let Some(known) = self
            .resident
            .iter()
            .position(|known| known.addresses.contains(&address))
        {
            return self.resident_place(known, address, is_pc);
        }
        if let Some(place) = self.tracked(address, is_pc, events) {
            return place;
        }
        // It has gone since the sample.
        if let Some(loading) = self
            .loadings
            .iter()
            .find(|loading| loading.addresses.contains(&address))
        {
            return Place {
                frame: loading.frame(address),
                top: None,
                launches: false,
            };
        }
        match self.debugger.kickstart(address) {
            Some(Kickstart::Module { name, offset }) => {
                self.kickstart(address, name, offset, is_pc, events)
            }
            Some(Kickstart::M68k) => Place::nowhere(NoModule::M68k),
            None if self
                .recently_unloaded
                .iter()
                .any(|gone| gone.contains(&address)) =>
            {
                Place::nowhere(NoModule::Unloaded)
            }
            None => Place::nowhere(NoModule::Untracked),
        }
    }

    /// Forgets the segments that have been unloaded.
    pub fn check_loadings(&mut self) {
        self.trusts_known = false;
        self.unload(|loading| {
            tracking::find(loading.identity.start, Identity::of) != Some(loading.identity)
        });
    }

    fn unload(&mut self, is_gone: impl Fn(&Loading) -> bool) {
        for loading in self.loadings.extract_if(.., |loading| is_gone(loading)) {
            self.recently_unloaded.write(loading.addresses.clone());
            self.stale.push(loading.addresses);
        }
    }

    fn tracked(&mut self, address: u32, is_pc: bool, events: &mut Vec<Event>) -> Option<Place> {
        let mut name = PathBytes::new();
        let (identity, news, top) = tracking::find(address, |tracked| {
            let identity = Identity::of(tracked);
            let span = tracked.size.unwrap_or(address - tracked.start + 4);
            // Where the size is not known, the fingerprint grows with what has been seen.
            let known = self
                .loadings
                .iter()
                .find(|loading| loading.identity == identity);
            let covered = known.map_or(0, |known| {
                self.modules[known.module.0 as usize - 1].segments[known.segment]
                    .fingerprint
                    .span
            });
            let news = (known.is_none() || span / 2 > covered).then(|| {
                name = PathBytes::from_slice(tracked.name()).unwrap_or_default();
                Fingerprint::of(0, span, |at| tracked.word(tracked.start + at)).unwrap_or_default()
            });
            let top = is_pc.then(|| {
                let top = analyse(address, |at| tracked.word(at));
                self.alike = same_around(address, top, |at| tracked.word(at));
                top
            });
            (identity, news, top)
        })?;
        let replaces = |old: &Loading| old.identity != identity && old.addresses.contains(&address);
        if self.trusts_known && self.loadings.iter().any(replaces) {
            return None;
        }
        if let Some(fingerprint) = news {
            self.load(identity, address, text::decode(&name), fingerprint, events);
        }
        let loading = self
            .loadings
            .iter_mut()
            .find(|loading| loading.identity == identity)?;
        loading.addresses.end = loading.addresses.end.max(address + 4);
        let launches = launches(&self.modules[loading.module.0 as usize - 1]);
        Some(Place {
            frame: loading.frame(address),
            top,
            launches,
        })
    }

    fn load(
        &mut self,
        identity: Identity,
        address: u32,
        mut path: String,
        fingerprint: Fingerprint,
        events: &mut Vec<Event>,
    ) {
        if let Some(known) = self
            .loadings
            .iter()
            .find(|loading| loading.identity == identity)
        {
            let module = &mut self.modules[known.module.0 as usize - 1];
            module.segments[known.segment].fingerprint = fingerprint;
            return events.push(Event::Module(Box::new(module.clone())));
        }
        let addresses = identity.start
            ..identity
                .size
                .map_or(address + 4, |size| identity.start + size);
        self.unload(|old| {
            old.addresses.start < addresses.end && addresses.start < old.addresses.end
        });

        // A name that has no volume may have lost its path, which the loader may still know.
        if !path.contains(':') {
            let fuller = self
                .elf
                .as_ref()
                .and_then(|elf| elf.loaded_file_name(address));
            path = fuller
                .filter(|fuller| {
                    fuller.len() > path.len() && text::file_name(fuller) == text::file_name(&path)
                })
                .unwrap_or(path);
        }
        let segment = Segment {
            offset: 0,
            address: identity.start,
            size: identity.size,
            fingerprint,
        };
        let same_file = |other: &Identity| {
            (other.seglist, other.stamp, other.name_hash)
                == (identity.seglist, identity.stamp, identity.name_hash)
        };
        let sibling = self
            .loadings
            .iter()
            .find(|loading| same_file(&loading.identity))
            .map(|loading| loading.module);
        // A program that is started again and again stays one module.
        let same_code = |known: &Segment| {
            known.size.is_some() && (known.size, known.fingerprint) == (segment.size, fingerprint)
        };
        let earlier = self
            .modules
            .iter()
            .filter(|module| sibling.map_or(module.path == path, |sibling| sibling == module.id));
        let earlier = earlier
            .rev()
            .find_map(|module| Some((module.id, module.segments.iter().position(same_code)?)));
        let (module, segment) =
            earlier.unwrap_or_else(|| self.add(sibling, path, ModuleKind::File, segment, events));
        self.loadings.push(Loading {
            identity,
            addresses,
            module,
            segment,
        });
    }

    /// Adds a segment to `module`, or to a new one. Returns the module and the segment's index.
    pub(super) fn add(
        &mut self,
        module: Option<ModuleId>,
        path: String,
        kind: ModuleKind,
        segment: Segment,
        events: &mut Vec<Event>,
    ) -> (ModuleId, usize) {
        let has_room = |id: &ModuleId| {
            self.modules[id.0 as usize - 1].segments.len() < 1 << (32 - SEGMENT_BITS)
        };
        let id = module.filter(has_room).unwrap_or_else(|| {
            let id = ModuleId(self.modules.len() as u32 + 1);
            self.modules.push(Module {
                id,
                path,
                kind,
                segments: Vec::new(),
            });
            id
        });
        let module = &mut self.modules[id.0 as usize - 1];
        let index = module.segments.len();
        module.segments.push(Segment {
            offset: (index as u32) << SEGMENT_BITS,
            ..segment
        });
        events.push(Event::Module(Box::new(module.clone())));
        (id, index)
    }
}

impl Loading {
    fn frame(&self, address: u32) -> Frame {
        Frame {
            module: self.module,
            offset: ((self.segment as u32) << SEGMENT_BITS) + (address - self.identity.start),
        }
    }
}

pub(super) fn launches(module: &Module) -> bool {
    is_kernel(module) || module.name() == "dos.library"
}

//! From a runtime address to a module and an offset, while that module is loaded.
//!
//! The OS is asked about an address only if it is in no known region. A region holds, whether it is
//! a segment or a gap between segments, until a check finds that it has changed.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use hieronymus_recording::{
    Encoder, Event, Fingerprint, Frame, Module, ModuleId, ModuleKind, NoModule, RuntimeAddress,
    Segment, Slot, Slots,
};
use hieronymus_unwind::TopFrame;

use crate::blocks::{BlockFilter, RecordedBlocks};
use crate::code::{Fetch, KnownCode, Page, page_of};
use crate::modules::{Modules, SEGMENT_BITS};
use crate::region::{Identity, Loaded, Region, ResolvedAddress, fetch_page};
use crate::system::{Interface, System};

/// Broken stacks point anywhere. Beyond so many regions, the gaps are forgotten.
const MOST_REGIONS: usize = 4096;

/// What was copied of a segment while the OS showed it.
struct Sighting {
    identity: Identity,
    name: heapless::Vec<u8, 255>,
    addresses: Range<u32>,
    is_stubs: bool,
    /// Only for a new segment, or if it covers twice as much as the last.
    fingerprint: Option<Fingerprint>,
}

/// Which module is at which address. It tells the recording of each module that it meets.
pub struct ModuleMap<S> {
    pub system: S,
    modules: Modules,
    /// In order of address. None overlaps another, and none is empty.
    regions: Vec<Region>,
    /// The region of the last PC, and a copy without code of that of the last other address.
    last_used: usize,
    last_resolved: Region,
    last_checked: usize,
    recently_unloaded: heapless::HistoryBuf<Range<u32>, 16>,
    /// Modules that may have interfaces which have not been looked for.
    undescribed: Vec<ModuleId>,
    keeps_known_code: bool,
    /// Changes whenever an address may have got another meaning.
    pub(crate) version: u32,
}

impl<S: System> ModuleMap<S> {
    pub fn new(system: S) -> Self {
        Self {
            system,
            modules: Modules::default(),
            regions: Vec::new(),
            last_used: 0,
            last_resolved: Region::uniform(0..0, NoModule::Untracked.frame()),
            last_checked: 0,
            recently_unloaded: heapless::HistoryBuf::new(),
            undescribed: Vec::new(),
            keeps_known_code: false,
            version: 0,
        }
    }

    pub fn module(&self, id: ModuleId) -> Option<&Module> {
        self.modules.get(id)
    }

    #[inline(always)]
    pub fn resolve(&mut self, address: RuntimeAddress, out: &mut Encoder) -> ResolvedAddress {
        if !self.last_resolved.addresses.contains(&address.0) {
            self.turn_to(address.0, out);
        }
        self.last_resolved.resolve(address.0)
    }

    #[cold]
    #[inline(never)]
    fn turn_to(&mut self, address: u32, out: &mut Encoder) {
        let index = self.find(address, out);
        let region = &self.regions[index];
        self.last_resolved = Region {
            addresses: region.addresses.clone(),
            loaded: None,
            ..*region
        };
    }

    /// For the PC of a sample that has no callers.
    #[inline]
    pub fn resolve_pc_alone(&mut self, pc: RuntimeAddress, out: &mut Encoder) -> ResolvedAddress {
        self.sampled_region(pc.0, out).resolve(pc.0)
    }

    /// The region of a sampled PC, whose code the recording may still want.
    #[inline(always)]
    fn sampled_region(&mut self, pc: u32, out: &mut Encoder) -> &Region {
        let loaded = self.region(pc, out).loaded.as_ref();
        if loaded.is_some_and(|it| it.blocks.wants(pc - it.identity.start)) {
            self.record_block(self.last_used, pc, out);
        }
        &self.regions[self.last_used]
    }

    /// Offers the recording the code around `address`, which is in the region at `index`.
    #[cold]
    #[inline(never)]
    fn record_block(&mut self, index: usize, address: u32, out: &mut Encoder) {
        let region = &mut self.regions[index];
        let frame = region.resolve(address).frame;
        let Some(loaded) = (region.loaded.as_mut()).filter(|_| frame.module != ModuleId::NONE)
        else {
            return;
        };
        let (identity, known) = (loaded.identity, &region.addresses);
        let mut fetch = |address| fetch_page(&mut self.system, identity, known, address);
        let mut word = |offset: u32| {
            let address = identity.start.wrapping_add(offset - region.frame.offset);
            loaded.code.pages.word(address, &mut fetch)
        };
        let recorded = self.modules.blocks(frame.module);
        recorded.add(frame, &mut word, out);
        loaded.blocks.mark(address - identity.start, recorded);
    }

    /// Also tells where the callers of `pc` are, unless its code cannot be read.
    #[inline(always)]
    pub fn resolve_pc(
        &mut self,
        RuntimeAddress(pc): RuntimeAddress,
        out: &mut Encoder,
    ) -> (ResolvedAddress, Option<TopFrame>) {
        let mut region = self.sampled_region(pc, out);
        let mut top = None;
        if let Some(loaded) = &region.loaded {
            top = loaded.code.top_frame(pc);
            if top.is_none() {
                (region, top) = self.analyse(pc, out);
            }
        }
        (region.resolve(pc), top)
    }

    #[cold]
    #[inline(never)]
    fn analyse(&mut self, pc: u32, out: &mut Encoder) -> (&Region, Option<TopFrame>) {
        if (self.region(pc, out).loaded.as_ref()).is_some_and(|at| !at.code.pages.has(pc)) {
            self.ask(pc, out);
            self.region(pc, out);
        }
        let top = self.with_code(RuntimeAddress(pc), out, |code, fetch| {
            code.analyse(pc, fetch)
        });
        (&self.regions[self.last_used], top)
    }

    /// Lets `read` at the code of the segment that holds `address`, if there is one.
    pub(crate) fn with_code<R>(
        &mut self,
        address: RuntimeAddress,
        out: &mut Encoder,
        read: impl FnOnce(&mut KnownCode, Fetch) -> Option<R>,
    ) -> Option<R> {
        self.region(address.0, out);
        let region = &mut self.regions[self.last_used];
        let loaded = region.loaded.as_mut()?;
        let (identity, known) = (loaded.identity, &region.addresses);
        let mut fetch = |address| fetch_page(&mut self.system, identity, known, address);
        read(&mut loaded.code, &mut fetch)
    }

    #[inline(always)]
    fn region(&mut self, address: u32, out: &mut Encoder) -> &Region {
        let last = self.regions.get(self.last_used);
        match last.is_some_and(|region| region.addresses.contains(&address)) {
            true => &self.regions[self.last_used],
            false => {
                self.last_used = self.find(address, out);
                &self.regions[self.last_used]
            }
        }
    }

    #[inline(never)]
    fn find(&mut self, address: u32, out: &mut Encoder) -> usize {
        // No range can hold the last address.
        let address = address.min(u32::MAX - 8);
        loop {
            let index = self.first_ending_after(address);
            match self.regions.get(index) {
                Some(region) if region.addresses.start <= address => return index,
                _ => self.ask(address, out),
            }
        }
    }

    #[inline(always)]
    fn first_ending_after(&self, address: u32) -> usize {
        (self.regions).partition_point(|region| region.addresses.end <= address)
    }

    /// Asks the OS. Afterwards some region holds `address`: one that did before stays if its code
    /// has gone, since the sample was taken before that.
    #[cold]
    fn ask(&mut self, address: u32, out: &mut Encoder) {
        let mut page = Page::at(address);
        let found = self.look_at(address, &mut page);
        if let Err(why) = found.and_then(|found| self.learn(found, page, address, out)) {
            match self.skipped_start(address, out) {
                Some(region) => self.insert(region),
                None => self.add_gap(address, why),
            }
        }
    }

    /// A tracked range may begin one instruction into its section. That one counts for the next.
    fn skipped_start(&mut self, address: u32, out: &mut Encoder) -> Option<Region> {
        let (addresses, next) = (address..address + 4, address + 4);
        let identity = Identity::at(&mut self.system, next).ok()?;
        let is_known = self.regions.iter().any(|old| old.overlaps(&addresses));
        (identity.start == next && identity.size.is_none() && !is_known)
            .then(|| Region::uniform(addresses, self.resolve(RuntimeAddress(next), out).frame))
    }

    /// It must overlap no other.
    fn insert(&mut self, region: Region) {
        let index = self.first_ending_after(region.addresses.start);
        self.regions.insert(index, region);
    }

    fn look_at(&mut self, address: u32, page: &mut Page) -> Result<Sighting, NoModule> {
        let mut found = Err(NoModule::Untracked);
        let regions = &self.regions;
        self.system.visit(RuntimeAddress(address), &mut |code| {
            let identity = Identity::of(code);
            let section = code.in_section.start.0..code.in_section.end.0;
            let is_covered = position(regions, identity).is_some_and(|index| {
                let loaded = regions[index].loaded.as_ref();
                loaded.is_some_and(|loaded| section.len() as u32 / 2 <= loaded.fingerprinted)
            });
            let fingerprint = (!is_covered).then(|| {
                let (first, words) = code.words_in(section);
                let start = first - identity.start;
                let word = |at: u32| words.get((at - start) as usize / 4).copied();
                Fingerprint::of(start, size_of_val(words) as u32, word).unwrap_or_default()
            });
            page.fill(code);
            let most = identity.start.saturating_add(1 << SEGMENT_BITS);
            let addresses = code.known.start.0..code.known.end.0.min(most);
            if addresses.contains(&address) {
                found = Ok(Sighting {
                    identity,
                    name: code.name.iter().copied().take(255).collect(),
                    addresses,
                    is_stubs: code.is_stubs,
                    fingerprint,
                });
            }
        })?;
        found
    }

    /// Adds a segment, or extends a known one. Between two addresses of one segment there is no other.
    fn learn(
        &mut self,
        found: Sighting,
        page: Page,
        address: u32,
        out: &mut Encoder,
    ) -> Result<(), NoModule> {
        let Range { start, end } = found.addresses;
        let replaces_code = |old: &Region| old.loaded.is_some() && old.overlaps(&(start..end));
        let known = position(&self.regions, found.identity);
        let mut region = match known {
            Some(index) => {
                let mut region = self.regions.remove(index);
                region.addresses = region.addresses.start.min(start)..region.addresses.end.max(end);
                if let Some(new) = found.fingerprint {
                    self.modules.set_fingerprint(region.frame, new, out);
                }
                region
            }
            None if self.keeps_known_code && self.regions.iter().any(replaces_code) => {
                return Err(NoModule::Unloaded);
            }
            None => (self.new_region(&found, address, out)).ok_or(NoModule::Untracked)?,
        };
        if let Some(loaded) = &mut region.loaded {
            loaded.fingerprinted = (found.fingerprint).map_or(loaded.fingerprinted, |new| new.span);
            loaded.code.pages.add(page);
        }
        self.forget(|old| old.overlaps(&region.addresses));
        self.insert(region);
        if known.is_none() {
            // A segment that only ever holds callers needs a block too.
            self.record_block(self.first_ending_after(address), address, out);
        }
        Ok(())
    }

    fn new_region(&mut self, found: &Sighting, address: u32, out: &mut Encoder) -> Option<Region> {
        let identity = found.identity;
        let loaded = Some(Box::new(Loaded {
            identity,
            fingerprinted: 0,
            code: KnownCode::new(identity.start),
            blocks: BlockFilter::default(),
        }));
        if found.is_stubs {
            let region = Region::uniform(found.addresses.clone(), NoModule::Counting.frame());
            return Some(Region { loaded, ..region });
        }
        let is_sibling = |old: &&Region| old.identity().is_some_and(|it| it.file == identity.file);
        let sibling = (self.regions.iter().find(is_sibling)).map(|old| old.frame.module);
        let path = self.system.path(RuntimeAddress(address), &found.name);
        let segment = Segment {
            offset: 0,
            address: identity.start,
            size: identity.size,
            fingerprint: found.fingerprint.unwrap_or_default(),
        };
        // A rebuild that changes only a constant keeps its fingerprint.
        let mut is_rebuilt = |first: Frame, blocks: &RecordedBlocks| {
            let mut differs = false;
            _ = self.system.visit(RuntimeAddress(address), &mut |code| {
                let word = |offset: u32| code.word(offset.checked_sub(first.offset)?);
                differs = Identity::of(code) == identity && blocks.contradict(&word);
            });
            differs
        };
        let kind = identity.kind;
        let frame = (self.modules).add(sibling, path, kind, segment, &mut is_rebuilt, out)?;
        let module = self.modules.get(frame.module)?;
        self.undescribed.push(frame.module);
        Some(Region {
            addresses: found.addresses.clone(),
            frame,
            is_launcher: module.is_kernel() || module.name() == "dos.library",
            origin: identity.start,
            offset_mask: !0,
            loaded,
        })
    }

    /// Generated code has many PCs and no module. So a gap reaches to each end of its page at which
    /// the OS knows of no module either, or to the nearest region.
    fn add_gap(&mut self, address: u32, why: NoModule) {
        if self.regions.len() >= MOST_REGIONS {
            self.forget(|region| region.loaded.is_none());
        }
        let index = self.first_ending_after(address);
        let above = (self.regions.get(index)).map_or(u32::MAX, |next| next.addresses.start);
        if above <= address {
            return;
        }
        let below = (self.regions[..index].last()).map_or(0, |last| last.addresses.end);
        let page = page_of(address);
        let (start, end) = (page.start.max(below), page.end.min(above));
        let mut is_alike = |at| Identity::at(&mut self.system, at) == Err(why);
        let start = if is_alike(start) { start } else { address };
        let end = if is_alike(end - 1) { end } else { address + 1 };
        let was_code = (self.recently_unloaded.iter()).any(|gone| gone.contains(&address));
        let why = if was_code { NoModule::Unloaded } else { why };
        self.insert(Region::uniform(start..end, why.frame()));
    }

    fn forget(&mut self, mut is_stale: impl FnMut(&Region) -> bool) {
        for region in self.regions.extract_if(.., |region| is_stale(region)) {
            if region.loaded.is_some() {
                self.recently_unloaded.write(region.addresses);
            }
            self.version = self.version.wrapping_add(1);
            self.last_resolved.addresses = 0..0;
        }
    }

    /// A program has started or ended. Until [`check_programs`](Self::check_programs), samples are
    /// from before that, so an address belongs to the module that was last known there.
    pub fn expect_new_programs(&mut self) {
        self.keeps_known_code = true;
    }

    /// Forgets the programs and shared objects that have gone. Libraries go at other times.
    pub fn check_programs(&mut self) {
        self.keeps_known_code = false;
        self.check_all(false);
    }

    /// For when a library or device has come or gone.
    pub fn check_libraries(&mut self) {
        self.check_all(true);
        let loaded = self.regions.iter().filter(|region| region.loaded.is_some());
        (self.undescribed).extend(loaded.map(|region| region.frame.module));
    }

    fn check_all(&mut self, libraries_too: bool) {
        let mut gone = Vec::new();
        for region in &self.regions {
            let is_stale = region.loaded.is_none()
                || ((libraries_too || !self.modules.is_library(region.frame.module))
                    && has_changed(&mut self.system, region));
            gone.push(is_stale);
        }
        let mut gone = gone.into_iter();
        self.forget(|_| gone.next() == Some(true));
    }

    /// Checks the regions in turn, each at most once, for as long as `has_time` says. This finds
    /// what no news tells of, such as a plug-in that takes another's place.
    pub fn check_some(&mut self, mut has_time: impl FnMut() -> bool) {
        for _ in 0..self.regions.len() {
            self.last_checked = (self.last_checked + 1) % self.regions.len();
            let region = &self.regions[self.last_checked];
            if has_changed(&mut self.system, region) {
                let start = region.addresses.start;
                self.forget(|region| region.addresses.start == start);
                self.last_checked = self.last_checked.saturating_sub(1);
            }
            if !has_time() {
                break;
            }
        }
    }

    /// Tells the recording where the public functions of the new modules are. They are all that
    /// names a stripped library, and it may be gone when sampling stops.
    pub fn describe_libraries(&mut self, out: &mut Encoder) {
        let mut ids = mem::take(&mut self.undescribed);
        ids.retain(|&id| id != ModuleId::NONE && !self.modules.is_library(id));
        if ids.is_empty() {
            return;
        }
        let modules = Vec::from_iter(ids.iter().filter_map(|&id| self.modules.get(id)));
        for (id, interfaces) in ids.into_iter().zip(self.system.interfaces(&modules)) {
            // A module is listed once for each of its segments.
            let is_described = self.modules.is_library(id);
            for interface in interfaces.into_iter().filter(|_| !is_described) {
                let slots = self.slots_in(id, &interface, out);
                if !slots.is_empty() {
                    self.modules.set_library(id);
                    out.add(&Event::Slots(Box::new(Slots {
                        module: id,
                        library: interface.library,
                        interface: interface.name,
                        slots,
                    })));
                }
            }
        }
    }

    /// Leaves out the slots that are patched to point into another module.
    fn slots_in(
        &mut self,
        module: ModuleId,
        interface: &Interface,
        out: &mut Encoder,
    ) -> Vec<Slot> {
        // With its two ends known, a segment of unknown size needs no further question.
        let addresses = || interface.slots.iter().map(|&(_, address)| address);
        for end in addresses().min().into_iter().chain(addresses().max()) {
            self.resolve(end, out);
        }
        let slot = |&(position, address)| {
            let Frame { module: of, offset } = self.resolve(address, out).frame;
            (of == module).then_some(Slot { position, offset })
        };
        interface.slots.iter().filter_map(slot).collect()
    }
}

fn position(regions: &[Region], identity: Identity) -> Option<usize> {
    let after_start = regions.partition_point(|region| region.addresses.end <= identity.start);
    let end = (identity.start).saturating_add(identity.size.unwrap_or(1 << SEGMENT_BITS));
    let mut within = (regions[after_start..].iter()).take_while(|it| it.addresses.start < end);
    Some(after_start + within.position(|region| region.identity() == Some(identity))?)
}

fn has_changed(system: &mut impl System, region: &Region) -> bool {
    let identity = region.identity();
    let is_permanent = identity.is_some_and(|it| it.kind == ModuleKind::Kickstart);
    let middle = region.addresses.start.midpoint(region.addresses.end - 1);
    !is_permanent && Identity::at(system, middle).ok() != identity
}

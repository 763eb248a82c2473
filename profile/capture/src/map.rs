//! From a runtime address to the module and offset that it stood for when a sample was taken.
//!
//! The OS is asked about an address if it is in no known region, and about a segment when that is
//! first used by a new batch of samples. [`crate::lifetime`] says which samples a segment gets.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use hieronymus_recording::{
    CodeBlock, Encoder, Fingerprint, Frame, Micros, Module, ModuleId, ModuleKind, NoModule,
    RuntimeAddress, Segment,
};
use hieronymus_unwind::TopFrame;

use crate::blocks::{BlockFilter, RecordedBlocks};
use crate::code::{Fetch, KnownCode, Page};
use crate::fingerprints::{Fingerprints, Sum};
use crate::lifetime::{Changes, Departure, Lifetime, Successor};
use crate::modules::{Modules, SEGMENT_BITS};
use crate::region::{Identity, Loaded, Region, ResolvedAddress, fetch_page};
use crate::regions::Regions;
use crate::retired::Retired;
use crate::system::{Seglist, System};

/// A library takes no longer than this to start, or to be expunged.
const LIBRARY_SETTLES: Micros = 100_000;
/// A command that lives this long is likely to get a sample.
const LIKELY_SAMPLED: Micros = 1000;

/// What was copied of a segment while the OS showed it.
struct Sighting {
    identity: Identity,
    addresses: Range<u32>,
    is_stubs: bool,
    /// Taken only of a new segment, or if it would cover twice as much as the last one.
    fingerprint: Option<Fingerprint>,
    /// The index of its region, if it has one.
    known: Option<usize>,
    /// The first frame of a retired segment that has come back to its address. Then neither its name nor
    /// its page has been copied.
    revived: Option<Frame>,
}

/// Which module is at which address. It tells the recording of each module that it meets.
pub struct ModuleMap<S> {
    pub system: S,
    pub(crate) modules: Modules,
    regions: Regions,
    retired: Retired,
    fingerprints: Fingerprints,
    changes: Changes,
    /// The name of the last segment that was sighted, and a page that it has not needed.
    name: heapless::Vec<u8, 255>,
    spare_page: Option<Page>,
    /// A copy, without its code, of the region that the last address was in.
    current: Region,
    /// That region's index, or one beyond all regions if the address had no module at `time`.
    current_index: usize,
    /// When the addresses that are being resolved were sampled.
    time: Micros,
    /// While an earlier or later time is being looked at: the time that the samples have come to.
    samples_time: Option<Micros>,
    /// From this time on, an address that has been resolved may have another meaning.
    next_expiry: Micros,
    /// A segment that was last seen before this time is checked before it is used.
    checks_due: Micros,
    /// The checksum of the OS's list of libraries, and when it was last found to have changed.
    library_list: u32,
    libraries_changed: Micros,
    /// How many blocks of code the recording has.
    block_count: usize,
    /// The index of the region that [`check_some`](Self::check_some) has come to.
    next_in_turn: usize,
    /// Changes whenever an address may have got another meaning.
    pub(crate) version: u32,
    /// How many segments have been met. It wraps.
    pub(crate) segments_seen: u32,
}

impl<S: System> ModuleMap<S> {
    pub fn new(mut system: S) -> Self {
        let mut changes = Changes::default();
        (changes.now, changes.announces_loads) = (system.now(), system.announces_loads());
        changes.began = changes.now;
        changes.finish_program_change(|| system.today());
        Self {
            modules: Modules::default(),
            regions: Regions::default(),
            retired: Retired::default(),
            fingerprints: Fingerprints::default(),
            name: heapless::Vec::new(),
            spare_page: None,
            current: Region::uniform(0..0, NoModule::Untracked.frame()),
            current_index: usize::MAX,
            time: changes.now,
            samples_time: None,
            next_expiry: Micros::MAX,
            checks_due: 0,
            library_list: system.library_list(),
            libraries_changed: 0,
            block_count: 0,
            next_in_turn: 0,
            version: 0,
            segments_seen: 0,
            changes,
            system,
        }
    }

    pub fn module(&self, id: ModuleId) -> Option<&Module> {
        self.modules.get(id)
    }

    /// Ends an epoch. Forgets the modules that have been gone for more than so many, and returns their ids.
    pub(crate) fn forget_modules(&mut self, epochs: u32) -> Vec<ModuleId> {
        let loaded = self.regions.list.iter().map(|it| it.frame.module);
        let (forgotten, blocks) = self.modules.forget_unused(loaded, epochs);
        self.retired.forget(&forgotten);
        self.block_count -= blocks;
        forgotten
    }

    /// A program has started or ended. Until [`check_programs`](Self::check_programs), samples are
    /// from before that.
    pub fn expect_new_programs(&mut self) {
        self.changes.programs_have_changed = true;
    }

    /// Follows the loads that DOS has announced. Returns whether there were any.
    fn take_loads(&mut self) -> bool {
        let mut has_loaded = false;
        while let Some(load) = self.system.next_load() {
            has_loaded = true;
            self.changes.add_load(load);
            for index in 0..self.regions.list.len() {
                let Some(loaded) = self.regions.list[index].unloadable() else {
                    continue;
                };
                loaded.lifetime.note_load(load.time);
                // The same file, loaded again within a fiftieth of a second, would look unchanged.
                if loaded.identity.loading.seglist == load.seglist {
                    self.end_lifetime(index, Successor::Announced);
                }
            }
        }
        has_loaded
    }

    /// Comes whenever other tasks may have run, before any address is resolved.
    pub fn begin_batch(&mut self) {
        self.changes.now = self.system.now();
        let mut has_loaded = self.take_loads();
        self.checks_due = self.changes.now;
        // Between the commands of a script, the list matters only if there may be a library among the files.
        let may_be_library = |it: &Region| match it.loaded.as_deref() {
            Some(it) => it.identity.kind == ModuleKind::File && !it.lifetime.was_a_command,
            None => true,
        };
        let list = match !self.changes.programs_have_changed
            || self.regions.list.iter().any(may_be_library)
        {
            true => self.system.library_list(),
            false => self.library_list,
        };
        if mem::replace(&mut self.library_list, list) != list {
            (has_loaded, self.libraries_changed) = (true, self.changes.now);
            for region in self.regions.list.iter().filter(|it| it.loaded.is_some()) {
                self.modules.describe_again(region.frame.module, list);
            }
        }
        let lasting = [NoModule::Untracked.frame(), NoModule::M68k.frame()];
        (self.regions).forget_gaps(|gap| has_loaded || !lasting.contains(&gap.frame));
        self.forget_answers();
    }

    /// After [`begin_batch`](Self::begin_batch), if news of a program has only just woken the collector:
    /// these are the files of the commands that ran before. No command ends without such news, so they
    /// have been there until now, and the OS need not be asked.
    pub fn vouch_for_commands(&mut self, is_command: impl Fn(Seglist) -> bool) {
        for loaded in self.regions.list.iter_mut().filter_map(Region::unloadable) {
            // Another loading with its seglist would have been announced, even if this one is too old for that.
            let is_told_apart = self.changes.announces_loads && !loaded.identity.is_shared_object;
            if is_told_apart && is_command(loaded.identity.loading.seglist) {
                self.changes.vouch_for(&mut loaded.lifetime);
            }
        }
    }

    /// After that batch: forgets those of them that are no command's any more.
    pub fn forget_ended_commands(&mut self, is_command: impl Fn(Seglist) -> bool) {
        for index in (0..self.regions.list.len()).rev() {
            if let Some(loaded) = self.regions.list[index].loaded.as_deref_mut()
                && mem::take(&mut loaded.lifetime.is_vouched_for)
                && !is_command(loaded.identity.loading.seglist)
            {
                self.changes.note_departure();
                self.forget(index);
            }
        }
    }

    /// Says when the next addresses were sampled. The times must rise.
    #[inline]
    pub fn advance(&mut self, time: Micros) {
        self.time = time;
        if time >= self.next_expiry {
            self.forget_answers();
        }
    }

    /// Has addresses resolved for an instant of the batch, out of the samples' order, or with `None` no longer.
    pub(crate) fn look_aside(&mut self, time: Option<Micros>) {
        // The collector has had to wait since the batch began.
        if time > Some(self.changes.now) {
            self.begin_batch();
        }
        let samples_time = self.samples_time.take().unwrap_or(self.time);
        (self.time, self.samples_time) =
            (time.unwrap_or(samples_time), time.and(Some(samples_time)));
        self.forget_answers();
    }

    /// Changes when code is known to have come or gone. It is `None` while that happens unannounced.
    pub(crate) fn era(&self) -> Option<(Micros, Micros)> {
        self.changes.era()
    }

    /// Comes after a batch's samples. Addresses then stand for the code that is there now.
    pub fn end_batch(&mut self, out: &mut Encoder) {
        self.advance(self.time.max(self.changes.now));
        if self.modules.has_undescribed() {
            self.describe_libraries(out);
        }
    }

    /// How long the next sample may wait for its batch, from the beginning of the last one.
    pub fn longest_delay(&self) -> Micros {
        self.changes.longest_delay()
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn forget_answers(&mut self) {
        (self.current.addresses, self.next_expiry) = (0..0, Micros::MAX);
        self.version = self.version.wrapping_add(1);
    }

    #[inline]
    pub fn resolve(&mut self, address: RuntimeAddress, out: &mut Encoder) -> ResolvedAddress {
        self.turn_to(address.0, out);
        self.current.resolve(address.0)
    }

    /// Resolves the PC of a sample without callers. The recording may still want its code.
    #[inline]
    pub fn resolve_pc_alone(&mut self, pc: RuntimeAddress, out: &mut Encoder) -> ResolvedAddress {
        let place = self.resolve(pc, out);
        if (self.current_code()).is_some_and(|it| it.blocks.wants(pc.0 - it.identity.start)) {
            self.record_block(self.current_index, pc.0, out);
        }
        place
    }

    /// Also tells where the callers of `pc` are, unless its code cannot be read.
    // As a call it adds 4% to a sample.
    #[inline(always)]
    pub fn resolve_pc(
        &mut self,
        pc: RuntimeAddress,
        out: &mut Encoder,
    ) -> (ResolvedAddress, Option<TopFrame>) {
        let place = self.resolve(pc, out);
        let Some(loaded) = self.current_code() else {
            return (place, None);
        };
        let Some(top) = loaded.code.top_frame(pc.0) else {
            return self.analyse(pc, out);
        };
        if loaded.blocks.wants(pc.0 - loaded.identity.start) {
            self.record_block(self.current_index, pc.0, out);
        }
        (place, Some(top))
    }

    #[cold]
    #[inline(never)]
    fn analyse(
        &mut self,
        pc: RuntimeAddress,
        out: &mut Encoder,
    ) -> (ResolvedAddress, Option<TopFrame>) {
        // For a segment of unknown size, the question also extends the fingerprint.
        let has_page = |it: &Loaded| it.code.pages.has(pc.0) || it.code.earlier_pages.has(pc.0);
        if self.current_code().is_some_and(|it| !has_page(it)) {
            self.ask(pc.0, out);
        }
        let top = self.with_code(pc, out, |code, fetch| code.analyse(pc.0, fetch));
        (self.resolve_pc_alone(pc, out), top)
    }

    /// Forgets what has been read of the stubs at `address`, since some have been given a new tail.
    pub fn read_again(&mut self, RuntimeAddress(address): RuntimeAddress) {
        let region = self
            .regions
            .find(address)
            .map(|index| &mut self.regions.list[index]);
        if let Some(loaded) = region.and_then(|it| it.loaded.as_mut()) {
            loaded.code = KnownCode::new(loaded.identity.start, true);
        }
    }

    /// Lets `read` at the code of the segment that holds `address`, if there is one.
    pub(crate) fn with_code<R>(
        &mut self,
        address: RuntimeAddress,
        out: &mut Encoder,
        read: impl FnOnce(&mut KnownCode, Fetch) -> Option<R>,
    ) -> Option<R> {
        self.turn_to(address.0, out);
        let region = self.regions.list.get_mut(self.current_index)?;
        let loaded = region.loaded.as_mut()?;
        let (identity, known) = (loaded.identity, &region.addresses);
        let mut fetch = |address| fetch_page(&mut self.system, identity, known, address);
        read(&mut loaded.code, &mut fetch)
    }

    #[inline]
    fn current_code(&self) -> Option<&Loaded> {
        self.regions.list.get(self.current_index)?.loaded.as_deref()
    }

    /// Offers the recording the code around `address`, which is in the region at `index`.
    #[cold]
    #[inline(never)]
    fn record_block(&mut self, index: usize, address: u32, out: &mut Encoder) {
        let region = &mut self.regions.list[index];
        let frame = region.resolve(address).frame;
        let Some(loaded) = (region.loaded.as_mut()).filter(|_| frame.module != ModuleId::NONE)
        else {
            return;
        };
        let (identity, known) = (loaded.identity, &region.addresses);
        let mut fetch = |address| fetch_page(&mut self.system, identity, known, address);
        let mut block = CodeBlock {
            module: frame.module,
            offset: frame.offset,
            words: heapless::Vec::new(),
        };
        let start = address - frame.offset % CodeBlock::BYTES;
        let addresses = start..start.saturating_add(CodeBlock::BYTES);
        loaded
            .code
            .pages
            .read(addresses, &mut fetch, &mut |at, word| {
                if block.words.is_empty() {
                    block.offset = region.frame.offset + (at - identity.start);
                }
                _ = block.words.push(word);
            });
        let recorded = self.modules.blocks(frame.module);
        self.block_count += usize::from(recorded.add(block, out));
        (loaded.blocks).mark(address - identity.start, recorded.count(), self.block_count);
    }

    /// Makes `current` the region of `address`.
    #[inline]
    fn turn_to(&mut self, address: u32, out: &mut Encoder) {
        if !self.current.addresses.contains(&address) {
            self.search(address, out);
        }
    }

    #[inline(never)]
    fn search(&mut self, address: u32, out: &mut Encoder) {
        // No range can hold the last address.
        let address = address.min(u32::MAX - 8);
        let index = match self.regions.find(address) {
            Some(index) if self.regions.list[index].settled_in == Some(self.version) => index,
            _ => match self.settle(address, out) {
                Some(index) => index,
                None => return,
            },
        };
        let region = &self.regions.list[index];
        self.current_index = index;
        self.current.copy_from(region);
    }

    /// The index of the region that held `address` at `time`. If that is unknown, `current` says so.
    #[cold]
    #[inline(never)]
    fn settle(&mut self, address: u32, out: &mut Encoder) -> Option<usize> {
        loop {
            let Some(index) = self.regions.find(address) else {
                self.ask(address, out);
                continue;
            };
            if self.is_check_due(index) {
                self.check(index);
            }
            let region = &mut self.regions.list[index];
            if let Some(Loaded { lifetime, .. }) = region.loaded.as_deref() {
                let is_gone = lifetime.until.is_some_and(|until| self.time > until);
                // Earlier samples may still need it.
                if is_gone && self.samples_time.is_none() {
                    self.forget(index);
                    continue;
                } else if is_gone || !self.changes.admit(lifetime, self.time) {
                    self.next_expiry = self.next_expiry.min(lifetime.since);
                    let addresses = region.addresses.clone();
                    self.current = Region::uniform(addresses, NoModule::Unloaded.frame());
                    self.current_index = usize::MAX;
                    return None;
                } else if let Some(until) = lifetime.until {
                    self.next_expiry = self.next_expiry.min(until + 1);
                }
            }
            region.settled_in = Some(self.version);
            return Some(index);
        }
    }

    /// A library cannot go without leaving the OS's list, or come back without a `LoadSeg`. That
    /// saves the many checks that a program with many libraries would need. But it is not in the list
    /// yet while it starts, nor any more while it is expunged, so the list must have come to rest.
    fn is_check_due(&mut self, index: usize) -> bool {
        let region = &mut self.regions.list[index];
        let is_watched =
            self.changes.announces_loads && self.modules.is_library(region.frame.module);
        region.unloadable().is_some_and(|it| {
            let at_rest = self.libraries_changed.max(it.lifetime.since) + LIBRARY_SETTLES;
            let is_settled = is_watched && it.lifetime.checked >= at_rest;
            it.lifetime.checked < self.checks_due && !is_settled || it.lifetime.may_be_replaced()
        })
    }

    /// Asks the OS whether a segment is still there, and ends its lifetime if it is not.
    fn check(&mut self, index: usize) {
        let successor = match self.confirm(index) {
            Ok(()) => return,
            Err(Some(identity)) => self.new_lifetime(identity).into_successor(),
            Err(None) => Successor::Nothing,
        };
        self.end_lifetime(index, successor);
    }

    /// Asks the OS whether a region still holds. If not, the error is the segment in its place.
    fn confirm(&mut self, index: usize) -> Result<(), Option<Identity>> {
        let region = &mut self.regions.list[index];
        let found = Identity::at(&mut self.system, region.middle()).ok();
        if found != region.identity() {
            return Err(found);
        } else if let Some(loaded) = region.unloadable() {
            self.changes.confirm(&mut loaded.lifetime);
        }
        Ok(())
    }

    fn new_lifetime(&mut self, identity: Identity) -> Lifetime {
        let loaded = match identity.kind {
            ModuleKind::File => self.system.time_of(identity.loading.date),
            ModuleKind::Kickstart => 0..0,
        };
        self.changes
            .arrive(identity.loading, loaded, identity.is_shared_object)
    }

    /// The segment at `index` has gone.
    fn end_lifetime(&mut self, index: usize, successor: Successor) {
        let is_library = self
            .modules
            .is_library(self.regions.list[index].frame.module);
        let departure = Departure {
            is_library,
            left_with_its_program: !is_library && self.has_left_with_its_program(index),
            successor,
        };
        if let Some(loaded) = self.regions.list[index].unloadable() {
            self.changes.depart(&mut loaded.lifetime, departure);
        }
        self.forget_answers();
    }

    /// A plug-in may go at any time. A program's own files are loaded together, and go together.
    fn has_left_with_its_program(&mut self, index: usize) -> bool {
        let Some(gone) = &self.regions.list[index].loaded else {
            return false;
        };
        let is_left_behind = |region: &Region| {
            region.identity().is_some_and(|other| {
                other.kind == ModuleKind::File
                    && other.loading.date.is_near(gone.identity.loading.date)
                    && !self.modules.is_library(region.frame.module)
                    && Identity::at(&mut self.system, region.middle()) == Ok(other)
            })
        };
        self.changes.programs_have_changed
            && gone.lifetime.came_with_program
            && (gone.lifetime.is_announced || !self.regions.list.iter().any(is_left_behind))
    }

    fn forget(&mut self, index: usize) {
        let region = &mut self.regions.list[index];
        let was_alone = region.loaded.as_ref().is_some_and(|it| {
            let end = it.lifetime.until.unwrap_or(it.lifetime.checked);
            it.number == self.segments_seen && end >= it.lifetime.since + LIKELY_SAMPLED
        });
        self.retired.add(region, was_alone);
        self.regions.remove(index..index + 1);
        self.forget_answers();
    }

    /// After a batch: forgets the region at `index` unless it still holds, and returns whether it does.
    fn keep_if_unchanged(&mut self, index: usize) -> bool {
        let is_unchanged = match self.regions.list[index].loaded.as_deref() {
            Some(loaded) if loaded.lifetime.until.is_some() => false,
            Some(loaded) if loaded.identity.kind == ModuleKind::Kickstart => true,
            Some(loaded) if loaded.lifetime.checked == self.changes.now => true,
            Some(loaded) if loaded.lifetime.is_vouched_for => true,
            _ => self.confirm(index).is_ok(),
        };
        if !is_unchanged {
            self.forget(index);
        }
        is_unchanged
    }

    /// After a batch: forgets the programs and shared objects that have gone.
    pub fn check_programs(&mut self) {
        (self.changes).finish_program_change(|| self.system.today());
        self.regions.forget_gaps(|_| true);
        for loaded in self.regions.list.iter_mut().filter_map(Region::unloadable) {
            self.changes.note_start(&mut loaded.lifetime);
        }
        for index in (0..self.regions.list.len()).rev() {
            let region = &self.regions.list[index];
            let may_go = region
                .loaded
                .as_ref()
                .is_some_and(|it| it.identity.kind == ModuleKind::File);
            if may_go && !self.modules.is_library(region.frame.module) {
                self.keep_if_unchanged(index);
            }
        }
        self.forget_answers();
    }

    /// After [`check_programs`](Self::check_programs): these are the files of the commands that run now.
    pub fn note_commands(&mut self, commands: impl Iterator<Item = Seglist>) {
        if !self.changes.announces_loads {
            self.changes.commands.clear();
            self.changes.commands.extend(commands);
        }
    }

    /// After [`check_programs`](Self::check_programs): looks for a command that has just begun where its
    /// last run was. Returns whether it is there, and so needs no batch for its first sample.
    pub fn find_again(&mut self, command: &str, out: &mut Encoder) -> bool {
        let is_it = |it: &(Frame, u32)| {
            (self.modules.get(it.0.module))
                .is_some_and(|it| it.name().eq_ignore_ascii_case(command))
        };
        let Some((frame, address)) = self.retired.loners().find(is_it) else {
            return false;
        };
        if self.regions.find(address).is_none() {
            self.ask(address, out);
        }
        let found = self
            .regions
            .find(address)
            .map(|it| &mut self.regions.list[it]);
        if let Some(loaded) = found
            .filter(|it| it.frame == frame)
            .and_then(Region::unloadable)
        {
            loaded.lifetime.was_a_command = true;
            self.changes.expect_no_other_files();
            return true;
        }
        self.regions.forget_gaps(|_| true);
        false
    }

    /// After a batch: checks the regions in turn, each at most once, for as long as `has_time` says.
    /// This frees the segments that no sample has asked about, and finds new code in gaps.
    pub fn check_some(&mut self, mut has_time: impl FnMut() -> bool) {
        for _ in 0..self.regions.list.len() {
            let index = self.next_in_turn % self.regions.list.len();
            self.next_in_turn = index + usize::from(self.keep_if_unchanged(index));
            if !has_time() {
                break;
            }
        }
    }

    /// Asks the OS. Afterwards some region holds `address`: one that did before stays if its code
    /// has gone, since the sample may have been taken before that.
    #[cold]
    fn ask(&mut self, address: u32, out: &mut Encoder) {
        // The collector may have had to wait in this batch, while the very file was loaded.
        if self.take_loads() {
            self.forget_answers();
        }
        let spare = self.spare_page.take().map(|it| it.moved_to(address));
        let mut page = spare.unwrap_or_else(|| Page::at(address));
        let found = self.look_at(address, &mut page);
        if let Err(why) = found.and_then(|found| self.learn(found, page, address, out)) {
            match self.skipped_start(address, out) {
                Some(region) => _ = self.regions.insert(region),
                None => self.regions.add_gap(&mut self.system, address, why),
            }
        }
        // The regions have other indices now.
        self.current.addresses = 0..0;
    }

    /// A tracked range may begin one instruction into its section. That one counts for the next.
    fn skipped_start(&mut self, address: u32, out: &mut Encoder) -> Option<Region> {
        let (addresses, next) = (address..address + 4, address + 4);
        let identity = Identity::at(&mut self.system, next).ok()?;
        let is_known = !self.regions.overlapping(&addresses).is_empty();
        (identity.start == next && identity.size.is_none() && !is_known)
            .then(|| Region::uniform(addresses, self.resolve(RuntimeAddress(next), out).frame))
    }

    fn look_at(&mut self, address: u32, page: &mut Page) -> Result<Sighting, NoModule> {
        let mut found = Err(NoModule::Untracked);
        let (regions, fingerprints) = (&self.regions, &mut self.fingerprints);
        self.system.visit(RuntimeAddress(address), &mut |code| {
            let identity = Identity::of(code);
            let section = code.in_section.start.0..code.in_section.end.0;
            let known = regions.position(identity);
            let is_covered = known.is_some_and(|index| {
                let loaded = regions.list[index].loaded.as_ref();
                loaded.is_some_and(|loaded| section.len() as u32 / 2 <= loaded.fingerprinted)
            });
            let fingerprint = (!is_covered).then(|| {
                let sum = code
                    .size
                    .and_then(|_| Sum::of(code.words_in(section.clone()).1));
                fingerprints.of(sum, || code.fingerprint(section))
            });
            let revived = fingerprint.and_then(|new| {
                let mut retired = self.retired.with_page(identity.start, address);
                retired.find(|&first| self.modules.is_loaded_again(first, code, new))
            });
            if revived.is_none() {
                page.fill(code);
                self.name = code.name.iter().copied().take(255).collect();
            }
            let most = identity.start.saturating_add(1 << SEGMENT_BITS);
            let addresses = code.known.start.0..code.known.end.0.min(most);
            if addresses.contains(&address) {
                found = Ok(Sighting {
                    identity,
                    known,
                    revived,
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
        let known = found.known;
        let mut region = match known {
            Some(index) => {
                let mut region = self.regions.list.remove(index);
                region.addresses = region.addresses.start.min(start)..region.addresses.end.max(end);
                if let Some(new) = found.fingerprint {
                    self.modules.set_fingerprint(region.frame, new, out);
                }
                region
            }
            None if self.is_held_by_predecessor(&found) => return Err(NoModule::Unloaded),
            None => (self.new_region(&found, address, out)).ok_or(NoModule::Untracked)?,
        };
        if let Some(loaded) = &mut region.loaded {
            loaded.fingerprinted = (found.fingerprint).map_or(loaded.fingerprinted, |new| new.span);
            match found.revived {
                Some(_) => self.spare_page = Some(page),
                None => _ = loaded.code.pages.add(page),
            }
        }
        if !self.regions.overlapping(&region.addresses).is_empty() {
            self.forget_answers();
        }
        let index = self.regions.insert(region);
        let loaded = self.regions.list[index].loaded.as_ref();
        if known.is_none() && loaded.is_some_and(|it| it.blocks.is_unused()) {
            // A segment that only ever holds callers needs a block too.
            self.record_block(index, address, out);
        }
        Ok(())
    }

    /// Ends the lifetimes of the segments that a new one overlaps. Returns whether one of them was
    /// still there at `time`.
    fn is_held_by_predecessor(&mut self, new: &Sighting) -> bool {
        let mut is_held = false;
        for index in self.regions.overlapping(&new.addresses) {
            if self.regions.list[index].unloadable().is_some() {
                let successor = self.new_lifetime(new.identity);
                self.end_lifetime(index, successor.into_successor());
            }
            let until = (self.regions.list[index].loaded.as_ref()).and_then(|it| it.lifetime.until);
            is_held |= until.is_some_and(|until| self.time <= until);
        }
        is_held
    }

    fn new_region(&mut self, found: &Sighting, address: u32, out: &mut Encoder) -> Option<Region> {
        let identity = found.identity;
        self.segments_seen = self.segments_seen.wrapping_add(1);
        let mut loaded = Some(Box::new(Loaded {
            identity,
            lifetime: self.new_lifetime(identity),
            fingerprinted: 0,
            number: self.segments_seen,
            code: KnownCode::new(identity.start, found.is_stubs),
            blocks: BlockFilter::default(),
        }));
        if found.is_stubs {
            let region = Region::uniform(found.addresses.clone(), NoModule::Counting.frame());
            return Some(Region { loaded, ..region });
        }
        let frame = found
            .revived
            .or_else(|| self.add_module(found, address, out))?;
        self.modules.note_loaded(frame.module);
        self.modules.describe_again(frame.module, self.library_list);
        (loaded.iter_mut()).for_each(|loaded| self.retired.revive(frame, loaded));
        let module = self.modules.get(frame.module)?;
        Some(Region {
            addresses: found.addresses.clone(),
            frame,
            is_launcher: module.is_kernel() || module.name() == "dos.library",
            origin: identity.start,
            offset_mask: !0,
            settled_in: None,
            loaded,
        })
    }

    /// Finds or records the module of a new segment, and returns the segment's first frame.
    #[inline(never)]
    fn add_module(&mut self, found: &Sighting, address: u32, out: &mut Encoder) -> Option<Frame> {
        let identity = found.identity;
        // A shared object that is opened twice in a fiftieth of a second seems to be one loading.
        let is_sibling = |old: &&Region| {
            old.identity().is_some_and(|it| {
                it.loading == identity.loading
                    && it.start != identity.start
                    && Identity::at(&mut self.system, old.middle()) == Ok(it)
            })
        };
        let sibling = (self.regions.list.iter().find(is_sibling)).map(|old| old.frame.module);
        let path = self.system.path(RuntimeAddress(address), &self.name);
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
                differs = Identity::of(code) == identity && blocks.contradict(code, first.offset);
            });
            differs
        };
        // DOS tracks a file before it announces it, and the announcement ends what was seen until then.
        // Without a size, nothing else would show that this is the same code.
        if let Some(first) = self
            .retired
            .frame_of(identity)
            .filter(|_| identity.size.is_none())
            && !is_rebuilt(first, self.modules.blocks(first.module))
        {
            self.modules
                .set_fingerprint(first, segment.fingerprint, out);
            return Some(first);
        }
        let kind = identity.kind;
        (self.modules).add(sibling, path, kind, segment, &mut is_rebuilt, out)
    }
}

//! Answers the module map's questions, from DOS's tracking and the kernel's debug interface.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::dos::loads::LoadNews;
use amiga::dos::tracking::{self, Tracked};
use amiga::elf::ElfLibrary;
use amiga::interfaces::{self, Directory, Table};
use amiga::kickstart::{self, Kickstart, KickstartModule};
use amiga::signal::Signals;
use amiga::text;
use amiga_sys::{DOSIFace, ExecIFace};
use hieronymus_capture::{Interface, Load, LoadDate, LoadedCode, Resolver, Seglist, System};
use hieronymus_recording::{Micros, Module, ModuleKind, NoModule, RuntimeAddress};

use crate::counting::block::Block;
use crate::counting::code::{as_unwound, original};
use crate::counting::patcher::unpatched_tables;

/// Beyond so many stacks, only frequent ones keep their callers. Each takes 16 bytes.
const MOST_STACKS: u32 = 300_000;
/// The kernel tells no offsets for itself, so its code is taken to start at a multiple of this.
const KERNEL_ALIGNMENT: u32 = 8 << 20;
/// The bytes of the kernel's code that are enough to find their place in its file.
const KERNEL_FINGERPRINT_BYTES: u32 = 512;
/// `Enable()` is a short function, and private code may follow it.
const MOST_ENABLE_BYTES: u32 = 256;
/// The libraries and devices that live in the file `kernel`.
const IN_KERNEL: [&[u8]; 4] = [
    b"exec.library",
    b"utility.library",
    b"expansion.library",
    b"timer.device",
];

pub struct Amiga {
    debugger: Debugger,
    elf: Option<ElfLibrary>,
    stubs: Option<&'static Block>,
    clock: Option<Clock>,
    loads: Option<LoadNews>,
    /// The date when DOS was last asked for it, and that time.
    last_date: Option<(LoadDate, Micros)>,
}

/// A resolver for this machine's code. Without a clock, it is for the stacks of one moment. The
/// `reminder` is as for [`LoadNews::new`].
pub fn resolver(
    debugger: Debugger,
    depth: u32,
    clock: Option<Clock>,
    reminder: Option<Box<dyn Fn()>>,
) -> Resolver<Amiga> {
    let amiga = Amiga {
        debugger,
        elf: ElfLibrary::open().ok(),
        stubs: Block::find(),
        clock,
        last_date: None,
        // Without the hook, the map checks its segments more often.
        loads: clock.and_then(|clock| LoadNews::new(clock, reminder).ok()?),
    };
    Resolver::new(amiga, depth, MOST_STACKS)
}

/// Each slot of a library's main interface, with the address of its function.
fn main_slots(library: &[u8]) -> Vec<(u32, u32)> {
    let mut tables = unpatched_tables(&Directory::read(), library).into_iter();
    let main = tables.find(|table| table.name == "main");
    main.map(|table| table.slots).unwrap_or_default()
}

/// An address in exec and one in DOS.
pub fn launchers() -> impl Iterator<Item = RuntimeAddress> {
    let slot_of = |(library, wanted)| {
        main_slots(library)
            .into_iter()
            .find(|slot| slot.0 == wanted)
    };
    [
        (&b"exec.library"[..], ExecIFace::SLOT_Enable),
        (b"dos.library", DOSIFace::SLOT_RunCommand),
    ]
    .into_iter()
    .filter_map(slot_of)
    .map(|(_, address)| RuntimeAddress(address))
}

/// The addresses of exec's `Enable()`. It is taken to end where the next public function begins.
pub fn enable_code() -> Range<u32> {
    let slots = main_slots(b"exec.library");
    let Some(&(_, start)) = slots.iter().find(|slot| slot.0 == ExecIFace::SLOT_Enable) else {
        return 0..0;
    };
    let later = slots.iter().map(|slot| slot.1).filter(|&at| at > start);
    start..later.fold(start.saturating_add(MOST_ENABLE_BYTES), u32::min)
}

impl Amiga {
    /// Comes when a file has been loaded, and the samples from before that should be resolved.
    pub fn signals(&self) -> Signals {
        self.loads
            .as_ref()
            .map(LoadNews::signals)
            .unwrap_or_default()
    }

    /// Whether a file has been loaded since the last batch began.
    pub fn has_new_files(&self) -> bool {
        self.loads.as_ref().is_some_and(LoadNews::has_any)
    }

    /// The seglist of a file that has been loaded, while its loader has yet to get it.
    pub fn file_being_loaded(&self) -> Option<u32> {
        self.loads.as_ref()?.being_loaded()
    }

    /// The kernel need not tell a Kickstart module's name. This finds the library or device that has
    /// the middle one of its public functions there: a few may be patched, or lie in the kernel.
    #[cold]
    fn library_at(&self, address: u32) -> Option<String> {
        let start_of = |address| match tracking::find_tracked(address, |_| ()) {
            Some(()) => None,
            None => match kickstart::find(&self.debugger, address)? {
                Kickstart::Module(module) => module.start,
                Kickstart::M68k => None,
            },
        };
        let (start, directory) = (start_of(address)?, Directory::read());
        let mut names = interfaces::libraries().into_iter().map(|(name, _)| name);
        names.find(|name| {
            let tables = unpatched_tables(&directory, &Vec::from_iter(text::encode(name)));
            let slots = tables.iter().flat_map(|table| &table.slots);
            let mut functions = Vec::from_iter(slots.map(|slot| slot.1));
            functions.sort_unstable();
            functions.dedup();
            (functions.get(functions.len() / 2)).is_some_and(|&it| start_of(it) == Some(start))
        })
    }
}

impl System for Amiga {
    fn visit(
        &mut self,
        RuntimeAddress(address): RuntimeAddress,
        visit: &mut dyn FnMut(&LoadedCode),
    ) -> Result<(), NoModule> {
        if let Some(block) = self.stubs.filter(|block| block.has_code_at(address)) {
            visit(&LoadedCode {
                original: Some(&|address, word| as_unwound(block, address, word)),
                ..of_stubs(block.words())
            });
            return Ok(());
        }
        let patcher = self.stubs.filter(|block| !block.code_routes().is_empty());
        let unpatch = patcher.map(|block| move |address, word| original(block, address, word));
        let original = unpatch.as_ref().map(|it| it as _);
        let tracked = tracking::find_tracked(address, |code| {
            code.map(|it| {
                visit(&LoadedCode {
                    original,
                    ..of_tracked(it)
                })
            })
        });
        if let Some(visited) = tracked {
            return visited.ok_or(NoModule::Untracked);
        }
        match kickstart::find(&self.debugger, address).ok_or(NoModule::Untracked)? {
            Kickstart::Module(module) => visit(&of_kickstart(&module, address & !3)),
            Kickstart::M68k => return Err(NoModule::M68k),
        }
        Ok(())
    }

    /// A name that has no volume may have lost its path, which the loader may still know.
    fn path(&mut self, address: RuntimeAddress, name: &[u8]) -> String {
        if name.is_empty() {
            return self.library_at(address.0).unwrap_or_default();
        }
        let name = text::decode(name);
        let elf = self.elf.as_ref().filter(|_| !name.contains(':'));
        let is_fuller = |path: &String| {
            path.len() > name.len() && text::file_name(path) == text::file_name(&name)
        };
        let path = elf.and_then(|elf| elf.loaded_file_name(address.0));
        path.filter(is_fuller).unwrap_or(name)
    }

    fn interfaces(&mut self, modules: &[&Module]) -> Vec<Vec<Interface>> {
        let directory = Directory::read();
        let slot = |(position, address)| (position, RuntimeAddress(address));
        let interface = |table: Table| Interface {
            library: table.library,
            name: table.name,
            slots: table.slots.into_iter().map(slot).collect(),
        };
        let of_name = |name: &[u8]| {
            unpatched_tables(&directory, name)
                .into_iter()
                .map(interface)
        };
        let of_module = |module: &&Module| match module.is_kernel() {
            true => IN_KERNEL.into_iter().flat_map(of_name).collect(),
            false => of_name(&Vec::from_iter(text::encode(module.name()))).collect(),
        };
        modules.iter().map(of_module).collect()
    }

    fn library_list(&mut self) -> u32 {
        interfaces::checksum()
    }

    fn now(&mut self) -> Micros {
        self.clock.map_or(0, |clock| clock.micros(clock.now()))
    }

    fn today(&mut self) -> LoadDate {
        let now = self.now();
        self.last_date.insert((LoadDate(tracking::today()), now)).0
    }

    fn time_of(&mut self, date: LoadDate) -> Range<Micros> {
        let now = self.now();
        // The commands of a script are often loaded within one tick of the date.
        let last = self
            .last_date
            .filter(|&(today, then)| today == date && now < then + LoadDate::TICK);
        let (today, then) = last.unwrap_or_else(|| (self.today(), now));
        date.times(today, then)
    }

    fn announces_loads(&self) -> bool {
        self.loads.is_some()
    }

    fn next_load(&mut self) -> Option<Load> {
        let (time_base, seglist) = self.loads.as_ref()?.take()?;
        Some(Load {
            time: self.clock?.micros(time_base),
            seglist: Seglist(seglist),
        })
    }

    fn loaded_at(&self, Seglist(seglist): Seglist) -> Option<Micros> {
        Some(self.clock?.micros(self.loads.as_ref()?.time_of(seglist)?))
    }
}

fn runtime(range: &Range<u32>) -> Range<RuntimeAddress> {
    let [start, end] = [range.start, range.end].map(RuntimeAddress);
    start..end
}

fn of_tracked<'a>(code: &'a Tracked) -> LoadedCode<'a> {
    let (first_word, words) = code.words();
    LoadedCode {
        name: code.name(),
        kind: match code.is_kickstart() {
            true => ModuleKind::Kickstart,
            false => ModuleKind::File,
        },
        is_stubs: false,
        seglist: Seglist(code.seglist),
        date: LoadDate(code.date),
        start: RuntimeAddress(code.start),
        size: code.size,
        known: runtime(&code.known),
        in_section: runtime(&code.in_section),
        words,
        first_word: RuntimeAddress(first_word),
        original: None,
    }
}

fn of_kickstart(module: &KickstartModule, address: u32) -> LoadedCode<'_> {
    let first_word = module.words.as_ptr() as u32;
    let known = match module.start {
        Some(start) => start,
        None => first_word.max(address.saturating_sub(KERNEL_FINGERPRINT_BYTES)),
    };
    let known = runtime(&(known..address.saturating_add(4)));
    LoadedCode {
        name: &module.name,
        kind: ModuleKind::Kickstart,
        is_stubs: false,
        // Modules without a name have nothing else to tell them apart.
        seglist: Seglist(module.start.filter(|_| module.name.is_empty()).unwrap_or(0) as _),
        date: LoadDate::default(),
        start: RuntimeAddress(module.start.unwrap_or(address & !(KERNEL_ALIGNMENT - 1))),
        size: None,
        in_section: known.clone(),
        known,
        words: module.words,
        first_word: RuntimeAddress(first_word),
        original: None,
    }
}

/// The stubs that count calls pass for Kickstart, since they too are never unloaded.
fn of_stubs(words: &[u32]) -> LoadedCode<'_> {
    let Range { start, end } = words.as_ptr_range();
    let known = runtime(&(start as u32..end as u32));
    LoadedCode {
        name: &[],
        kind: ModuleKind::Kickstart,
        is_stubs: true,
        seglist: Seglist::default(),
        date: LoadDate::default(),
        start: known.start,
        size: Some(size_of_val(words) as u32),
        in_section: known.start..known.start,
        words,
        first_word: known.start,
        original: None,
        known,
    }
}

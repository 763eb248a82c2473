//! Loaded code as the OS would tell of it, and the recording as a reader would see it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use hieronymus_capture::{Interface, Load, LoadDate, LoadedCode, Seglist, System};
use hieronymus_recording::{
    CodeBlock, Decoder, Encoder, Event, Frame, Micros, Module, ModuleId, ModuleKind, NoModule,
    RuntimeAddress, Slots, Stack, StackId,
};

pub const NOP: u32 = 0x6000_0000;
pub const BLR: u32 = 0x4e80_0020;
/// `bl` to the instruction before it.
pub const CALL: u32 = 0x4bff_fffd;

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub start: u32,
    pub words: Vec<u32>,
    /// Whether the OS tells its size.
    pub is_sized: bool,
    pub slots: Vec<u32>,
    date: LoadDate,
}

impl File {
    pub fn end(&self) -> u32 {
        self.start + 4 * self.words.len() as u32
    }
}

#[derive(Clone, Default)]
pub struct Machine {
    pub files: Rc<RefCell<Vec<File>>>,
    /// How often the OS has been asked about an address.
    pub questions: Rc<Cell<u32>>,
    pub time: Rc<Cell<Micros>>,
    pub has_load_hook: bool,
    loads: Rc<RefCell<VecDeque<Load>>>,
}

impl Machine {
    pub fn load(&self, name: &str, start: u32, words: Vec<u32>) -> std::cell::RefMut<'_, File> {
        if self.has_load_hook && !name.ends_with(".so") {
            self.announce(start);
        }
        let file = File {
            name: name.into(),
            start,
            words,
            is_sized: true,
            slots: Vec::new(),
            date: self.date(),
        };
        std::cell::RefMut::map(self.files.borrow_mut(), |files| files.push_mut(file))
    }

    /// Tells of the file at `start` as the `LoadSeg` hook does.
    pub fn announce(&self, start: u32) {
        let (time, seglist) = (self.time.get(), Seglist(start));
        self.loads.borrow_mut().push_back(Load { time, seglist });
    }

    pub fn wait(&self, micros: Micros) {
        self.time.update(|time| time + micros);
    }

    pub fn has_news(&self) -> bool {
        !self.loads.borrow().is_empty()
    }

    fn date(&self) -> LoadDate {
        LoadDate((self.time.get() / 20_000) as u32)
    }

    pub fn unload(&self, name: &str) {
        self.files.borrow_mut().retain(|file| file.name != name);
    }

    pub fn file_at(&self, address: u32) -> Option<File> {
        let holds = |file: &&File| (file.start..file.end()).contains(&address);
        self.files.borrow().iter().find(holds).cloned()
    }
}

impl System for Machine {
    fn visit(
        &mut self,
        RuntimeAddress(address): RuntimeAddress,
        visit: &mut dyn FnMut(&LoadedCode),
    ) -> Result<(), NoModule> {
        self.questions.update(|count| count + 1);
        let file = self.file_at(address).ok_or(NoModule::Untracked)?;
        let end = if file.is_sized {
            file.end()
        } else {
            (address & !3) + 4
        };
        let known = RuntimeAddress(file.start)..RuntimeAddress(end);
        visit(&LoadedCode {
            name: file.name.as_bytes(),
            kind: ModuleKind::File,
            is_stubs: false,
            // A later file at the same address has the same one, as it often does on the Amiga.
            seglist: Seglist(if file.name.ends_with(".so") {
                0
            } else {
                file.start
            }),
            date: file.date,
            start: known.start,
            size: file.is_sized.then(|| end - file.start),
            in_section: known.clone(),
            known,
            words: &file.words,
            first_word: RuntimeAddress(file.start),
            original: None,
        });
        Ok(())
    }

    fn path(&mut self, _: RuntimeAddress, name: &[u8]) -> String {
        String::from_utf8(name.into()).unwrap()
    }

    fn interfaces(&mut self, modules: &[&Module]) -> Vec<Vec<Interface>> {
        let interface = |file: &File| Interface {
            library: file.name.clone(),
            name: "main".into(),
            slots: ((60..)
                .step_by(4)
                .zip(file.slots.iter().copied().map(RuntimeAddress)))
            .collect(),
        };
        let files = self.files.borrow();
        let of_module = |module: &&Module| {
            let its = files.iter().filter(|file| file.name == module.path);
            its.map(interface).collect()
        };
        modules.iter().map(of_module).collect()
    }

    fn library_list(&mut self) -> u32 {
        let files = self.files.borrow();
        let libraries = files.iter().filter(|file| !file.slots.is_empty());
        libraries.map(|file| file.start).sum()
    }

    fn now(&mut self) -> Micros {
        self.time.get()
    }

    fn today(&mut self) -> LoadDate {
        self.date()
    }

    fn time_of(&mut self, date: LoadDate) -> Range<Micros> {
        date.times(self.date(), self.time.get())
    }

    fn announces_loads(&self) -> bool {
        self.has_load_hook
    }

    fn next_load(&mut self) -> Option<Load> {
        self.loads.borrow_mut().pop_front()
    }

    fn loaded_at(&self, seglist: Seglist) -> Option<Micros> {
        let loads = self.loads.borrow();
        Some(loads.iter().rfind(|load| load.seglist == seglist)?.time)
    }
}

/// Reads what is written, as it is written.
#[derive(Default)]
pub struct Reader {
    pub out: Encoder,
    decoder: Decoder,
    pub modules: BTreeMap<ModuleId, Module>,
    pub slots: Vec<Slots>,
    pub code: Vec<CodeBlock>,
    pub stacks: Vec<Stack>,
}

impl Reader {
    pub fn catch_up(&mut self) {
        let mut add = |event| match event {
            Event::Module(module) => _ = self.modules.insert(module.id, *module),
            Event::Slots(slots) => self.slots.push(*slots),
            Event::Code(block) => self.code.push(*block),
            Event::Stack(stack) => self.stacks.push(stack),
            _ => {}
        };
        self.decoder.feed(&self.out.take(), &mut add).unwrap();
    }

    /// Such as `game+0x10`, or `?cut`.
    pub fn frame(&mut self, frame: Frame) -> String {
        self.catch_up();
        match frame.no_module() {
            Some(why) => why.keyword().into(),
            None => format!("{}+{:#x}", self.modules[&frame.module].path, frame.offset),
        }
    }

    /// Outermost first.
    pub fn stack(&mut self, mut id: StackId) -> Vec<String> {
        self.catch_up();
        let mut frames = Vec::new();
        while id != StackId::EMPTY {
            let stack = self.stacks[id.0 as usize - 1];
            frames.insert(0, self.frame(stack.frame));
            id = stack.callers;
        }
        frames
    }
}

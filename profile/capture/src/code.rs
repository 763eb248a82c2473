//! What has been read of one segment's code: copies of its pages, and where each PC's callers are.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::{Range, RangeInclusive};

use hieronymus_unwind::{Code, TopFrame, analyse_range, callee, callee_range, visit_stub, word_at};

use crate::system::LoadedCode;

const PAGE_BYTES: u32 = 4096;
/// Beyond so many pages of one segment, the copies are dropped. The answers stay.
const MOST_PAGES: usize = 256;
/// Answers are kept in blocks, of which only those with a sampled PC take memory.
const BLOCK_WORDS: usize = 256;

/// The page that holds `address`, less the last word of memory.
pub fn page_of(address: u32) -> Range<u32> {
    let start = address & !(PAGE_BYTES - 1);
    start..start.checked_add(PAGE_BYTES).unwrap_or(!3)
}

/// A copy of a segment's part of one page. With it, the OS is asked once for each page rather than
/// for each function, and no lock of the OS's is held while code is analysed.
pub struct Page {
    number: u32,
    first_word: u32,
    /// Empty if the code could not be read.
    words: Vec<u32>,
    /// The segment had been unloaded, so nothing shows whether it reached this far.
    pub has_gone: bool,
}

impl Page {
    /// An empty page, with room to [`fill`](Self::fill).
    pub fn at(address: u32) -> Self {
        Self {
            number: address / PAGE_BYTES,
            first_word: address,
            words: Vec::with_capacity(PAGE_BYTES as usize / 4),
            has_gone: false,
        }
    }

    /// Makes an empty page that of another address.
    pub fn moved_to(self, address: u32) -> Self {
        Self {
            number: address / PAGE_BYTES,
            first_word: address,
            ..self
        }
    }

    /// Copies the words. This allocates nothing, since DOS holds its tracking lock.
    pub fn fill(&mut self, code: &LoadedCode) {
        let (first_word, words) = code.words_in(page_of(self.number * PAGE_BYTES));
        self.first_word = first_word;
        self.words.clear();
        self.words.extend_from_slice(words);
        if code.original.is_some() {
            for (at, word) in (first_word..=u32::MAX).step_by(4).zip(&mut self.words) {
                *word = code.unpatched(at, *word);
            }
        }
    }

    fn word(&self, address: u32) -> Option<u32> {
        word_at(address, self.first_word, &self.words)
    }
}

/// Gives the page of an address that has not been copied yet.
pub type Fetch<'a> = &'a mut dyn FnMut(u32) -> Option<Page>;

/// The copies of one segment's pages, in order of address.
#[derive(Default)]
pub struct Pages(Vec<Rc<Page>>);

impl Pages {
    pub fn has(&self, address: u32) -> bool {
        self.position(address / PAGE_BYTES).is_ok()
    }

    pub fn any_address(&self) -> Option<u32> {
        let page = self.0.first()?;
        Some(page.first_word + page.words.len() as u32 / 2 * 4)
    }

    fn position(&self, number: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&number, |page| page.number)
    }

    /// Takes over the pages of `other` that could be read, up to `most` in all.
    pub fn take_from(&mut self, other: &mut Self, most: usize) {
        for page in other.0.drain(..).filter(|it| !it.words.is_empty()) {
            if let Err(index) = self.position(page.number)
                && self.0.len() < most
            {
                self.0.insert(index, page);
            }
        }
    }

    /// Adds a page, unless there is a copy of it already, and returns its index.
    pub fn add(&mut self, mut page: Page) -> usize {
        self.position(page.number).unwrap_or_else(|mut index| {
            if self.0.len() == MOST_PAGES {
                self.0.clear();
                index = 0;
            }
            // Shrinking copies the words once more.
            if page.words.len() < page.words.capacity() / 2 {
                page.words.shrink_to_fit();
            }
            self.0.insert(index, Rc::new(page));
            index
        })
    }

    /// The word at a runtime address, unless it cannot be read.
    pub fn word(&mut self, address: u32, fetch: Fetch) -> Option<u32> {
        self.get(address, fetch)?.word(address)
    }

    /// Shows `visit` the words of `addresses` that can be read, with their addresses.
    pub fn read(&mut self, addresses: Range<u32>, fetch: Fetch, visit: &mut dyn FnMut(u32, u32)) {
        let mut page: Option<Rc<Page>> = None;
        for address in addresses.step_by(4) {
            if page
                .as_ref()
                .is_none_or(|page| page.number != address / PAGE_BYTES)
            {
                page = self.get(address, fetch);
            }
            if let Some(word) = page.as_ref().and_then(|page| page.word(address)) {
                visit(address, word);
            }
        }
    }

    #[inline(never)]
    fn get(&mut self, address: u32, fetch: Fetch) -> Option<Rc<Page>> {
        let known = self.position(address / PAGE_BYTES).ok();
        let index = known.or_else(|| Some(self.add(fetch(address)?)))?;
        Some(self.0[index].clone())
    }
}

pub type Answers = Vec<Option<Box<[Option<TopFrame>; BLOCK_WORDS]>>>;

/// One segment's code, as far as it has been read.
pub struct KnownCode {
    pub pages: Pages,
    /// Copies from an earlier loading of the same code at the same address. They serve only for analysis,
    /// because the addresses of other segments in them may be out of date.
    pub earlier_pages: Pages,
    /// The segment's first address.
    start: u32,
    /// Whether it is the profiler's stubs, which no symbols will ever settle.
    is_stubs: bool,
    /// Where the callers are, for each instruction from `start` on that has been analysed.
    pub answers: Answers,
}

impl KnownCode {
    pub fn new(start: u32, is_stubs: bool) -> Self {
        Self {
            pages: Pages::default(),
            earlier_pages: Pages::default(),
            start,
            is_stubs,
            answers: Vec::new(),
        }
    }

    /// Where the callers of `pc` are, if its stretch of code has been analysed.
    #[inline]
    pub fn top_frame(&self, pc: u32) -> Option<TopFrame> {
        let index = pc.wrapping_sub(self.start) as usize / 4;
        self.answers.get(index / BLOCK_WORDS)?.as_ref()?[index % BLOCK_WORDS]
    }

    fn remember(&mut self, range: RangeInclusive<u32>, top: TopFrame) {
        let index = |address: u32| address.saturating_sub(self.start) as usize / 4;
        let (mut first, end) = (index(*range.start()), index(*range.end()) + 1);
        let blocks = end.div_ceil(BLOCK_WORDS).max(self.answers.len());
        self.answers.resize(blocks, None);
        while first < end {
            let block = &mut self.answers[first / BLOCK_WORDS];
            let block = block.get_or_insert_with(|| Box::new([None; BLOCK_WORDS]));
            let count = (end - first).min(BLOCK_WORDS - first % BLOCK_WORDS);
            block[first % BLOCK_WORDS..][..count].fill(Some(top));
            first += count;
        }
    }

    /// Reads the stretch of code around `pc`, and remembers the answer for all of it. `None` if the
    /// code has gone.
    pub fn analyse(&mut self, pc: u32, fetch: Fetch) -> Option<TopFrame> {
        let (top, range) = self.read(pc, true, fetch, &mut |code| analyse_range(pc, code))?;
        self.remember(range, top);
        Some(top)
    }

    /// The function that the instruction at `call` calls directly.
    pub fn callee(&mut self, call: u32, fetch: Fetch) -> Option<u32> {
        self.read(call, false, fetch, &mut |code| callee(call, code))?
    }

    /// The addresses of that function.
    pub fn callee_range(&mut self, call: u32, fetch: Fetch) -> Option<Range<u32>> {
        self.read(call, false, fetch, &mut |code| callee_range(call, code))?
    }

    /// Settles what follows from a function's start at `entry`.
    pub fn learn_entry(&mut self, entry: u32, fetch: Fetch) -> Option<()> {
        let mut stub = Vec::new();
        self.read(entry, true, fetch, &mut |code| {
            visit_stub(entry, code, |at| stub.push(at))
        })?;
        (stub.into_iter()).for_each(|at| self.remember(at..=at, TopFrame::ENTRY));
        Some(())
    }

    /// Lets `read` search the code around `at`, unless any that it asks for has gone. It would take a
    /// jump there for one out of the segment.
    fn read<R>(
        &mut self,
        at: u32,
        may_be_earlier: bool,
        fetch: Fetch,
        read: &mut dyn FnMut(&mut Code) -> R,
    ) -> Option<R> {
        let mut page = |address| match may_be_earlier && self.earlier_pages.has(address) {
            true => self.earlier_pages.get(address, fetch),
            false => self.pages.get(address, fetch),
        };
        let near = page(at)?;
        near.word(at)?;
        let (mut last, mut has_gone) = (near.clone(), false);
        let mut any = |address: u32| {
            if address / PAGE_BYTES != last.number {
                last = page(address)?;
                has_gone |= last.has_gone;
            }
            last.word(address)
        };
        let mut code = Code::around(near.first_word, &near.words, &mut any);
        code.is_stubs = self.is_stubs;
        let result = read(&mut code);
        (!has_gone).then_some(result)
    }
}

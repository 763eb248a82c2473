//! How often each instruction of a loaded file has run, which is the truth about its source lines.

use super::symbols::CodeMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Addresses {
    /// By its first address and its length: the index of a block of the code that is loaded now.
    loaded: FxHashMap<(u32, u32), usize>,
    blocks: Vec<Block>,
}

struct Block {
    /// Its module and link address, unless it is in no file.
    place: Option<(String, u32)>,
    instructions: u32,
    runs: u64,
}

impl Addresses {
    #[inline(never)]
    pub fn count(&mut self, pc: u32, instructions: u32, code: &CodeMap) {
        let index = *self.loaded.entry((pc, instructions)).or_insert_with(|| {
            self.blocks.push(Block {
                place: code.link_address(pc),
                instructions,
                runs: 0,
            });
            self.blocks.len() - 1
        });
        self.blocks[index].runs += 1;
    }

    /// Call it when code has been loaded or unloaded.
    pub fn forget_places(&mut self) {
        self.loaded.clear();
    }

    /// One line for each instruction: how often it ran, its link address, and its module.
    pub fn lines(&self) -> String {
        let mut runs = BTreeMap::<(&str, u32), u64>::new();
        for block in &self.blocks {
            if let Some((module, first)) = &block.place {
                for index in 0..block.instructions {
                    *runs.entry((module, first + 4 * index)).or_default() += block.runs;
                }
            }
        }
        let line = |((module, address), runs)| format!("{runs} {address:#x} {module}\n");
        String::from_iter(runs.into_iter().map(line))
    }
}

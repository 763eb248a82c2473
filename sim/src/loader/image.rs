//! Where a file's sections go, and their bytes on the way there.

use std::rc::Rc;

use object::elf;

use super::LoadError;
use super::object::{Object, Symbol};
use super::relocate::is_base_relative;

/// No file gets more memory than this, whatever its headers claim.
const MAX_IMAGE_SIZE: u64 = 512 << 20;

/// One allocation: a section, or several whose code relies on the distance between them.
#[derive(Debug)]
pub struct Block {
    pub link_address: u32,
    /// The runtime address; the link address until the caller has placed the block.
    pub address: u32,
    pub align: u32,
    pub code: bool,
    pub writable: bool,
    pub bytes: Vec<u8>,
}

/// A file laid out in blocks.
#[derive(Debug)]
pub struct Image {
    pub object: Rc<Object>,
    pub blocks: Vec<Block>,
    /// For each section, its block.
    block_of: Vec<Option<usize>>,
    is_base_relative: bool,
}

impl Image {
    /// Gives each section of an executable a block of its own, since nothing promises that the OS
    /// keeps them together. The small-data sections share one, for one register reaches them all,
    /// and so does all the data of a base-relative file. A shared object is one block, for its code
    /// finds its data by distance.
    pub fn new(object: Rc<Object>) -> Result<Self, LoadError> {
        if !object.is_linked() {
            return Err(LoadError::NotLinked);
        }
        object.check_segments()?;
        let (sections, is_base_relative) = (object.sections(), is_base_relative(&object));
        let (together, apart): (Vec<usize>, Vec<usize>) = (0..sections.len())
            .filter(|&index| sections[index].is_loaded())
            .partition(|&index| {
                let section = &sections[index];
                object.is_shared()
                    || matches!(&*section.name, b".sdata" | b".sbss")
                    || is_base_relative && section.is_writable() && !section.is_code()
            });
        let mut groups: Vec<&[usize]> = apart.chunks(1).collect();
        groups.extend((!together.is_empty()).then_some(&together[..]));

        let mut blocks = Vec::new();
        let mut block_of = vec![None; sections.len()];
        let mut total = 0;
        for group in groups {
            let members = || group.iter().map(|&index| &sections[index]);
            // A shared object is aligned to a page, so that each page can get its own sections'
            // protection.
            let least = if object.is_shared() {
                crate::memory::PAGE
            } else {
                4
            };
            let align = members().map(|section| section.align).fold(least, u32::max);
            let first = members()
                .map(|section| section.address)
                .fold(u32::MAX, u32::min);
            let start = first - first % align;
            let end = members()
                .map(|s| u64::from(s.address) + u64::from(s.size))
                .fold(0, u64::max);
            total += end - u64::from(start);
            if total > MAX_IMAGE_SIZE || end > u64::from(u32::MAX) || !align.is_power_of_two() {
                return Err(LoadError::Damaged(
                    "a section's size or alignment is absurd".into(),
                ));
            }
            let mut bytes = vec![0; (end - u64::from(start)) as usize];
            for &index in group {
                let data = object.data(index);
                bytes[(sections[index].address - start) as usize..][..data.len()]
                    .copy_from_slice(data);
                block_of[index] = Some(blocks.len());
            }
            blocks.push(Block {
                link_address: start,
                address: start,
                align,
                code: members().any(|section| section.is_code()),
                writable: members().any(|section| section.is_writable()),
                bytes,
            });
        }
        Ok(Self {
            object,
            blocks,
            block_of,
            is_base_relative,
        })
    }

    /// The index of the block with all the data of a base-relative file.
    pub fn data_segment(&self) -> Option<usize> {
        let block = self.block_of[self.object.section_named(b".data")?];
        block.filter(|_| self.is_base_relative)
    }

    /// The runtime address of `.data`, from which base-relative code counts.
    pub fn data_base(&self) -> Option<u32> {
        let data = self.object.section_named(b".data")?;
        Some(
            self.object.sections()[data]
                .address
                .wrapping_add(self.shift(data)?),
        )
    }

    /// How far a section has moved from its link address, if it is loaded.
    fn shift(&self, section: usize) -> Option<u32> {
        let block = &self.blocks[(*self.block_of.get(section)?)?];
        Some(block.address.wrapping_sub(block.link_address))
    }

    /// The runtime address of each section, by index; `None` for one that is not loaded.
    pub fn section_addresses(&self) -> Vec<Option<u32>> {
        let sections = self.object.sections().iter().enumerate();
        sections
            .map(|(i, section)| Some(section.address.wrapping_add(self.shift(i)?)))
            .collect()
    }

    /// The runtime address of a link address. One outside every section stays as it is.
    pub fn runtime_address(&self, link_address: u32) -> u32 {
        let shift = if self.object.is_shared() {
            self.blocks
                .first()
                .map(|block| block.address.wrapping_sub(block.link_address))
        } else {
            self.object
                .section_at(link_address)
                .and_then(|section| self.shift(section))
        };
        link_address.wrapping_add(shift.unwrap_or(0))
    }

    /// A symbol's runtime address. It moves with its own section even where it lies at the end
    /// of it, or beyond as `_SDA_BASE_` does.
    pub fn symbol_address(&self, symbol: &Symbol) -> u32 {
        let section = usize::from(symbol.section);
        match self.shift(section) {
            Some(shift) => symbol.value.wrapping_add(shift),
            None if symbol.section == elf::SHN_ABS || symbol.value == 0 => symbol.value,
            // An import's stub, or a label in an empty section.
            None => self.runtime_address(symbol.value),
        }
    }

    /// `length` bytes of the image at a link address.
    pub(super) fn field(
        &mut self,
        link_address: u32,
        length: usize,
    ) -> Result<&mut [u8], LoadError> {
        let block = self
            .object
            .section_at(link_address)
            .and_then(|index| self.block_of[index]);
        block
            .and_then(|block| {
                let block = &mut self.blocks[block];
                block.bytes[(link_address - block.link_address) as usize..].get_mut(..length)
            })
            .ok_or_else(|| LoadError::Damaged(format!("no section holds {link_address:#x}")))
    }

    pub(super) fn word(&mut self, link_address: u32) -> Result<u32, LoadError> {
        let bytes = self.field(link_address, 4)?;
        Ok(u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    pub(super) fn set_word(&mut self, link_address: u32, value: u32) -> Result<(), LoadError> {
        self.field(link_address, 4)?
            .copy_from_slice(&value.to_be_bytes());
        Ok(())
    }

    /// Stores the low 16 bits of `value`.
    pub(super) fn set_half(&mut self, link_address: u32, value: u32) -> Result<(), LoadError> {
        self.field(link_address, 2)?
            .copy_from_slice(&value.to_be_bytes()[2..]);
        Ok(())
    }
}

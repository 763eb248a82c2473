//! A vector that grows without moving.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

const PAGE: usize = 1024;

/// Grows a page at a time: a `Vec` that doubles needs three times its contents for a moment.
pub struct Paged<T> {
    pages: Vec<Box<[T; PAGE]>>,
    len: u32,
}

impl<T: Copy> Paged<T> {
    /// Begins with the item of index 0.
    pub fn new(first: T) -> Self {
        let mut paged = Self {
            pages: Vec::new(),
            len: 0,
        };
        paged.push(first);
        paged
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let items = self.pages.iter().flat_map(|page| page.iter());
        items.take(self.len as usize)
    }

    pub fn push(&mut self, item: T) {
        if !self.push_within_page(item) {
            // By way of a vector, since an array would be built on the small stack.
            self.pages.extend(vec![item; PAGE].try_into());
            self.len += 1;
        }
    }

    /// Adds an item, unless that would take another page.
    #[inline(always)]
    pub fn push_within_page(&mut self, item: T) -> bool {
        let Some(page) = self.pages.get_mut(self.len as usize / PAGE) else {
            return false;
        };
        page[self.len as usize % PAGE] = item;
        self.len += 1;
        true
    }

    #[inline(always)]
    pub fn items_mut(&mut self) -> ItemsMut<'_, T> {
        ItemsMut {
            pages: &mut self.pages,
            len: self.len,
        }
    }
}

/// The items of a [`Paged`], as a slice is those of a vector.
pub struct ItemsMut<'a, T> {
    pages: &'a mut [Box<[T; PAGE]>],
    len: u32,
}

impl<T> ItemsMut<'_, T> {
    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        let page = self
            .pages
            .get_mut(index as usize / PAGE)
            .filter(|_| index < self.len)?;
        Some(&mut page[index as usize % PAGE])
    }
}

impl<T> Index<u32> for Paged<T> {
    type Output = T;

    fn index(&self, index: u32) -> &T {
        &self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

impl<T> IndexMut<u32> for Paged<T> {
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

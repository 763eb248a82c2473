//! What code DOS has loaded, and news of programs that start and end.

use core::ffi::c_void;
use core::mem::offset_of;
use core::ops::Range;
use core::{ptr, slice};

use amiga_sys::{
    AddressAndSize, BPTR, DateStamp, END, FALSE, FindTrackedAddressMsg, GSLI_SectionData,
    GSLI_SectionSize, NPLC_END, PSJUMP_MAGIC, PseudoSegList, TICKS_PER_SECOND, baddr, tag_pointer,
};

use super::{dos, last_error};
use crate::ledger::{Held, Order};
use crate::paging::PAGE_BYTES;
use crate::signal::Signal;
use crate::{Result, hook, text};

/// The most bytes of a loaded file's path that are kept.
pub const LONGEST_PATH: usize = 255;
pub type PathBytes = heapless::Vec<u8, LONGEST_PATH>;

/// A tracked range may begin or end a few bytes off its section, but not by more than this.
const MOST_SKEW: u32 = 16;
/// Code is in one of a file's first segments.
const MOST_SEGMENTS: usize = 32;

/// A segment of a loaded file, which cannot unload while this lives.
pub struct Tracked<'a> {
    name: *const u8,
    pub seglist: BPTR,
    /// When it was loaded, as [`today`] counts.
    pub date: u32,
    /// The address of the file's section, after any header of DOS's. Without a `size` it may be a
    /// few bytes off.
    pub start: u32,
    /// The section's own, if DOS states it. The size of a tracked range may be rounded.
    pub size: Option<u32>,
    /// Addresses that DOS counts as this segment's. It may go on beyond them.
    pub known: Range<u32>,
    /// Addresses that are certainly in the section.
    pub in_section: Range<u32>,
    readable: Range<u32>,
    _lock: core::marker::PhantomData<&'a ()>,
}

impl Tracked<'_> {
    /// The file's name, which may or may not have its path.
    pub fn name(&self) -> &[u8] {
        // SAFETY: DOS keeps the name while it holds its tracking lock.
        unsafe { text::c_bytes(self.name, LONGEST_PATH) }
    }

    /// Whether this is a module that was loaded at boot. DOS may track those too.
    pub fn is_kickstart(&self) -> bool {
        let drawer = self.name().get(.."Kickstart/".len());
        drawer.is_some_and(|drawer| drawer.eq_ignore_ascii_case(b"Kickstart/"))
    }

    /// The words that can be read, and the address of the first.
    pub fn words(&self) -> (u32, &[u32]) {
        let first = self.readable.start.next_multiple_of(4).max(4);
        let count = self.readable.end.saturating_sub(first) as usize / 4;
        // SAFETY: the segment stays loaded while DOS holds its tracking lock.
        (first, unsafe {
            slice::from_raw_parts(first as *const u32, count)
        })
    }

    /// The word at a runtime address, if it can be read.
    pub fn word(&self, address: u32) -> Option<u32> {
        let (first, words) = self.words();
        words.get(address.checked_sub(first)? as usize / 4).copied()
    }

    /// The segment that DOS has found; `None` if `address` is in a header or in padding, and so in
    /// no section.
    ///
    /// # Safety
    /// `message` must be what DOS has passed to the hook for `address`.
    unsafe fn new(message: *const FindTrackedAddressMsg, address: u32) -> Option<Self> {
        let with_size = offset_of!(FindTrackedAddressMsg, ftam_AAS) + size_of::<AddressAndSize>();
        // SAFETY: only as much of the message is read as it says that it has.
        let mut tracked = unsafe {
            let start = address - (*message).ftam_SegmentOffset;
            let end = ((*message).ftam_Size as usize >= with_size)
                .then(|| start.saturating_add((*message).ftam_AAS.aas_Size));
            // Memory is mapped by the page, but the range's very ends may lie in other pages.
            let last = end.map_or(address, |end| end.saturating_sub(MOST_SKEW));
            let first_page = start.saturating_add(MOST_SKEW).min(last) & !(PAGE_BYTES - 1);
            let page_end = (last | (PAGE_BYTES - 1)).saturating_add(1);
            Self {
                name: (*message).ftam_Name,
                seglist: (*message).ftam_SegList,
                date: ticks((*message).ftam_Date),
                start,
                size: None,
                known: start..end.unwrap_or(address.saturating_add(4)),
                in_section: 0..0,
                readable: start.max(first_page)..end.map_or(page_end, |end| end.min(page_end)),
                _lock: core::marker::PhantomData,
            }
        };
        if let Some(section) = tracked.stated_section(address) {
            (tracked.start, tracked.size) = (section.start, Some(section.len() as u32));
            (tracked.known, tracked.readable) = (section.clone(), section.clone());
            tracked.in_section = section;
        } else {
            tracked.start = tracked.after_header().unwrap_or(tracked.start);
            tracked.known.start = tracked.start;
            let word = address & !3;
            tracked.in_section = word.min(tracked.start + MOST_SKEW)..word.saturating_add(4);
        }
        tracked.known.contains(&address).then_some(tracked)
    }

    /// The section at `address`, from dos.library 54.40, or else the one that the tracked range
    /// stands for. An older DOS passes over the tags.
    fn stated_section(&self, address: u32) -> Option<Range<u32>> {
        let (mut segment, mut of_range) = (self.seglist, None);
        for _ in 0..MOST_SEGMENTS {
            let (mut start, mut size) = (0_u32, 0_u32);
            let tags = [
                tag_pointer(GSLI_SectionData, &raw mut start),
                tag_pointer(GSLI_SectionSize, &raw mut size),
                END,
            ];
            // SAFETY: the segments stay while DOS holds its tracking lock, and the call does not
            // wait. A segment of any kind begins with the pointer to the next.
            unsafe {
                if segment == 0 || dos().GetSegListInfo(segment, tags.as_ptr()) == 0 {
                    break;
                }
                segment = *baddr::<BPTR>(segment);
            }
            let section = start..start.saturating_add(size);
            if section.contains(&address) {
                return Some(section);
            } else if start.abs_diff(self.start) <= MOST_SKEW {
                of_range = Some(section);
            }
        }
        of_range
    }

    /// Where the section starts, if the range begins with a segment's header. Before dos.library
    /// 54.40 the two are one allocation, whose first words are its size, the link and the magic.
    fn after_header(&self) -> Option<u32> {
        let distance = offset_of!(PseudoSegList, ps_Data) - offset_of!(PseudoSegList, ps_Jump);
        let mut words = (0..4).map(|index| self.start.wrapping_add(4 * index));
        words
            .find(|&at| self.word(at) == Some(PSJUMP_MAGIC))?
            .checked_add(distance as u32)
    }
}

/// The date and time in fiftieths of a second. The count wraps.
pub fn today() -> u32 {
    // SAFETY: a date is only numbers, which the call fills in.
    unsafe {
        let mut date: DateStamp = core::mem::zeroed();
        dos().DateStamp(&raw mut date);
        ticks(date)
    }
}

fn ticks(date: DateStamp) -> u32 {
    let minutes = (date.ds_Days.wrapping_mul(24 * 60)).wrapping_add(date.ds_Minute) as u32;
    (minutes.wrapping_mul(60 * TICKS_PER_SECOND)).wrapping_add(date.ds_Tick as u32)
}

/// Shows the segment at `address` to `visit`, which must not wait or allocate. Tasks may call this.
pub fn find<R>(address: u32, visit: impl FnOnce(&Tracked) -> R) -> Option<R> {
    find_tracked(address, |tracked| tracked.map(visit)).flatten()
}

/// As [`find`], but also calls `visit`, with `None`, for an address that is tracked and in no section.
pub fn find_tracked<R>(address: u32, visit: impl FnOnce(Option<&Tracked>) -> R) -> Option<R> {
    // Address 1 asks for every segment.
    if address <= 1 {
        return None;
    }
    let (mut visit, mut result) = (Some(visit), None);
    let mut body = |message: *mut c_void| {
        if let Some(visit) = visit.take() {
            // SAFETY: this is what DOS passes.
            result = Some(visit(
                unsafe { Tracked::new(message.cast(), address) }.as_ref(),
            ));
        }
        FALSE
    };
    // SAFETY: any address may be asked for.
    hook::with(FALSE, &mut body, |hook| unsafe {
        dos().FindTrackedAddress(address as *const _, hook)
    });
    result
}

/// Signals this process whenever a process or a shell command starts or ends.
pub struct ProcessNews {
    _notified: Held,
    signal: Signal,
}

impl ProcessNews {
    pub fn new() -> Result<Self> {
        let signal = Signal::new()?;
        // SAFETY: the notification ends before the signal is freed.
        unsafe {
            if dos().NotifyProcListChange(ptr::null_mut(), signal.bit().into(), 0) == 0 {
                return Err(last_error());
            }
            let end = |_| {
                dos().NotifyProcListChange(ptr::null_mut(), NPLC_END, 0);
            };
            Ok(Self {
                _notified: Held::new(Order::Passive, [0; 3], end)?,
                signal,
            })
        }
    }

    pub fn signals(&self) -> crate::signal::Signals {
        self.signal.signals()
    }
}

//! A mapped piece of the trace file, to which records are appended.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Release;

use serde::Serialize;
use zetrace_format::layout::ChunkHeader;
use zetrace_format::record::{ShortTime, Tag};

use crate::os::mapping::Mapping;

/// Everything past the cursor is zero, and a zero tag ends the records.
pub struct Chunk {
    map: Mapping,
    used: usize,
    /// How much of the map has space in the file behind it. Touching the rest would raise `SIGBUS`.
    reserved: usize,
    /// Where it ends: with the map, unless it is closed.
    size: usize,
    pub opened: u64,
}

impl Chunk {
    pub const HEADER: usize = size_of::<ChunkHeader>();

    /// `map` is zeroes, of which at least a page is `reserved`.
    pub fn new(map: Mapping, reserved: usize, opened: u64) -> Self {
        // SAFETY: the header fits in a page, which is aligned for it.
        unsafe { map.as_mut_ptr().cast::<ChunkHeader>().write(ChunkHeader::new(opened, map.len() as u32)) };
        Self { size: map.len(), map, used: Self::HEADER, reserved, opened }
    }

    /// Has `reserve` give the file space for the rest of the map, which starts at the offset that it is told.
    pub fn reserve_rest<E>(
        &mut self,
        reserve: impl FnOnce(&Mapping, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.reserved < self.size {
            reserve(&self.map, self.reserved)?;
            self.reserved = self.size;
        }
        Ok(())
    }

    /// Takes its room away if it no longer reaches the file, and says whether it has just done so.
    pub fn close_if_broken(&mut self) -> bool {
        let closes = self.map.is_broken() && self.capacity() > 0;
        if closes {
            (self.reserved, self.size) = (self.used, self.used);
        }
        closes
    }

    pub fn size(&self) -> usize {
        self.map.len()
    }

    /// What may be written now.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.reserved - self.used
    }

    /// What may be written once the rest is reserved.
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.size - self.used
    }

    /// Where the next record starts.
    #[inline(always)]
    pub fn cursor(&self) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(self.used)
    }

    /// Fetches the cache lines that later calls will write, which the kernel zeroed long ago.
    #[inline(always)]
    pub fn prefetch(&self) {
        for ahead in [1024, 1024 + 64] {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(self.cursor().wrapping_add(ahead).cast()) };
        }
    }

    /// Writes a part of the next record.
    ///
    /// # Safety
    /// There is room for it.
    #[inline(always)]
    pub unsafe fn put<T>(&mut self, offset: usize, value: T) {
        // SAFETY: the caller's contract.
        unsafe { self.cursor().add(offset).cast::<T>().write_unaligned(value) }
    }

    /// Appends a note or a remark, if there is room, and gives the length of its encoding.
    pub fn append(&mut self, tag: Tag, time: u64, value: &impl Serialize) -> Option<usize> {
        let room = self.room().checked_sub(Tag::PAYLOAD)?;
        // SAFETY: only this thread writes the rest of the chunk, and the record is as long as postcard says.
        unsafe {
            let rest = std::slice::from_raw_parts_mut(self.cursor().add(Tag::PAYLOAD), room);
            let length = postcard::to_slice(value, rest).ok()?.len();
            self.put(Tag::TIME, time);
            self.put(Tag::AFTER_TIME, length as u32);
            self.commit(tag, Tag::PAYLOAD, length);
            Some(length)
        }
    }

    /// Removes the records from this one on.
    ///
    /// # Safety
    /// It is a record of this chunk, or the cursor.
    pub unsafe fn take_back(&mut self, record: *mut u8) {
        if record == self.cursor() {
            return;
        }
        // SAFETY: the caller's contract. The tag goes first, so a reader of the file never takes the rest for a record.
        unsafe {
            let length = self.cursor().offset_from_unsigned(record);
            // Release and the fence: the partner is that reader.
            AtomicU32::from_ptr(record.cast()).store(0, Release);
            std::sync::atomic::fence(Release);
            record.add(Tag::SIZE).write_bytes(0, length - Tag::SIZE);
            self.used -= length;
        }
    }

    /// Passes over a call's record, which counts, with those after it, once [`begin_call`] has stamped it.
    ///
    /// # Safety
    /// There is room for it.
    #[inline(always)]
    pub unsafe fn skip(&mut self, length: usize) {
        self.used += length.next_multiple_of(Tag::SIZE);
    }

    /// Makes the next record count. It is `length` bytes long, and `trailing` more belong to it.
    ///
    /// # Safety
    /// There is room for them.
    #[inline(always)]
    pub unsafe fn commit(&mut self, tag: Tag, length: usize, trailing: usize) {
        // Release: the partner is a reader of the file, which must not see the tag without the rest.
        // SAFETY: the cursor is within the map and aligned, and only this thread writes there.
        unsafe { AtomicU32::from_ptr(self.cursor().cast()) }.store(tag.encode(length), Release);
        self.used += (length + trailing).next_multiple_of(Tag::SIZE);
    }
}

/// Gives a call's record its start and its tag.
///
/// # Safety
/// `record` is that of a call in progress, with this length, in a chunk that this thread holds and that was `opened` then.
#[inline(always)]
pub unsafe fn begin_call(record: *mut u8, length: usize, function: u16, start: u64, opened: u64) {
    let (tag, time) = match ShortTime::begun(start, opened) {
        Some(ShortTime(time)) => (Tag::ShortCall { function }, time),
        None => (Tag::Call { function }, start),
    };
    // SAFETY: the caller's contract, and records are aligned.
    unsafe {
        record.add(Tag::TIME).cast::<u64>().write_unaligned(time);
        // Release: the partner is a reader of the file, which must not see the tag without the rest.
        AtomicU32::from_ptr(record.cast()).store(tag.encode(length), Release);
    }
}

/// Has a short call's record say that the call has returned. `flag` is zero or [`Tag::NOT_YET`].
///
/// # Safety
/// `record` is that of a short call, in a chunk that this thread holds.
#[inline(always)]
pub unsafe fn end_in_place(record: *mut u8, time: ShortTime, flag: u32) {
    // SAFETY: records are aligned, and the thread and the upper half of the time lie within this one.
    unsafe {
        *record.add(Tag::AFTER_TIME).cast::<u32>() |= flag;
        // One aligned store, so that a reader of the file sees all of it or none. Release: that reader must see the flag.
        AtomicU32::from_ptr(record.add(Tag::TIME + size_of::<u32>()).cast())
            .store((time.0 >> u32::BITS) as u32, Release);
    }
}

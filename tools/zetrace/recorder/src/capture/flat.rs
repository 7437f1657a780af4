//! The usual pointer among a call's arguments: to a C string, or to a few values that have no pointer in them.
//!
//! If a function has only these, its blocks always fit, and need none of the checks of [`blocks`](super::blocks).

use zetrace_format::layout::LARGEST_CALL;
use zetrace_format::record::Tag;

use super::link::{Count, Link, Number, Pointee, Values};
use crate::os::peek::Peek;
use crate::write::chunk::Chunk;

/// For all the blocks of one side. The arguments take no more than twice this.
const ROOM: usize = LARGEST_CALL / 8;

pub struct FlatLink {
    /// Where the pointer is, from the call's tag.
    pointer: usize,
    /// Of one value.
    size: usize,
    count: FlatCount,
    most: usize,
}

#[derive(Clone, Copy)]
enum FlatCount {
    One,
    /// The offset of an unsigned argument of this width.
    Narrow(usize),
    Wide(usize),
    UpToZero,
}

impl FlatLink {
    /// `None` unless all are flat. `is_flat` tells that of a type.
    pub fn all(links: &[Link], is_flat: impl Fn(&Values) -> bool) -> Option<Box<[Self]>> {
        let flatten = |link: &Link| {
            let (size, count, most) = match link.target {
                Pointee::Plain { size } => (size, FlatCount::One, 1),
                Pointee::Text { length: None, most } => (1, FlatCount::UpToZero, most),
                Pointee::Values(values @ Values { size, most, filled: None, lengths: None, .. })
                    if is_flat(&values) =>
                {
                    match values.count {
                        Count::Fixed(count) if count as usize <= most => {
                            (size * count as usize, FlatCount::One, 1)
                        }
                        Count::At(Number { is_signed: false, size: 4, offset }) => {
                            (size, FlatCount::Narrow(offset), most)
                        }
                        Count::At(Number { is_signed: false, size: 8, offset }) => {
                            (size, FlatCount::Wide(offset), most)
                        }
                        _ => return None,
                    }
                }
                _ => return None,
            };
            Some(Self { pointer: Tag::PAYLOAD + link.offset, size, count, most })
        };
        let all: Box<[Self]> = links.iter().map(flatten).collect::<Option<_>>()?;
        let room: usize = all.iter().map(|link| 2 * Tag::SIZE + link.size * link.most).sum();
        if room <= ROOM { Some(all) } else { None }
    }

    /// # Safety
    /// `call` is the last in `chunk` and of this link's function, and the chunk has room for any call.
    #[inline(always)]
    pub unsafe fn capture(&self, call: *const u8, chunk: &mut Chunk, memory: Peek) {
        // SAFETY: the pointer and the count are among the call's arguments, and the block fits.
        unsafe {
            let address = call.add(self.pointer).cast::<*const u8>().read_unaligned();
            if address.is_null() {
                return;
            }
            let count = match self.count {
                FlatCount::One => 1,
                FlatCount::Narrow(offset) => {
                    call.add(Tag::PAYLOAD + offset).cast::<u32>().read_unaligned() as usize
                }
                FlatCount::Wide(offset) => call.add(Tag::PAYLOAD + offset).cast::<usize>().read_unaligned(),
                FlatCount::UpToZero => match memory.text_length(address, self.most + 1) {
                    Some(length) => length,
                    None => return,
                },
            };
            let length = count.min(self.most) * self.size;
            if memory.copy(address, chunk.cursor().add(Tag::SIZE), length).is_some() {
                chunk.commit(
                    Tag::Block { pointer: self.pointer as u16, cut: count > self.most },
                    Tag::SIZE + length,
                    0,
                );
            }
        }
    }
}

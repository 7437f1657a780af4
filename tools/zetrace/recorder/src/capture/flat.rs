//! The usual pointer among a call's arguments: to a few values that have no pointer in them.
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
    /// An unsigned argument of four or eight bytes. `None` for one value.
    count: Option<Number>,
    most: usize,
}

impl FlatLink {
    /// `None` unless all are flat. `is_flat` tells that of a type.
    pub fn all(links: &[Link], is_flat: impl Fn(&Values) -> bool) -> Option<Box<[Self]>> {
        let flatten = |link: &Link| {
            let (size, count, most) = match link.target {
                Pointee::Plain { size } => (size, None, 1),
                Pointee::Values(values @ Values { size, most, filled: None, lengths: None, .. })
                    if is_flat(&values) =>
                {
                    match values.count {
                        Count::Fixed(count) if count as usize <= most => (size * count as usize, None, 1),
                        Count::At(count @ Number { is_signed: false, size: 4 | 8, .. }) => {
                            (size, Some(count), most)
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
                None => 1,
                Some(Number { offset, size: 4, .. }) => {
                    call.add(Tag::PAYLOAD + offset).cast::<u32>().read_unaligned() as usize
                }
                Some(Number { offset, .. }) => {
                    call.add(Tag::PAYLOAD + offset).cast::<usize>().read_unaligned()
                }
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

//! `--fold-polls`: a poll that repeats an earlier one is taken back out of its chunk, and counted.

use std::slice;

use zetrace_format::note::CallId;
use zetrace_format::record::{Record, Tag};
use zetrace_format::remark::{self, Remark, Repeats};

use super::chunk::Chunk;
use crate::os::clock;

/// A thread may take turns among this many polls.
const MOST: usize = 16;
/// The three figures of [`Repeats`].
type Figures = [u64; 3];

/// What `--fold-polls` makes of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// The option is not given.
    Off,
    Poll,
    /// A call ends the folds before it.
    Other,
}

#[derive(Clone, Copy)]
struct Fold {
    first: *const u8,
    length: usize,
    figures: *mut Figures,
}

/// The polls since the lane's last other call. All lie in its present chunk.
#[derive(Default)]
pub struct Folds([Option<Fold>; MOST]);

impl Folds {
    /// # Safety
    /// `record` is the last call in `chunk`, and has returned at `end`. The folds were made in this chunk.
    #[inline(never)]
    pub unsafe fn add(&mut self, policy: Policy, chunk: &mut Chunk, record: *mut u8, call: CallId, end: u64) {
        if policy != Policy::Poll {
            return *self = Self::default();
        }
        // SAFETY: the caller's contract. Only this thread writes the chunk.
        unsafe {
            let length = chunk.cursor().offset_from_unsigned(record);
            let bytes = slice::from_raw_parts(record, length);
            let mut folds = self.0.iter().flatten();
            if let Some(fold) =
                folds.find(|fold| is_same(slice::from_raw_parts(fold.first, fold.length), bytes))
            {
                // Counted first: a process that is killed here has this poll twice, and loses none.
                let [count, total, _] = fold.figures.read_unaligned();
                fold.figures.write_unaligned([count + 1, total + (end - call.start), end]);
                return chunk.take_back(record);
            }
            let (start, repeats) = (chunk.cursor(), Remark::Repeats(Repeats::none_yet(call, end)));
            if let Some(free) = self.0.iter_mut().find(|fold| fold.is_none())
                && let Some(written) = chunk.append(Tag::Later { kind: remark::KIND }, clock::now(), &repeats)
            {
                let figures = start.add(Tag::PAYLOAD + written - size_of::<Figures>()).cast();
                *free = Some(Fold { first: record, length, figures });
            }
        }
    }
}

/// Whether two calls differ in nothing but their times.
fn is_same(one: &[u8], other: &[u8]) -> bool {
    let is_same = |(one, other): (Record<'_>, Record<'_>)| {
        let from = if matches!(one.tag, Tag::Block { .. }) { Tag::SIZE } else { Tag::AFTER_TIME };
        one.tag == other.tag && one.bytes[from..] == other.bytes[from..]
    };
    one.len() == other.len() && Record::all(one).zip(Record::all(other)).all(is_same)
}

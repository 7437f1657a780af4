//! Finds a thread a lane with room for a record.

use std::ptr;

use zetrace_format::loss::Cause;
use zetrace_format::record::Tag;
use zetrace_format::remark::{self, Remark};

use super::chunk::Chunk;
use super::folds::Folds;
use super::lanes::{Content, Lane};
use super::sink::{ROOM_FOR_NAME, Sink};
use super::state::ThreadState;
use crate::os::aside::aside;
use crate::os::clock;

/// For the calls that a thread has in progress on its fibers, and those that it has left. Each is a mapping.
const MOST_LANES: usize = 1024;

impl ThreadState {
    /// The place of a free lane whose chunk has room for `needed` bytes. One for calls also has the capacity
    /// for the largest call. Without such a lane, a record is counted as lost.
    #[inline(always)]
    pub fn lane(&mut self, sink: &'static Sink, content: Content, needed: usize) -> Option<usize> {
        let suffices = |chunk: &Chunk| chunk.room() >= needed && chunk.capacity() >= content.capacity(needed);
        match self.free_lane(sink, content) {
            Some(place) if suffices(&self.lanes[place].chunk) => Some(place),
            _ => self.make_room_or_count_loss(sink, content, needed),
        }
    }

    #[cold]
    fn make_room_or_count_loss(
        &mut self,
        sink: &'static Sink,
        content: Content,
        needed: usize,
    ) -> Option<usize> {
        aside(|| {
            self.make_room(sink, content, needed)
                .inspect_err(|&cause| sink.count_loss(content.lost(), cause))
                .ok()
        })
    }

    #[inline(always)]
    fn free_lane(&self, sink: &Sink, content: Content) -> Option<usize> {
        self.lanes
            .iter()
            .position(|lane| ptr::eq(lane.sink, sink) && lane.content == content && lane.open.is_none())
    }

    fn make_room(&mut self, sink: &'static Sink, content: Content, needed: usize) -> Result<usize, Cause> {
        if self.lanes.len() >= MOST_LANES && self.free_lane(sink, content).is_none() {
            // The oldest call is the likeliest never to return. If it does, that is counted.
            let own =
                self.lanes.iter_mut().filter(|lane| ptr::eq(lane.sink, sink) && lane.content == content);
            own.min_by_key(|lane| lane.open.map(|open| open.start)).and_then(|lane| lane.open.take());
        }
        let free = self.free_lane(sink, content);
        if let Some(place) = free
            && self.lanes[place].chunk.capacity() >= content.capacity(needed)
        {
            return sink.reserve_rest(&mut self.lanes[place].chunk).map(|()| place);
        }
        let previous = free.map_or(0, |full| self.lanes[full].chunk.size());
        let mut chunk =
            sink.new_chunk(previous, content.capacity(needed) + ROOM_FOR_NAME, needed + ROOM_FOR_NAME)?;
        if content == Content::Calls {
            write_name(&mut chunk, self.id);
        }
        let lane = Lane { sink, content, chunk, open: None, stack: None, folds: Folds::default() };
        match free {
            Some(place) => self.lanes[place] = lane,
            None => self.lanes.push(lane),
        }
        Ok(free.unwrap_or(self.lanes.len() - 1))
    }
}

/// At each new chunk, since a thread may change its name.
fn write_name(chunk: &mut Chunk, id: u32) {
    let mut name = [0u8; 16];
    // SAFETY: a thread's name takes no more than this.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    chunk.append(Tag::Later { kind: remark::KIND }, clock::now(), &Remark::Thread { id, name });
}

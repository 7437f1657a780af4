//! The least that recording a call can cost: two readings of the counter, and 24 bytes in a mapped file.

use std::arch::x86_64::_rdtsc;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use memmap2::{Advice, MmapMut, MmapOptions};
use nix::time::ClockId;

type Record = [u64; 3];

/// The file grows in the cheapest way that we know, which is the recorder's.
const PIECE: usize = 2 << 20;

/// Prints the thread's nanoseconds for each.
pub fn write_records(path: &Path, calls: u64) {
    let file = File::create_new(path).unwrap();
    let (mut piece, mut pieces, mut used) = (grow(&file, 0), 1, 0);
    let now = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap());
    let began = now();
    for call in 0..calls {
        if used + size_of::<Record>() > PIECE {
            (piece, pieces, used) = (grow(&file, pieces), pieces + 1, 0);
        }
        // SAFETY: every x86-64 processor has the counter, and the record is aligned and within the piece.
        unsafe { piece.as_mut_ptr().add(used).cast::<Record>().write_volatile([_rdtsc(), call, _rdtsc()]) };
        used += size_of::<Record>();
    }
    println!("{}", (now() - began).as_nanos() as f64 / calls as f64);
}

fn grow(file: &File, pieces: usize) -> MmapMut {
    let offset = pieces * PIECE;
    // SAFETY: the descriptor is open, and nothing else uses the file.
    let piece = unsafe {
        assert_eq!(libc::posix_fallocate(file.as_raw_fd(), offset as i64, PIECE as i64), 0);
        MmapOptions::new().offset(offset as u64).len(PIECE).map_mut(file).unwrap()
    };
    // Not every kernel takes this advice.
    _ = piece.advise(Advice::HugePage);
    _ = piece.advise(Advice::PopulateWrite);
    piece
}

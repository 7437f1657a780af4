//! The trace file of this process.
//!
//! Space is reserved before it is mapped, so a full disk is an error here and not a `SIGBUS`
//! later. The file is not kept open: a program may close any descriptor, and reuse its number.

use std::fs::File;
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::UNIX_EPOCH;
use std::{env, io, process};

use memmap2::{Advice, MmapOptions, MmapRaw};
use zetrace_format::layout::{self, EXTENSION, FileHeader, LARGEST_CHUNK, PAGE, VERSION};
use zetrace_format::schema::BUILT_IN;
use zetrace_format::settings;

use crate::chunk::Chunk;
use crate::clock;

pub(crate) struct TraceFile {
    path: PathBuf,
    header: MmapRaw,
}

impl TraceFile {
    /// Makes a file with only a header, which is enough to count what is dropped.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let header = describe_process();
        let (path, file) = create_unique(folder, &header)?;
        reserve(&file, 0, PAGE)?;
        file.write_all_at(bytemuck::bytes_of(&header), 0)?;
        Ok(Self { path, header: MmapOptions::new().len(PAGE as usize).map_raw(&file)? })
    }

    /// Appends a chunk, after the schema if it is the first. Callers take turns.
    pub fn grow(&self, size: usize) -> io::Result<Chunk> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        let length = self.counter(offset_of!(FileHeader, length));
        if length.load(Relaxed) == PAGE {
            reserve(&file, PAGE, BUILT_IN.len() as u64)?;
            file.write_all_at(BUILT_IN.as_bytes(), PAGE)?;
            let description = [BUILT_IN.len() as u32, layout::checksum(BUILT_IN.as_bytes())];
            file.write_all_at(
                bytemuck::bytes_of(&description),
                offset_of!(FileHeader, schema_length) as u64,
            )?;
            length.store(PAGE + BUILT_IN.len() as u64, Relaxed);
        }
        // One aligned huge page costs a quarter of what its small pages would.
        let huge = size == LARGEST_CHUNK;
        let offset = length.load(Relaxed).next_multiple_of(if huge { size as u64 } else { PAGE });
        reserve(&file, offset, size as u64)?;
        let map = MmapOptions::new().offset(offset).len(size).map_raw(&file)?;
        if huge {
            _ = map.advise(Advice::HugePage);
        }
        // Faults the pages in at once. An old kernel says `EINVAL`; `EFAULT` foretells a `SIGBUS`.
        if let Err(error) = map.advise(Advice::PopulateWrite)
            && error.raw_os_error() == Some(libc::EFAULT)
        {
            return Err(error);
        }
        length.store(offset + size as u64, Relaxed);
        // Early, since threads only estimate this clock.
        Ok(Chunk::new(map, clock::now().saturating_sub(1_000_000)))
    }

    pub fn count_dropped(&self) {
        self.counter(offset_of!(FileHeader, dropped)).fetch_add(1, Relaxed);
    }

    /// Relaxed is enough for these: one only counts, and the other changes under the callers' lock.
    fn counter(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: `offset` is that of an aligned `u64` in the header, which is only accessed atomically.
        unsafe { AtomicU64::from_ptr(self.header.as_mut_ptr().add(offset).cast()) }
    }
}

fn describe_process() -> FileHeader {
    let mut header = FileHeader {
        magic: FileHeader::MAGIC,
        version: VERSION,
        pid: process::id(),
        length: PAGE,
        started: clock::now(),
        started_unix: UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64),
        rank: settings::rank().map_or(-1, i64::from),
        ..bytemuck::Zeroable::zeroed()
    };
    // SAFETY: the buffer is as long as is claimed.
    unsafe { libc::gethostname(header.host.as_mut_ptr().cast(), header.host.len()) };
    let program = env::current_exe().unwrap_or_default();
    header
        .program
        .iter_mut()
        .zip(program.file_name().unwrap_or_default().as_bytes())
        .for_each(|(to, from)| *to = *from);
    header
}

/// `host.rank3.1234.zetrace`, with a serial number too if an `exec` has kept the process's id.
fn create_unique(folder: &Path, header: &FileHeader) -> io::Result<(PathBuf, File)> {
    let plain =
        |&byte: &u8| if byte.is_ascii_alphanumeric() || byte == b'-' { char::from(byte) } else { '_' };
    let host: String = header.host.iter().take_while(|&&byte| byte != 0).map(plain).collect();
    let rank = if header.rank < 0 { String::new() } else { format!(".rank{}", header.rank) };
    let mut serial = 0;
    loop {
        let suffix = if serial == 0 { String::new() } else { format!("-{serial}") };
        let path = folder.join(format!("{host}{rank}.{}{suffix}.{EXTENSION}", header.pid));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => serial += 1,
            other => return other.map(|file| (path, file)),
        }
    }
}

/// Extends the file with blocks of its own, or leaves it as it was.
fn reserve(file: &File, offset: u64, length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    if offset + length > limit.rlim_cur {
        // To try would raise `SIGXFSZ`.
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let before = file.metadata()?.len();
    loop {
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset.cast_signed(), length.cast_signed()) } {
            0 => return Ok(()),
            libc::EINTR => {}
            error => {
                // What little was left is the program's.
                _ = file.set_len(before);
                return Err(io::Error::from_raw_os_error(error));
            }
        }
    }
}

//! The trace file of this process for one API.
//!
//! Space is reserved before it is mapped, so on most file systems a full disk is an error here, and
//! costs no record that was begun. The file is not kept open: a program may close any descriptor, and reuse its number.

use std::fs::{self, File};
use std::io::Read;
use std::mem::{MaybeUninit, offset_of};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;
use std::{env, io, process};

use memmap2::Advice;
use zetrace_format::api::Api;
use zetrace_format::decode;
use zetrace_format::layout::{self, EXTENSION, FileHeader, HeaderExtension, LARGEST_CHUNK, PAGE, VERSION};
use zetrace_format::loss::Cause;
use zetrace_format::origin::Origin;

use super::chunk::Chunk;
use super::header::HeaderPage;
use super::run::RunSettings;
use crate::os::clock;
use crate::os::mapping::{InChildren, Mapping};

const LONGEST_COMMAND: u64 = 16 << 10;
/// Threads only estimate the clock, so a chunk claims to be this much older than it is.
const CLOCK_SLACK: u64 = 1_000_000;

/// What a file says of its API.
pub struct Contents<'a> {
    pub api: &'a str,
    pub is_timed: bool,
    pub schema: &'a [u8],
    pub loader: Option<&'a Path>,
}

pub struct TraceFile {
    path: PathBuf,
    /// The mapping keeps the file locked, which tells readers that the process lives.
    pub header: HeaderPage,
    /// Where the first chunk starts.
    first_chunk: u64,
    /// Where the last chunk ends. Relaxed, no partner: those who grow the file take turns.
    end: AtomicU64,
    /// Where its reserved space ends. Relaxed, as above.
    length: AtomicU64,
}

impl TraceFile {
    /// Makes a file with no chunk. It gets its name once it is whole, so that no reader meets half of it.
    pub fn create(run: &RunSettings, contents: &Contents<'_>, instance: u64) -> Result<Self, Cause> {
        // Level Zero's files have no API in their names.
        let api = Some(contents.api).filter(|&name| name != Api::level_zero().name);
        let (schema, origin) = (contents.schema, describe_origin(run, contents));
        let length = (PAGE + (schema.len() + origin.len()) as u64).next_multiple_of(PAGE);
        run.within_limit(0, length, || {
            let header = FileHeader { length, ..describe_process(run, schema) };
            let (path, draft, file) = create_draft(&run.folder, &header, api)?;
            let finish = || {
                // Not every file system has locks, and only a reader's wording depends on this one.
                _ = file.try_lock();
                reserve(run, &file, 0, length)?;
                write_start(&file, &header, instance, schema, &origin)?;
                let header = HeaderPage::map(&file, InChildren::Absent)?;
                fs::rename(&draft, &path)?;
                Ok(header)
            };
            let header = finish().inspect_err(|_: &Cause| _ = fs::remove_file(&draft))?;
            Ok(Self { path, header, first_chunk: length, end: length.into(), length: length.into() })
        })
    }

    /// Appends a chunk. Many processes make only a few calls, so of the first chunk only one page is reserved.
    pub fn grow(&self, run: &RunSettings, size: usize) -> Result<Chunk, Cause> {
        let old_end = self.end.load(Relaxed);
        // One aligned huge page costs a quarter of what its small pages would.
        let is_huge = size == LARGEST_CHUNK;
        let offset = old_end.next_multiple_of(if is_huge { size as u64 } else { PAGE });
        let new_end = offset + size as u64;
        let reserved = if offset == self.first_chunk { PAGE as usize } else { size };
        run.within_limit(old_end, new_end - old_end, || {
            let file = self.open()?;
            let map = Mapping::new(&file, offset, size, InChildren::Absent)?;
            if is_huge {
                _ = map.advise(Advice::HugePage);
            }
            self.back(run, &file, &map, offset, 0..reserved)?;
            self.end.store(new_end, Relaxed);
            Ok(Chunk::new(map, reserved, clock::now().saturating_sub(CLOCK_SLACK)))
        })
    }

    /// Makes all of a chunk writable. Only the first has need of it.
    pub fn reserve_rest(&self, run: &RunSettings, chunk: &mut Chunk) -> Result<(), Cause> {
        chunk.reserve_rest(|map, from| self.back(run, &self.open()?, map, self.first_chunk, from..map.len()))
    }

    fn open(&self) -> Result<File, Cause> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        // To grow a file that was cut would hide the cut.
        if file.metadata()?.len() < self.length.load(Relaxed) { Err(Cause::Unwritable) } else { Ok(file) }
    }

    /// Puts disk space and memory behind a part of the map of the file at `offset`.
    fn back(
        &self,
        run: &RunSettings,
        file: &File,
        map: &Mapping,
        offset: u64,
        part: Range<usize>,
    ) -> Result<(), Cause> {
        reserve(run, file, offset + part.start as u64, part.len() as u64)?;
        if !map.populate(part.clone()) {
            return Err(Cause::Unwritable);
        }
        let length = self.length.load(Relaxed).max(offset + part.end as u64);
        self.length.store(length, Relaxed);
        // Relaxed, no partner: those who grow the file take turns.
        self.header.counter(offset_of!(FileHeader, length)).store(length, Relaxed);
        Ok(())
    }

    pub fn work_in_flight(&self) -> &AtomicU64 {
        self.header.counter(size_of::<FileHeader>() + offset_of!(HeaderExtension, work_in_flight))
    }
}

fn write_start(
    file: &File,
    header: &FileHeader,
    instance: u64,
    schema: &[u8],
    origin: &[u8],
) -> io::Result<()> {
    let extension = HeaderExtension {
        origin_length: origin.len() as u32,
        origin_checksum: layout::checksum(origin),
        work_in_flight: 0,
        instance,
    };
    file.write_all_at(bytemuck::bytes_of(header), 0)?;
    file.write_all_at(bytemuck::bytes_of(&extension), size_of::<FileHeader>() as u64)?;
    file.write_all_at(schema, PAGE)?;
    file.write_all_at(origin, PAGE + schema.len() as u64)
}

fn describe_origin(run: &RunSettings, contents: &Contents<'_>) -> Vec<u8> {
    let mut line = Vec::new();
    // The trace is of use without its command.
    _ = File::open("/proc/self/cmdline").and_then(|file| file.take(LONGEST_COMMAND).read_to_end(&mut line));
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
    let command = words.map(|word| decode(word).into_owned()).collect();
    // Its links hide its version.
    let loader = contents
        .loader
        .and_then(|link| link.canonicalize().ok())
        .map(|file| decode(file.as_os_str().as_bytes()).into_owned());
    let mut origin = Origin::new(command, run.settings.options.clone(), loader);
    origin.timed = Some(contents.is_timed);
    serde_json::to_vec(&origin).unwrap_or_default()
}

fn describe_process(run: &RunSettings, schema: &[u8]) -> FileHeader {
    let mut header = FileHeader {
        magic: FileHeader::MAGIC,
        version: VERSION,
        pid: process::id(),
        schema_length: schema.len() as u32,
        schema_checksum: layout::checksum(schema),
        started: clock::now(),
        started_unix: UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64),
        rank: run.rank.map_or(-1, i64::from),
        ..bytemuck::Zeroable::zeroed()
    };
    // SAFETY: the buffer is as long as is claimed.
    unsafe { libc::gethostname(header.host.as_mut_ptr().cast(), header.host.len()) };
    let program = env::current_exe().unwrap_or_default();
    for (to, from) in header.program.iter_mut().zip(program.file_name().unwrap_or_default().as_bytes()) {
        *to = *from;
    }
    header
}

/// Gives a free name, the draft that holds the name for us, and that draft opened. The name is
/// `host.rank3.1234.cl.zetrace`, with a serial number too if an `exec` has kept the process's id.
fn create_draft(
    folder: &Path,
    header: &FileHeader,
    api: Option<&str>,
) -> io::Result<(PathBuf, PathBuf, File)> {
    let plain =
        |&byte: &u8| if byte.is_ascii_alphanumeric() || byte == b'-' { char::from(byte) } else { '_' };
    let host: String = header.host.iter().take_while(|&&byte| byte != 0).map(plain).collect();
    let rank = if header.rank < 0 { String::new() } else { format!(".rank{}", header.rank) };
    let api = api
        .map(|name| format!(".{}", String::from_iter(name.as_bytes().iter().map(plain))))
        .unwrap_or_default();
    let mut serial = 0;
    loop {
        let suffix = if serial == 0 { String::new() } else { format!("-{serial}") };
        let path = folder.join(format!("{host}{rank}.{}{suffix}{api}.{EXTENSION}", header.pid));
        let draft = path.with_extension("draft");
        match File::options().read(true).write(true).create_new(true).mode(layout::FILE_MODE).open(&draft) {
            Ok(_) if path.exists() => fs::remove_file(&draft)?,
            Ok(file) => return Ok((path, draft, file)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        serial += 1;
    }
}

/// Extends the file with blocks of its own, or leaves it as it was.
fn reserve(run: &RunSettings, file: &File, offset: u64, length: u64) -> Result<(), Cause> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    if offset + length > limit.rlim_cur {
        // To try would raise `SIGXFSZ`.
        return Err(Cause::System(libc::EFBIG as u16));
    }
    if free_space(file).is_some_and(|free| free < run.settings.disk_reserve + length) {
        return Err(Cause::DiskReserve);
    }
    let before = file.metadata()?.len();
    loop {
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset.cast_signed(), length.cast_signed()) } {
            0 => return Ok(()),
            libc::EINTR => {}
            errno => {
                // Gives back the blocks that the failed request did get.
                _ = file.set_len(before);
                return Err(Cause::System(errno as u16));
            }
        }
    }
}

/// `None` for a file system that does not say.
fn free_space(file: &File) -> Option<u64> {
    let mut disk = MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the descriptor is open, and a success fills `disk`.
    let disk = unsafe {
        if libc::fstatvfs(file.as_raw_fd(), disk.as_mut_ptr()) != 0 {
            return None;
        }
        disk.assume_init()
    };
    if disk.f_blocks == 0 { None } else { Some(disk.f_bavail * disk.f_frsize) }
}

//! Takes a thread's stacks with no system call, lock or allocation, by remembering how to leave each frame.
//!
//! The rule for a return address is read once, aside. A stack with a frame whose rule is not of the plain kind, such as
//! that of a signal, is left to the [unwinder](super::unwind).

use std::collections::HashMap;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use foldhash::fast::FixedState;
use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, RegisterRule, UnwindSection, X86_64};

use super::aside::aside;
use super::libraries::{self, LoadedLibrary};
use super::peek::Peek;
use super::{heap, unwind};

const DEEPEST: usize = 64;
/// Besides, for the recorder's own frames.
const MOST_STEPS: usize = 2 * DEEPEST;

/// How to find a frame's caller. A frame ends with the return address.
#[derive(Clone, Copy)]
enum Rule {
    Plain {
        /// Whether `end` counts from the frame pointer, and not from the stack pointer.
        has_frame_pointer: bool,
        end: i32,
        /// Where the caller's frame pointer is, from the end. `None` if it is still in its register.
        saved: Option<i32>,
    },
    Outermost,
    Other,
}

/// What is known of a return address.
#[derive(Clone, Copy)]
struct Site {
    rule: Rule,
    /// A place in [`Walker::files`]. `None` for the recorder's own code, and for code that no file has.
    file: Option<u32>,
    /// The bytes before the address, which differ once other code has been loaded there.
    /// `None` in the program and in the recorder, which stay.
    code: Option<usize>,
}

struct File {
    base: usize,
    path: Vec<u8>,
    /// The dynamic linker's name for it, and where that is. The linker frees the name when it unloads the file.
    name: (Vec<u8>, *const u8),
}

impl File {
    fn of(library: &LoadedLibrary<'_>) -> Self {
        let name = library.path.as_os_str().as_bytes();
        let path = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(library.path) };
        let path = path.unwrap_or_default().into_os_string().into_vec();
        Self { base: library.base, path, name: (name.to_vec(), name.as_ptr()) }
    }

    fn is_loaded(&self, memory: Peek) -> bool {
        let (name, mut address) = (&self.name.0, self.name.1);
        name.chunks(128).all(|part| {
            let mut copy = [0; 128];
            // SAFETY: the copy has room for the part.
            let is_there = unsafe { memory.copy(address, copy.as_mut_ptr(), part.len()) }.is_some();
            address = address.wrapping_add(part.len());
            is_there && copy[..part.len()] == *part
        })
    }
}

/// A walk has met code that has been unloaded since it was seen.
struct Stale;

#[derive(Default)]
pub struct Walker {
    sites: HashMap<usize, Site, FixedState>,
    files: Vec<File>,
    /// The latest stack: its files, as places in `files`.
    used: Vec<u32>,
    /// Its frames, innermost first: a place in `used`, and the return address as that file numbers it.
    pub frames: Vec<(u8, u64)>,
}

impl Walker {
    /// The paths of the latest stack's files.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.used.iter().map(|&file| &*self.files[file as usize].path)
    }

    pub fn take_stack(&mut self, memory: Peek) {
        while self.frames.capacity() == 0 || self.walk(memory).is_err() {
            aside(|| {
                *self = Self {
                    used: Vec::with_capacity(DEEPEST),
                    frames: Vec::with_capacity(DEEPEST),
                    ..Self::default()
                }
            });
        }
    }

    #[inline(never)]
    fn walk(&mut self, memory: Peek) -> Result<(), Stale> {
        let (mut address, mut stack, mut frame): (usize, usize, usize);
        // SAFETY: it only reads registers. Each output has one of its own, which cannot be the frame pointer.
        unsafe {
            std::arch::asm!(
                "mov rsi, rsp", "mov rdx, rbp", "lea rax, [rip]",
                out("rax") address, out("rsi") stack, out("rdx") frame, options(nomem, nostack, preserves_flags),
            );
        }
        self.used.clear();
        self.frames.clear();
        for _ in 0..MOST_STEPS {
            let (has_frame_pointer, end, saved) = match self.add(address, memory)? {
                _ if self.frames.len() == DEEPEST => break,
                Rule::Plain { has_frame_pointer, end, saved } => (has_frame_pointer, end, saved),
                Rule::Outermost => break,
                Rule::Other => return aside(|| self.ask_unwinder(memory)),
            };
            stack = if has_frame_pointer { frame } else { stack }.wrapping_add_signed(end as isize);
            let word = |offset: i32| memory.word(stack.wrapping_add_signed(offset as isize));
            let (Some(caller @ 1..), Some(its_frame)) = (word(-8), saved.map_or(Some(frame), word)) else {
                break;
            };
            (address, frame) = (caller, its_frame);
        }
        Ok(())
    }

    #[cold]
    fn ask_unwinder(&mut self, memory: Peek) -> Result<(), Stale> {
        self.used.clear();
        self.frames.clear();
        for address in unwind::return_addresses(MOST_STEPS, |_| false) {
            if self.frames.len() < DEEPEST {
                self.add(address, memory)?;
            }
        }
        Ok(())
    }

    /// Adds a frame to the stack, and gives its rule.
    #[inline(always)]
    fn add(&mut self, address: usize, memory: Peek) -> Result<Rule, Stale> {
        let code = || memory.word(address.wrapping_sub(8));
        let (site, is_new) = match self.sites.get(&address) {
            Some(site) if site.code.is_none() || site.code == code() => (*site, false),
            Some(_) => return Err(Stale),
            None => (aside(|| self.learn(address, code())), true),
        };
        let Some(file) = site.file else { return Ok(site.rule) };
        let place = match self.used.iter().rposition(|&used| used == file) {
            Some(place) => place,
            None if !is_new && !self.files[file as usize].is_loaded(memory) => return Err(Stale),
            None => {
                self.used.push(file);
                self.used.len() - 1
            }
        };
        self.frames.push((place as u8, address.wrapping_sub(self.files[file as usize].base) as u64));
        Ok(site.rule)
    }

    #[cold]
    fn learn(&mut self, address: usize, code: Option<usize>) -> Site {
        let found = libraries::find(|library| {
            if !library.addresses.contains(&address) {
                return None;
            }
            let is_own = library.addresses.contains(&(Self::learn as *const () as usize));
            let file = if is_own { None } else { Some(self.place_of(library)) };
            let code = code.filter(|_| !is_own && !library.path.as_os_str().is_empty());
            Some(Site { rule: read_rule(library, address).unwrap_or(Rule::Other), file, code })
        });
        // Code outside any file is made and freed at will.
        if let Some(site) = found.filter(|_| !heap::is_short()) {
            self.sites.insert(address, site);
        }
        found.unwrap_or(Site { rule: Rule::Other, file: None, code })
    }

    fn place_of(&mut self, library: &LoadedLibrary<'_>) -> u32 {
        let name = library.path.as_os_str().as_bytes();
        let is_it =
            |file: &File| file.base == library.base && file.name.1 == name.as_ptr() && file.name.0 == name;
        let place = self.files.iter().position(is_it).unwrap_or_else(|| {
            self.files.push(File::of(library));
            self.files.len() - 1
        });
        place as u32
    }
}

/// `None` unless the rule is plain.
fn read_rule(library: &LoadedLibrary<'_>, address: usize) -> Option<Rule> {
    let start = library.unwinding_index()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(start as u64);
    let index = EhFrameHdr::new(library.bytes_from(start)?, LittleEndian).parse(&bases, 8).ok()?;
    let start = index.eh_frame_ptr().direct().ok()?;
    let (rules, bases) =
        (EhFrame::new(library.bytes_from(start as usize)?, LittleEndian), bases.set_eh_frame(start));
    // The call is the instruction before the return address, and may be its function's last.
    let call = address as u64 - 1;
    let function = index.table()?.fde_for_address(&rules, &bases, call, EhFrame::cie_from_offset).ok()?;
    let mut context = gimli::UnwindContext::new();
    let row = function.unwind_info_for_address(&rules, &bases, &mut context, call).ok()?;
    let (has_frame_pointer, end) = match *row.cfa() {
        _ if function.is_signal_trampoline() => return None,
        CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } => (false, offset),
        CfaRule::RegisterAndOffset { register: X86_64::RBP, offset } => (true, offset),
        _ => return None,
    };
    let saved = match row.register(X86_64::RBP) {
        None | Some(RegisterRule::Undefined | RegisterRule::SameValue) => None,
        Some(RegisterRule::Offset(offset)) => Some(offset.try_into().ok()?),
        _ => return None,
    };
    match (row.register(X86_64::RA), row.register(X86_64::RSP)) {
        (Some(RegisterRule::Undefined), _) => Some(Rule::Outermost),
        (Some(RegisterRule::Offset(-8)), None) => {
            Some(Rule::Plain { has_frame_pointer, end: end.try_into().ok()?, saved })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::guard::guarded;

    #[test]
    fn a_walk_agrees_with_the_unwinder() {
        let mut walker = Walker::default();
        // In a test, all frames but the C library's are the recorder's own.
        for _ in 0..2 {
            guarded(|memory| walker.take_stack(memory));
            let walked = walker.frames.clone();
            assert!(
                !walked.is_empty() && walker.sites.values().all(|site| !matches!(site.rule, Rule::Other))
            );
            assert!(guarded(|memory| walker.ask_unwinder(memory)).is_ok());
            assert_eq!(walked, walker.frames);
        }
    }
}

//! Asks a running Unified Runtime what its functions and types are, through the printers that it exports.
//!
//! Neither its version nor a function's number identifies its ABI.

use std::ffi::{CStr, CString, c_void};
use std::path::Path;

use crate::os::Library;

/// The largest struct or argument that a printer is given.
const LARGEST_VALUE: usize = 2048;
const MOST_PARAMETERS: usize = 64;
const LONGEST_ANSWER: usize = 1 << 14;

/// Passed by value this lies on the stack, as does any struct of more than two words.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Zeroes([u8; LARGEST_VALUE]);

type Printer<T> = unsafe extern "C" fn(T, *mut u8, usize, *mut usize) -> u32;

pub(super) struct Printers {
    library: Library,
    namespace: &'static str,
}

impl Printers {
    /// `file` is the name of their library, which lies beside the one that holds `address`.
    pub fn beside(address: *const c_void, file: &str, namespace: &'static str) -> Option<Self> {
        let path = Library::file_of(address)?.parent().map(|folder: &Path| folder.join(file))?;
        // SAFETY: the library is a part of the runtime that the program has loaded.
        Some(Self { library: unsafe { Library::open_exactly(path) }?, namespace })
    }

    /// The printer of `ur_mem_flags_t` is `urPrintMemFlags`.
    ///
    /// # Safety
    /// `P` is that printer's type.
    unsafe fn of_type<P: Copy>(&self, ty: &str) -> Option<P> {
        let mut name = format!("{}Print", self.namespace);
        for word in ty.strip_prefix(self.namespace)?.strip_suffix("_t")?.split('_') {
            let mut letters = word.chars();
            name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            name.extend(letters);
        }
        // SAFETY: the caller vouches for the type.
        unsafe { self.library.function(&CString::new(name).ok()?) }
    }

    pub fn enumerator(&self, ty: &str, value: u32) -> Option<String> {
        // SAFETY: the printer of an enum takes its value.
        let name = unsafe {
            let print: Printer<u32> = self.of_type(ty)?;
            answer(|text, room, size| print(value, text, room, size))?
        };
        // For a value that it does not know, a printer writes prose.
        if name.starts_with(&self.namespace.to_ascii_uppercase()) { Some(name) } else { None }
    }

    /// The names of a struct's members, between commas.
    ///
    /// # Safety
    /// `ty` is a struct of more than two words.
    pub unsafe fn members(&self, ty: &str) -> Option<String> {
        // SAFETY: the struct is passed as `Zeroes` is, and a printer follows no null pointer.
        let text = unsafe {
            let print: Printer<Zeroes> = self.of_type(ty)?;
            answer(|text, room, size| print(Zeroes([0; _]), text, room, size))?
        };
        Some(names_in(text.split_once('{')?.1))
    }

    /// The names of a function's parameters, between commas. `None` unless that number and that name go together.
    pub fn parameters(&self, number: u32, name: &CStr) -> Option<String> {
        type Print = unsafe extern "C" fn(u32, *const *const Zeroes, *mut u8, usize, *mut usize) -> u32;
        let namespace = self.namespace;
        let enumerator = self.enumerator(&format!("{namespace}_function_t"), number)?.replace('_', "");
        let stem = name.to_str().ok()?.strip_prefix(namespace)?;
        if !enumerator.eq_ignore_ascii_case(&format!("{namespace}function{stem}")) {
            return None;
        }
        let zeroes = Zeroes([0; _]);
        let params = [&raw const zeroes; MOST_PARAMETERS];
        // SAFETY: this printer takes a pointer to each argument, and follows no null pointer.
        let text = unsafe {
            let print: Print = self.of_type(&format!("{namespace}_function_params_t"))?;
            answer(|text, room, size| print(number, params.as_ptr(), text, room, size))?
        };
        Some(names_in(&text))
    }
}

fn answer(print: impl FnOnce(*mut u8, usize, *mut usize) -> u32) -> Option<String> {
    let (mut text, mut size) = (vec![0; LONGEST_ANSWER], 0);
    if print(text.as_mut_ptr(), text.len(), &raw mut size) != 0 {
        return None;
    }
    Some(CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.to_owned())
}

/// `.a = 1, .b = {.c = 2}` gives `a,b`.
fn names_in(text: &str) -> String {
    let (mut outermost, mut depth) = (String::new(), 0usize);
    for letter in text.chars() {
        match letter {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outermost.push(letter),
            _ => {}
        }
    }
    let names = outermost.split(", ").filter_map(|item| Some(item.strip_prefix('.')?.split_once(" = ")?.0));
    names.collect::<Vec<_>>().join(",")
}

//! The names of kernels and other work: demangled, and shortened for tables.

use std::fmt;
use std::rc::Rc;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use foldhash::{HashMap, HashSet};
use zetrace_format::{decode, note};

use crate::model::roles::Activity;
use crate::model::{Command, Submission};

/// The demangler recurses a few times for each byte of a name at worst.
const LEVELS_FOR_A_BYTE: u32 = 4;
const STACK_FOR_A_LEVEL: usize = 8 << 10;
const LONGEST: usize = 1 << 16;

/// Demangling is slow, so each kernel's name is remembered.
#[derive(Default)]
pub(crate) struct Names(HashMap<Vec<u8>, Rc<str>>);

impl Names {
    pub fn of_symbol(&mut self, symbol: &[u8]) -> Rc<str> {
        if let Some(name) = self.0.get(symbol) {
            return name.clone();
        }
        let name: Rc<str> = demangle(symbol).unwrap_or_else(|| decode(symbol).into_owned()).into();
        self.0.insert(symbol.to_vec(), name.clone());
        name
    }

    pub fn of(&mut self, command: note::Command<'_>) -> Rc<str> {
        match command {
            note::Command::Kernel { name, .. } => self.of_symbol(name),
            note::Command::Copy { from, to, .. } => format!("copy {from} to {to}").into(),
            note::Command::Fill { to, .. } => format!("fill {to}").into(),
        }
    }

    /// As far as the calls tell.
    pub fn of_appended(&mut self, command: &Command) -> Rc<str> {
        match command.activity {
            Activity::Kernel if !command.kernel.symbol.is_empty() => self.of_symbol(&command.kernel.symbol),
            Activity::Kernel => "kernel".into(),
            Activity::Copy => "copy".into(),
            Activity::Fill => "fill".into(),
            Activity::Other => command.appended_by.function.clone(),
        }
    }

    /// What a wait waited for: the last few names, of which any may have taken the time.
    #[inline]
    pub fn of_awaited(&mut self, submissions: &[Submission]) -> Option<String> {
        const MOST: usize = 3;
        if submissions.is_empty() {
            return None;
        }
        let names = self.of_all(submissions);
        let (earlier, last) = names.split_at(names.len().saturating_sub(MOST));
        let more = if earlier.is_empty() { "" } else { "... + " };
        Some(format!("{more}{}", last.join(" + ")))
    }

    /// Each name once, in the order in which they last occur.
    pub fn of_all(&mut self, submissions: &[Submission]) -> Vec<Rc<str>> {
        let mut seen = HashSet::default();
        let mut names = Vec::from_iter(submissions.iter().rev().map(|it| self.of_appended(&it.command)));
        names.retain(|name| seen.insert(name.clone()));
        names.reverse();
        names
    }
}

/// The queue's short name, or its address if the trace lacks the submission.
pub(crate) fn queue_name(work: &note::Work<'_>, submission: Option<&Submission>) -> String {
    match submission {
        Some(submission) => submission.queue.to_string(),
        None => work.queue.to_string(),
    }
}

pub(crate) fn demangle(name: &[u8]) -> Option<String> {
    /// A short name can refer back to its own parts until it is gigabytes long.
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if self.0.len() > 16 * LONGEST { Err(fmt::Error) } else { self.0.write_str(text) }
        }
    }
    // Without the prefix, a kernel called `f` would be read as the type `float`.
    if !name.starts_with(b"_Z") || name.len() > LONGEST {
        return None;
    }
    let levels = 128 + LEVELS_FOR_A_BYTE * name.len() as u32;
    let demangle = || {
        let symbol = Symbol::new_with_options(name, &ParseOptions::default().recursion_limit(levels)).ok()?;
        let mut text = Bounded(String::new());
        symbol.structured_demangle(&mut text, &DemangleOptions::new().recursion_limit(levels)).ok()?;
        // SYCL names a kernel after the type that stands for it.
        Some(text.0.strip_prefix("typeinfo name for ").unwrap_or(&text.0).to_owned())
    };
    let thread = std::thread::Builder::new().stack_size(levels as usize * STACK_FOR_A_LEVEL);
    std::thread::scope(|scope| thread.spawn_scoped(scope, demangle).ok()?.join().ok()?)
}

/// Cuts names to `width` characters. Namespaces go first, and what tells a name from the most similar one stays.
pub(crate) fn shorten(names: &[&str], width: usize) -> Vec<String> {
    let mut shorter: Vec<Vec<char>> = names.iter().map(|name| without_namespaces(name, width)).collect();
    let mut owners = HashMap::<Vec<char>, Vec<usize>>::default();
    for (place, name) in shorter.iter().enumerate() {
        owners.entry(name.clone()).or_default().push(place);
    }
    for places in
        owners.values().filter(|places| places.iter().any(|&place| names[place] != names[places[0]]))
    {
        for &place in places {
            shorter[place] = names[place].chars().collect();
        }
    }
    let mut sorted = Vec::from_iter(&shorter);
    sorted.sort();
    sorted.dedup();
    let cut = |name: &Vec<char>| {
        if name.len() <= width {
            return String::from_iter(name);
        }
        // The most similar names are its neighbours in order.
        let place = sorted.partition_point(|other| *other < name);
        let neighbours =
            [place.checked_sub(1), Some(place + 1)].into_iter().filter_map(|place| sorted.get(place?));
        let shared = neighbours
            .map(|other| name.iter().zip(*other).take_while(|(a, b)| a == b).count())
            .max()
            .unwrap_or(0);
        let (head, tail) = (width / 2, width.saturating_sub(width / 2 + 2));
        if shared + tail / 2 < width {
            return String::from_iter(name[..width.saturating_sub(1)].iter().chain(&['…']));
        }
        let start = shared.saturating_sub(tail / 2).min(name.len() - tail);
        let end = if start + tail < name.len() { "…" } else { "" };
        format!("{}…{}{end}", String::from_iter(&name[..head]), String::from_iter(&name[start..start + tail]))
    };
    shorter.iter().map(cut).collect()
}

fn without_namespaces(name: &str, width: usize) -> Vec<char> {
    if name.chars().count() <= width {
        return name.chars().collect();
    }
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut kept = String::new();
    for part in name.split_inclusive("::") {
        match part.strip_suffix("::").filter(|scope| scope.ends_with(is_in_word)) {
            Some(scope) => kept += scope.trim_end_matches(is_in_word),
            None => kept += part,
        }
    }
    kept.chars().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Printable;

    fn name(name: &[u8]) -> String {
        Names::default().of_symbol(name).to_string()
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(name(b"_ZN4math5saxpyEPfi"), "math::saxpy(float*, int)");
        assert_eq!(name(b"_ZTSN4math3AddIfEE"), "math::Add<float>");
        assert_eq!(name(b"f"), "f");
        assert_eq!(name(b"_Z"), "_Z");
    }

    #[test]
    fn names_are_demangled_at_any_depth() {
        let symbol = format!("_ZTS{}4leaf{}", "3negI".repeat(500), "E".repeat(500));
        assert!(name(symbol.as_bytes()).starts_with(&format!("{}leaf>", "neg<".repeat(500))));
    }

    #[test]
    fn hostile_names_stay_text() {
        let hostile = name(b"a\"\\\n\x1b[2J\xff\xe2\x80\xae\xc3\xa9");
        assert_eq!(Printable(&hostile).to_string(), r#"a"\\n\u{1b}[2J\xff\u{202e}é"#);
    }

    #[test]
    fn shortened_names_keep_what_tells_them_apart() {
        let long = |last| {
            format!(
                "lib::detail::apply<{}, lib::{last}<float>, int, int, int>",
                ["lib::Indexer"; 9].join(", ")
            )
        };
        let (add, multiply) = (long("Add"), long("Multiply"));
        let short = shorten(
            &[
                &add,
                &multiply,
                "lib::scale",
                "one::very_long_name_of_a_kernel_indeed_x",
                "two::very_long_name_of_a_kernel_indeed_x",
            ],
            36,
        );
        assert!(short.iter().all(|name| name.chars().count() <= 36), "{short:?}");
        assert!(
            short[0].starts_with("apply<") && short[0].contains("Add") && short[1].contains("Multiply"),
            "{short:?}"
        );
        assert!(
            short[2] == "lib::scale" && short[3].starts_with("one") && short[4].starts_with("two"),
            "{short:?}"
        );
    }
}

//! The names of kernels and functions: demangled, and shortened for tables.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use foldhash::HashMap;

/// The demangler recurses a few times for each byte of a name at worst.
const LEVELS_FOR_A_BYTE: u32 = 4;
const STACK_FOR_A_LEVEL: usize = 8 << 10;
const LONGEST: usize = 1 << 16;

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
    let stack = levels as usize * STACK_FOR_A_LEVEL;
    stacker::maybe_grow(stack, stack, demangle)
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
    use crate::show::text::Printable;

    fn name(name: &[u8]) -> String {
        demangle(name).unwrap_or_else(|| zetrace_format::decode(name).into_owned())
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

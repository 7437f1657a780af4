//! Notes that would not be read as their author meant them.

use super::Lint;
use super::keys::is_near;
use crate::diagnostic::Diagnostic;
use crate::front::yaml::Entry;
use crate::syntax::Notes;

const WORDS: [&str; 9] =
    ["in", "out", "optional", "release", "retain", "alloc", "borrowed", "status", "address"];
/// The notes with arguments, other than a range, and how each is written.
const FORMS: [(&str, &str); 7] = [
    ("bytes", "[bytes(size)]"),
    ("filled", "[filled(pCount)]"),
    ("pairs", "[pairs]"),
    ("tag", "[tag(ENUMERATOR)]"),
    ("tagged_by", "[tagged_by(type)]"),
    ("text", "[text]` or `[text(length)]"),
    ("typename", "[typename(selector, size)]"),
];
const RANGE_HELP: &str = "write `[range(0, count)]` or `[range(0, *pCount)]`";

impl Lint<'_> {
    pub(super) fn notes(&mut self, entry: &Entry, description: &str) {
        let (words, prose) = Notes::split(description);
        for word in &words {
            let Some(fault) = word_fault(entry, word) else { continue };
            self.report(fault);
            // The rest of a faulty range would count as more faults.
            if word.contains('(') {
                break;
            }
        }
        if prose.starts_with('[') {
            self.report(entry.error("a note has no closing `]`"));
        } else if let Some((at, _)) =
            prose.match_indices('[').take(100).find(|&(at, _)| adds_to(description, &prose[at..]))
        {
            let note = prose[at..].split_inclusive(']').next().unwrap_or_default();
            let message = format_args!("the note `{note}` follows the prose, where notes are not read");
            // Prose may also mention a note, but seldom without any note of its own.
            let fault =
                if words.is_empty() { entry.error(message) } else { entry.error(message).into_warning() };
            self.report(fault.help("put all notes at the start of `desc`"));
        }
    }
}

/// Whether the notes that open `late` would change those that open `description`.
fn adds_to(description: &str, late: &str) -> bool {
    let (own, late) = (Notes::parse(description), Notes::parse(late));
    late != Notes::default() && late != own
}

fn word_fault(entry: &Entry, word: &str) -> Option<Diagnostic> {
    if Notes::is_note(word) || is_range_of_values(word) {
        return None;
    }
    let error = entry.error(format_args!("unknown note `[{word}]`"));
    if let Some((name, _)) = word.split_once(['(', ' ', ':', '='])
        && is_near(name, "range")
    {
        return Some(error.help(RANGE_HELP));
    }
    if let Some((name, _)) = word.split_once('(')
        && let Some((_, form)) = FORMS.iter().find(|(known, _)| is_near(name, known))
    {
        return Some(error.help(format_args!("write `{form}`")));
    }
    let is_meant = |known: &str| is_near(word, known) || word.eq_ignore_ascii_case(&format!("{known}put"));
    let meant = match WORDS.into_iter().find(|known| is_meant(known)) {
        Some(known) => known,
        None if is_meant("inout") || is_meant("outin") => "in,out",
        None if word.eq_ignore_ascii_case("opt") => "optional",
        None => {
            let warning =
                Diagnostic::warning(&entry.origin, format_args!("unknown note `[{word}]` is ignored"));
            return Some(warning.help(format_args!(
                "the notes are {}, range, {}",
                WORDS.join(", "),
                FORMS.map(|(name, _)| name).join(", ")
            )));
        }
    };
    Some(error.help(format_args!("is it meant to be `[{meant}]`?")))
}

/// Such as `range(0.0, 1.0)`, which says nothing about memory.
fn is_range_of_values(word: &str) -> bool {
    let bounds = word.strip_prefix("range(").and_then(|text| text.strip_suffix(')')?.split_once(','));
    bounds.is_some_and(|(low, high)| [low, high].iter().all(|bound| bound.trim().parse::<f64>().is_ok()))
}

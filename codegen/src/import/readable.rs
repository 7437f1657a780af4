//! Parses as much as the parser can read. Headers are full of gcc's extensions, in places that we do not need.

use std::ops::Range;

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, parse_preprocessed};

use crate::diagnostic::{Diagnostic, Origin};
use crate::syntax::is_name_character;

/// Each costs a whole parse.
const MOST_SKIPPED: usize = 40;

/// Gives the tree, and the file and line of each declaration that was skipped. Offsets stay those of `text`.
pub(super) fn parse(text: &str) -> Result<(TranslationUnit, Vec<(String, usize)>), Diagnostic> {
    let tokens = tokens(text);
    let (mut readable, ends) = without_needless_parts(text, &tokens);
    let mut skipped = Vec::new();
    loop {
        let error = match parse_preprocessed(&Config::with_gcc(), String::from_utf8_lossy(&readable).into()) {
            Ok(parsed) => return Ok((parsed.unit, skipped)),
            Err(error) => error,
        };
        let (place, _) = error.get_location();
        skipped.push((place.file.to_owned(), place.line));
        let at = ends.partition_point(|&end| tokens[end].end <= error.offset);
        if skipped.len() > MOST_SKIPPED || at == ends.len() {
            let (file, line) = &skipped[0];
            let message = format_args!("the C parser cannot read line {line}, nor what follows");
            return Err(Diagnostic::error(&Origin::path(file.as_ref()), message)
                .help("`-D NAME=` defines a keyword away that only some compilers know"));
        }
        let first = if at == 0 { 0 } else { ends[at - 1] + 1 };
        blank(&mut readable, &tokens[first..=ends[at]]);
    }
}

/// Blanks the bodies of functions, and attributes before a tag, whose effect the compiler is asked for.
/// Also gives the last token of each declaration.
fn without_needless_parts(text: &str, tokens: &[Range<usize>]) -> (Vec<u8>, Vec<usize>) {
    let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.clone()]);
    let closing = |opening: usize| {
        let mut depth = 0;
        let closes = |at: &usize| {
            depth += i32::from(matches!(word(*at), "(" | "{")) - i32::from(matches!(word(*at), ")" | "}"));
            depth <= 0
        };
        (opening..tokens.len()).find(closes).unwrap_or(tokens.len() - 1)
    };
    let (mut readable, mut ends) = (text.as_bytes().to_vec(), Vec::new());
    let (mut at, mut depth, mut previous) = (0, 0, "");
    while at < tokens.len() {
        match (previous, word(at)) {
            ("struct" | "union" | "enum", "__attribute__") => {
                let end = closing(at + 1);
                blank(&mut readable, &tokens[at..=end]);
                at = end + 1;
                continue;
            }
            (")", "{") if depth == 0 => {
                let end = closing(at).max(at + 1);
                blank(&mut readable, &tokens[at + 1..end]);
                ends.push(end.min(tokens.len() - 1));
                at = end;
            }
            (_, "{") => depth += 1,
            (_, "}") => depth -= 1,
            (_, ";") if depth == 0 => ends.push(at),
            _ => {}
        }
        previous = word(at);
        at += 1;
    }
    (readable, ends)
}

/// Words, literals and single characters, outside the preprocessor's own lines.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let (mut tokens, mut offset) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let mut characters = line.char_indices().peekable();
        while let Some((start, first)) = characters.next().filter(|_| !line.starts_with('#')) {
            if first == '"' || first == '\'' {
                while let Some((_, next)) = characters.next().filter(|(_, next)| *next != first) {
                    characters.next_if(|_| next == '\\');
                }
            }
            while characters
                .next_if(|(_, next)| is_name_character(first) && is_name_character(*next))
                .is_some()
            {}
            if !first.is_whitespace() {
                tokens.push(offset + start..offset + characters.peek().map_or(line.len(), |(end, _)| *end));
            }
        }
        offset += line.len();
    }
    tokens
}

fn blank(text: &mut [u8], tokens: &[Range<usize>]) {
    for token in tokens {
        text[token.clone()].fill(b' ');
    }
}

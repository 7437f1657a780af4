//! The bracketed notes that open a description: `[in][optional][range(0, count)]`.

use std::fmt;

use super::Ident;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Direction {
    #[default]
    In,
    Out,
    InOut,
}

/// How many elements a pointer leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    Fixed(u32),
    /// The value of a sibling.
    Field(Ident),
    /// The value that a sibling points to.
    Pointee(Ident),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub start: u32,
    pub end: Count,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Notes {
    pub direction: Direction,
    pub optional: bool,
    pub release: bool,
    pub range: Option<Range>,
}

impl Notes {
    /// The sibling that holds the length of this array.
    pub fn count_field(&self) -> Option<&Ident> {
        match &self.range.as_ref()?.end {
            Count::Fixed(_) => None,
            Count::Field(name) | Count::Pointee(name) => Some(name),
        }
    }

    /// Other brackets, and the prose after them, are passed over.
    pub fn parse(description: &str) -> Self {
        let (mut notes, mut reads, mut writes) = (Self::default(), false, false);
        for word in Self::split(description).0 {
            reads |= word == "in";
            writes |= word == "out";
            notes.optional |= word == "optional";
            notes.release |= word == "release";
            if word.starts_with("range(") {
                notes.range = Range::parse(word);
            }
        }
        if writes {
            notes.direction = if reads { Direction::InOut } else { Direction::Out };
        }
        notes
    }

    /// The words in the opening brackets, and the prose. A range is one word.
    pub fn split(description: &str) -> (Vec<&str>, &str) {
        let (mut words, mut rest) = (Vec::new(), description.trim_start());
        while let Some((note, after)) = rest.strip_prefix('[').and_then(|text| text.split_once(']')) {
            if note.starts_with("range(") && note.ends_with(')') {
                words.push(note);
            } else {
                words.extend(note.split(',').map(str::trim));
            }
            rest = after.trim_start();
        }
        (words, rest)
    }
}

impl Range {
    /// `None` for a range of values, such as `range(0.0, 1.0)`.
    pub fn parse(word: &str) -> Option<Self> {
        let (start, end) = word.strip_prefix("range(")?.strip_suffix(')')?.split_once(',')?;
        let end = end.trim().trim_matches('`');
        let end = match (end.parse(), end.strip_prefix('*')) {
            (Ok(count), _) => Count::Fixed(count),
            (_, Some(pointer)) => Count::Pointee(pointer.parse().ok()?),
            (_, None) => Count::Field(end.parse().ok()?),
        };
        Some(Self { start: start.trim().parse().ok()?, end })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(count) => write!(f, "{count}"),
            Self::Field(name) => write!(f, "{name}"),
            Self::Pointee(name) => write!(f, "*{name}"),
        }
    }
}

impl fmt::Display for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.direction {
            Direction::In => "[in]",
            Direction::Out => "[out]",
            Direction::InOut => "[in,out]",
        })?;
        f.write_str(if self.optional { "[optional]" } else { "" })?;
        f.write_str(if self.release { "[release]" } else { "" })?;
        self.range.as_ref().map_or(Ok(()), |Range { start, end }| write!(f, "[range({start}, {end})]"))
    }
}

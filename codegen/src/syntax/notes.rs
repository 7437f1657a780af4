//! The bracketed notes that open a description: `[in][optional][range(0, count)]`.

use std::fmt;
use std::str::FromStr;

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

/// What lies behind a pointer, where its type does not say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    /// Nothing that may be read.
    Address,
    /// As many bytes as a sibling says.
    Bytes(Ident),
    /// Text up to a zero, and no longer than a sibling says. For an array of texts the sibling is an array too.
    Text(Option<Ident>),
    /// Keys and values, up to a key of zero. The enum has further names for keys.
    Pairs(Option<Ident>),
    /// `size` bytes, of the type that goes with the enumerator in `selector`.
    Typed { selector: Ident, size: Ident },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Notes {
    pub direction: Direction,
    pub optional: bool,
    pub release: bool,
    pub retain: bool,
    /// The caller gets objects that it must release.
    pub alloc: bool,
    /// The function writes its result code here.
    pub status: bool,
    pub range: Option<Range>,
    pub contents: Option<Contents>,
    /// The sibling through which the call says how much of an output it has filled.
    pub filled: Option<Ident>,
    /// Of a union: the sibling that says which member is in use.
    pub tagged_by: Option<Ident>,
    /// Of a union's member: the enumerator that selects it.
    pub tag: Option<Ident>,
}

impl Notes {
    /// The sibling that holds the length of this array.
    pub fn count_field(&self) -> Option<&Ident> {
        match &self.range.as_ref()?.end {
            Count::Fixed(_) => None,
            Count::Field(name) | Count::Pointee(name) => Some(name),
        }
    }

    /// Every sibling that the notes name.
    pub fn siblings(&self) -> Vec<&Ident> {
        let mut names = Vec::from_iter(self.count_field());
        names.extend(self.filled.iter().chain(&self.tagged_by));
        match &self.contents {
            Some(Contents::Bytes(name) | Contents::Text(Some(name))) => names.push(name),
            Some(Contents::Typed { selector, size }) => names.extend([selector, size]),
            _ => {}
        }
        names
    }

    /// Other brackets, and the prose after them, are passed over.
    pub fn parse(description: &str) -> Self {
        Self::default().with(description)
    }

    /// These notes, and those of the description in place of any that they contradict.
    pub fn with(mut self, description: &str) -> Self {
        let words = Self::split(description).0;
        if words.iter().any(|word| matches!(*word, "in" | "out") || word.starts_with("range(")) {
            self.contents = None;
        }
        self.direction = match (words.contains(&"in"), words.contains(&"out")) {
            (true, true) => Direction::InOut,
            (true, false) => Direction::In,
            (false, true) => Direction::Out,
            (false, false) => self.direction,
        };
        for word in words {
            self.add(word);
        }
        self
    }

    pub fn is_note(word: &str) -> bool {
        Self::default().add(word).is_some()
    }

    /// `None` for a word that is no note.
    fn add(&mut self, word: &str) -> Option<()> {
        let (name, arguments) = word.strip_suffix(')').and_then(|text| text.split_once('(')).unzip();
        let arguments: Vec<_> = arguments.into_iter().flat_map(|list| list.split(',')).collect();
        let ident = |text: &str| text.trim().parse::<Ident>().ok();
        match (name.unwrap_or(word), &arguments[..]) {
            ("in" | "out", []) => {}
            ("optional", []) => self.optional = true,
            ("release", []) => self.release = true,
            ("retain", []) => self.retain = true,
            ("alloc", []) => self.alloc = true,
            ("borrowed", []) => (self.alloc, self.retain, self.release) = (false, false, false),
            ("status", []) => self.status = true,
            ("range", _) => self.range = Some(Range::parse(word)?),
            ("address", []) => self.contents = Some(Contents::Address),
            ("bytes", [size]) => self.contents = Some(Contents::Bytes(ident(size)?)),
            ("text", []) => self.contents = Some(Contents::Text(None)),
            ("text", [length]) => self.contents = Some(Contents::Text(Some(ident(length)?))),
            ("pairs", []) => self.contents = Some(Contents::Pairs(None)),
            ("pairs", [keys]) => self.contents = Some(Contents::Pairs(Some(ident(keys)?))),
            ("typename", [selector, size]) => {
                self.contents = Some(Contents::Typed { selector: ident(selector)?, size: ident(size)? });
            }
            ("filled", [count]) => self.filled = Some(ident(count)?),
            ("tagged_by", [selector]) => self.tagged_by = Some(ident(selector)?),
            ("tag", [enumerator]) => self.tag = Some(ident(enumerator)?),
            _ => return None,
        }
        Some(())
    }

    /// The words in the opening brackets, and the prose. A note with arguments is one word.
    pub fn split(description: &str) -> (Vec<&str>, &str) {
        let (mut words, mut rest) = (Vec::new(), description.trim_start());
        while let Some((note, after)) = rest.strip_prefix('[').and_then(|text| text.split_once(']')) {
            if note.ends_with(')') && note.split_once('(').is_some_and(|(name, _)| !name.contains(',')) {
                words.push(note);
            } else {
                words.extend(note.split(',').map(str::trim));
            }
            rest = after.trim_start();
        }
        (words, rest)
    }
}

/// Strict, unlike [`Notes::parse`]: the text is notes and nothing else.
#[derive(Clone, Debug)]
pub(crate) struct OnlyNotes(pub String);

impl FromStr for OnlyNotes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (words, prose) = Notes::split(text);
        match words.iter().find(|word| !Notes::is_note(word)) {
            Some(word) => Err(format!("unknown note `[{word}]`")),
            None if words.is_empty() || !prose.is_empty() => {
                Err("expected notes, such as `[out][alloc]`".into())
            }
            None => Ok(Self(text.into())),
        }
    }
}

impl fmt::Display for OnlyNotes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Range {
    /// `None` for a range of values, such as `range(0.0, 1.0)`.
    fn parse(word: &str) -> Option<Self> {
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

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address => f.write_str("address"),
            Self::Bytes(size) => write!(f, "bytes({size})"),
            Self::Text(None) => f.write_str("text"),
            Self::Text(Some(length)) => write!(f, "text({length})"),
            Self::Pairs(None) => f.write_str("pairs"),
            Self::Pairs(Some(keys)) => write!(f, "pairs({keys})"),
            Self::Typed { selector, size } => write!(f, "typename({selector}, {size})"),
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
        let Self { optional, release, retain, alloc, status, .. } = *self;
        for (word, is_set) in [
            ("optional", optional),
            ("release", release),
            ("retain", retain),
            ("alloc", alloc),
            ("status", status),
        ] {
            if is_set {
                write!(f, "[{word}]")?;
            }
        }
        if let Some(Range { start, end }) = &self.range {
            write!(f, "[range({start}, {end})]")?;
        }
        if let Some(contents) = &self.contents {
            write!(f, "[{contents}]")?;
        }
        for (word, name) in [("filled", &self.filled), ("tagged_by", &self.tagged_by), ("tag", &self.tag)] {
            if let Some(name) = name {
                write!(f, "[{word}({name})]")?;
            }
        }
        Ok(())
    }
}

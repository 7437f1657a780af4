//! What the headers declare, in C's own terms.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::syntax::Primitive;

#[derive(Default)]
pub(super) struct Declared {
    /// In order, each once.
    pub functions: Vec<Function>,
    pub typedefs: HashMap<String, Ty>,
    pub records: Vec<Record>,
    pub enums: Vec<Enum>,
    /// Integer expressions, whose values only the compiler knows for sure.
    pub questions: Vec<String>,
    pub answers: Vec<Option<i128>>,
}

/// A place in [`Declared::questions`].
#[derive(Clone, Copy)]
pub(super) struct Question(usize);

pub(super) struct Function {
    /// Its symbol.
    pub name: String,
    pub prototype: Prototype,
    pub is_static: bool,
    pub file: Arc<Path>,
}

#[derive(Clone)]
pub(super) struct Prototype {
    pub returns: Ty,
    pub params: Vec<(Option<String>, Ty)>,
    /// Why no wrapper can pass the arguments on, whatever their types.
    pub obstacle: Option<&'static str>,
}

#[derive(Clone)]
pub(super) struct Ty {
    pub kind: Kind,
    pub is_const: bool,
}

#[derive(Clone)]
pub(super) enum Kind {
    Primitive(Primitive),
    Typedef(String),
    /// A place in [`Declared::records`].
    Record(usize),
    /// A place in [`Declared::enums`].
    Enum(usize),
    Pointer(Box<Ty>),
    Array(Box<Ty>, Option<Question>),
    Function(Box<Prototype>),
    /// What the dialect has no word for, as a noun.
    Unsupported(&'static str),
}

/// What a struct, a union or an enum is called.
#[derive(Default)]
pub(super) struct Names {
    /// With its keyword.
    pub tag: Option<String>,
    /// The first typedef that stands for the type itself.
    pub typedef: Option<String>,
}

pub(super) struct Record {
    pub names: Names,
    pub is_union: bool,
    /// Empty while it is incomplete.
    pub members: Vec<(String, Ty)>,
    pub file: Arc<Path>,
    /// Zero if it is packed or aligned otherwise than its members ask.
    pub is_plain: Option<Question>,
}

pub(super) struct Enum {
    pub names: Names,
    pub entries: Vec<(String, Question)>,
    pub size: Option<Question>,
}

impl From<Kind> for Ty {
    fn from(kind: Kind) -> Self {
        Self { kind, is_const: false }
    }
}

impl Names {
    /// As C code can write the type.
    pub fn spelling(&self) -> Option<&str> {
        self.typedef.as_deref().or(self.tag.as_deref())
    }

    pub fn plain(&self) -> Option<&str> {
        self.spelling()?.split(' ').next_back()
    }
}

impl Declared {
    pub fn ask(&mut self, expression: String) -> Question {
        self.questions.push(expression);
        Question(self.questions.len() - 1)
    }

    pub fn answer(&self, question: Question) -> Option<i128> {
        self.answers[question.0]
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.typedefs.contains_key(name)
            || self.functions.iter().any(|function| function.name == name)
            || self.records.iter().any(|record| record.names.plain() == Some(name))
    }

    /// Looks through typedefs.
    pub fn resolve<'a>(&'a self, mut ty: &'a Ty) -> &'a Kind {
        while let Kind::Typedef(name) = &ty.kind {
            ty = &self.typedefs[name];
        }
        &ty.kind
    }

    pub fn is_const(&self, ty: &Ty) -> bool {
        ty.is_const || matches!(&ty.kind, Kind::Typedef(name) if self.is_const(&self.typedefs[name]))
    }

    /// What keeps a value of this type from being described, as a noun. Any pointer can be described.
    pub fn obstacle(&self, ty: &Ty) -> Option<&'static str> {
        match self.resolve(ty) {
            Kind::Unsupported(what) => Some(what),
            Kind::Function(_) => Some("a function"),
            Kind::Array(element, length) => match length.and_then(|length| self.answer(length)) {
                Some(1..) => self.obstacle(element),
                _ => Some("a struct with an array of no fixed length"),
            },
            &Kind::Record(place) => {
                let Record { members, is_plain, .. } = &self.records[place];
                if members.is_empty() {
                    return Some("an incomplete struct");
                }
                let is_packed = is_plain.is_some_and(|question| self.answer(question) != Some(1));
                let inner = members.iter().find_map(|(_, member)| self.obstacle(member));
                inner.or(is_packed.then_some("a packed or aligned struct"))
            }
            _ => None,
        }
    }

    /// What is said of a function that cannot be described.
    pub fn obstacle_to_calls(&self, prototype: &Prototype) -> Option<String> {
        let takes = prototype.params.iter().find_map(|(_, ty)| self.obstacle(ty));
        let returns = self.obstacle(&prototype.returns).map(|what| format!("returns {what}"));
        prototype.obstacle.map(String::from).or(takes.map(|what| format!("takes {what}"))).or(returns)
    }

    /// Asks what attributes and pragmas may have changed.
    pub fn ask_for_layouts(&mut self) {
        for place in 0..self.enums.len() {
            let question = self.enums[place].names.spelling().map(|ty| format!("sizeof({ty})"));
            self.enums[place].size = question.map(|text| self.ask(text));
        }
        for place in 0..self.records.len() {
            let question = self.records[place].compare_with_plain_twin();
            self.records[place].is_plain = question.map(|text| self.ask(text));
        }
    }
}

impl Record {
    fn compare_with_plain_twin(&self) -> Option<String> {
        let (ty, (last, _)) = (self.names.spelling()?, self.members.last()?);
        let member = |(name, _): &(String, Ty)| format!("__typeof__((({ty}*)0)->{name}) {name};");
        let members: String = self.members.iter().map(member).collect();
        let twin = format!("{} {{ {members} }}", if self.is_union { "union" } else { "struct" });
        Some(format!(
            "sizeof({ty}) == sizeof({twin}) && _Alignof({ty}) == _Alignof({twin}) \
             && __builtin_offsetof({ty}, {last}) == __builtin_offsetof({twin}, {last})"
        ))
    }
}

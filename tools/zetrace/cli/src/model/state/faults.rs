//! The rules that a program can break, and what keeps a trace from showing whether they hold.

use std::fmt::{self, Display};
use std::rc::Rc;

use zetrace_format::Call;
use zetrace_format::schema::{Schema, Shape};

use super::objects::{CallSite, Object};
use super::roles::Typed;

#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    UseAfterDestroy,
    DoubleFree,
    WrongContext,
    WrongStype,
    PendingWork,
    EndlessWait,
    Leak,
}

/// Something that a trace lacks.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    NoCalls,
    LostCalls,
    Damaged,
    Paused,
    /// A filter has left out functions that change objects or work.
    FilteredChanges,
    /// It has left out only others.
    Filtered,
    PartialLayer,
    StillRunning,
    /// A call has an unknown handle or address, which may be that of a released object that is forgotten.
    LongGone,
    /// Each of these has the name of an API or a function.
    NoLifetimes(String),
    GuessedLifetimes(String),
    Undecoded(String),
    HiddenWork(String),
    NoMeaning(String),
    CutInputs(String),
    CutOutputs(String),
}

impl Doubt {
    /// Whether calls that change objects may be missing anywhere.
    pub fn is_gap(&self) -> bool {
        matches!(
            self,
            Self::LostCalls | Self::Damaged | Self::Paused | Self::FilteredChanges | Self::PartialLayer
        )
    }

    /// Whether a finding of this rule may be false.
    pub fn misleads(&self, rule: Rule) -> bool {
        match self {
            Self::Undecoded(_) | Self::HiddenWork(_) | Self::NoMeaning(_) | Self::CutInputs(_) => {
                matches!(rule, Rule::PendingWork | Rule::EndlessWait)
            }
            _ => self.is_gap() && rule != Rule::WrongStype,
        }
    }

    /// Whether a breach of this rule may go unseen.
    pub fn hides(&self, rule: Rule) -> bool {
        match self {
            Self::NoLifetimes(_) | Self::GuessedLifetimes(_) | Self::CutOutputs(_) => {
                matches!(rule, Rule::UseAfterDestroy | Rule::DoubleFree | Rule::Leak)
            }
            Self::HiddenWork(_) | Self::NoMeaning(_) | Self::CutInputs(_) => self.misleads(rule),
            Self::LongGone => matches!(rule, Rule::UseAfterDestroy | Rule::DoubleFree),
            Self::StillRunning => rule == Rule::Leak,
            _ => true,
        }
    }
}

impl Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SKIPPED: &str = "so lifetimes and pending work are not checked";
        const NO_WORK: &str = "pending work is not checked after";
        match self {
            Self::NoCalls => write!(f, "the trace has no calls"),
            Self::LostCalls => write!(f, "calls were lost, {SKIPPED}"),
            Self::Damaged => write!(f, "a file is damaged, {SKIPPED}"),
            Self::Paused => write!(f, "the trace was recorded with --paused, {SKIPPED}"),
            Self::FilteredChanges => write!(f, "the trace was recorded with a filter, {SKIPPED}"),
            Self::Filtered => write!(
                f,
                "the trace was recorded with a filter, and the calls that it left out are not checked"
            ),
            Self::PartialLayer => {
                write!(f, "the layer leaves out functions that change objects or work, {SKIPPED}")
            }
            Self::StillRunning => {
                write!(f, "the program is still running, so it may yet release its objects")
            }
            Self::LongGone => write!(
                f,
                "a call has an unknown object, which may be one that was released too long ago to be remembered"
            ),
            Self::NoLifetimes(api) => write!(
                f,
                "nothing says which functions of `{api}` release objects, so lifetimes are not checked"
            ),
            Self::GuessedLifetimes(api) => write!(
                f,
                "which functions of `{api}` make and release objects is partly a guess; confirm it in meaning.toml"
            ),
            Self::Undecoded(function) => write!(f, "{NO_WORK} {function}, whose arguments are not recorded"),
            Self::HiddenWork(function) => {
                write!(f, "{NO_WORK} {function}, since calls do not show what then runs")
            }
            Self::NoMeaning(function) => write!(f, "{NO_WORK} {function}, since nothing says what that does"),
            Self::CutInputs(function) => {
                write!(f, "{NO_WORK} {function}, one of whose lists is not recorded whole")
            }
            Self::CutOutputs(function) => write!(
                f,
                "not all the objects that {function} made are recorded, and the rest are not checked"
            ),
        }
    }
}

pub(crate) struct Fault {
    pub rule: Rule,
    pub text: String,
    /// The other call that is involved, and what it did.
    pub earlier: Option<(&'static str, CallSite)>,
}

pub(super) fn use_after_release(object: &Object, is_released_again: bool) -> Option<Fault> {
    let release = object.released_by.get().filter(|_| !object.is_kept(is_released_again))?;
    let (rule, text) = if is_released_again {
        (Rule::DoubleFree, format!("{object} is released twice"))
    } else {
        (Rule::UseAfterDestroy, format!("{object} is used after it was destroyed"))
    };
    Some(Fault { rule, text, earlier: Some(("released by", release.clone())) })
}

/// The first object that has a context sets it.
pub(super) fn mixed_contexts<'a>(objects: impl Iterator<Item = &'a Rc<Object>>) -> Option<Fault> {
    let mut placed = objects.filter_map(|object| Some((object, object.context()?)));
    let (first, context) = placed.next()?;
    let (stranger, other) = placed.find(|(_, other)| other.address != context.address)?;
    let place =
        if Rc::ptr_eq(first, context) { context.to_string() } else { format!("{first} of {context}") };
    Some(Fault {
        rule: Rule::WrongContext,
        text: format!("{stranger} belongs to {other}, and is used with {place}"),
        earlier: stranger.birth.made_by.clone().map(|call| ("made by", call)),
    })
}

pub(super) fn wrong_stype(typed: &Typed, schema: &Schema, call: &Call<'_>) -> Option<Fault> {
    let found = typed.wrong_stype(schema, call)?;
    let Shape::Struct(members) = &schema[typed.ty].is else { return None };
    let Shape::Enum(names) = &schema[members.first()?.ty].is else { return None };
    let name = |stype: u32| names.get(&stype.into()).cloned().unwrap_or(format!("{stype:#x}"));
    let param = &call.function.params[typed.param].name;
    let text = format!("`{param}` has the stype {}, and must have {}", name(found), name(typed.stypes[0]));
    Some(Fault { rule: Rule::WrongStype, text, earlier: None })
}

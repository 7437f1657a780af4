//! What functions do, as `meaning.toml` says it and a schema stores it. `docs/meaning.md` explains each key.
#![allow(missing_docs, reason = "each item is a key of that page")]

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Operand, is_default};

/// Declares tables in which an unknown key is an error, and from which an absent key is left out.
macro_rules! tables {
    ($($(#[$doc:meta])* pub struct $name:ident {
        $($required:ident: $required_type:ty,)*
        $(?$optional:ident: $optional_type:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            $(pub $required: $required_type,)*
            $(#[serde(default, skip_serializing_if = "is_default")] pub $optional: $optional_type,)*
        }

        impl $name {
            /// Takes each key that `later` has.
            pub fn overlay(&mut self, later: &Self) {
                $(self.$required.clone_from(&later.$required);)*
                $(if !is_default(&later.$optional) {
                    self.$optional.clone_from(&later.$optional);
                })*
            }
        }
    )*};
}

type Optional = Option<Operand>;

tables! {
    /// What holds for a whole API.
    pub struct Rules {
        ?types: Types,
        ?tables: BTreeMap<String, BTreeMap<String, u64>>,
        // The values of the names in expressions that no type of the schema has.
        ?constants: BTreeMap<String, i64>,
        // Of the API's own result type, besides the manifest's.
        ?codes: Codes,
        ?also_chained: Vec<String>,
        ?ignores_stype: bool,
        ?standing: Option<Standing>,
        // Whether the layer leaves out a function that changes objects or work.
        ?is_partial: bool,
    }

    pub struct Types {
        ?contexts: Vec<String>,
        ?queues: Vec<String>,
        ?events: Vec<String>,
        ?memory: Vec<String>,
        ?addresses: Vec<String>,
    }

    /// The handles of the queues that exist without being made.
    pub struct Standing {
        ?default_queue: Option<u64>,
        ?thread_queue: Option<u64>,
    }

    /// What one function does.
    pub struct Meaning {
        ?submits: Option<Submits>,
        ?launches: Option<Launches>,
        ?copies: Option<Transfer>,
        ?fills: Option<Transfer>,
        ?calls_back: Option<CallsBack>,
        ?hides_work: bool,
        ?waits: Option<Waits>,
        ?polls: Option<Polls>,
        ?flushes: Optional,
        ?signals: Optional,
        ?resets: Optional,
        ?selects: Optional,
        ?pushes: Optional,
        ?pops: bool,
        ?sets: Option<Sets>,
        ?reaches: Option<Reaches>,
        ?names: Option<Names>,
        ?creates: Option<Creates>,
        ?allocates: Option<Allocates>,
        ?maps: Option<Maps>,
        ?frees: Option<Frees>,
        ?fails: Option<Fails>,
        ?probes: Vec<String>,
        ?unread: Vec<String>,
        // Whether `fails`, or `creates` and `frees`, come from under `[guess]`.
        ?guesses_failure: bool,
        ?guesses_life: bool,
    }

    pub struct Submits {
        to: Operand,
        ?after: Optional,
        ?signals: Optional,
        ?lists: Optional,
        ?uses: Vec<Operand>,
        ?blocks_if: Optional,
        ?follows_all_if: Optional,
        ?holds_later_if: Optional,
    }

    pub struct Launches {
        ?kernel: Optional,
        ?called: Option<String>,
        ?groups: Option<[Operand; 3]>,
        ?group_size: Option<[Operand; 3]>,
        ?hides_arguments: bool,
    }

    pub struct Transfer {
        to: Operand,
        ?from: Optional,
        ?from_context: Optional,
        ?image: Option<ImageEnd>,
        ?bytes: Optional,
        ?pixels: Optional,
    }

    pub struct CallsBack {
        ?after: Optional,
        ?r#if: Optional,
    }

    pub struct Waits {
        r#for: Operand,
        ?timeout: Optional,
        ?not_yet: Option<String>,
    }

    pub struct Polls {
        r#for: Operand,
        ?done_if: Optional,
        ?not_yet: Option<String>,
    }

    pub struct Sets {
        kernel: Operand,
        index: Operand,
        ?count: Optional,
        ?size: Optional,
        ?bytes: Optional,
        ?address: Optional,
        ?local_if: Optional,
    }

    pub struct Reaches {
        kernel: Operand,
        key: Operand,
        memory: Operand,
        ?r#if: Optional,
    }

    pub struct Names {
        object: Operand,
        r#as: Operand,
    }

    pub struct Creates {
        ?object: Optional,
        ?like: Optional,
        ?keeps_commands: bool,
        ?in_order_if: Optional,
        ?blocks_if: Optional,
        ?plain_if: Optional,
        ?joins_default_if: Optional,
    }

    pub struct Allocates {
        object: Operand,
        kind: MemoryKind,
        ?bytes: Optional,
        ?over: Optional,
    }

    pub struct Maps {
        at: Operand,
        bytes: Operand,
        ?to: Optional,
    }

    pub struct Frees {
        object: Operand,
        ?r#if: Optional,
        ?blocks_if: Optional,
        ?defers_if: Optional,
    }

    pub struct Codes {
        ?success: Vec<String>,
        ?notices: Vec<String>,
        ?not_yet: Vec<String>,
    }
}

/// Which ends of a copy or a fill are images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ImageEnd {
    From,
    To,
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryKind {
    #[default]
    Device,
    Host,
    Shared,
    /// It takes no memory of its own: a range of addresses, or another view of what exists.
    View,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected `negative`, `zero`, `null`, `nonzero`, `never`, or a table of `success`, `notices` and `not-yet`"
)]
pub enum Fails {
    When(Sign),
    Unless(Codes),
}

/// The results that are failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    Negative,
    Zero,
    Null,
    Nonzero,
    Never,
}

/// Most functions have no meaning, and a schema lives in the traced process, so an empty one takes no room.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BoxedMeaning(pub(super) Option<Box<Meaning>>);

impl From<Meaning> for BoxedMeaning {
    fn from(meaning: Meaning) -> Self {
        Self((!is_default(&meaning)).then(|| Box::new(meaning)))
    }
}

impl Deref for BoxedMeaning {
    type Target = Meaning;

    #[inline]
    fn deref(&self) -> &Meaning {
        static EMPTY: LazyLock<Meaning> = LazyLock::new(Meaning::default);
        self.0.as_deref().unwrap_or_else(|| &EMPTY)
    }
}

impl Meaning {
    /// Whether a call only asks how far work has come, or urges it on.
    pub fn is_foldable(&self) -> bool {
        self.submits.is_none() && (self.polls.is_some() || self.waits.is_some() || self.flushes.is_some())
    }

    /// Whether its command is a kernel, a copy or a fill.
    pub fn is_work(&self) -> bool {
        self.launches.is_some() || self.copies.is_some() || self.fills.is_some()
    }

    /// The object that it says a call makes.
    pub fn made(&self) -> Option<&Operand> {
        self.allocates
            .as_ref()
            .map(|it| &it.object)
            .or(self.creates.as_ref().and_then(|it| it.object.as_ref()))
    }

    /// When a call that submits or frees returns only once work has ended.
    pub fn blocks_if(&self) -> Option<&Operand> {
        let of_command = self.submits.as_ref().and_then(|it| it.blocks_if.as_ref());
        of_command.or(self.frees.as_ref().and_then(|it| it.blocks_if.as_ref()))
    }

    /// Whether a call can change what a reader knows of objects or of work.
    pub fn has_effect(&self) -> bool {
        *self
            != Self {
                fails: self.fails.clone(),
                guesses_failure: self.guesses_failure,
                probes: self.probes.clone(),
                unread: self.unread.clone(),
                flushes: self.flushes.clone(),
                ..Self::default()
            }
    }

    /// The arrays of which a reader needs every element.
    pub fn lists(&self) -> impl Iterator<Item = &Operand> {
        let of_command = self.submits.iter().flat_map(|it| it.after.iter().chain(&it.lists).chain(&it.uses));
        let others = [
            self.waits.as_ref().map(|it| &it.r#for),
            self.frees.as_ref().map(|it| &it.object),
            self.reaches.as_ref().map(|it| &it.memory),
        ];
        of_command.chain(others.into_iter().flatten())
    }
}

//! What a trace holds besides calls and notes: the program's own marks, call stacks and names.
//!
//! Remarks are stored in postcard's encoding, which numbers variants in order. Add variants at the end, and change none.

use serde::{Deserialize, Serialize};

use crate::note::{CallId, Queue};
use crate::untimed::Reason;

/// The detail in the tag of a remark's record.
pub const KIND: u16 = 1;

/// A record that is neither a call nor a note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Remark<'a> {
    /// What a thread is called.
    Thread {
        /// The kernel's id.
        id: u32,
        /// Not always UTF-8.
        name: &'a [u8],
    },
    /// Where a queue runs its work.
    Queue {
        /// The queue.
        queue: Queue,
        /// The device's name.
        device: &'a str,
        /// Such as `compute 0.1`. Empty if the API has no engines.
        engine: &'a str,
    },
    /// The program has marked a moment.
    Mark(#[serde(borrow)] Mark<'a>),
    /// The stack from which a call was made.
    Stack(#[serde(borrow)] Stack<'a>),
    /// The repetitions of a poll that `--fold-polls` has left out.
    Repeats(Repeats),
    /// One command has no time.
    Untimed {
        /// Why.
        reason: Reason,
        /// Empty, or more of the reason, such as the code with which the driver refused.
        detail: &'a str,
    },
    /// What the driver says of a kernel that has just been made.
    Kernel {
        /// The kernel's handle.
        handle: u64,
        /// Not always UTF-8.
        name: &'a [u8],
        /// Empty if the driver does not tell.
        #[serde(borrow)]
        parameters: Vec<Parameter<'a>>,
    },
    /// A piece of a list that the thread's next call takes, and that is too long for that call's record.
    Piece {
        /// The kernel's id of the thread.
        thread: u32,
        /// The place of the parameter that points to the list.
        parameter: u16,
        /// Where the piece starts in the list, in bytes.
        offset: u64,
        /// The bytes of the whole list.
        total: u64,
        /// Those of this piece.
        bytes: &'a [u8],
    },
    /// A look-up has given the program a function that the layer cannot name, and whose calls it will not see.
    Unwrapped {
        /// The name that the program asked for.
        name: &'a str,
    },
}

/// A parameter of a kernel, as its source declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter<'a> {
    /// Its name.
    pub name: &'a str,
    /// Such as `float4*`.
    pub ty: &'a str,
    /// Whether it points to local memory.
    pub is_local: bool,
}

/// The recorder updates the three figures in place, so they have a fixed size, and end the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repeats {
    /// The first poll, which is recorded.
    pub call: CallId,
    /// How often it was made again, with the same arguments and answers.
    #[serde(with = "postcard::fixint::le")]
    pub count: u64,
    /// The nanoseconds in those calls.
    #[serde(with = "postcard::fixint::le")]
    pub total: u64,
    /// When the last of them returned.
    #[serde(with = "postcard::fixint::le")]
    pub end: u64,
}

impl Repeats {
    /// For a poll that returned at `end`, and has not been repeated yet.
    pub fn none_yet(call: CallId, end: u64) -> Self {
        Self { call, count: 0, total: 0, end }
    }
}

/// A moment that the program has marked, or at which recording paused or resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark<'a> {
    /// What happens at that moment.
    pub edge: Edge,
    /// The kernel's id of the thread.
    pub thread: u32,
    /// The ITT domain.
    pub domain: &'a [u8],
    /// Empty at the end of a range.
    pub name: &'a [u8],
    /// Pairs the ends of a range that may overlap others. `None` for ranges that nest within a thread.
    pub id: Option<u64>,
}

impl<'a> Mark<'a> {
    /// The domain of the marks that zetrace makes itself.
    pub const OWN_DOMAIN: &'static [u8] = b"zetrace";
    /// The name of one of those, after which calls are not recorded.
    pub const PAUSED: &'static [u8] = b"paused";
    /// The name of the one after which they are.
    pub const RESUMED: &'static [u8] = b"resumed";

    /// A mark with these members.
    pub fn new(edge: Edge, thread: u32, domain: &'a [u8], name: &'a [u8], id: Option<u64>) -> Self {
        Self { edge, thread, domain, name, id }
    }
}

/// The kinds of mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Edge {
    /// A range begins.
    Begin,
    /// A range ends.
    End,
    /// A moment by itself.
    Instant,
}

/// A call stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stack<'a> {
    /// The call that was made from it.
    pub call: CallId,
    /// The paths of the files that the frames lie in.
    #[serde(borrow)]
    pub files: Vec<&'a [u8]>,
    /// Innermost first: a place in `files`, and the return address as that file numbers it.
    pub frames: Vec<(u16, u64)>,
}

impl Stack<'_> {
    /// The stack of a call that takes this many nanoseconds is worth recording, and showing.
    pub const LONG_CALL: u64 = 1_000_000;
    /// Its number among the kinds of remark.
    #[doc(hidden)]
    pub const VARIANT: u32 = 3;
}

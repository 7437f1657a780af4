//! The schema, digested into what a call has to copy.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ze_tracing::rt::stack::Holder;

use zetrace_format::layout::LARGEST_CALL;
use zetrace_format::record::Tag;
use zetrace_format::schema::{Extent, Field, Function, Operand, Schema, Shape, TypeId, When};

use super::flat::FlatLink;
use super::link::{Count, Fields, Link, Pointee, Values, links_in};
use super::stacks;
use crate::os::unwind;
use crate::write::folds;
use crate::write::lanes::Frame;
use crate::write::run::RunSettings;

/// Of a call's arguments together, and of its result.
const LARGEST_VALUES: usize = LARGEST_CALL / 4;

pub struct Plans {
    pub schema: &'static Schema,
    /// The schema, as a file stores it.
    pub packed: Cow<'static, [u8]>,
    /// A layer numbers its functions as the schema does. `None` for one that no record can hold.
    functions: Vec<Option<FunctionPlan>>,
    /// For each type, the pointers in a value of it.
    links: Vec<Vec<Link>>,
}

pub struct FunctionPlan {
    /// Its place in the schema.
    pub number: u16,
    /// Of each argument.
    pub sizes: Vec<usize>,
    pub inputs: Vec<Link>,
    pub outputs: Vec<Link>,
    /// The same, if all are flat.
    pub flat_inputs: Option<Box<[FlatLink]>>,
    pub flat_outputs: Option<Box<[FlatLink]>>,
    pub result_size: usize,
    pub returns_text: bool,
    /// Of the result code that follows the result in a record, or zero.
    pub written_status_size: usize,
    pub whole_lists: Vec<WholeList>,
    /// What the call record and the return record take together.
    pub least_room: usize,
    /// What the return record takes.
    pub return_room: usize,
    /// Whether the result is nothing or a 32-bit number, and so needs no record when it is zero.
    pub has_plain_result: bool,
    /// Another such result, or else zero.
    pub not_yet: u32,
    /// `Some` if a call may begin in the quick way.
    pub quick_start: Option<Widths>,
    /// Whether its result is a 32-bit number, and a call that returns zero needs nothing but its duration.
    pub may_end_quickly: bool,
    pub stacks: stacks::Policy,
    pub folds: folds::Policy,
    /// For a call that a library reports: the code whose frame holds its arguments, or zero until its first call.
    /// Relaxed, no partner: every thread would store the same.
    reporter: Option<AtomicUsize>,
}

/// How a layer learns of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// It makes the call, and has the call's frame.
    Wrapped,
    Reported,
}

impl FunctionPlan {
    /// For a plain result. `None` if it needs a return record.
    #[inline(always)]
    pub fn flag_for(&self, result: u32) -> Option<u32> {
        match result {
            0 => Some(0),
            _ if result == self.not_yet => Some(Tag::NOT_YET),
            _ => None,
        }
    }

    /// The frame of a call, given that of the layer's function which tells of it. `None` before [`Self::learn_frame`].
    #[inline(always)]
    pub fn frame(&self, given: Frame) -> Option<Frame> {
        match self.reporter.as_ref().map(|code| code.load(Relaxed)) {
            None => Some(given),
            Some(0) => None,
            Some(code) => Some(Frame { code, ..given }),
        }
    }

    #[cold]
    pub fn learn_frame(&self, given: Frame) -> Frame {
        let code = match unwind::holder_of(given.address) {
            Holder::Function { code, .. } => code,
            Holder::Nothing | Holder::Unknown => Frame::ANY_CODE,
        };
        if let Some(reporter) = &self.reporter {
            reporter.store(code, Relaxed);
        }
        Frame { code, ..given }
    }
}

/// A bit for each argument, the first lowest, which is set if that has eight bytes. One more set bit ends them.
#[derive(Clone, Copy)]
pub struct Widths(pub NonZero<u32>);

impl Widths {
    /// `None` unless each size is four or eight.
    fn of(sizes: &[usize]) -> Option<Self> {
        let mut bits = 1u32;
        for size in sizes.iter().rev() {
            bits = match size {
                4 => bits.checked_mul(2)?,
                8 => bits.checked_mul(2)? + 1,
                _ => return None,
            };
        }
        NonZero::new(bits).map(Self)
    }
}

/// An array of which a reader needs every element. It and its count are named by their places among the parameters.
pub struct WholeList {
    pub parameter: usize,
    pub element_size: usize,
    pub count: usize,
    pub count_size: usize,
}

impl WholeList {
    fn of(schema: &Schema, function: &Function, list: &Operand) -> Option<Self> {
        let (parameter, size) = (list.parameter()?, |ty: TypeId| schema[ty].size as usize);
        let Field { ty, read: Some((When::Before | When::Both, Extent::Count(count))), .. } =
            function.params[parameter]
        else {
            return None;
        };
        Some(Self {
            parameter,
            element_size: size(schema.pointee(ty)?).max(1),
            count,
            count_size: size(function.params[count].ty),
        })
    }
}

/// A kernel's mangled name is often longer.
const LONGEST_NAME: usize = 4096;

impl Plans {
    pub fn new(schema: &'static Schema, packed: Cow<'static, [u8]>, arrival: Arrival) -> Self {
        let numbered = (0..u16::MAX).zip(&schema.functions);
        let functions = numbered.map(|(number, function)| plan(schema, number, function, arrival)).collect();
        let links = schema.types().map(|ty| links_in(schema, ty)).collect();
        Self { schema, packed, functions, links }
    }

    #[inline(always)]
    pub fn function(&self, index: usize) -> Option<&FunctionPlan> {
        self.functions.get(index)?.as_ref()
    }

    #[inline(always)]
    pub fn links(&self, ty: TypeId) -> &[Link] {
        &self.links[ty.index()]
    }
}

fn plan(schema: &Schema, number: u16, function: &Function, arrival: Arrival) -> Option<FunctionPlan> {
    let Function { params, returns, traits, .. } = function;
    let sizes: Vec<_> = params.iter().map(|param| schema[param.ty].size as usize).collect();
    let result_size = schema[*returns].size as usize;
    if result_size.max(sizes.iter().sum()) > LARGEST_VALUES {
        return None;
    }
    let fields = Fields { schema, all: params, base: 0 };
    let mut links: Vec<_> = params.iter().filter_map(|param| fields.link(param)).collect();
    for link in links.iter_mut().filter(|_| function.meaning.names.is_some()) {
        if let Pointee::Text { most, .. } = &mut link.target {
            *most = LONGEST_NAME;
        }
    }
    // A count is recorded before the array that it measures.
    links.sort_by_key(|link| match link.target {
        Pointee::Values(Values { count, filled, lengths, .. }) => {
            matches!(count, Count::Behind { .. }) || filled.is_some() || lengths.is_some()
        }
        _ => false,
    });
    let all_but = |other| links.iter().filter(|link| link.when != other).copied().collect();
    let written_status_size = schema.written_status(function).map_or(0, |ty| schema[ty].size as usize);
    let (takes_stacks, folds_polls, may_pause) = RunSettings::get().map_or((false, false, false), |run| {
        let options = &run.settings.options;
        (options.stacks, options.fold_polls, options.paused)
    });
    let is_number = !matches!(schema[*returns].is, Shape::Struct(_) | Shape::Union(_) | Shape::Opaque);
    let returns_code = written_status_size == 0 && result_size == size_of::<u32>() && is_number;
    let call_room = (Tag::PAYLOAD + sizes.iter().sum::<usize>()).next_multiple_of(Tag::SIZE);
    let return_room = (Tag::AFTER_TIME + result_size + written_status_size).next_multiple_of(Tag::SIZE);
    let (inputs, outputs): (Vec<_>, Vec<_>) = (all_but(When::After), all_but(When::Before));
    let flatten = |links| FlatLink::all(links, |values| links_in(schema, values.ty).is_empty());
    Some(FunctionPlan {
        number,
        not_yet: function.verdict.not_yet().map_or(0, |&code| u64::from_le_bytes(code) as u32),
        quick_start: if takes_stacks || may_pause { None } else { Widths::of(&sizes) },
        may_end_quickly: returns_code && outputs.is_empty() && !folds_polls,
        sizes,
        flat_inputs: flatten(&inputs),
        flat_outputs: flatten(&outputs).filter(|_| !traits.returns_text),
        inputs,
        outputs,
        result_size,
        returns_text: traits.returns_text,
        written_status_size,
        whole_lists: function
            .meaning
            .lists()
            .filter_map(|list| WholeList::of(schema, function, list))
            .collect(),
        least_room: call_room + return_room,
        return_room,
        has_plain_result: returns_code || result_size + written_status_size == 0,
        folds: match (folds_polls, function.meaning.is_foldable()) {
            (false, _) => folds::Policy::Off,
            (true, true) => folds::Policy::Poll,
            (true, false) => folds::Policy::Other,
        },
        // A stand-in stands for many functions, and a variadic call has no frame of the layer's around it.
        reporter: (arrival == Arrival::Reported || traits.is_variadic)
            .then(|| if traits.stands_in { Frame::ANY_CODE } else { 0 }.into()),
        stacks: if takes_stacks { stacks::Policy::of(function) } else { stacks::Policy::Never },
    })
}

//! The handles and addresses that a call has, however many.

use foldhash::HashMap;
use zetrace_format::Call;
use zetrace_format::schema::Operand;

/// Where a call has them.
#[derive(Clone)]
pub(crate) enum Source {
    /// At this offset among the arguments.
    Value(u32),
    /// Behind the parameter in this place.
    Inputs(usize),
    Outputs(usize),
    Result,
    Operand(Box<Operand>),
}

struct LongList {
    parameter: usize,
    total: u64,
    bytes: Vec<u8>,
}

/// The lists that are too long for their calls' records, and come before those.
#[derive(Default)]
pub(super) struct Lists {
    by_thread: HashMap<u32, Vec<LongList>>,
    /// Those of the call that is being followed.
    current: Vec<LongList>,
}

impl Lists {
    pub fn add_piece(&mut self, thread: u32, parameter: usize, offset: u64, total: u64, bytes: &[u8]) {
        let lists = self.by_thread.entry(thread).or_default();
        if offset == 0 {
            lists.retain(|list| list.parameter != parameter);
            lists.push(LongList { parameter, total, bytes: Vec::new() });
        }
        if let Some(list) =
            lists.iter_mut().find(|it| it.parameter == parameter && it.bytes.len() as u64 == offset)
        {
            list.bytes.extend_from_slice(bytes);
        }
    }

    #[inline]
    pub fn begin(&mut self, call: &Call<'_>) {
        if !self.by_thread.is_empty() || !self.current.is_empty() {
            self.current = self.by_thread.remove(&call.thread).unwrap_or_default();
            self.current.retain(|list| list.bytes.len() as u64 == list.total);
        }
    }

    #[inline]
    fn long(&self, parameter: usize) -> Option<&[u8]> {
        self.current.iter().find(|list| list.parameter == parameter).map(|list| &*list.bytes)
    }

    /// Whether the trace has all of the list behind this parameter.
    #[inline]
    pub fn is_whole(&self, call: &Call<'_>, parameter: usize) -> bool {
        call.has_whole_input(parameter) || self.long(parameter).is_some()
    }

    /// Those that are not null.
    #[inline(always)]
    pub fn of<'a>(&'a self, call: &Call<'a>, source: &Source) -> Addresses<'a> {
        addresses(match *source {
            Source::Value(offset) => (call.word(offset), None),
            Source::Result => (call.returned_number(), None),
            Source::Inputs(place) => (0, self.long(place).or_else(|| call.input(place))),
            Source::Outputs(place) => (0, call.output(place)),
            Source::Operand(ref operand) => self.parts(call, operand),
        })
    }

    #[inline(always)]
    pub fn of_operand<'a>(&'a self, call: &Call<'a>, operand: Option<&Operand>) -> Addresses<'a> {
        addresses(operand.map_or((0, None), |operand| self.parts(call, operand)))
    }

    #[inline]
    fn parts<'a>(&'a self, call: &Call<'a>, operand: &Operand) -> (u64, Option<&'a [u8]>) {
        if !operand.is_list() {
            return (operand.number(call).unwrap_or(0), None);
        }
        let long = operand.parameter().and_then(|parameter| self.long(parameter));
        (0, long.or_else(|| Some(call.bytes(operand.pointee(call, 0)?))))
    }
}

#[inline(always)]
fn addresses((one, many): (u64, Option<&[u8]>)) -> Addresses<'_> {
    Addresses { one, many: many.unwrap_or_default() }
}

pub(super) struct Addresses<'a> {
    many: &'a [u8],
    one: u64,
}

impl Iterator for Addresses<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        while let Some((&word, rest)) = self.many.split_first_chunk() {
            self.many = rest;
            if let address @ 1.. = u64::from_le_bytes(word) {
                return Some(address);
            }
        }
        Some(std::mem::take(&mut self.one)).filter(|&address| address != 0)
    }
}

//! One recorded call.

use crate::layout::{LARGEST_CALL, Record, Tag, integer};
use crate::origin::Api;
use crate::schema::{Extent, Field, Function, Life, Qualifier, Schema, Shape, TypeId};
use crate::value::{Decoder, Layout, Value};

const ADDRESS: usize = size_of::<u64>();

/// A call, decoded only as far as it is asked about.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// What was called.
    pub function: &'a Function,
    /// Its place in the schema.
    pub function_index: usize,
    /// The kernel's id of the calling thread.
    pub thread: u32,
    /// How many recorded calls of that thread it was made inside, whatever their API.
    pub depth: u8,
    /// Nanoseconds of the host's `CLOCK_MONOTONIC_RAW`.
    pub start: u64,
    /// `None` if it never returned.
    pub end: Option<u64>,
    schema: &'a Schema,
    /// All of its records.
    bytes: &'a [u8],
    /// Where its return record starts, or the end of `bytes`.
    returned: usize,
    result: &'a [u8],
    /// The result code, if the call has returned with one.
    status: Option<(TypeId, &'a [u8])>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With success, or with a result that is not a status.
    Success,
    /// With a status that is neither success nor an error, such as "not ready".
    Notice,
    /// With an error.
    Error,
    /// Not at all: the process died in it, it still runs, or an exception left it.
    Unfinished,
}

impl<'a> Call<'a> {
    /// The call that `bytes` start with, and its length.
    #[inline]
    pub(crate) fn parse(schema: &'a Schema, bytes: &'a [u8]) -> Option<(Self, usize)> {
        let bytes = &bytes[..bytes.len().min(LARGEST_CALL)];
        let first = Record::at(bytes, 0)?;
        let Tag::Call { function: index } = first.tag else { return None };
        let function = schema.functions.get(usize::from(index))?;
        let packed =
            function.params.last().map_or(0, |last| last.offset as usize + schema[last.ty].size as usize);
        if first.bytes.len() != Tag::PAYLOAD + packed {
            return None;
        }
        let (mut length, mut last) = (first.end(), None);
        while let Some(record) = Record::at(bytes, length) {
            match record.tag {
                Tag::Block { pointer, .. } if usize::from(pointer) < length => {}
                Tag::Return if last.is_none() => last = Some(record),
                _ => break,
            }
            length = record.end();
        }
        let (mut result, mut status) = (&[][..], None);
        if let Some(record) = last {
            let written;
            (result, written) =
                record.bytes[Tag::AFTER_TIME..].split_at_checked(schema[function.returns].size as usize)?;
            let written_type = schema.written_status(function);
            if record.time() < first.time()
                || written.len() != written_type.map_or(0, |ty| schema[ty].size as usize)
            {
                return None;
            }
            status = match (written_type, &schema[function.returns].is) {
                (Some(ty), _) => Some((ty, written)),
                (None, Shape::Status(_)) => Some((function.returns, result)),
                (None, _) => None,
            };
        }
        let bytes = &bytes[..length.min(bytes.len())];
        let call = Self {
            function,
            function_index: index.into(),
            thread: first.after_time() % (1 << Tag::DEPTH_SHIFT),
            depth: (first.after_time() >> Tag::DEPTH_SHIFT) as u8,
            start: first.time(),
            end: last.map(|record| record.time()),
            schema,
            bytes,
            returned: last.map_or(bytes.len(), |record| record.offset),
            result,
            status,
        };
        Some((call, length))
    }

    /// The function's name, also for a call whose arguments could not be recorded.
    #[inline]
    pub fn name(&self) -> &'a str {
        if self.function.traits.stands_in
            && let Some(block) = self.inputs().block(Tag::PAYLOAD)
            && let Ok(name) = str::from_utf8(block.bytes)
        {
            return name;
        }
        &self.function.name
    }

    /// In nanoseconds.
    #[inline]
    pub fn duration(&self) -> Option<u64> {
        Some(self.end? - self.start)
    }

    /// How it ended.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        let (ty, code) = match (self.end, self.status) {
            (None, _) => return Outcome::Unfinished,
            (_, Some((ty, code))) if integer(code) != self.schema.success => (ty, integer(code)),
            _ => return Outcome::Success,
        };
        let is_notice = match (&self.schema.notices, &self.schema[ty].is) {
            (Some(notices), _) => notices.contains(&code),
            (None, Shape::Status(names)) if self.schema.name == Api::LevelZero.name() => {
                names.get(&code).is_some_and(|name| !name.contains("_ERROR_"))
            }
            (None, _) => false,
        };
        if is_notice { Outcome::Notice } else { Outcome::Error }
    }

    /// `None` if it never returned, or returns `void`.
    pub fn result(&self) -> Option<Value<'a>> {
        let at = self.returned + Tag::AFTER_TIME;
        (!self.result.is_empty()).then(|| self.results().value(self.function.returns, at, Layout::Array))
    }

    /// Each parameter's name and value as the call began. Where memory was read, it stands for its pointer.
    pub fn arguments(&self) -> Vec<(&'a str, Value<'a>)> {
        let (mut decoder, params) = (self.inputs(), self.parameters());
        params.iter().map(|param| (&*param.name, decoder.field(param, params, Tag::PAYLOAD))).collect()
    }

    /// What the call wrote through its parameters. A result code is among them even if its pointer was null.
    pub fn outputs(&self) -> Vec<(&'a str, Value<'a>)> {
        let (mut decoder, params, mut outputs) = (self.results(), self.parameters(), Vec::new());
        for (at, param) in params.iter().enumerate() {
            if let Some((ty, _)) = self.status.filter(|_| self.function.traits.status == Some(at)) {
                let code = self.returned + Tag::AFTER_TIME + self.result.len();
                outputs.push((&*param.name, decoder.value(ty, code, Layout::One)));
            } else if decoder.block(place(param)).is_some() {
                outputs.push((&*param.name, decoder.field(param, params, Tag::PAYLOAD)));
            }
        }
        outputs
    }

    /// The first eight bytes of the argument in this place: a number, a handle or an address.
    #[inline]
    pub fn number(&self, param: usize) -> u64 {
        let param = &self.function.params[param];
        self.bytes.get(place(param)..place(param) + self.schema[param.ty].size as usize).map_or(0, integer)
    }

    /// The memory behind the pointer in this place, as the call began.
    pub fn input(&self, param: usize) -> Option<&'a [u8]> {
        Some(self.inputs().block(place(&self.function.params[param]))?.bytes)
    }

    /// The same, after the call.
    pub fn output(&self, param: usize) -> Option<&'a [u8]> {
        Some(self.results().block(place(&self.function.params[param]))?.bytes)
    }

    /// The first eight bytes of the result.
    pub fn returned_number(&self) -> u64 {
        integer(self.result)
    }

    /// The result code, be it returned or written through a pointer.
    pub fn status(&self) -> Option<Value<'a>> {
        let (ty, code) = self.status?;
        Some(Decoder::new(self.schema, code, 0..0).value(ty, 0, Layout::One))
    }

    /// Tells `visit` the type and value of each handle or allocation that the call made or released.
    pub fn lives(&self, mut visit: impl FnMut(Life, TypeId, u64)) {
        if !self.has_done_its_work() {
            return;
        }
        let mut visit_all = |life, ty, addresses: &[u8]| {
            for address in addresses.chunks_exact(ADDRESS).map(integer).filter(|&address| address != 0) {
                visit(life, ty, address);
            }
        };
        if self.function.traits.returns_new {
            visit_all(Life::Creates, self.function.returns, self.result);
        }
        for param in &self.function.params {
            let is_array = matches!(param.read, Some((_, Extent::Count(_) | Extent::Fixed(_))));
            let (life, decoder) = match param.life {
                None => continue,
                Some(Life::Creates) => (Life::Creates, self.results()),
                Some(Life::Releases) if is_array => (Life::Releases, self.inputs()),
                Some(Life::Releases) => {
                    visit_all(Life::Releases, param.ty, self.address_in(param));
                    continue;
                }
            };
            if let (Some(ty), Some(block)) = (self.schema.pointee(param.ty), decoder.block(place(param))) {
                visit_all(life, ty, block.bytes);
            }
        }
    }

    /// The type and value of the handle that needs one more release after this call.
    pub fn retained(&self) -> Option<(TypeId, u64)> {
        let param =
            self.function.params.iter().find(|param| param.qualifiers.contains(&Qualifier::Retains))?;
        if self.has_done_its_work() { Some((param.ty, integer(self.address_in(param)))) } else { None }
    }

    fn has_done_its_work(&self) -> bool {
        self.end.is_some() && self.status.is_none_or(|(_, code)| self.schema.has_outputs(integer(code)))
    }

    /// Empty if the argument has another size than an address.
    fn address_in(&self, param: &Field) -> &'a [u8] {
        let is_address = self.schema[param.ty].size as usize == ADDRESS;
        self.bytes.get(place(param)..place(param) + ADDRESS).filter(|_| is_address).unwrap_or_default()
    }

    fn parameters(&self) -> &'a [Field] {
        if self.function.traits.stands_in { &[] } else { &self.function.params }
    }

    fn inputs(&self) -> Decoder<'a> {
        Decoder::new(self.schema, self.bytes, 0..self.returned)
    }

    fn results(&self) -> Decoder<'a> {
        Decoder::new(self.schema, self.bytes, self.returned..self.bytes.len())
    }
}

/// Where an argument is, in its call's bytes.
fn place(param: &Field) -> usize {
    Tag::PAYLOAD + param.offset as usize
}

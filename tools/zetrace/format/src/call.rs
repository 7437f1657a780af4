//! One recorded call.

use crate::layout::{LARGEST_CALL, Record, Tag, integer};
use crate::schema::{Field, Function, Life, Schema, Shape, TypeId};
use crate::value::{Decoder, Value};

/// A call, decoded only as far as it is asked about.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// What was called.
    pub function: &'a Function,
    /// Its place in the schema.
    pub function_index: usize,
    /// The kernel's id of the calling thread.
    pub thread: u32,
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
        let result = last.map_or(&[][..], |record| &record.bytes[Tag::AFTER_TIME..]);
        let bytes = &bytes[..length.min(bytes.len())];
        let call = Self {
            function,
            function_index: index.into(),
            thread: first.after_time(),
            start: first.time(),
            end: last.map(|record| record.time()),
            schema,
            bytes,
            returned: last.map_or(bytes.len(), |record| record.offset),
            result,
        };
        let sound = |end| end >= call.start && result.len() == schema[function.returns].size as usize;
        call.end.is_none_or(sound).then_some((call, length))
    }

    /// In nanoseconds.
    #[inline]
    pub fn duration(&self) -> Option<u64> {
        Some(self.end? - self.start)
    }

    /// How it ended.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        match (self.end, &self.schema[self.function.returns].is, integer(self.result)) {
            (None, ..) => Outcome::Unfinished,
            (_, Shape::Status(names), code @ 1..) => match names.get(&code) {
                Some(name) if !name.contains("_ERROR_") => Outcome::Notice,
                _ => Outcome::Error,
            },
            _ => Outcome::Success,
        }
    }

    /// `None` if it never returned, or returns `void`.
    pub fn result(&self) -> Option<Value<'a>> {
        let at = self.returned + Tag::AFTER_TIME;
        (!self.result.is_empty()).then(|| self.inputs().value(self.function.returns, at, None))
    }

    /// Each parameter's name and value as the call began. Where memory was read, it stands for its pointer.
    pub fn arguments(&self) -> Vec<(&'a str, Value<'a>)> {
        let mut decoder = self.inputs();
        self.function.params.iter().map(|param| (&*param.name, decoder.field(param, Tag::PAYLOAD))).collect()
    }

    /// What the call wrote through its parameters.
    pub fn outputs(&self) -> Vec<(&'a str, Value<'a>)> {
        let mut decoder = self.results();
        let written = |param: &'a Field| {
            decoder.block(place(param))?;
            Some((&*param.name, decoder.field(param, Tag::PAYLOAD)))
        };
        self.function.params.iter().filter_map(written).collect()
    }

    /// Tells `visit` the type and value of each handle or allocation that the call made or released.
    pub fn lives(&self, mut visit: impl FnMut(Life, TypeId, u64)) {
        const ADDRESS: usize = size_of::<u64>();
        for param in &self.function.params {
            let Some(life) = param.life.filter(|_| self.outcome() == Outcome::Success) else { continue };
            let (ty, addresses) = match life {
                Life::Creates => {
                    let block = self.results().block(place(param));
                    (self.schema.pointee(param.ty), block.map(|block| block.bytes))
                }
                Life::Releases => (Some(param.ty), self.bytes.get(place(param)..place(param) + ADDRESS)),
            };
            let (Some(ty), Some(addresses)) = (ty, addresses) else { continue };
            for address in addresses.chunks_exact(ADDRESS).map(integer).filter(|&address| address != 0) {
                visit(life, ty, address);
            }
        }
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

//! One recorded call.

use crate::checked::{Checked, implied_result};
use crate::layout::integer;
use crate::record::{Record, Tag};
use crate::schema::{Field, Function, Memory, Outcome, Schema, Span, When};
use crate::value::{Decoder, Layout, Value};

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
    /// Whether `--fail` or a tracer gave its result, so that it never reached the driver.
    pub is_injected: bool,
    /// Nanoseconds of the host's `CLOCK_MONOTONIC_RAW`.
    pub start: u64,
    /// `None` if it never returned.
    pub end: Option<u64>,
    schema: &'a Schema,
    /// All of its records.
    bytes: &'a [u8],
    /// Where its return record starts, or the end of `bytes`.
    returned: u16,
    outcome: Outcome,
    is_not_yet: bool,
}

impl<'a> Call<'a> {
    /// `bytes` begin with the call that was checked.
    #[inline(always)]
    pub(crate) fn new(schema: &'a Schema, bytes: &'a [u8], start: u64, checked: &Checked) -> Self {
        let Checked { end, caller, function, length, returned, outcome } = *checked;
        Self {
            function: &schema.functions[usize::from(function)],
            function_index: function.into(),
            thread: caller % Tag::NOT_YET,
            is_not_yet: caller & Tag::NOT_YET != 0,
            is_injected: caller & Tag::INJECTED != 0,
            depth: (caller >> Tag::DEPTH_SHIFT) as u8,
            start,
            end: if outcome == Outcome::Unfinished { None } else { Some(end) },
            schema,
            bytes: &bytes[..bytes.len().min(length.into())],
            returned,
            outcome,
        }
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
        self.outcome
    }

    /// `None` if it never returned, or returns `void`.
    #[inline]
    pub fn result(&self) -> Option<Value<'a>> {
        let result = self.result_bytes();
        if result.is_empty() {
            return None;
        }
        let (mut decoder, at) = match self.return_record() {
            Some(record) => (self.results(), record.offset + Tag::AFTER_TIME),
            None => (Decoder::new(self.schema, result, 0..0), 0),
        };
        Some(decoder.value(self.function.returns, at, Layout::Array))
    }

    /// Each parameter's name and value as the call began. Where memory was read, it stands for its pointer.
    pub fn arguments(&self) -> Vec<(&'a str, Value<'a>)> {
        let mut arguments = Vec::with_capacity(self.parameters().len());
        self.for_each_argument(|name, value| arguments.push((name, value)));
        arguments
    }

    /// The same, decoded one by one.
    #[inline(always)]
    pub fn for_each_argument(&self, mut visit: impl FnMut(&'a str, Value<'a>)) {
        let (mut decoder, params) = (self.inputs(), self.parameters());
        for param in params {
            visit(&param.name, decoder.argument(param, params));
        }
    }

    /// What the call wrote through its parameters. A result code is among them even if its pointer was null.
    #[inline]
    pub fn outputs(&self) -> Vec<(&'a str, Value<'a>)> {
        let params = self.parameters().iter().enumerate();
        params.filter_map(|(at, param)| Some((&*param.name, self.written(at)?))).collect()
    }

    /// What it wrote through the parameter in this place.
    #[inline(always)]
    pub fn written(&self, param: usize) -> Option<Value<'a>> {
        let (params, returned) = (self.parameters(), usize::from(self.returned));
        if returned >= self.bytes.len() {
            return None;
        }
        if self.function.traits.status == Some(param)
            && let Some(ty) = self.schema.written_status(self.function)
        {
            return Some(self.results().value(
                ty,
                returned + Tag::AFTER_TIME + self.result_bytes().len(),
                Layout::One,
            ));
        }
        params[param].read.filter(|(when, _)| *when != When::Before)?;
        self.results().block(place(&params[param]))?;
        Some(self.results().field(&params[param], params, Tag::PAYLOAD))
    }

    /// The eight bytes at this offset among the arguments.
    #[inline(always)]
    pub fn word(&self, offset: u32) -> u64 {
        let bytes = self.bytes.get(Tag::PAYLOAD + offset as usize..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&word| u64::from_le_bytes(word))
    }

    /// The first eight bytes of the argument in this place: a number, a handle or an address.
    #[inline]
    pub fn number(&self, param: usize) -> u64 {
        let param = &self.function.params[param];
        self.bytes.get(place(param)..place(param) + self.schema[param.ty].size as usize).map_or(0, integer)
    }

    /// The memory behind the pointer in this place, as the call began.
    #[inline]
    pub fn input(&self, param: usize) -> Option<&'a [u8]> {
        Some(self.inputs().block(place(&self.function.params[param]))?.bytes)
    }

    /// The same, after the call.
    #[inline]
    pub fn output(&self, param: usize) -> Option<&'a [u8]> {
        Some(self.results().block(place(&self.function.params[param]))?.bytes)
    }

    /// The bytes of a span that an operand has given for this call.
    pub fn bytes(&self, span: Span) -> &'a [u8] {
        self.bytes.get(span).unwrap_or_default()
    }

    /// The first eight bytes of the result.
    pub fn returned_number(&self) -> u64 {
        integer(self.result_bytes())
    }

    /// What says how the call ended: a code, be it returned or written through a pointer, or another result.
    pub fn status(&self) -> Option<Value<'a>> {
        let (ty, code) = self.function.verdict.judged(self.returned_bytes())?;
        Some(Decoder::new(self.schema, code, 0..0).value(ty, 0, Layout::One))
    }

    /// The bits of [`Self::status`].
    pub fn status_number(&self) -> Option<u64> {
        Some(integer(self.function.verdict.judged(self.returned_bytes())?.1))
    }

    /// Whether it has failed in a way that answers a question, such as whether a device has a feature.
    pub fn is_probe(&self) -> bool {
        self.function.verdict.is_probe(self.returned_bytes())
    }

    /// Whether the record has all of the memory behind the pointer in this place, or that pointer is null.
    pub fn has_whole_input(&self, param: usize) -> bool {
        self.number(param) == 0
            || self.inputs().block(place(&self.function.params[param])).is_some_and(|block| !block.cut)
    }

    /// The same, after the call.
    pub fn has_whole_output(&self, param: usize) -> bool {
        self.results()
            .block(place(&self.function.params[param]))
            .map_or(self.number(param) == 0, |block| !block.cut)
    }

    /// Its bytes from before and after it ran, without the times and the thread.
    /// Finished calls of one function that agree in both have the same arguments, outputs and result.
    #[doc(hidden)]
    #[inline]
    pub fn contents(&self) -> (&'a [u8], &'a [u8]) {
        let (inputs, results) = self.bytes.split_at(self.bytes.len().min(self.returned.into()));
        let results = if self.is_not_yet { &[0] } else { results.get(Tag::AFTER_TIME..).unwrap_or_default() };
        (inputs.get(Tag::PAYLOAD..).unwrap_or_default(), results)
    }

    #[inline]
    fn return_record(&self) -> Option<Record<'a>> {
        Record::at(self.bytes, self.returned.into())
    }

    /// The result, and then any code that was written. Empty if the call has not returned.
    #[inline]
    fn returned_bytes(&self) -> &'a [u8] {
        match self.return_record() {
            Some(record) => &record.bytes[Tag::AFTER_TIME..],
            None if self.end.is_some() => {
                implied_result(self.schema, self.function, self.is_not_yet).unwrap_or_default()
            }
            None => &[],
        }
    }

    #[inline(always)]
    fn result_bytes(&self) -> &'a [u8] {
        self.returned_bytes().get(..self.schema[self.function.returns].size as usize).unwrap_or_default()
    }

    #[inline]
    fn parameters(&self) -> &'a [Field] {
        if self.function.traits.stands_in { &[] } else { &self.function.params }
    }

    #[inline]
    fn inputs(&self) -> Decoder<'a> {
        Decoder::new(self.schema, self.bytes, 0..self.returned.into())
    }

    #[inline]
    fn results(&self) -> Decoder<'a> {
        Decoder::new(self.schema, self.bytes, self.returned.into()..self.bytes.len())
    }
}

/// A pointer that has both leads to its output.
impl Memory for Call<'_> {
    #[inline]
    fn argument(&self, param: usize) -> Span {
        let param = &self.function.params[param];
        place(param)..place(param) + self.schema[param.ty].size as usize
    }

    fn result(&self) -> Option<u64> {
        self.end.map(|_| self.returned_number())
    }

    #[inline]
    fn number(&self, at: usize, size: usize) -> Option<u64> {
        self.bytes.get(at..at + size).map(integer)
    }

    #[inline]
    fn follow(&self, at: usize) -> Option<Span> {
        let block = self.results().block(at).or_else(|| self.inputs().block(at))?;
        Some(block.at..block.at + block.bytes.len())
    }
}

/// Where an argument is, in its call's bytes.
fn place(param: &Field) -> usize {
    Tag::PAYLOAD + param.offset as usize
}

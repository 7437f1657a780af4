//! A call in progress, for the expressions of its function's meaning.

use std::ffi::c_void;
use std::ptr;

use zetrace_format::layout::integer;
use zetrace_format::schema::{Extent, Function, Memory, Operand, Schema, Span};

use crate::os::peek::Peek;

/// Its places are addresses.
#[derive(Clone, Copy)]
pub struct LiveCall<'a> {
    pub schema: &'a Schema,
    pub function: &'a Function,
    /// `Some` once the call has returned.
    pub result: Option<u64>,
    params: *const *const u8,
    memory: Peek,
}

impl<'a> LiveCall<'a> {
    /// # Safety
    /// `params` points to each argument of the function, for as long as the result lives.
    pub unsafe fn new(
        schema: &'a Schema,
        function: &'a Function,
        params: *const *const u8,
        memory: Peek,
    ) -> Self {
        Self { schema, function, result: None, params, memory }
    }

    fn place(&self, param: usize) -> (*const u8, usize) {
        let size = self.schema[self.function.params[param].ty].size as usize;
        // SAFETY: the function has this parameter, as the line above has checked.
        (unsafe { self.params.add(param).read() }, size)
    }

    /// Null if the operand is absent, or cannot be read.
    pub fn pointer<'o>(&self, operand: impl Into<Option<&'o Operand>>) -> *mut c_void {
        let address = operand.into().and_then(|operand| operand.number(self));
        ptr::with_exposed_provenance_mut(address.unwrap_or(0) as usize)
    }

    /// How many elements the parameter that the operand names points to.
    pub fn count(&self, list: &Operand) -> Option<u64> {
        let Some((_, Extent::Count(count))) = self.function.params[list.parameter()?].read else {
            return None;
        };
        let span = self.argument(count);
        self.number(span.start, span.len())
    }

    /// Has the driver get another value for the parameter that the operand names.
    ///
    /// # Safety
    /// The driver's call is still to read its arguments, and this one is a pointer.
    pub unsafe fn replace(&self, operand: &Operand, value: *mut c_void) {
        if let Some(param) = operand.parameter() {
            // SAFETY: the caller's contract.
            unsafe { self.place(param).0.cast_mut().cast::<*mut c_void>().write(value) };
        }
    }
}

impl Memory for LiveCall<'_> {
    fn argument(&self, param: usize) -> Span {
        let (start, size) = self.place(param);
        start.expose_provenance()..start.addr() + size
    }

    fn result(&self) -> Option<u64> {
        self.result
    }

    fn number(&self, at: usize, size: usize) -> Option<u64> {
        let (mut bytes, from) = ([0; size_of::<u64>()], ptr::with_exposed_provenance(at));
        let size = size.min(bytes.len());
        // SAFETY: `bytes` has room.
        unsafe { self.memory.copy(from, bytes.as_mut_ptr(), size) }?;
        Some(integer(&bytes))
    }

    /// It does not know where that memory ends.
    fn follow(&self, at: usize) -> Option<Span> {
        let address = self.number(at, size_of::<usize>()).filter(|&address| address != 0)?;
        Some(address as usize..usize::MAX)
    }
}

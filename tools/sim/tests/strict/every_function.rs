//! What holds for every function, so also for those that a spec update adds.

use std::mem::MaybeUninit;

use layergen_harness::oracle::Oracle;
use ze_tracing::rt::{Api, Function, Visitor};
use zetrace_format::api::Api as BuiltIn;
use zetrace_format::schema::{self, Extent, Schema, When};

/// Appends that succeed and do nothing. None has an event, and none moves data.
const IGNORED_APPENDS: [&str; 13] = [
    "zeCommandListAppendMemAdvise",
    "zeCommandListAppendMemoryPrefetch",
    "zetCommandListAppendMarkerExp",
    "zetCommandListAppendMetricMemoryBarrier",
    "zetCommandListAppendMetricStreamerMarker",
    "zexCommandListAppendJump",
    "zexCommandListAppendLoadRegVariable",
    "zexCommandListAppendMILoadRegImm",
    "zexCommandListAppendMILoadRegMem",
    "zexCommandListAppendMILoadRegReg",
    "zexCommandListAppendMIMath",
    "zexCommandListAppendMIStoreRegMem",
    "zexCommandListAppendStoreRegVariable",
];

const UNWRITTEN: u64 = 0x0000_0002_0000_0002;

/// Calls each function with null handles and zeroes, and with marked memory behind each output.
struct Caller<'a> {
    schema: &'a Schema,
    /// Those that succeeded, each with the outputs that it left as they were.
    successes: Vec<(&'a str, Vec<&'a str>)>,
}

impl Visitor for Caller<'_> {
    fn visit<F: Function>(&mut self) {
        let mut call = MaybeUninit::<F>::zeroed();
        let params = unsafe { F::params(call.as_mut_ptr()) };
        self.try_call(F::INDEX, (&raw const params).cast(), &mut || {
            format!("{:?}", crate::call(unsafe { call.as_ptr().read() })) == "ze_result_t(0)"
        });
    }
}

impl Caller<'_> {
    fn try_call(
        &mut self,
        index: usize,
        arguments: *const *mut *mut u64,
        succeeds: &mut dyn FnMut() -> bool,
    ) {
        let schema::Function { name, params, .. } = &self.schema.functions[index];
        let mut outputs = vec![[UNWRITTEN; 4096]; params.len()];
        let is_output = |place: usize| matches!(params[place].read, Some((When::After | When::Both, _)));
        for place in (0..params.len()).filter(|&place| is_output(place)) {
            unsafe { **arguments.add(place) = outputs[place].as_mut_ptr() };
        }
        if !succeeds() {
            return;
        }
        let mut unwritten = Vec::new();
        for (place, param) in params.iter().enumerate() {
            let is_empty = match param.read {
                Some((_, Extent::CountBehind(count))) => outputs[count][0] as u32 == 0,
                Some((_, Extent::Count(_))) => true,
                _ => false,
            };
            if is_output(place) && !is_empty && outputs[place] == [UNWRITTEN; 4096] {
                unwritten.push(&*param.name);
            }
        }
        self.successes.push((name, unwritten));
    }
}

fn successes(schema: &Schema) -> Vec<(&str, Vec<&str>)> {
    let mut caller = Caller { schema, successes: Vec::new() };
    ze_tracing::Api::visit(&mut caller);
    caller.successes
}

#[test]
fn no_function_succeeds_with_an_output_unwritten() {
    let schema = BuiltIn::level_zero().schema();
    let mut successes = successes(&schema);
    assert!(successes.len() > 100, "{}", successes.len());
    successes.retain(|(_, unwritten)| !unwritten.is_empty());
    assert_eq!(successes, []);
}

/// One that is modelled refuses a null list.
#[test]
fn each_append_is_modelled_or_listed_as_ignored() {
    let schema = BuiltIn::level_zero().schema();
    let mut ignored: Vec<_> = successes(&schema).into_iter().map(|(name, _)| name).collect();
    // `spec update` lists the functions of a newer spec as left to do.
    let measured = Oracle::pinned().functions;
    ignored
        .retain(|name| name.contains("Append") && (name.starts_with("zex") || measured.contains_key(*name)));
    ignored.sort_unstable();
    assert_eq!(ignored, IGNORED_APPENDS);
}

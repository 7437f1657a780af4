//! What each function of an API means for objects and work.
//!
//! Lifetimes, handles and `stype`s come from the schema. No spec says what submits work or waits for it, so that goes by name.

use std::collections::{HashMap, HashSet};

use zetrace_format::Outcome;
use zetrace_format::schema::{Field, Function, Life, Qualifier, Schema, Shape, TypeId, When};

/// A handle's type, or the struct that is pointed to, or `None` for memory.
pub(crate) type Kind = Option<TypeId>;

pub(crate) fn kind_of(schema: &Schema, ty: TypeId) -> Kind {
    let is_object = |target: TypeId| {
        matches!(schema[target].is, Shape::Opaque | Shape::Struct(_))
            && !schema[target].name.ends_with("void")
    };
    match schema.pointee(ty) {
        Some(target) if is_object(target) => Some(target),
        Some(_) => None,
        None => Some(ty),
    }
}

/// The kinds of object that a function releases.
pub(crate) fn released_kinds(schema: &Schema, function: &Function) -> impl Iterator<Item = Kind> {
    let released = function.params.iter().filter(|param| param.life == Some(Life::Releases));
    released.map(|param| kind_of(schema, param.ty))
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Verb {
    #[default]
    Other,
    SetArgument,
    /// Gives a command to the list or queue in the first parameter.
    Append(Activity),
    /// Gives it the commands of other lists.
    Execute,
    /// Returns when its events, or else its queue, are done.
    Wait,
    /// Succeeds only if its event is done.
    Poll,
    /// Answers with its event's status, among other things.
    Query,
    WaitForDevice,
    Signal,
    ResetEvent,
    ResetList,
    /// From here on, commands run in ways that the trace does not show.
    Obscure,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    Kernel,
    Copy,
    Fill,
    /// Such as a barrier.
    Other,
}

/// Where a call has a handle. Each is a parameter's place.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Value(usize),
    Inputs(usize),
    Outputs(usize),
    Result,
}

#[derive(Default)]
pub(crate) struct Role {
    pub verb: Verb,
    /// Whether a call can create, retain or release.
    pub changes_lives: bool,
    /// The handles that a call is given, and those that it hands out.
    pub given: Vec<(Source, Kind)>,
    pub handed_out: Vec<(Source, Kind)>,
    /// The addresses of the memory that it frees.
    pub freed: Vec<usize>,
    /// Whether a call does no more to objects than use them.
    pub only_uses: bool,
    /// Whether a call can change lives or work if it succeeds, and if it does not.
    changes_on_success: bool,
    changes_otherwise: bool,
    /// The addresses that a command reads or writes.
    pub pointers: Vec<usize>,
    /// The handles that must be of one context.
    pub shares_context: bool,
    /// Whether pending work must not use what the call releases.
    pub releases_at_once: bool,
    /// Where a query writes its answer.
    pub answer: Option<usize>,
    pub size: Option<usize>,
    pub kernel: Option<usize>,
    pub signal: Option<Source>,
    pub waits: Option<Source>,
    pub lists: Option<Source>,
    pub blocking: Option<usize>,
    pub structs: Vec<Typed>,
}

impl Role {
    /// Whether a call that ends in this way can change the lives of objects, or the work that is pending.
    #[inline]
    pub fn may_change_state(&self, outcome: Outcome) -> bool {
        if outcome == Outcome::Success { self.changes_on_success } else { self.changes_otherwise }
    }
}

/// A parameter that points to structs with an `stype`.
pub(crate) struct Typed {
    pub param: usize,
    pub ty: TypeId,
    pub stypes: Vec<u32>,
}

/// By function.
pub(crate) fn of(schema: &Schema) -> Vec<Role> {
    let released = schema.functions.iter().flat_map(|function| released_kinds(schema, function));
    let mut known = Known { schema, objects: released.flatten().collect(), stypes: HashMap::new() };
    for (stype, ty) in schema.stypes() {
        known.stypes.entry(ty).or_default().push(stype);
    }
    schema.functions.iter().map(|function| known.role(function)).collect()
}

struct Known<'a> {
    schema: &'a Schema,
    /// The kinds that some function releases.
    objects: HashSet<TypeId>,
    stypes: HashMap<TypeId, Vec<u32>>,
}

impl Known<'_> {
    fn handle_kind(&self, ty: TypeId) -> Option<Kind> {
        let kind = kind_of(self.schema, ty)?;
        let name = &self.schema[kind].name;
        let is_named_so = matches!(self.schema[ty].is, Shape::Address)
            && (name.ends_with("_handle_t") || name.ends_with("_id"));
        let is_address = matches!(self.schema[ty].is, Shape::Address | Shape::Pointer(_));
        if is_address && (is_named_so || self.objects.contains(&kind)) { Some(Some(kind)) } else { None }
    }

    fn handle(&self, place: usize, param: &Field) -> Option<(Source, Kind)> {
        if let Some(kind) = self.handle_kind(param.ty) {
            return Some((Source::Value(place), kind));
        }
        let kind = self.handle_kind(self.schema.pointee(param.ty)?)?;
        Some((
            if param.read?.0 == When::Before { Source::Inputs(place) } else { Source::Outputs(place) },
            kind,
        ))
    }

    fn role(&self, function: &Function) -> Role {
        let Function { name, params, traits, .. } = function;
        let place = |names: &[&str]| {
            names.iter().find_map(|name| params.iter().position(|param| param.name == *name))
        };
        let source = |names: &[&str]| {
            place(names).and_then(|at| self.handle(at, &params[at])).map(|(source, _)| source)
        };
        let verb = if params.is_empty() { Verb::Other } else { verb(&self.schema.name, name, params.len()) };

        let mut role = Role { verb, ..Role::default() };
        for (at, param) in params.iter().enumerate() {
            role.changes_lives |= param.life.is_some() || param.qualifiers.contains(&Qualifier::Retains);
            match self.handle(at, param) {
                Some(given @ (Source::Value(_) | Source::Inputs(_), _)) => role.given.push(given),
                handed_out => role.handed_out.extend(handed_out),
            }
            if param.life == Some(Life::Releases)
                && param.read.is_none()
                && kind_of(self.schema, param.ty).is_none()
            {
                role.freed.push(at);
            }
            let pointee = self.schema.pointee(param.ty);
            if let Some((&ty, stypes)) = pointee.and_then(|ty| self.stypes.get_key_value(&ty)) {
                role.structs.push(Typed { param: at, ty, stypes: stypes.clone() });
            }
            let is_memory =
                pointee.is_some() && param.read.is_none() && kind_of(self.schema, param.ty).is_none();
            if is_memory
                && matches!(verb, Verb::Append(Activity::Copy | Activity::Fill))
                && param.name != "pattern"
            {
                role.pointers.push(at);
            }
        }
        role.changes_lives |= traits.returns_new;
        role.handed_out.extend(self.handle_kind(function.returns).map(|kind| (Source::Result, kind)));
        role.size = place(&["size"]).filter(|_| {
            !["Reserve", "Enqueue"].iter().any(|word| name.contains(word)) || name.contains("Alloc")
        });
        role.answer = params
            .iter()
            .position(|param| param.qualifiers.iter().any(|it| matches!(it, Qualifier::Answers(_))));
        role.only_uses =
            verb == Verb::Other && !role.changes_lives && role.handed_out.is_empty() && role.answer.is_none();
        role.changes_otherwise = role.changes_lives
            || match verb {
                Verb::Other => role.answer.is_some(),
                Verb::Poll => false,
                _ => true,
            };
        role.changes_on_success = role.changes_otherwise || verb == Verb::Poll;
        role.kernel = place(&["hKernel", "kernel"]);
        role.blocking = params.iter().position(|param| param.name.starts_with("blocking"));
        role.lists = source(&["phCommandLists"]);
        role.releases_at_once = match &*self.schema.name {
            "ze" => !name.ends_with("FreeExt"),
            _ => ["clSVMFree", "clMemFreeINTEL"].contains(&&**name),
        };
        let is_command = matches!(verb, Verb::Append(_) | Verb::Execute);
        role.shares_context =
            !name.contains("FromContext") && (is_command || place(&["hContext", "context"]) == Some(0));
        if is_command {
            let own_event = if name.ends_with("SignalEvent") { &["hEvent"][..] } else { &[] };
            role.signal = source(&["hSignalEvent", "hFence", "phEvent", "event"]).or(source(own_event));
            role.waits =
                source(&["phWaitEvents", "phEventWaitList", "event_wait_list", "event_list", "phEvents"]);
        } else {
            role.waits = source(&["hEvent", "hFence", "event", "event_list", "phEventWaitList"]);
        }
        role
    }
}

fn verb(api: &str, name: &str, params: usize) -> Verb {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match name {
        _ if !["ze", "ur", "cl"].contains(&api) => Verb::Other,
        "zeEventHostSynchronize"
        | "zeFenceHostSynchronize"
        | "zeCommandQueueSynchronize"
        | "zeCommandListHostSynchronize"
        | "clFinish"
        | "clWaitForEvents"
        | "urQueueFinish"
        | "urEventWait" => Verb::Wait,
        // A callback tells the program in a way that the trace does not show.
        "zeEventQueryStatus"
        | "zeFenceQueryStatus"
        | "zeEventQueryKernelTimestamp"
        | "clGetEventProfilingInfo"
        | "clSetEventCallback"
        | "urEventSetCallback" => Verb::Poll,
        "clGetEventInfo" | "urEventGetInfo" => Verb::Query,
        "zeDeviceSynchronize" => Verb::WaitForDevice,
        "zeEventHostSignal" | "clSetUserEventStatus" => Verb::Signal,
        "zeEventHostReset" | "zeFenceReset" => Verb::ResetEvent,
        "zeCommandListReset" => Verb::ResetList,
        _ if has(&["BeginGraphCapture", "BeginCapture", "UpdateMutable", "CreateClone"]) => Verb::Obscure,
        _ if has(&["ExecuteCommandLists", "ImmediateAppendCommandLists"]) => Verb::Execute,
        _ if has(&["KernelSetArg", "SetKernelArg"]) && params >= 3 => Verb::SetArgument,
        _ if !has(&["CommandListAppend", "Enqueue"]) => Verb::Other,
        _ if has(&["Launch", "NDRange", "EnqueueTask"]) => Verb::Append(Activity::Kernel),
        _ if has(&["Fill", "Memset"]) => Verb::Append(Activity::Fill),
        _ if has(&["Copy", "Memcpy", "Read", "Write"]) && !has(&["Timestamp", "ToMemory"]) => {
            Verb::Append(Activity::Copy)
        }
        _ => Verb::Append(Activity::Other),
    }
}

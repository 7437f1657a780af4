//! The calls of a process to one API, which go to one file.

use std::ffi::CStr;
use std::{fs, ptr};

use once_cell::race::OnceBox;
use ze_tracing::rt::recording::{Ask, Recorder};
use zetrace_format::api::{Api, BUILT_IN, parse_schema};
use zetrace_format::note::CallId;
use zetrace_format::schema::{Function, Schema, pack};
use zetrace_format::settings::{self, Attachment, KeptSchema};

use super::plan::{Arrival, Plans};
use super::running;
use crate::write::sink::{Sink, Source};
use crate::write::thread;

/// One for each layer of the run. They last as long as the process, and a forked child keeps them.
static STREAMS: OnceBox<Vec<Stream>> = OnceBox::new();

#[repr(C)]
pub struct Stream {
    /// First, so that the pointer which a layer passes leads to the whole stream.
    recorder: Recorder,
    pub sink: Sink,
    pub layer: &'static Layer,
}

pub struct Layer {
    pub settings: &'static settings::Layer,
    offered: OnceBox<Offered>,
    /// Not a `OnceLock`, which a fork could find locked.
    plans: OnceBox<Plans>,
}

/// What a layer has said of itself.
pub struct Offered {
    pub schema: &'static [u8],
    pub ask: Option<Ask>,
}

impl Stream {
    pub fn open_all(
        layers: &'static [settings::Layer],
        recorder: fn() -> Recorder,
        is_timed: fn(&str) -> bool,
    ) {
        let open = |settings: &'static settings::Layer| {
            let layer =
                Box::leak(Box::new(Layer { settings, offered: OnceBox::new(), plans: OnceBox::new() }));
            Self {
                recorder: recorder(),
                sink: Sink::new(&settings.api, is_timed(&settings.api), layer),
                layer,
            }
        };
        STREAMS.get_or_init(|| Box::new(layers.iter().map(open).collect()));
    }

    pub fn all() -> &'static [Self] {
        STREAMS.get().map_or(&[], Vec::as_slice)
    }

    pub fn named(api: &str) -> Option<&'static Self> {
        Self::all().iter().find(|stream| stream.sink.api == api)
    }

    pub fn attached_by(attachment: Attachment) -> impl Iterator<Item = &'static Self> {
        Self::all().iter().filter(move |stream| stream.layer.settings.attachment == attachment)
    }

    /// `None` if another layer has the stream already.
    pub fn accept(&'static self, offered: Offered) -> Option<&'static Recorder> {
        ptr::from_ref(self).expose_provenance();
        let schema = offered.schema;
        let is_first = ptr::eq(self.layer.offered.get_or_init(|| Box::new(offered)).schema, schema);
        if is_first { Some(&self.recorder) } else { None }
    }

    /// # Safety
    /// `recorder` came from [`Self::accept`].
    #[inline(always)]
    pub unsafe fn of(recorder: &Recorder) -> &'static Self {
        // SAFETY: that recorder is the start of a stream, whose address was exposed.
        unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(recorder).addr()) }
    }

    /// `Some` once the stream has a file.
    #[inline(always)]
    pub(super) fn plans(&self) -> Option<&'static Plans> {
        self.layer.plans.get()
    }

    pub fn schema(&self) -> Option<&'static Schema> {
        Some(self.plans()?.schema)
    }

    /// This thread's innermost call, if that is being recorded and is one of this function.
    pub fn current_call(&self, function: &CStr) -> Option<CallId> {
        let ((sink, call), schema) = (thread::current_call()?, self.schema()?);
        Some(call).filter(|call| {
            ptr::eq(sink, &self.sink)
                && schema.functions[usize::from(call.function)].name.as_bytes() == function.to_bytes()
        })
    }

    /// The place of a function in the layer's schema. To be called aside.
    pub fn find_function(&self, is_it: impl Fn(&Function) -> bool) -> Option<usize> {
        self.layer.packed_schema()?;
        self.schema()?.functions.iter().position(is_it)
    }
}

/// That of an API which the recorder is built with. The layer of the run may be of another release.
pub fn built_in_schema(api: &str) -> &'static Schema {
    static SCHEMAS: OnceBox<Vec<OnceBox<Schema>>> = OnceBox::new();
    let place =
        BUILT_IN.iter().position(|it| it.name == api).expect("the build lists each API that has hooks");
    let all = SCHEMAS.get_or_init(|| Box::new(BUILT_IN.iter().map(|_| OnceBox::new()).collect()));
    all[place].get_or_init(|| Box::new(BUILT_IN[place].schema()))
}

impl Layer {
    pub fn has_offered(&self) -> bool {
        self.offered.get().is_some()
    }

    fn make_plans(&self) -> Option<Plans> {
        let mut named: Schema<String> = match &self.settings.schema {
            Some(KeptSchema { file: None, .. }) => {
                let api = Api::named(&self.settings.api)?;
                return Some(Plans::new(built_in_schema(api.name), api.packed.into(), Arrival::Wrapped));
            }
            Some(KeptSchema { file: Some(file), .. }) => {
                serde_json::from_slice(&fs::read(file).ok()?).ok()?
            }
            None => serde_json::from_slice(self.offered.get()?.schema).ok()?,
        };
        if let Some(ask) = self.ask() {
            running::correct(&mut named, ask);
        }
        let json = serde_json::to_vec(&named.numbered()?).ok()?;
        let arrival =
            if self.settings.attachment == Attachment::Xpti { Arrival::Reported } else { Arrival::Wrapped };
        Some(Plans::new(Box::leak(parse_schema(&json).ok()?.into()), pack(&json).ok()?.into(), arrival))
    }

    fn ask(&self) -> Option<Ask> {
        self.offered.get()?.ask
    }
}

impl Source for Layer {
    fn packed_schema(&self) -> Option<&[u8]> {
        Some(&self.plans.get_or_try_init(|| self.make_plans().map(Box::new).ok_or(())).ok()?.packed)
    }

    fn asks_a_library(&self) -> bool {
        self.ask().is_some()
    }
}

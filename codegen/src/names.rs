//! Every naming rule. Upstream's public names come out exactly, odd ones included.

use crate::manifest::Setters;
use crate::model::{Field, Function, Item, Table};
use crate::syntax::Ident;

/// The class of the functions that have none.
pub(crate) const GLOBAL: &str = "Global";

macro_rules! name {
    ($($format:tt)*) => {
        Ident::derived(format!($($format)*))
    };
}

/// `GetP2PProperties` gives `get_p2_p_properties`, and `RTASBuilder` gives `rtas_builder`.
pub(crate) fn snake(name: &str) -> String {
    let bytes = name.as_bytes();
    let mut snake = String::new();
    for (at, byte) in bytes.iter().enumerate() {
        if at > 0 && byte.is_ascii_uppercase() && bytes[at - 1] != b'_' {
            let after_word = !bytes[at - 1].is_ascii_uppercase();
            if after_word || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) {
                snake.push('_');
            }
        }
        snake.push(byte.to_ascii_lowercase().into());
    }
    snake
}

/// `zesDeviceGet` gives `zes` and `DeviceGet`. A name of another style has no prefix.
pub(crate) fn split_prefix(name: &str) -> (&str, &str) {
    let (prefix, stem) = name.split_at(name.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(name.len()));
    if stem.starts_with(|c: char| c.is_ascii_uppercase()) { (prefix, stem) } else { ("", name) }
}

fn capitalised(name: &str) -> String {
    name[..1].to_ascii_uppercase() + &name[1..]
}

impl Field {
    pub fn c_declaration(&self) -> String {
        format!("{} {}{}", self.ty.element(), c(&self.name), self.ty.lengths())
    }
}

impl Function {
    fn pointer_stem(&self) -> String {
        match split_prefix(&self.name) {
            ("", stem) => format!("{}_pfn{}", self.namespace, capitalised(stem)),
            (prefix, stem) => format!("{prefix}_pfn{stem}"),
        }
    }

    pub fn pointer_type(&self) -> Ident {
        name!("{}_t", self.pointer_stem())
    }

    pub fn callback_type(&self) -> Ident {
        name!("{}Cb_t", self.pointer_stem())
    }

    pub fn params_struct(&self) -> Ident {
        name!("{}_params_t", snake(&self.name))
    }

    pub fn wrapper(&self) -> Ident {
        name!("{}_Tracing", self.name)
    }

    /// The unmarked prefixes share one name space; any other stays in the name.
    pub fn setter(&self, setters: &Setters) -> Ident {
        let (own, stem) = split_prefix(&self.name);
        let stem = if setters.is_unmarked(own) { stem.to_owned() } else { capitalised(&self.name) };
        name!("{}{stem}RegisterCallback", setters.prefix)
    }

    /// In a layer whose API has no tracer functions: `clTracerFinishRegisterCallback`, or `zTracer_deflate_RegisterCallback`.
    pub fn own_setter(&self, namespace: &str) -> Ident {
        match split_prefix(&self.name) {
            (prefix, stem) if prefix == namespace => {
                name!("{}{stem}RegisterCallback", tracer_prefix(namespace))
            }
            _ => name!("{}_{}_RegisterCallback", tracer_prefix(namespace), self.name),
        }
    }
}

pub(crate) fn tracer_prefix(namespace: &str) -> Ident {
    name!("{namespace}Tracer")
}

/// What C calls to have a table filled: `ktTracerFill_kettle_ops`.
pub(crate) fn own_fill(namespace: &str, table: &str) -> Ident {
    name!("{}Fill_{table}", tracer_prefix(namespace))
}

pub(crate) fn params_field(parameter: &str) -> Ident {
    name!("p{parameter}")
}

/// Experimental functions, such as `FooExp` and `FooExp2`, have a table of their own.
pub(crate) fn table_member(class: &str, function: &str) -> Ident {
    let experimental = function.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("Exp");
    name!("{class}{}", if experimental { "Exp" } else { "" })
}

pub(crate) fn table_struct(namespace: &str, member: &str) -> Ident {
    name!("{namespace}_{}_dditable_t", snake(member))
}

pub(crate) fn getter(namespace: &str, member: &str) -> Ident {
    name!("{namespace}Get{member}ProcAddrTable")
}

/// What a driver calls in its own getter.
pub(crate) fn table_wrapper(namespace: &str, member: &str) -> Ident {
    name!("{namespace}Wrap{member}ProcAddrTable")
}

impl Item<Table> {
    pub fn fill_function(&self) -> Ident {
        self.def.getter.clone().unwrap_or_else(|| name!("fill_{}", snake(&self.name)))
    }
}

pub(crate) fn slot(function: &str) -> Ident {
    name!("pfn{function}")
}

pub(crate) fn reserved_slot(index: usize) -> Ident {
    name!("reserved{index}")
}

pub(crate) fn container(namespace: &str) -> Ident {
    name!("{namespace}_dditable_t")
}

pub(crate) fn driver_container(namespace: &str) -> Ident {
    name!("{namespace}_dditable_driver_t")
}

pub(crate) fn callback_group(namespace: &str, member: &str) -> Ident {
    name!("{namespace}_{}_callbacks_t", snake(member))
}

pub(crate) fn callback_slot(slot: &str) -> Ident {
    name!("{slot}Cb")
}

pub(crate) fn structure_type(namespace: &str) -> Ident {
    name!("{namespace}_structure_type_t")
}

/// `ze_fence_flags_t` has its bits in `ze_fence_flag_t`.
pub(crate) fn flag_bits(flags: &str) -> Option<Ident> {
    flags.strip_suffix("_flags_t").map(|stem| name!("{stem}_flag_t"))
}

/// `ze_result_t` gives `ZE_RESULT_`.
pub(crate) fn enumerator_prefix(enum_name: &str) -> String {
    format!("{}_", snake(enum_name.strip_suffix("_t").unwrap_or(enum_name)).to_ascii_uppercase())
}

/// The file of a class's items, without `.rs`.
pub(crate) fn module(class: Option<&Ident>) -> Ident {
    let name = class.map_or("common".into(), |class| snake(class));
    // No file on Windows can have a device's name.
    let stem = name.strip_suffix(|last: char| last.is_ascii_digit());
    let is_device = matches!(&*name, "aux" | "con" | "nul" | "prn") || matches!(stem, Some("com" | "lpt"));
    if is_keyword(&name) || is_device || RESERVED.contains(&&*name) {
        name!("{name}_")
    } else {
        name!("{name}")
    }
}

/// What generated code uses for itself, beside Rust's primitive types.
pub(crate) const RESERVED: &[&str] = &[
    "API_VERSION",
    "Api",
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Err",
    "H",
    "LAYERGEN_LAYER",
    "LAYERGEN_LIBRARY",
    "LAYERGEN_NEXT",
    "LAYERGEN_STUBS",
    "LAYERGEN_VERSION",
    "LayergenCode",
    "Loaded",
    "None",
    "Ok",
    "Option",
    "Position",
    "Result",
    "Send",
    "Slot",
    "Some",
    "Sync",
    "Version",
    "c_char",
    "c_void",
    "control",
    "core",
    "entry",
    "lib",
    "loaded",
    "rt",
    "status",
    "std",
    "tool",
    "whole_api",
];

/// Keywords that even `r#` does not turn into names.
const UNESCAPABLE: &[&str] = &["_", "Self", "crate", "self", "super"];

fn is_keyword(name: &str) -> bool {
    const KEYWORDS: &[&str] = &[
        "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
        "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop",
        "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "static",
        "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where",
        "while", "yield",
    ];
    KEYWORDS.binary_search(&name).is_ok() || UNESCAPABLE.contains(&name)
}

/// The name as Rust must spell it: the spec uses `type` and `gen`.
pub(crate) fn rust(name: &str) -> proc_macro2::Ident {
    let span = proc_macro2::Span::call_site();
    match name {
        _ if !is_keyword(name) => proc_macro2::Ident::new(name, span),
        _ if UNESCAPABLE.contains(&name) => proc_macro2::Ident::new(&format!("{name}_"), span),
        _ => proc_macro2::Ident::new_raw(name, span),
    }
}

/// The name of a parameter or member as a header must spell it, for C and for C++.
pub(crate) fn c(name: &str) -> String {
    const KEYWORDS: &str = "alignas alignof and asm auto bitand bitor bool break case catch char class compl concept \
        const consteval constexpr constinit continue decltype default delete do double else enum explicit export \
        extern false float for friend goto if inline int long mutable namespace new noexcept not nullptr operator \
        or private protected public register requires restrict return short signed sizeof static struct switch \
        template this throw true try typedef typeid typename typeof union unsigned using virtual void volatile \
        while xor";
    if KEYWORDS.split(' ').any(|keyword| keyword == name) { format!("{name}_") } else { name.into() }
}

/// A pattern for names, in which `{,Ex}` stands for nothing or `Ex`.
pub(crate) fn glob(pattern: &str) -> Result<globset::Glob, globset::Error> {
    globset::GlobBuilder::new(pattern).empty_alternates(true).build()
}

//! Rust written from the oracle: a crate that compiles only if generated types agree with C's.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::{Oracle, Signature, Spelling};
use crate::timing::own_folder;
use crate::{Finished, PATIENCE, Run, tool};

/// What the loader's hand-written headers declare, and no layer needs.
const LOADER_ONLY: [&str; 5] = [
    "ze_handle_t",
    "zel_application_teardown_callback_t",
    "zel_handle_type_t",
    "zel_loader_teardown_callback_t",
    "zel_tracing_dditable_t",
];

const PRELUDE: &str = "
#![allow(warnings)]
use core::ffi::{c_char, c_int, c_uint, c_void};
use core::mem::offset_of;
use ze_tracing::*;

/// Unlike an assignment, this allows no coercion.
trait Is<T> {}
impl<T> Is<T> for T {}
const fn same<A: Is<B>, B>() {}
";

impl Oracle {
    /// Compiles assertions on every type against a built `ze_tracing`: its rlib or its metadata.
    pub fn check_crate(&self, library: &Path) -> Finished {
        compile(self.rust_assertions(), library)
    }

    /// For a newer spec, which may rename or drop what built programs cannot notice. `lock` is that spec's.
    pub fn check_newer_crate(&self, library: &Path, lock: &str) -> Finished {
        let names: HashSet<&str> = lock.split_whitespace().collect();
        let mut facts = Vec::new();
        for (name, record) in &self.structs {
            if names.contains(&**name) && !name.contains("dditable") {
                facts.push(layout(name, record.size, record.align));
            }
        }
        for (name, value) in self.enums.values().flatten() {
            if names.contains(&**name) && !name.ends_with("_CURRENT") {
                facts.push(format!("assert!({name}.0 == {value})"));
            }
        }
        compile(facts, library)
    }

    fn rust_assertions(&self) -> Vec<String> {
        let wanted = |name: &String| !LOADER_ONLY.contains(&name.as_str());
        let mut facts = Vec::new();
        for (name, record) in self.structs.iter().filter(|(name, _)| wanted(name)) {
            facts.push(layout(name, record.size, record.align));
            for field in &record.fields {
                // A prologue may rewrite any argument, even one that C passes as a constant value.
                let argument = name.ends_with("_params_t") && Spelling::of(&field.r#type).pointers == 1;
                let ty = rust_type(field.r#type.trim_start_matches(if argument { "const " } else { "" }));
                let field_name = format!("r#{}", field.name);
                facts.push(format!("assert!(offset_of!({name}, {field_name}) == {})", field.offset));
                facts.push(format!("let _: fn(&{name}) -> &{ty} = |it| unsafe {{ &it.{field_name} }}"));
            }
        }
        for (name, enumerators) in self.enums.iter().filter(|(name, _)| wanted(name)) {
            facts.push(layout(name, 4, 4));
            for (enumerator, value) in enumerators {
                facts.push(format!("assert!({enumerator}.0 == {value})"));
            }
        }
        for (name, underlying) in &self.typedefs {
            facts.push(match underlying.as_str() {
                handle if handle.starts_with("struct ") => layout(name, 8, 8),
                "uint32_t" => layout(name, 4, 4),
                "uint8_t" => layout(name, 1, 1),
                alias => format!("same::<{name}, {}>()", rust_type(alias)),
            });
        }
        for (name, signature) in self.callbacks.iter().filter(|(name, _)| wanted(name)) {
            facts.push(format!("same::<{}, Option<{}>>()", rust_type(name), rust_pointer(signature)));
        }
        for (name, slot) in self.slot_types() {
            let pointer = rust_pointer(&self.functions[&slot.function]);
            facts.push(format!("same::<{name}, {pointer}>()"));
            if !slot.function.starts_with("zel") {
                facts.push(format!("let _: {pointer} = {}_Tracing", slot.function));
            }
        }
        facts
    }
}

fn compile(facts: Vec<String>, library: &Path) -> Finished {
    let (folder, mut source) = (own_folder(), PRELUDE.to_owned());
    for fact in facts {
        source += &format!("const _: () = {{ {fact}; }};\n");
    }
    fs::write(folder.join("abi.rs"), source).expect("target/ is writable");
    let mut rustc = tool(&["rustc"], "it comes with cargo");
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short"]);
    rustc.arg(format!("--extern=ze_tracing={}", library.display()));
    rustc.arg("-L").arg(library.with_file_name("deps")).arg("-L").arg(library.with_file_name(""));
    rustc.arg(folder.join("abi.rs")).arg("--out-dir").arg(folder).finish_within(PATIENCE)
}

fn rust_pointer(signature: &Signature) -> String {
    let params = Vec::from_iter(signature.params.iter().map(|param| rust_type(&param.r#type)));
    format!("unsafe extern \"C-unwind\" fn({}) -> {}", params.join(", "), rust_type(&signature.ret))
}

fn rust_type(c: &str) -> String {
    let Spelling { constant, base, pointers, length } = Spelling::of(c);
    let mut rust = match base {
        "void" if pointers == 0 => "()".into(),
        "void" | "char" | "int" => format!("c_{base}"),
        "unsigned int" => "c_uint".into(),
        "size_t" => "usize".into(),
        "float" => "f32".into(),
        "double" => "f64".into(),
        _ if base.starts_with("uint") => base.replace("uint", "u").replace("_t", ""),
        _ if base.starts_with("int") => base.replace("int", "i").replace("_t", ""),
        _ if base.contains("_pfn") => format!("Option<{base}>"),
        _ => base.trim_start_matches("struct _").into(),
    };
    for level in 0..pointers {
        rust = format!("*{} {rust}", if constant && level == 0 { "const" } else { "mut" });
    }
    length.map_or(rust.clone(), |length| format!("[{rust}; {length}]"))
}

fn layout(name: &str, size: usize, align: usize) -> String {
    format!("assert!(size_of::<{name}>() == {size} && align_of::<{name}>() == {align})")
}

//! Our description of Intel's own functions, held to the headers of Intel's driver.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use layergen_harness::timing::own_folder;
use layergen_harness::{Cc, IntelDriver, root};
use zetrace_format::api::Api as BuiltIn;
use zetrace_format::schema::Shape;

/// An enum and an integer of its size count as one type.
const PRELUDE: &str = "
#include <level_zero/ze_api.h>
#include <level_zero/zet_api.h>
#include <level_zero/ze_intel_gpu.h>
#include <level_zero/ze_intel_results.h>
#include <level_zero/driver_experimental/zex_api.h>
#include <level_zero/driver_experimental/zex_graph.h>
#include <cstddef>
#include <type_traits>
template <class Ours, class Theirs> constexpr bool alike = std::is_same_v<Ours, Theirs>
    || (!std::is_pointer_v<Theirs> && !std::is_class_v<Theirs> && sizeof(Ours) == sizeof(Theirs));
template <class... Ours, class... Theirs> constexpr bool same(ze_result_t (*)(Ours...), ze_result_t (*)(Theirs...)) {
    return (alike<Ours, Theirs> && ...);
}
";

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect()
}

fn read_all(folder: std::path::PathBuf, skip: &str) -> String {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    files
        .filter(|file| file.is_file() && !file.ends_with(skip))
        .map(|file| fs::read_to_string(file).unwrap())
        .collect()
}

#[test]
fn signatures_layouts_and_values_agree() {
    let include = IntelDriver::current().root.join("usr/include");
    let yaml = read_all(root().join("spec/level-zero/intel"), "mutable.yml");
    let [top, experimental] =
        ["level_zero", "level_zero/driver_experimental"].map(|folder| read_all(include.join(folder), "none"));
    let headers = top + &experimental;
    let (ours, theirs) = (words(&yaml), words(&headers));
    let is_described =
        |name: &str| ours.iter().any(|word| word.len() > 5 && name.ends_with(word)) && theirs.contains(name);

    let (schema, mut source) = (BuiltIn::level_zero().schema(), PRELUDE.to_owned());
    let mut functions = 0;
    for function in &schema.functions {
        if function.name.starts_with("zex") && theirs.contains(&*function.name)
            || function.name.starts_with("zeIntel")
            || function.name.contains("Graph") && function.name.ends_with("Exp")
        {
            let params: Vec<_> = function.params.iter().map(|param| &*schema[param.ty].name).collect();
            writeln!(
                source,
                "static_assert(same((ze_result_t(*)({})) nullptr, {}));",
                params.join(", "),
                function.name
            )
            .unwrap();
            functions += 1;
        }
    }
    for ty in schema.types().map(|id| &schema[id]) {
        match &ty.is {
            Shape::Struct(members) if ours.contains(&*ty.name) && theirs.contains(&*ty.name) => {
                writeln!(source, "static_assert(sizeof({}) == {});", ty.name, ty.size).unwrap();
                for member in members {
                    writeln!(
                        source,
                        "static_assert(offsetof({}, {}) == {});",
                        ty.name, member.name, member.offset
                    )
                    .unwrap();
                }
            }
            Shape::Enum(names) | Shape::Flags(names) | Shape::Status(names) => {
                for (value, name) in names.iter().filter(|(_, name)| is_described(name)) {
                    writeln!(source, "static_assert((unsigned){name} == {value}u);").unwrap();
                }
            }
            _ => {}
        }
    }
    assert!(functions >= 30, "{functions}");
    let file = own_folder().join("intel.cpp");
    fs::write(&file, source).unwrap();
    Cc::cxx(&file).arg("-isystem").arg(include).arg("-c").program(file.with_extension("o"));
}

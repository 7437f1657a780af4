//! Imports go one way, as `docs/architecture.md` draws them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use layergen_harness::root;

type Module = Vec<String>;

/// Each module's code, without comments and tests.
fn read_modules(folder: &Path, parent: &[String], all: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = if ["mod", "lib", "main"].contains(&name) {
            parent.to_vec()
        } else {
            [parent, &[name.into()]].concat()
        };
        if path.is_dir() {
            read_modules(&path, &module, all);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .lines()
                .take_while(|line| !line.starts_with("mod tests"))
                .filter(|line| !line.trim().starts_with("//"));
            all.entry(module).or_default().extend(code.flat_map(|line| [line, "\n"]));
        }
    }
}

/// The paths that start here, with each of a list in braces. Gives the rest of the text.
fn read_paths<'a>(mut text: &'a str, mut path: Module, found: &mut Vec<Module>) -> &'a str {
    text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        while let Some(next) =
            rest.trim_start().strip_prefix(',').or(Some(rest)).filter(|it| !it.trim_start().starts_with('}'))
        {
            rest = read_paths(next, path.clone(), found);
            rest = &rest[rest.find([',', '}']).unwrap()..];
        }
        return &rest[rest.find('}').unwrap() + 1..];
    }
    let (name, rest) =
        text.split_at(text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(0));
    match name {
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        _ => path.push(name.into()),
    }
    match rest.strip_prefix("::") {
        Some(rest) => read_paths(rest, path, found),
        None => {
            found.push(path);
            rest
        }
    }
}

/// For each module, the siblings that it or its children name.
fn imports(source: &str) -> BTreeMap<Module, BTreeSet<Module>> {
    let (mut modules, mut imports) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    read_modules(&root().join(source), &[], &mut modules);
    for (module, code) in &modules {
        let mut paths = Vec::new();
        for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
            if !code[..start].ends_with("::") {
                read_paths(&code[start..], module.clone(), &mut paths);
            }
        }
        for path in paths {
            let depth = module.iter().zip(&path).take_while(|(one, other)| one == other).count() + 1;
            if let (Some(from), Some(to)) =
                (module.get(..depth), path.get(..depth).filter(|to| modules.contains_key(*to)))
            {
                imports.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    imports
}

#[test]
fn no_modules_import_one_another() {
    let mut cycles = Vec::new();
    for source in ["runtime/src", "codegen/src", "tools/zetrace/recorder/src", "tools/zetrace/cli/src"] {
        let mut rest = imports(source);
        assert!(rest.len() > 10, "{source}");
        // What is left when all that imports nothing or that nothing imports has gone lies on a cycle.
        while let Some(free) = rest.keys().find(|it| {
            !rest[*it].iter().any(|to| rest.contains_key(to)) || !rest.values().any(|to| to.contains(*it))
        }) {
            rest.remove(&free.clone());
        }
        for (from, to) in &rest {
            let to = Vec::from_iter(to.iter().filter(|to| rest.contains_key(*to)).map(|to| to.join("::")));
            cycles.push(format!("{source}: {} uses {}", from.join("::"), to.join(", ")));
        }
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn a_folder_uses_only_those_before_it() {
    for (source, order) in [
        ("runtime/src", &["os", "core", "tool", "attach"][..]),
        (
            "tools/zetrace/recorder/src",
            &["os", "write", "capture", "timing", "apis", "interface", "watched", "start"],
        ),
        ("tools/zetrace/cli/src", &["show", "system", "read", "model", "commands"]),
    ] {
        let place = |module: &Module| order.iter().position(|folder| [*folder] == module[..]);
        for (from, all) in imports(source).iter().filter(|(from, _)| place(from).is_some()) {
            for to in all {
                assert!(place(to).is_some() && place(to) < place(from), "{source}: {from:?} uses {to:?}");
            }
        }
    }
}

#[test]
fn only_one_folder_of_the_runtime_declares_functions_of_the_system() {
    let mut modules = BTreeMap::new();
    read_modules(&root().join("runtime/src"), &[], &mut modules);
    modules.retain(|_, code| code.contains("extern \"C\" {"));
    assert!(!modules.is_empty() && modules.keys().all(|module| module[0] == "os"), "{:?}", modules.keys());
}

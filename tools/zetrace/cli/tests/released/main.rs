//! Traces that released versions recorded, and what their readers printed. Never make these files anew.
//!
//! Later releases may add members, columns, tables and kinds of line. They keep all else, but for what `CHANGELOG.md` names.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use layergen_harness::Run;
use serde_json::Value;

const VERSIONS: [&str; 2] = ["version-1", "version-2"];

/// What that release printed into `file`, and what this one prints.
fn then_and_now(version: &str, file: &str, arguments: &str) -> (String, String) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(version);
    let then = fs::read_to_string(folder.join("expected").join(file)).unwrap();
    let now = Command::new(env!("CARGO_BIN_EXE_zetrace"))
        .args(arguments.split(' '))
        .arg(folder.join("trace"))
        .run();
    (then, now)
}

/// Whether `now` is `then`, but for members that were added to objects.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn the_json_log_keeps_every_line() {
    for version in VERSIONS {
        let (then, now) = then_and_now(version, "log.jsonl", "log --format json");
        let then: Vec<Value> = then.lines().map(json).map(upgraded).collect();
        let mut now: Vec<Value> = now.lines().map(json).collect();
        now.retain(|line| then.iter().any(|old| old["type"] == line["type"]));
        assert_eq!(now.len(), then.len());
        for old in &then {
            assert!(now.iter().any(|line| keeps(line, old)), "no line keeps {old}");
        }
    }
}

/// A line of an earlier release's log, after the steps in `CHANGELOG.md`.
fn upgraded(mut line: Value) -> Value {
    if let Some(Value::Object(contents)) = line.as_object_mut().unwrap().remove("contents") {
        line["arguments"].as_object_mut().unwrap().extend(contents);
    }
    if let Some(queue) = line.as_object_mut().unwrap().remove("queue") {
        line["queue_address"] = queue.as_str().unwrap().rsplit(' ').next().into();
    }
    // The old release guessed these. The first has its type in a mangled name, and the second has none.
    let text =
        line.to_string().replace(r#""507307272""#, r#""1e-20f""#).replace(r#""20000000""#, r#""<002d3101>""#);
    json(&text)
}

/// The same for tables, in which a leak's call now has names in place of addresses.
fn with_functions_only(mut tables: Value) -> Value {
    let rows = tables.as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut).flatten();
    for call in rows.filter_map(|row| row.get_mut("made_by")) {
        *call = call.as_str().unwrap().split('(').next().into();
    }
    tables
}

#[test]
fn the_json_summaries_keep_every_member() {
    for version in VERSIONS {
        for (file, arguments) in
            [("summary.json", "summary --format json"), ("leaks.json", "summary --leaks --format json")]
        {
            let (then, now) = then_and_now(version, file, arguments);
            assert!(
                keeps(&with_functions_only(json(&now)), &with_functions_only(json(&then))),
                "{now}\ndoes not keep\n{then}"
            );
        }
    }
}

/// Each table's rows by its first two columns, with cells by their column's name.
fn csv_tables(text: &str) -> Value {
    let mut tables = BTreeMap::new();
    for table in text.split("\n\n") {
        let mut reader = csv::Reader::from_reader(table.as_bytes());
        let name = String::from_iter(reader.headers().unwrap().iter().take(2));
        let rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
        tables.insert(name, rows);
    }
    serde_json::to_value(tables).unwrap()
}

#[test]
fn the_csv_summaries_keep_every_column() {
    for version in VERSIONS {
        for (file, arguments) in
            [("summary.csv", "summary --format csv"), ("leaks.csv", "summary --leaks --format csv")]
        {
            let (then, now) = then_and_now(version, file, arguments);
            let [new, old] = [&now, &then].map(|text| with_functions_only(csv_tables(text)));
            assert!(keeps(&new, &old), "{now}\ndoes not keep\n{then}");
        }
    }
}

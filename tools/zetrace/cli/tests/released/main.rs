//! A trace that the first release recorded, and what its readers printed. Never make these files anew.
//!
//! Later releases may add members, columns, tables and kinds of line, and must keep all that is here.

mod records;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::Run;
use serde_json::Value;

fn frozen(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(path)
}

/// What the first release printed into `file`, and what this one prints.
fn then_and_now(file: &str, arguments: &str) -> (String, String) {
    let then = fs::read_to_string(frozen("expected").join(file)).unwrap();
    let now =
        Command::new(env!("CARGO_BIN_EXE_zetrace")).args(arguments.split(' ')).arg(frozen("trace")).run();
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
    let (then, now) = then_and_now("log.jsonl", "log --format json");
    let then: Vec<Value> = then.lines().map(json).collect();
    let mut now: Vec<Value> = now.lines().map(json).collect();
    now.retain(|line| then.iter().any(|old| old["type"] == line["type"]));
    assert_eq!(now.len(), then.len());
    for old in &then {
        assert!(now.iter().any(|line| keeps(line, old)), "no line keeps {old}");
    }
}

#[test]
fn the_json_summaries_keep_every_member() {
    for (file, arguments) in
        [("summary.json", "summary --format json"), ("leaks.json", "summary --leaks --format json")]
    {
        let (then, now) = then_and_now(file, arguments);
        assert!(keeps(&json(&now), &json(&then)), "{now}\ndoes not keep\n{then}");
    }
}

/// Each table's rows, with cells by their column's name.
fn csv_tables(text: &str) -> Value {
    let mut tables = Vec::new();
    for table in text.split("\n\n") {
        let mut reader = csv::Reader::from_reader(table.as_bytes());
        let rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
        tables.push(rows);
    }
    serde_json::to_value(tables).unwrap()
}

#[test]
fn the_csv_summaries_keep_every_column_in_its_place() {
    for (file, arguments) in
        [("summary.csv", "summary --format csv"), ("leaks.csv", "summary --leaks --format csv")]
    {
        let (then, now) = then_and_now(file, arguments);
        assert!(keeps(&csv_tables(&now), &csv_tables(&then)), "{now}\ndoes not keep\n{then}");
        for (now, then) in now.lines().zip(then.lines()) {
            assert!(now.starts_with(then), "{now}\ndoes not start with\n{then}");
        }
    }
}

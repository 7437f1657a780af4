//! A damaged trace gives what is left of it.

use std::fs;
use std::path::{Path, PathBuf};

use layergen_harness::{Run, scratch};
use zetrace_format::{Entry, Events, Trace};

use crate::traced::zetrace;
use crate::{fixture, trace};

const COUNT: usize = 5000;

/// The lines of the log of a trace of `COUNT` calls after `harm`, and the warning.
fn after(name: &str, harm: impl FnOnce(&mut Vec<u8>, usize)) -> (usize, String) {
    let traced = trace(name, &["--quiet"], "return", COUNT as u64);
    let file: PathBuf = Trace::open(&traced.folder).unwrap().processes.remove(0).path;
    let mut bytes = fs::read(&file).unwrap();
    let chunk = first_chunk(&bytes);
    harm(&mut bytes, chunk);
    fs::write(&file, bytes).unwrap();
    let log = zetrace().arg("log").arg(&traced.folder).finish();
    assert!(log.stderr.contains(file.to_str().unwrap()), "{}", log.stderr);
    (log.stdout.lines().count(), log.stderr)
}

fn first_chunk(file: &[u8]) -> usize {
    4096 * file.chunks(4096).position(|page| page.starts_with(b"ZECHUNK")).unwrap()
}

// The offsets here are those of docs/trace-format.md: a chunk's header takes 24 bytes, the thread's name up to 32,
// and these calls 24.
#[test]
fn a_cut_file_gives_its_start() {
    let (lines, warning) = after("cut", |bytes, chunk| bytes.truncate(chunk + 24 + 32 + 100 * 24 + 7));
    assert_eq!(lines, 100);
    assert!(warning.contains("is cut"), "{warning}");
}

#[test]
fn reading_resumes_after_damage() {
    for (name, filler) in [("zeroes", 0), ("ones", 0xff)] {
        let (lines, warning) =
            after(name, |bytes, chunk| bytes[chunk + 24 + 32 + 240..][..10 * 24].fill(filler));
        assert_eq!(lines, COUNT - 10);
        assert!(warning.contains("is damaged near byte"), "{warning}");
    }
}

#[test]
fn a_chunk_is_read_without_its_header() {
    assert_eq!(after("headless", |bytes, chunk| bytes[chunk + 17] ^= 1).0, COUNT);
}

#[test]
fn a_damaged_schema_is_replaced_by_its_like() {
    assert_eq!(after("schema", |bytes, _| bytes[5000] ^= 1).0, COUNT);
}

#[test]
fn a_later_version_is_refused_by_name() {
    let (lines, error) = after("later", |bytes, _| bytes[8] = 99);
    assert_eq!(lines, 0);
    assert!(error.contains("has format version 99"), "{error}");
}

fn decode_all(path: &Path) -> usize {
    let Ok(trace) = Trace::open(path) else { return 0 };
    let (mut events, mut count) = (Events::in_order(&trace.processes, None), 0);
    while let Some((_, entry)) = events.read_many(1) {
        if let Entry::Calls(mut calls) = entry
            && let Some(call) = calls.next()
        {
            std::hint::black_box((
                call.arguments(),
                call.outputs(),
                call.result(),
                call.duration(),
                call.outcome(),
            ));
        }
        count += 1;
    }
    count
}

#[test]
fn no_mutation_makes_a_reader_panic() {
    let (sound, folder) = (fs::read(fixture()).unwrap(), scratch("zetrace-mutations"));
    let (file, chunk) = (folder.join("mutant.zetrace"), first_chunk(&sound));
    let schema = 4096..4096 + u32::from_le_bytes(sound[16..20].try_into().unwrap()) as usize;
    let written: Vec<_> = (0..256).chain((chunk..sound.len()).filter(|&at| sound[at] != 0)).collect();
    let digits: Vec<_> =
        schema.clone().filter(|&at| sound[at - 1] == b':' && sound[at].is_ascii_digit()).collect();
    let (mut random, mut survivors) = (fastrand::Rng::with_seed(6), 0);
    for round in 0..150 {
        let mut bytes = sound.clone();
        for _ in 0..random.usize(1..40) {
            bytes[written[random.usize(..written.len())]] = random.u8(..);
        }
        if round % 2 == 0 {
            // Wrong sizes, offsets and types, under a checksum that fits them.
            (0..500).for_each(|_| bytes[digits[random.usize(..digits.len())]] = random.u8(b'1'..=b'2'));
            let checksum = zetrace_format::layout::checksum(&bytes[schema.clone()]);
            bytes[20..24].copy_from_slice(&checksum.to_le_bytes());
        }
        if round % 7 == 0 {
            bytes.truncate(written[random.usize(..written.len())]);
        }
        fs::write(&file, bytes).unwrap();
        survivors += usize::from(decode_all(&file) > 0);
        // The debug build, in which arithmetic that overflows panics.
        let readers = [
            "log",
            "log --format json",
            "summary",
            "summary --leaks",
            "export -o x.json",
            "export -o x.pftrace",
        ];
        let mut reader = std::process::Command::new(env!("CARGO_BIN_EXE_zetrace"));
        let reader = reader
            .current_dir(&folder)
            .args(readers[round / 2 % readers.len()].split(' '))
            .arg(&file)
            .finish();
        assert!(matches!(reader.status.code(), Some(0 | 1)), "round {round}: {}", reader.stderr);
    }
    assert!(survivors > 75, "only {survivors} mutants were read at all");
}

//! A program that walks a file's records, as one could be written against the first release.

use std::fs;

use zetrace_format::layout::{ChunkHeader, PAGE, Record, Tag};
use zetrace_format::{Event, Trace};

use crate::frozen;

#[test]
fn a_match_on_the_four_tags_still_compiles_and_finds_every_call() {
    let path = frozen("trace/node1.8711.zetrace");
    let (file, mut found) = (fs::read(&path).unwrap(), 0);
    for offset in (0..file.len()).step_by(PAGE as usize) {
        if !file[offset..].starts_with(b"ZECHUNK") {
            continue;
        }
        let (header, rest) = file[offset..].split_at(size_of::<ChunkHeader>());
        let size = bytemuck::pod_read_unaligned::<ChunkHeader>(header).size as usize;
        for Record { tag, offset: _, bytes } in Record::all(&rest[..size - header.len()]) {
            assert_eq!(bytes[..Tag::SIZE], tag.encode(bytes.len()).to_le_bytes());
            match tag {
                Tag::Call { function: _ } => found += 1,
                Tag::Block { pointer: _, cut: _ } | Tag::Return | Tag::Note => {}
            }
        }
    }
    let trace = Trace::open(&path).unwrap();
    let (mut events, mut calls) = (trace.events(), 0);
    while let Some((_, event)) = events.read() {
        calls += u32::from(matches!(event, Event::Call(_)));
    }
    assert!(calls > 0);
    assert_eq!(found, calls);
}

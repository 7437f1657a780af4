//! What real programs pay for a recorded call, and how fast their traces are read.

mod floor;
mod programs;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{array, env};

use layergen_harness::vendored::{build_layer, import};
use layergen_harness::{Cc, Loader, PATIENCE, Run, installed, scratch, tool};

use self::programs::{Client, under};

const ROUNDS: usize = 3;
/// In a trace for the readers.
const CALLS: f64 = 1e7;

fn here(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/clients").join(file)
}

fn main() {
    if let Some(path) = env::args().skip_while(|word| word != "floor").nth(1) {
        return floor::write_records(path.as_ref(), 1_000_000);
    }
    shapes();
    library();
    let clients = Client::all();
    println!("\n{:<12}{:>12}{:>10}{:>8}{:>16}", "", "alone, ns", "added", "floor", "over the floor");
    for client in &clients {
        let calls = client.calls_in_a_round();
        let [floor, alone, recorded] = best([&floor, &|| client.time(None), &|| client.time(Some(&[]))]);
        let added = (recorded - alone) / calls;
        println!(
            "{:<12}{:>12.0}{added:>10.0}{floor:>8.1}{:>16.1}",
            client.name,
            alone / calls,
            added / floor
        );
    }
    println!("\nOver the time alone, with --stacks, with --device, and with both");
    for client in clients.iter().filter(|client| client.has_device()) {
        let [alone, recorded @ ..] = best([
            &|| client.time(None),
            &|| client.time(Some(&["--stacks"])),
            &|| client.time(Some(&["--device"])),
            &|| client.time(Some(&["--stacks", "--device"])),
        ]);
        println!("{:<12}{:.1?}", client.name, recorded.map(|time| time / alone));
    }
    println!("\nNanoseconds to read a call, on one core and on all");
    for client in &clients {
        let trace = scratch(&format!("zetrace-bench-{}", client.name));
        client
            .recorded((CALLS / client.calls_in_a_round()) as u64, &trace, &[])
            .finish_within(PATIENCE)
            .success();
        let calls = programs::calls_in(&trace);
        print!("{:<12}", client.name);
        for reader in ["summary", "check", "log"] {
            let [one, all] = best([&|| read(reader, &trace, "0"), &|| read(reader, &trace, "0-1023")]);
            print!("{reader:>10}{:>6.0}{:>6.0}", one / calls, all / calls);
        }
        println!();
    }
}

fn fresh() -> PathBuf {
    scratch("zetrace-bench")
}

/// The first number that a command prints.
fn number(command: &mut Command) -> f64 {
    command.finish_within(PATIENCE).success().split_whitespace().next().unwrap().parse().unwrap()
}

fn floor() -> f64 {
    number(Command::new(env::current_exe().unwrap()).arg("floor").arg(fresh().join("floor")))
}

/// The least of each, from interleaved rounds.
fn best<const N: usize>(measures: [&dyn Fn() -> f64; N]) -> [f64; N] {
    (0..ROUNDS).fold([f64::MAX; N], |best, _| array::from_fn(|at| best[at].min(measures[at]())))
}

fn shapes() {
    let program = Cc::c(here("shapes.c"))
        .arg("-O2")
        .level_zero()
        .program(scratch("zetrace-bench-shapes").join("shapes"));
    println!("\n{:<12}{:>10}{:>8}{:>16}", "", "added, ns", "floor", "over the floor");
    for shape in ["status", "poll", "stack", "heap", "thread", "static", "deep"] {
        let command = || {
            let mut command = Loader::newest().command(&program);
            command.arg(shape);
            command
        };
        let options = if shape == "deep" { &["--stacks"][..] } else { &[] };
        let [floor, alone, recorded] =
            best([&floor, &|| number(&mut command()), &|| number(&mut under(&command(), &fresh(), options))]);
        println!("{shape:<12}{:>10.1}{floor:>8.1}{:>16.2}", recorded - alone, (recorded - alone) / floor);
    }
}

fn library() {
    let folder = scratch("zetrace-bench-library");
    let cc = || Cc::c(here("note.c")).arg("-O2");
    let library = cc().arg("-DLIBRARY").shared(folder.join("libnote.so"));
    let (program, layer) =
        (cc().arg(&library).program(folder.join("note")), build_layer(&import(&here("note.h"), &library).0));
    let options = ["--layer", layer.to_str().unwrap()];
    let uftrace = || {
        let mut uftrace = tool(&["uftrace"], "install it (Debian: uftrace)");
        number(
            uftrace
                .current_dir(fresh())
                .args(["record", "--force", "-A", "note_put@arg1/s,arg2/i32"])
                .arg(&program),
        )
    };
    let [plain, idle, recorded, theirs] = best([
        &|| number(&mut Command::new(&program)),
        &|| number(Command::new(installed().join("bin/zetrace")).arg("exec").args(options).arg(&program)),
        &|| number(&mut under(&Command::new(&program), &fresh(), &options)),
        &uftrace,
    ]);
    println!(
        "\nA library's empty function takes {plain:.1} ns, and {idle:.1} through a layer: {:.2} times",
        idle / plain
    );
    println!(
        "Recorded it takes {recorded:.0} ns, and under uftrace {theirs:.0}: {:.2} times",
        recorded / theirs
    );
}

fn read(reader: &str, trace: &Path, cores: &str) -> f64 {
    let (mut command, began) = (Command::new("taskset"), Instant::now());
    command.args(["-c", cores]).arg(installed().join("bin/zetrace")).arg(reader).arg(trace);
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert!(status.code().is_some_and(|code| code != 2), "{command:?}");
    began.elapsed().as_nanos() as f64
}

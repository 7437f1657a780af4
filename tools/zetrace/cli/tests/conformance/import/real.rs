//! SQLite, zlib and OpenSSL, imported from Debian's headers, under real programs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::{build_layer, import};
use layergen_harness::{Cc, PATIENCE, Run, assert_strict, debian_source, root, tool};

use crate::traced::{Traced, zetrace};

static LAYERS: LazyLock<[PathBuf; 3]> = LazyLock::new(|| {
    [("sqlite3.h", "libsqlite3.so.0"), ("zlib.h", "libz.so.1"), ("openssl/ssl.h", "libssl.so.3")].map(
        |(header, library)| {
            let header = Path::new("/usr/include").join(header);
            assert!(header.exists(), "install Debian's libsqlite3-dev, zlib1g-dev and libssl-dev");
            build_layer(&import(&header, library.as_ref()).0)
        },
    )
});

/// Requires that the program prints what it prints alone, and that the log has these texts.
fn assert_logged(program: &str, arguments: &[&str], texts: &[&str]) {
    let mut alone = tool(&[program], "install it");
    let printed = alone.args(arguments).run();
    let options = Vec::from_iter(LAYERS.iter().flat_map(|layer| ["--layer", layer.to_str().unwrap()]));
    let command = Vec::from_iter([alone.get_program()].into_iter().chain(alone.get_args()));
    let traced = Traced::in_folder(own_folder(), zetrace(), &options, &command);
    let log = traced.read(&["log", "--full"]);
    for text in texts {
        assert!(log.contains(text), "no `{text}` in\n{log}");
    }
    assert_eq!(traced.run.success(), printed);
}

#[test]
fn sqlites_shell_is_traced() {
    let texts = [r#"zSql="select 6 * 7", nByte=-1, ppStmt->0x"#, "= SQLITE_ROW", r#"iCol=0) = "42""#];
    assert_logged("sqlite3", &[":memory:", "select 6 * 7"], &texts);
}

#[test]
fn python_is_traced_in_both_libraries() {
    let script = "import ctypes, sqlite3, zlib
print(sqlite3.connect(':memory:').execute('select upper(?)', ['é and e']).fetchall())
print(zlib.decompress(zlib.compress(b'abc' * 9)), zlib.crc32(b'abc'))
print(ctypes.CDLL('libz.so.1').compressBound(1000))";
    let texts = [
        r#""é and e""#,
        "= Z_STREAM_END",
        "buf=<616263>, len=3) = 891568578",
        "compressBound(sourceLen=1000) = 1013",
    ];
    assert_logged("python3", &["-c", script], &texts);
}

#[test]
fn git_is_traced() {
    let (folder, file) = (own_folder(), root().join("LICENSE"));
    let [folder, file] = [&folder, &file].map(|path| path.to_str().unwrap());
    let script = r#"cd "$0" && git init -q && git cat-file -p "$(git hash-object -w --stdin <"$1")""#;
    assert_logged("sh", &["-c", script, folder, file], &["inflateInit_(", "= Z_STREAM_END"]);
}

#[test]
fn pythons_own_suites_end_as_they_do_alone_test_by_test() {
    // Debian's package of the tests lacks those of sqlite3.
    let suites = debian_source("bookworm", "python3.11").join("Lib/test");
    let (folder, trace) = (own_folder(), own_folder());
    std::os::unix::fs::symlink(suites, folder.join("test")).unwrap();
    let outcomes = |mut command: std::process::Command| {
        command.current_dir(&folder).arg(super::here("suites.py")).args([
            "test.test_zlib",
            "test.test_sqlite3",
            "test.test_ssl",
        ]);
        let run = command.finish_within(PATIENCE);
        (
            run.stderr.clone(),
            Vec::from_iter(
                run.success().lines().filter(|line| line.starts_with("outcome")).map(String::from),
            ),
        )
    };
    let mut traced = zetrace();
    traced
        .args(["run", "-o"])
        .arg(&trace)
        .args(LAYERS.iter().flat_map(|layer| [Path::new("--layer"), layer]))
        .arg("/usr/bin/python3");
    let ((_, alone), (said, under_layers)) =
        (outcomes(tool(&["/usr/bin/python3"], "install python3")), outcomes(traced));
    assert!(alone.iter().filter(|line| line.ends_with(" passed")).count() > 500, "{alone:?}");
    assert_eq!(under_layers, alone);
    assert!(!said.contains("zetrace: warning"), "{said}");
    let counts = call_counts(&trace);
    assert!(
        ["deflate", "sqlite3_step", "SSL_do_handshake"].iter().all(|name| counts[*name] > 100),
        "{counts:?}"
    );
}

fn call_counts(trace: &Path) -> BTreeMap<String, u64> {
    let table = zetrace().args(["summary", "--table", "calls", "--format", "csv"]).arg(trace).run();
    let rows = table.lines().skip(1).map(|row| Vec::from_iter(row.split(',')));
    rows.map(|cells| (cells[0].into(), cells[1].parse().unwrap())).collect()
}

#[test]
fn the_counts_of_calls_are_ltraces() {
    let folder = own_folder();
    let script = "create table t(a, b); insert into t select value, hex(value) from generate_series(1, 200); select * from t";
    let command = ["sqlite3", ":memory:", script];
    let mut ltrace = tool(&["ltrace"], "install Debian's ltrace");
    ltrace.args(["-c", "-e", "sqlite3_*@MAIN", "-o"]).arg(folder.join("counts")).args(command).run();
    let table = fs::read_to_string(folder.join("counts")).unwrap();
    let rows =
        table.lines().map(|row| Vec::from_iter(row.split_whitespace())).filter(|cells| cells.len() == 5);
    let theirs =
        BTreeMap::from_iter(rows.filter_map(|cells| Some((cells[4].to_owned(), cells[3].parse().ok()?))));

    let traced = Traced::in_folder(
        own_folder(),
        zetrace(),
        &["--layer", LAYERS[0].to_str().unwrap()],
        &command.map(AsRef::as_ref),
    );
    assert!(theirs.len() > 20, "{table}");
    // ltrace sees only the PLT. The program takes this function's address, so the linker has given it no entry there.
    let mut ours = call_counts(&traced.folder);
    assert!(ours.remove("sqlite3_free").is_some());
    assert_eq!(ours, theirs);
}

#[test]
fn a_tool_in_c_answers_for_sqlite() {
    let tool = Cc::c("examples/tools/sqlite.c")
        .include(LAYERS[0].join("include"))
        .shared(own_folder().join("tool.so"));
    let mut exec = zetrace();
    exec.args(["exec", "--layer"]).arg(&LAYERS[0]).arg("--tool").arg(tool);
    let run = exec.args(["sqlite3", ":memory:", "create table t(a)", "drop table t"]).finish();
    assert!(
        !run.status.success() && run.stderr.contains("create table t(a) = 0\ndrop table t = 23\n"),
        "{}",
        run.stderr
    );
    for (layer, headers) in LAYERS.iter().zip([
        ["sqlite3.h", "libsqlite3_tracing.h"],
        ["zlib.h", "z_tracing.h"],
        ["openssl/ssl.h", "ssl_tracing.h"],
    ]) {
        assert_strict(&headers, &[layer.join("include")]);
    }
}

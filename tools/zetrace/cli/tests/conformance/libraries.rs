//! SQLite and zlib, imported from Debian's headers, under real programs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::{build_layer, import};
use layergen_harness::{Run, root, tool};

use crate::traced::{Traced, zetrace};

static LAYERS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    [("sqlite3.h", "libsqlite3.so.0"), ("zlib.h", "libz.so.1")].map(|(header, library)| {
        let header = Path::new("/usr/include").join(header);
        assert!(header.exists(), "install Debian's libsqlite3-dev and zlib1g-dev");
        build_layer(&import(&header, library.as_ref()).0)
    })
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

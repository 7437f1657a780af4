//! Building C and C++ test programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Loader, OpenclLoader, Run, debian_include, opencl_headers, root, tool};

/// One compiler run, with warnings as errors. Arguments keep their order, so name libraries last.
pub struct Cc(Command);

impl Cc {
    /// Compiles C. A relative path starts at the workspace's folder.
    pub fn c(source: impl AsRef<Path>) -> Self {
        Self::new(tool(&["cc"], "install a C compiler (Debian: gcc)"), "-std=gnu11", source.as_ref())
    }

    /// Compiles C++, which only conformance tests may do.
    pub fn cxx(source: impl AsRef<Path>) -> Self {
        let compiler = tool(&["c++", "g++"], "install a C++ compiler (Debian: g++)");
        Self::new(compiler, "-std=gnu++17", source.as_ref())
    }

    fn new(mut compiler: Command, standard: &str, source: &Path) -> Self {
        compiler.current_dir(root()).args([standard, "-g", "-O1", "-Wall", "-Werror", "-pthread"]);
        Self(compiler).arg(source)
    }

    /// Adds a flag, a source or a library.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    /// Adds several.
    pub fn args(self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// Adds a folder of headers.
    pub fn include(self, folder: impl AsRef<Path>) -> Self {
        self.arg("-I").arg(folder.as_ref())
    }

    /// Adds Debian's headers, as `<level_zero/ze_api.h>` and as `<ze_api.h>`.
    pub fn level_zero_headers(self) -> Self {
        let folder = debian_include();
        self.arg("-isystem").arg(folder.join("level_zero")).arg("-isystem").arg(folder)
    }

    /// Adds Debian's headers and links its loader. The program then runs under any [`Loader`].
    pub fn level_zero(self) -> Self {
        self.level_zero_headers().arg(Loader::debian().library())
    }

    /// As [`Self::level_zero`], with the whole of the pinned API and no outside part. A function
    /// is bound when it is first called, so the program runs under older loaders as far as they go.
    pub fn stand_in_level_zero(self) -> Self {
        let loader = Loader::stand_in();
        self.include(&loader.lib).arg("-Wl,-z,lazy").arg(loader.library())
    }

    /// Adds Khronos's headers and links Debian's loader. The program then runs under any [`OpenclLoader`].
    pub fn opencl(self) -> Self {
        self.arg("-isystem").arg(opencl_headers()).arg(OpenclLoader::debian().library())
    }

    /// Links a program, and gives its path back.
    #[track_caller]
    pub fn program(mut self, output: impl Into<PathBuf>) -> PathBuf {
        let output = output.into();
        self.0.args(["-ldl", "-lm", "-o"]).arg(&output).run();
        output
    }

    /// Links a shared library, and gives its path back.
    #[track_caller]
    pub fn shared(self, output: impl Into<PathBuf>) -> PathBuf {
        self.args(["-shared", "-fPIC"]).program(output)
    }
}

/// Requires that these headers, in this order, compile as C11 and as C++17 with `-Wall -Wextra -pedantic`.
/// The last is ours, and only its warnings count.
pub fn assert_strict(headers: &[&str], folders: &[PathBuf]) {
    let (ours, theirs) = headers.split_last().expect("a header");
    let folder = crate::timing::own_folder();
    let includes: String = theirs.iter().map(|name| format!("#include <{name}>\n")).collect();
    let prelude = format!("#pragma GCC system_header\n#include <stdarg.h>\n#include <stdio.h>\n{includes}");
    std::fs::write(folder.join("theirs.h"), prelude).expect("target/ is writable");
    std::fs::write(
        folder.join("both"),
        format!("#include \"theirs.h\"\n#include <{ours}>\n#include <{ours}>\n"),
    )
    .expect("target/ is writable");
    for language in [["-xc", "-std=c11", "-D_DEFAULT_SOURCE"], ["-xc++", "-std=c++17", "-D_GNU_SOURCE"]] {
        let mut compiler = crate::tool(&["cc"], "install a compiler of C and C++");
        compiler.args(language).args(["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]);
        compiler
            .args(folders.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]))
            .arg(folder.join("both"))
            .run();
    }
}

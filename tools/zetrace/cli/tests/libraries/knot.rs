//! Programs that reach a library in every way that the dynamic linker has. Each must do under the layer what it does alone.

use std::path::{Path, PathBuf};
use std::process::Command;

use layergen_harness::timing::{Lines, own_folder};
use layergen_harness::{Cc, Run, root};

pub struct Knot {
    pub zetrace: PathBuf,
    pub layer: PathBuf,
    /// For each C file.
    pub flags: Vec<String>,
}

pub fn source(file: &str) -> PathBuf {
    root().join("tools/zetrace/cli/tests/libraries/knot").join(file)
}

impl Knot {
    /// Optimised, so that there are tail calls.
    fn cc(&self, file: &str, flags: &[&str]) -> Cc {
        Cc::c(source(file)).arg("-O2").args(&self.flags).args(flags)
    }

    pub fn library(&self, flags: &[&str]) -> PathBuf {
        let names = format!("-Wl,-soname,libknot.so.1,--version-script,{}", source("knot.map").display());
        self.cc("knot.c", &[&[&*names], flags].concat()).shared(own_folder().join("libknot.so.1"))
    }

    fn linked_to(&self, file: &str, flags: &[&str], library: &Path) -> Cc {
        self.cc(file, flags).arg(library).arg(format!("-Wl,-rpath,{}", library.with_file_name("").display()))
    }

    pub fn program(&self, flags: &[&str], library: &Path) -> PathBuf {
        self.linked_to("linked.c", flags, library).program(own_folder().join("linked"))
    }

    fn plugin(&self, flags: &[&str], library: &Path) -> String {
        self.linked_to("plugin.c", flags, library)
            .shared(own_folder().join("plugin.so"))
            .display()
            .to_string()
    }

    /// Gives each recorded call without its prefix, with a `>` for each call around it, and then the messages.
    pub fn calls(&self, program: &Path, arguments: &[&str]) -> (String, String) {
        let (alone, trace) = (Command::new(program).args(arguments).run(), own_folder());
        let mut zetrace = Command::new(&self.zetrace);
        zetrace.args(["run", "--quiet", "--layer"]).arg(&self.layer).arg("-o").arg(&trace);
        assert_eq!(zetrace.arg(program).args(arguments).run(), alone, "{arguments:?}");
        let log =
            Lines::parse(&Command::new(&self.zetrace).args(["log", "--format", "json"]).arg(trace).run());
        let name = |call: &serde_json::Value| {
            ">".repeat(call["depth"].as_u64().unwrap() as usize)
                + &call["function"].as_str().unwrap()["knot_".len()..]
        };
        (
            Vec::from_iter(log.of(&["call"]).into_iter().map(name)).join(" "),
            log.texts("message", "text").join("\n"),
        )
    }

    fn assert_calls(&self, program: &Path, arguments: &[&str], expected: &str) {
        assert_eq!(self.calls(program, arguments), (expected.into(), String::new()), "{arguments:?}");
    }

    pub fn check_linked_programs(&self) {
        for (of_library, of_program) in [
            (&[][..], &[][..]),
            (&["-Wl,-z,now,--hash-style=sysv"], &["-Wl,-z,now"]),
            (&["-Wl,-z,noseparate-code"], &["-fno-plt"]),
            (&[], &["-fno-pie", "-no-pie"]),
        ] {
            let program = self.program(of_program, &self.library(of_library));
            self.assert_calls(&program, &["plain"], "twice four_times pass >negate edition chosen");
            self.assert_calls(&program, &["addresses"], "is_own is_own is_own twice");
            self.assert_calls(&program, &["variadic"], "sum each >negate each sum");
        }
        self.assert_calls(&self.program(&[], &self.library(&[])), &["itself"], "finds_itself");
    }

    pub fn check_opened_libraries(&self) {
        let (library, opener) =
            (self.library(&[]), self.cc("opener.c", &[]).program(own_folder().join("opener")));
        let (path, plugin, of_plugin) =
            (library.to_str().unwrap(), self.plugin(&[], &library), "twice edition finds_itself");
        for way in ["local", "deep"] {
            self.assert_calls(&opener, &[way, &plugin], &format!("negate {of_plugin}"));
        }
        self.assert_calls(&opener, &["apart", path, path], "twice twice");
        let (calls, messages) = self.calls(&opener, &["apart", &self.plugin(&["-DQUIET"], &library)]);
        assert!(
            calls == of_plugin && messages.contains("noticed only after it was loaded"),
            "{calls}\n{messages}"
        );
        self.assert_calls(&opener, &[&["again"], &[path; 12][..]].concat(), &["twice"; 12].join(" "));

        let second = self.library(&["-DRELEASE=100"]);
        self.assert_calls(&opener, &["local", path, second.to_str().unwrap()], "twice twice");
        self.assert_calls(&opener, &["local", self.library(&["-nostartfiles"]).to_str().unwrap()], "twice");
        self.assert_calls(&opener, &["local", &self.plugin(&["-DOLD", "-DQUIET"], &library)], of_plugin);
        let renamed = self.library(&["-Wl,-soname,libknot-bundled.so"]);
        let moved = renamed.with_file_name("libknot-bundled.so");
        std::fs::rename(renamed, &moved).unwrap();
        let (calls, messages) = self.calls(&opener, &["local", moved.to_str().unwrap()]);
        assert!(
            calls.is_empty() && messages.contains("libknot-bundled.so has its own knot_"),
            "{calls}\n{messages}"
        );
    }
}

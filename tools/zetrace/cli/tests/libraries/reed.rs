//! A program that calls a library from awkward places, and that library's layer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use layergen_harness::timing::own_folder;
use layergen_harness::vendored::build_layer;
use layergen_harness::{Cc, Run, installed};

pub struct Reed {
    pub program: PathBuf,
    pub draft: PathBuf,
    pub layer: PathBuf,
}

pub static REED: LazyLock<Reed> = LazyLock::new(Reed::build);

impl Reed {
    pub fn build() -> Self {
        let (here, folder) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/libraries/reed"), own_folder());
        let library =
            Cc::c(here.join("reed.c")).arg("-Wl,-soname,libreed.so").shared(folder.join("libreed.so"));
        let draft = own_folder();
        fs::create_dir(draft.join("spec")).unwrap();
        for file in ["layer.toml", "spec/reed.yml"] {
            fs::copy(here.join(file), draft.join(file)).unwrap();
        }
        // Lazy binding takes kilobytes of stack by itself.
        let client =
            Cc::c(here.join("places.c")).args(["-fno-omit-frame-pointer", "-Wl,-z,now,-rpath,$ORIGIN"]);
        Self {
            program: client.arg(library).program(folder.join("places")),
            layer: build_layer(&draft),
            draft,
        }
    }

    /// `zetrace run`, ready for the name of a place.
    pub fn command(&self, trace: &Path, options: &[&str]) -> Command {
        let mut command = Command::new(installed().join("bin/zetrace"));
        command
            .args(["run", "--quiet", "--layer"])
            .arg(&self.layer)
            .arg("-o")
            .arg(trace)
            .args(options)
            .arg(&self.program);
        command
    }

    /// Requires that the calls, the first ones too, run on a guarded stack that has `budget` bytes more than they need alone.
    pub fn check_stack(&self, budget: u64) {
        let used = |command: &mut Command, room: u64| {
            command.args(["stack", &room.to_string()]).run().trim().parse::<u64>().unwrap()
        };
        let alone = used(&mut Command::new(&self.program), 1 << 16);
        for options in [&[][..], &["--stacks", "--device"], &["--paused"], &["--max-size", "200KB"]] {
            let traced =
                used(&mut self.command(&own_folder(), options), (alone + budget).next_multiple_of(16));
            println!("{options:?}: {} bytes more", traced - alone);
        }
    }
}

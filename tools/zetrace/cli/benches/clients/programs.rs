//! The clients, each of which repeats a round of work.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use layergen_harness::vendored::{build_layer, import};
use layergen_harness::{Loader, OpenclLoader, PATIENCE, POCL, Run, installed, sycl_clients, tool, venv};

use crate::{fresh, here, number};

/// The command under `zetrace run`.
pub fn under(command: &Command, trace: &Path, options: &[&str]) -> Command {
    let mut zetrace = Command::new(installed().join("bin/zetrace"));
    zetrace.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    zetrace
        .args(["run", "--quiet", "-o"])
        .arg(trace)
        .args(options)
        .arg(command.get_program())
        .args(command.get_args());
    zetrace
}

pub fn calls_in(trace: &Path) -> f64 {
    let mut summary = Command::new(installed().join("bin/zetrace"));
    let table = summary.args(["summary", "--table", "calls", "--format", "csv"]).arg(trace).run();
    table.lines().skip(1).map(|row| row.split(',').nth(1).unwrap().parse::<f64>().unwrap()).sum()
}

pub struct Client {
    pub name: &'static str,
    layer: Option<PathBuf>,
    calls: OnceCell<f64>,
}

impl Client {
    pub fn all() -> [Self; 4] {
        ["dpnp", "pyopencl", "ffmpeg", "sqlite3"].map(|name| {
            let sqlite =
                || build_layer(&import("/usr/include/sqlite3.h".as_ref(), "libsqlite3.so.0".as_ref()).0);
            Self { name, layer: (name == "sqlite3").then(sqlite), calls: OnceCell::new() }
        })
    }

    pub fn has_device(&self) -> bool {
        self.layer.is_none()
    }

    fn command(&self, rounds: u64) -> Command {
        // PoCL's basic device has no threads of its own, whose timing would vary.
        let on_pocl = |program: &Path| {
            let mut command = OpenclLoader::debian().command(program, &[POCL.as_ref()]);
            command.env("POCL_DEVICES", "basic");
            command
        };
        let mut command = match self.name {
            "dpnp" => {
                let mut python = Loader::newest().command(sycl_clients().join("bin/python"));
                let folders =
                    std::env::join_paths([Loader::newest().lib, sycl_clients().join("lib")]).unwrap();
                python.env("LD_LIBRARY_PATH", folders).env("ONEAPI_DEVICE_SELECTOR", "level_zero:*");
                python
            }
            "pyopencl" => on_pocl(&venv("pyopencl", &["pyopencl==2026.1.5", "mako"]).join("bin/python")),
            "ffmpeg" => on_pocl(tool(&["ffmpeg"], "install it (Debian: ffmpeg)").get_program().as_ref()),
            _ => tool(&["python3"], "install it"),
        };
        if self.name == "ffmpeg" {
            let arguments = format!(
                "-v error -threads 1 -filter_threads 1 -init_hw_device opencl=d -filter_hw_device d -f lavfi -i color=s=8x8:r=1:d={rounds} \
                 -vf format=yuv420p,hwupload,avgblur_opencl=sizeX=1,hwdownload,format=yuv420p -f null -"
            );
            command.args(arguments.split(' '));
        } else {
            command.arg(here("loops.py")).arg(self.name).arg(rounds.to_string());
        }
        command
    }

    pub fn recorded(&self, rounds: u64, trace: &Path, options: &[&str]) -> Command {
        let layer = self.layer.iter().flat_map(|layer| ["--layer", layer.to_str().unwrap()]);
        under(&self.command(rounds), trace, &Vec::from_iter(layer.chain(options.iter().copied())))
    }

    pub fn calls_in_a_round(&self) -> f64 {
        let calls = |rounds| {
            let trace = fresh();
            self.recorded(rounds, &trace, &[]).finish_within(PATIENCE).success();
            calls_in(&trace)
        };
        *self.calls.get_or_init(|| (calls(20) - calls(10)) / 10.0)
    }

    /// The nanoseconds of a round. ffmpeg does not time its own, so it runs long enough for its start to count for little.
    /// With options, it is recorded.
    pub fn time(&self, options: Option<&[&str]>) -> f64 {
        let command = |rounds| match options {
            Some(options) => self.recorded(rounds, &fresh(), options),
            None => self.command(rounds),
        };
        if self.name != "ffmpeg" {
            return number(&mut command(100));
        }
        const FRAMES: u64 = 20_000;
        let (mut command, began) = (command(FRAMES), Instant::now());
        assert!(command.status().unwrap().success());
        began.elapsed().as_nanos() as f64 / FRAMES as f64
    }
}

//! The file of one `zetrace run`: its command, how that ended, and the losses of processes that have no file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::api::{Api, BUILT_IN};
use crate::layout::{PAGE, RunHeader, VERSION};
use crate::origin::Origin;
use crate::storage::{has_writer, read_pod};
use crate::warning::{Problem, Warning, Whose, read_losses};

/// One `zetrace run`. Under a launcher there is one for each rank.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Run {
    /// The name of its host.
    pub host: String,
    /// Its rank.
    pub rank: Option<u32>,
    /// The working directory of its command.
    pub directory: String,
    /// Its command and its options.
    #[serde(flatten)]
    pub origin: Origin,
    /// The APIs that the bits of [`RunHeader::unrecorded_apis`] stand for.
    #[serde(default = "apis_of_version_2")]
    apis_by_bit: Vec<String>,
    /// How its command ended.
    #[serde(skip)]
    pub ending: Ending,
    /// When that was, on the clock of its host's records.
    #[serde(skip)]
    pub ended: Option<u64>,
    /// The APIs whose libraries its processes loaded, and that were not to be recorded.
    #[serde(skip)]
    pub unrecorded_apis: Vec<&'static Api>,
    /// The APIs in which our layer never started, each with the number of such processes that had loaded it.
    #[serde(skip)]
    pub unstarted_apis: Vec<(&'static Api, u64)>,
}

fn apis_of_version_2() -> Vec<String> {
    ["ze", "ur", "cl"].map(String::from).into()
}

/// How a command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It has not.
    Running,
    /// With this status.
    Exited(i32),
    /// By this signal.
    Killed(i32),
    /// zetrace was killed before it could say.
    #[default]
    Unknown,
}

impl Run {
    /// One of this release.
    pub fn new(origin: Origin) -> Self {
        Self { origin, apis_by_bit: BUILT_IN.iter().map(|api| api.name.into()).collect(), ..Self::default() }
    }

    /// Reads a run's file, which may have lost its name, and adds its losses to `warnings`.
    pub fn read(path: &Path, file: &File, warnings: &mut Vec<Warning>) -> Option<Self> {
        let (run, header) = match Self::parse(file) {
            Ok(parsed) => parsed,
            Err(problem) => {
                warnings.push(Warning { path: path.to_owned(), whose: Whose::default(), problem });
                return None;
            }
        };
        for (pid, loss) in read_losses(file, header.dropped) {
            let whose = Whose { host: Some(run.host.clone()), rank: run.rank, pid };
            warnings.push(Warning { path: path.to_owned(), whose, problem: Problem::Lost(loss) });
        }
        Some(run)
    }

    fn parse(mut file: &File) -> Result<(Self, RunHeader), Problem> {
        let is_running = has_writer(file);
        let header: RunHeader = read_pod(file, 0).map_err(|_| Problem::Headless)?;
        if header.magic != RunHeader::MAGIC {
            return Err(Problem::Foreign);
        }
        if header.version > VERSION {
            return Err(Problem::Newer(header.version));
        }
        let mut json = Vec::new();
        file.seek(SeekFrom::Start(PAGE))?;
        file.read_to_end(&mut json)?;
        let mut run: Self = serde_json::from_slice(&json).map_err(io::Error::from)?;
        for (bit, name) in (0..u64::BITS).zip(&run.apis_by_bit) {
            if header.unrecorded_apis >> bit & 1 == 1 {
                run.unrecorded_apis.extend(Api::named(name));
            }
        }
        for (name, count) in run.apis_by_bit.iter().zip(header.unstarted).filter(|&(_, count)| count > 0) {
            run.unstarted_apis.extend(Api::named(name).map(|api| (api, count)));
        }
        run.ended = Some(header.ended).filter(|&time| time > 0);
        let status = ExitStatus::from_raw(header.status);
        run.ending = match (header.status, status.code(), status.signal()) {
            (RunHeader::NOT_ENDED, ..) if is_running => Ending::Running,
            (_, Some(code), _) => Ending::Exited(code),
            (_, _, Some(signal)) => Ending::Killed(signal),
            _ => Ending::Unknown,
        };
        Ok((run, header))
    }
}

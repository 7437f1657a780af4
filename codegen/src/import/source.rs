//! The preprocessor's output: which file each part comes from, and the macros that it defines.

use std::path::Path;
use std::sync::Arc;

pub(super) struct Source {
    pub text: String,
    /// The offset at which each file starts or resumes.
    files: Vec<(usize, Arc<Path>)>,
    /// Those without parameters, in order.
    pub macros: Vec<Macro>,
}

pub(super) struct Macro {
    pub name: String,
    pub body: String,
    pub file: Arc<Path>,
    pub line: u32,
}

impl Source {
    /// `text` is what `cc -E -dD` prints.
    pub fn new(text: String) -> Self {
        let (mut file, mut line, mut offset) = (Arc::<Path>::from(Path::new("")), 1, 0);
        let (mut files, mut macros) = (vec![(0, file.clone())], Vec::new());
        for text in text.split_inclusive('\n') {
            offset += text.len();
            if let Some((number, name)) = line_marker(text) {
                (file, line) = (Path::new(name).into(), number);
                files.push((offset, file.clone()));
                continue;
            }
            if let Some((name, body)) = text.strip_prefix("#define ").and_then(|rest| rest.split_once(' '))
                && !name.contains('(')
            {
                macros.push(Macro { name: name.into(), body: body.trim().into(), file: file.clone(), line });
            }
            line += 1;
        }
        Self { text, files, macros }
    }

    pub fn file_at(&self, offset: usize) -> &Arc<Path> {
        &self.files[self.files.partition_point(|(start, _)| *start <= offset) - 1].1
    }
}

/// Reads `# 12 "file.h" 2`.
fn line_marker(text: &str) -> Option<(u32, &str)> {
    let (number, rest) = text.strip_prefix("# ")?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}

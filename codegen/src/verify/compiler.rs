//! Asks the C compiler for the values and the types of expressions.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use tempfile::TempDir;

use crate::diagnostic::{Diagnostic, Origin};
use crate::interrupts::Deferred;

/// The file name under which the compiler reports on our lines.
const QUESTIONS: &str = "layergen-questions";
const STANDARD_HEADERS: [&str; 5] = ["stdbool.h", "stddef.h", "stdint.h", "stdio.h", "sys/types.h"];

pub(crate) struct Compiler {
    /// `$CC` with its flags, and those that include the headers.
    command: Vec<OsString>,
    first_header: PathBuf,
    folder: TempDir,
    /// Dropped after the folder.
    interrupts: Deferred,
}

impl Compiler {
    /// Fails if the headers do not compile. `flags` are such as `-I`.
    pub fn new(headers: &[PathBuf], flags: Vec<OsString>) -> Result<Self, Diagnostic> {
        let name = env::var("CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into());
        let mut command: Vec<OsString> = name.split_whitespace().map(OsString::from).chain(flags).collect();
        // The model has no such word, and no call depends on it.
        command.push("-Dvolatile=".into());
        for header in STANDARD_HEADERS.iter().map(Path::new).chain(headers.iter().map(PathBuf::as_path)) {
            command.extend(["-include".into(), header.into()]);
        }
        let interrupts = Deferred::new();
        let folder =
            tempfile::tempdir().map_err(|error| Diagnostic::error(&Origin::path(&env::temp_dir()), error))?;
        let compiler = Self { command, first_header: headers[0].clone(), folder, interrupts };
        compiler
            .require("the headers do not compile as C", compiler.compile("", &["-fsyntax-only".as_ref()])?)?;
        Ok(compiler)
    }

    pub fn error(&self, message: &str) -> Diagnostic {
        Diagnostic::error(&Origin::path(&self.first_header), message)
    }

    /// The headers as the compiler sees them, with their `#define` lines.
    pub fn preprocess(&self, flags: &[&str]) -> Result<String, Diagnostic> {
        let flags = Vec::from_iter(["-E", "-dD"].iter().chain(flags).map(Path::new));
        let output = self.require("the C preprocessor failed", self.compile("", &flags)?)?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Builds a program that does not see the headers, and runs it.
    pub fn execute(&self, source: &str, argument: &OsStr, input: &str) -> Result<Output, Diagnostic> {
        let (file, input) = (self.write("program.c", source)?, self.write("input", input)?);
        let program = file.with_extension("");
        let built = self.run(Command::new(&self.command[0]).arg(&file).args(["-ldl", "-o"]).arg(&program))?;
        self.require("the C compiler failed", built)?;
        let input = File::open(&input).map_err(|error| Diagnostic::error(&Origin::path(&input), error))?;
        self.run(Command::new(program).arg(argument).stdin(input))
    }

    /// The value of each integer constant expression. `None` for one that is `None`, or does not compile.
    pub fn evaluate(&self, expressions: &[Option<&str>]) -> Result<Vec<Option<i128>>, Diagnostic> {
        let mut sound = BTreeMap::new();
        for (place, expression) in expressions.iter().enumerate() {
            sound.extend(expression.map(|text| (place, text)));
        }
        // A compiler may give up after some errors.
        loop {
            let statements =
                sound.values().map(|text| format!("static const __int128 layergen_value = ({text});"));
            let errors = self.errors(statements)?;
            if errors.is_empty() {
                break;
            }
            sound = sound
                .into_iter()
                .enumerate()
                .filter(|(line, _)| !errors.contains_key(line))
                .map(|(_, it)| it)
                .collect();
        }
        let mut values = vec![None; expressions.len()];
        for (&place, value) in sound.keys().zip(self.print(sound.values().copied())?) {
            values[place] = Some(value);
        }
        Ok(values)
    }

    /// The type of each expression, which the compiler names when it refuses an assignment.
    pub fn type_names(&self, expressions: &[&str]) -> Result<Vec<Option<String>>, Diagnostic> {
        let errors = self.errors(
            expressions
                .iter()
                .map(|text| format!("struct {{ char c; }} layergen_value; layergen_value = ({text});")),
        )?;
        let name = |line| Some(errors.get(&line)?.rsplit_once("type '")?.1.split_once('\'')?.0.to_owned());
        Ok((0..expressions.len()).map(name).collect())
    }

    /// The first error of each faulty statement, by the statement's place.
    fn errors(
        &self,
        statements: impl Iterator<Item = String>,
    ) -> Result<BTreeMap<usize, String>, Diagnostic> {
        let mut source = format!("#line 1 \"{QUESTIONS}\"\n");
        for (place, statement) in statements.enumerate() {
            // In a function of its own, since gcc reports an unknown name once in each.
            source += &format!("void layergen_{place}(void) {{ {statement} }}\n");
        }
        let output = self.compile(&source, &["-fsyntax-only".as_ref()])?;
        let mut errors = BTreeMap::new();
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            // An error inside a macro has our line only in its note.
            if let Some(rest) = line.strip_prefix(QUESTIONS)
                && let Some(Ok(number @ 1..)) = rest.split(':').nth(1).map(str::parse::<usize>)
            {
                errors.entry(number - 1).or_insert_with(|| rest.to_owned());
            }
        }
        if errors.is_empty() {
            self.require("the C compiler failed", output)?;
        }
        Ok(errors)
    }

    fn print<'a>(&self, expressions: impl Iterator<Item = &'a str>) -> Result<Vec<i128>, Diagnostic> {
        let list: String = expressions.map(|text| format!("({text}),\n")).collect();
        let source = format!(
            "static const __int128 layergen_values[] = {{\n{list}0}};\n\
             int main(void) {{ return !fwrite(layergen_values, sizeof layergen_values, 1, stdout); }}\n"
        );
        let program = self.folder.path().join("answers");
        self.require("the C compiler failed", self.compile(&source, &["-o".as_ref(), &program])?)?;
        let output =
            self.require("the compiled answers did not run", self.run(&mut Command::new(program))?)?;
        Ok(output.stdout.as_chunks().0.iter().copied().map(i128::from_ne_bytes).collect())
    }

    fn compile(&self, source: &str, arguments: &[&Path]) -> Result<Output, Diagnostic> {
        let file = self.write("questions.c", source)?;
        self.run(
            Command::new(&self.command[0])
                .args(&self.command[1..])
                .arg("-w")
                .arg(file)
                .args(arguments)
                .env("LC_ALL", "C"),
        )
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf, Diagnostic> {
        let file = self.folder.path().join(name);
        fs::write(&file, text).map_err(|error| Diagnostic::error(&Origin::path(&file), error))?;
        Ok(file)
    }

    fn run(&self, command: &mut Command) -> Result<Output, Diagnostic> {
        self.interrupts.exempt(command);
        command.output().map_err(|error| {
            let message = format_args!("cannot run {}: {error}", command.get_program().display());
            Diagnostic::error(&Origin::Unknown, message).help("this needs gcc or clang, as `cc` or in CC")
        })
    }

    fn require(&self, otherwise: &str, output: Output) -> Result<Output, Diagnostic> {
        if output.status.success() {
            return Ok(output);
        }
        let report = String::from_utf8_lossy(&output.stderr);
        Err(self.error(otherwise).help(report.lines().find(|line| line.contains("error")).unwrap_or(&report)))
    }
}

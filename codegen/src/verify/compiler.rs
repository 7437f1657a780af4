//! Asks the C compiler for the values and the types of expressions.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use object::{Object, ObjectSection, ObjectSymbol};
use tempfile::TempDir;

use crate::diagnostic::{Diagnostic, Origin};
use crate::interrupts::Deferred;
use crate::syntax::DataModel;

/// The file name under which the compiler reports on our lines.
const QUESTIONS: &str = "layergen-questions";
/// A header may expect its user to have included these, or declare more if so. It may also clash with them.
const STANDARD_HEADERS: [&str; 6] =
    ["stddef.h", "stdint.h", "stdarg.h", "stdio.h", "sys/types.h", "stdbool.h"];
/// The dialect's names for types, which the headers need not have. Each is a macro of the compiler's too.
const NAMED_TYPES: [&str; 12] = [
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "size", "ptrdiff", "intptr",
    "uintptr",
];

pub(crate) struct Compiler {
    /// `$CC`, which may have a launcher and flags.
    command: Vec<OsString>,
    /// The user's flags, and those that include the headers.
    flags: Vec<OsString>,
    /// Stands between the headers and our questions.
    prelude: RefCell<String>,
    first_header: PathBuf,
    folder: TempDir,
    /// Dropped after the folder.
    interrupts: Deferred,
}

impl Compiler {
    /// Fails if the headers do not compile. `flags` are such as `-I`.
    pub fn new(headers: &[PathBuf], mut flags: Vec<OsString>) -> Result<Self, Diagnostic> {
        let name = env::var("CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into());
        let command = name.split_whitespace().map(OsString::from).collect();
        // The model has no such word, and no call depends on it.
        flags.push("-Dvolatile=".into());
        let interrupts = Deferred::new();
        let folder =
            tempfile::tempdir().map_err(|error| Diagnostic::error(&Origin::path(&env::temp_dir()), error))?;
        let (prelude, first_header) = (RefCell::default(), headers[0].clone());
        let mut compiler = Self { command, flags: Vec::new(), prelude, first_header, folder, interrupts };

        let mut failures = Vec::new();
        for standard in [&STANDARD_HEADERS[..5], &[], &STANDARD_HEADERS] {
            let all = standard.iter().map(Path::new).chain(headers.iter().map(PathBuf::as_path));
            compiler.flags =
                flags.iter().cloned().chain(all.flat_map(|it| ["-include".into(), it.into()])).collect();
            match compiler.require(
                "the headers do not compile as C",
                compiler.compile("", &["-fsyntax-only".as_ref()])?,
            ) {
                Ok(_) => break,
                Err(_) if failures.len() == 2 => return Err(failures.remove(0)),
                Err(failure) => failures.push(failure),
            }
        }
        let types =
            NAMED_TYPES.map(|name| (format!("{name}_t"), format!("__{}_TYPE__", name.to_uppercase())));
        let others =
            [("bool", "_Bool"), ("ssize_t", "__PTRDIFF_TYPE__")].map(|(name, ty)| (name.into(), ty.into()));
        for (name, ty) in types.into_iter().chain(others) {
            *compiler.prelude.get_mut() += &format!("#undef {name}\n#define {name} {ty}\n");
        }
        Ok(compiler)
    }

    pub fn error(&self, message: &str) -> Diagnostic {
        Diagnostic::error(&Origin::path(&self.first_header), message)
    }

    /// That of the system which it compiles for.
    pub fn data_model(&self) -> Result<DataModel, Diagnostic> {
        match self.evaluate(&[Some("sizeof(void*)"), Some("sizeof(long)")])?[..] {
            [Some(8), Some(8)] => Ok(DataModel::Lp64),
            [Some(8), Some(4)] => Ok(DataModel::Llp64),
            _ => Err(self.error("the C compiler is not one for a 64-bit system")),
        }
    }

    /// The flags with which another compiler sees the same headers.
    pub fn flags_for_another(&self) -> Result<Vec<OsString>, Diagnostic> {
        let is_flag = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
        let own = self.command.iter().skip_while(|word| !is_flag(word));
        let mut flags = Vec::from_iter(own.chain(&self.flags).cloned());
        if self.evaluate(&[Some("__STDC_VERSION__")])?[0] > Some(201_710) {
            flags.insert(0, "-std=gnu2x".into());
        }
        let said = self.compile("", &["-fsyntax-only".as_ref(), "-v".as_ref()])?.stderr;
        let said = String::from_utf8_lossy(&said);
        let search = said.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
        for folder in search.map_while(|line| line.strip_prefix(' ')) {
            flags.extend(["-idirafter".into(), folder.into()]);
        }
        Ok(flags)
    }

    /// Links a file that does not see the headers, and gives its path.
    pub fn link(&self, source: &str, flags: &[OsString]) -> Result<PathBuf, Diagnostic> {
        let file = self.write("program.c", source)?;
        let program = file.with_extension("");
        let built = self.run(self.command().arg(&file).args(flags).arg("-o").arg(&program))?;
        self.require("the C compiler failed", built).map(|_| program)
    }

    /// From now on each of these names stands for the function that has it, where a macro would rename that.
    pub fn see_past_macros(&self, functions: &[&str]) -> Result<(), Diagnostic> {
        let (before, undefine) = (self.prelude.borrow().clone(), |name| format!("#undef {name}\n"));
        self.prelude.borrow_mut().extend(functions.iter().map(undefine));
        let missing = self.errors(functions.iter().map(|name| format!("(void)sizeof(&*{name});")))?;
        let declared = functions.iter().enumerate().filter(|(place, _)| !missing.contains_key(place));
        self.prelude.replace(before + &declared.map(|(_, name)| undefine(name)).collect::<String>());
        Ok(())
    }

    /// The value of each integer constant expression. `None` for one that is `None`, or does not compile.
    pub fn evaluate(&self, expressions: &[Option<&str>]) -> Result<Vec<Option<i128>>, Diagnostic> {
        let number = |bytes: Option<Vec<u8>>| Some(i128::from_le_bytes(*bytes?.first_chunk()?));
        let declare = |name: &str, text: &str| format!("const __int128 {name} = ({text});");
        Ok(self.constants(expressions, declare)?.into_iter().map(number).collect())
    }

    /// As [`Self::evaluate`], for structs.
    pub fn bytes_of(&self, literals: &[Option<&str>]) -> Result<Vec<Option<Vec<u8>>>, Diagnostic> {
        self.constants(literals, |name, text| format!("const __typeof__({text}) {name} = {text};"))
    }

    /// Reads them from an object file, so nothing has to be linked or run.
    fn constants(
        &self,
        expressions: &[Option<&str>],
        declare: impl Fn(&str, &str) -> String,
    ) -> Result<Vec<Option<Vec<u8>>>, Diagnostic> {
        let mut sound =
            Vec::from_iter(expressions.iter().enumerate().filter_map(|(place, it)| Some((place, (*it)?))));
        let mut values = vec![None; expressions.len()];
        // A compiler may give up after some errors.
        while !sound.is_empty() {
            let errors = self.errors(
                sound.iter().map(|(_, text)| format!("static {}", declare("layergen_value", text))),
            )?;
            if errors.is_empty() {
                break;
            }
            let lines = sound.into_iter().enumerate();
            sound = lines.filter(|(line, _)| !errors.contains_key(line)).map(|(_, it)| it).collect();
        }
        if sound.is_empty() {
            return Ok(values);
        }
        let source = sound.iter().map(|(place, text)| declare(&format!("layergen_{place}"), text) + "\n");
        let path = self.folder.path().join("answers.o");
        let arguments = ["-c", "-fno-lto", "-fno-sanitize=all", "-o"].map(Path::new);
        self.require(
            "the C compiler failed",
            self.compile(&String::from_iter(source), &[&arguments[..], &[&path]].concat())?,
        )?;
        let unreadable =
            |cause: &dyn std::fmt::Display| self.error("the C compiler's output is unreadable").help(cause);
        let bytes = fs::read(&path).map_err(|cause| unreadable(&cause))?;
        let file = object::File::parse(&*bytes).map_err(|cause| unreadable(&cause))?;
        let starts =
            BTreeSet::from_iter(file.symbols().filter_map(|it| Some((it.section_index()?.0, it.address()))));
        for symbol in file.symbols() {
            if let Some(Ok(place)) =
                symbol.name().ok().and_then(|it| it.strip_prefix("layergen_")).map(str::parse::<usize>)
                && let Some(Ok(section)) = symbol.section_index().map(|index| file.section_by_index(index))
                && let Some(value) = values.get_mut(place)
            {
                // COFF has no sizes, and only zeroes lie between two values.
                let (index, start) = (section.index().0, symbol.address());
                let next = starts.range((index, start + 1)..(index + 1, 0)).next();
                let room = next.map_or(section.address() + section.size(), |&(_, next)| next) - start;
                let size = if symbol.size() > 0 { symbol.size() } else { room };
                *value = section.data_range(start, size).ok().flatten().map(Vec::from);
            }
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
            // An error inside a macro has our line only in its note. Any other note may stand at any line.
            if let Some(rest) = line.strip_prefix(QUESTIONS)
                && (!rest.contains(": note: ") || rest.contains(": note: in expansion of macro"))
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

    fn command(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).arg("-w").env("LC_ALL", "C");
        command
    }

    fn compile(&self, source: &str, arguments: &[&Path]) -> Result<Output, Diagnostic> {
        let file = self.write("questions.c", &format!("{}{source}", self.prelude.borrow()))?;
        self.run(self.command().args(&self.flags).arg(file).args(arguments))
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf, Diagnostic> {
        let file = self.folder.path().join(name);
        fs::write(&file, text).map_err(|error| Diagnostic::error(&Origin::path(&file), error))?;
        Ok(file)
    }

    pub fn run(&self, command: &mut Command) -> Result<Output, Diagnostic> {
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
        Err(self.error(otherwise).help(
            report
                .lines()
                .find(|line| line.contains("error") || line.contains("cannot find"))
                .unwrap_or(&report),
        ))
    }
}

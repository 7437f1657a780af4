//! Whether a call has failed.

use super::meaning::{Codes, Fails, Meaning, Sign};
use super::parse::{Problem, Scope};
use super::{Function, Shape, TypeId};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With success, or with a result that cannot say otherwise.
    Success,
    /// With another code, having done its work.
    Notice,
    /// With a code that is no failure, but without outputs, such as "not ready".
    NotYet,
    /// With a failure.
    Error,
    /// Not at all: the process died in it, it still runs, or an exception left it.
    Unfinished,
}

impl Outcome {
    /// Whether the call has written its outputs, and has had its effect.
    pub fn has_worked(self) -> bool {
        matches!(self, Self::Success | Self::Notice)
    }
}

/// Judges what a call leaves in its return record: the result, and then any code that it wrote through a pointer.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The type and the bytes of what is judged. `None` for a function that cannot fail.
    judged: Option<(TypeId, std::ops::Range<usize>)>,
    is_negative_a_failure: bool,
    codes: Vec<(u64, Outcome)>,
    /// For any other value, if it is not a success.
    otherwise: Option<Outcome>,
    probes: Vec<u64>,
    /// The first of the codes that say "not yet".
    not_yet: Option<[u8; 8]>,
}

impl Verdict {
    /// The type and the bytes of the result or code that tells how the call ended.
    #[inline]
    pub fn judged<'a>(&self, returned: &'a [u8]) -> Option<(TypeId, &'a [u8])> {
        let (ty, bytes) = self.judged.clone()?;
        Some((ty, returned.get(bytes)?))
    }

    /// Of a call that has returned.
    #[inline]
    pub fn outcome(&self, returned: &[u8]) -> Outcome {
        let Some((_, bytes)) = self.judged(returned) else { return Outcome::Success };
        let code = number(bytes);
        match self.codes.iter().find(|known| known.0 == code) {
            Some(&(_, outcome)) => outcome,
            None if self.is_negative_a_failure && bytes.last() >= Some(&0x80) => Outcome::Error,
            None => self.otherwise.unwrap_or(Outcome::Success),
        }
    }

    /// The bytes of the code with which the function usually says "not yet", padded with zeroes.
    #[inline]
    pub fn not_yet(&self) -> Option<&[u8; 8]> {
        self.not_yet.as_ref()
    }

    /// Whether this failure is the answer to a question, such as whether a device has a feature.
    pub fn is_probe(&self, returned: &[u8]) -> bool {
        self.judged(returned).is_some_and(|(_, bytes)| self.probes.contains(&number(bytes)))
    }

    /// The error has the key that is wrong.
    pub(super) fn new(
        scope: &Scope<'_>,
        function: &Function,
        meaning: &Meaning,
    ) -> Result<Self, (&'static str, Problem)> {
        let schema = scope.schema;
        let (ty, start) = match schema.written_status(function) {
            Some(ty) => (ty, schema[function.returns].size as usize),
            None => (function.returns, 0),
        };
        let (described, size) = (&schema[ty], schema[ty].size as usize);
        let is_address = matches!(described.is, Shape::Address | Shape::Pointer(_));
        let is_signed = described.signed || matches!(described.is, Shape::Signed);
        let is_integer = matches!(
            described.is,
            Shape::Unsigned | Shape::Signed | Shape::Char | Shape::Enum(_) | Shape::Status(_)
        );
        let fits = (1..=8).contains(&size)
            && match meaning.fails {
                None if !matches!(described.is, Shape::Status(_)) => false,
                Some(Fails::When(Sign::Negative)) => is_signed,
                Some(Fails::When(Sign::Null)) => is_address,
                _ => is_integer,
            };
        let not_yet = [
            ("waits", meaning.waits.as_ref().map(|it| &it.not_yet)),
            ("polls", meaning.polls.as_ref().map(|it| &it.not_yet)),
        ];
        let not_yet = not_yet.into_iter().find_map(|(key, code)| Some((key, code?.as_ref()?)));
        match meaning.fails {
            Some(Fails::When(Sign::Never)) => return Ok(Self::default()),
            Some(_) if !fits => {
                return Err(("fails", format!("a `{}` cannot fail in this way", described.name).into()));
            }
            None if !fits && (not_yet.is_some() || !meaning.probes.is_empty()) => {
                return Err((
                    not_yet.map_or("probes", |it| it.0),
                    "this function has no codes: say how it `fails`".into(),
                ));
            }
            None if !fits => return Ok(Self::default()),
            _ => {}
        }

        let mut verdict = Self { judged: Some((ty, start..start + size)), ..Self::default() };
        let values = |name: &str| values(scope, ty, name);
        if let Some((key, name)) = not_yet {
            verdict.add(values(name).map_err(|problem| (key, problem))?, Outcome::NotYet);
        }
        for name in &meaning.probes {
            verdict.probes.extend(values(name).map_err(|problem| ("probes", problem))?);
        }
        match &meaning.fails {
            Some(Fails::When(Sign::Negative)) => verdict.is_negative_a_failure = true,
            Some(Fails::When(Sign::Zero | Sign::Null)) => verdict.add([0], Outcome::Error),
            Some(Fails::When(_)) => verdict.fail_unless([0]),
            Some(Fails::Unless(codes)) => {
                if codes.success.is_empty() {
                    verdict.add(
                        [if matches!(described.is, Shape::Status(_)) { schema.success } else { 0 }],
                        Outcome::Success,
                    );
                }
                verdict.fail_unless([]);
                for (name, outcome) in outcomes(codes) {
                    verdict.add(values(name).map_err(|problem| ("fails", problem))?, outcome);
                }
            }
            None => {
                verdict.fail_unless([schema.success]);
                // The generator has checked these, and another release of the API may lack some.
                for (name, outcome) in outcomes(&schema.rules().codes) {
                    verdict.add(values(name).unwrap_or_default(), outcome);
                }
                verdict.add(schema.notices.iter().flatten().copied(), Outcome::Notice);
            }
        }
        let not_yet = verdict.codes.iter().find(|(_, outcome)| *outcome == Outcome::NotYet);
        verdict.not_yet = not_yet.map(|(code, _)| code.to_le_bytes());
        Ok(verdict)
    }

    fn add(&mut self, codes: impl IntoIterator<Item = u64>, outcome: Outcome) {
        self.codes.extend(codes.into_iter().map(|code| (code, outcome)));
    }

    fn fail_unless(&mut self, successes: impl IntoIterator<Item = u64>) {
        self.add(successes, Outcome::Success);
        self.otherwise = Some(Outcome::Error);
    }
}

fn outcomes(codes: &Codes) -> impl Iterator<Item = (&str, Outcome)> {
    let lists = [
        (&codes.success, Outcome::Success),
        (&codes.notices, Outcome::Notice),
        (&codes.not_yet, Outcome::NotYet),
    ];
    lists.into_iter().flat_map(|(names, outcome)| names.iter().map(move |name| (&**name, outcome)))
}

/// The bytes of a code, which is a number, a constant, or the start of its type's names and a `*`.
fn values(scope: &Scope<'_>, ty: TypeId, name: &str) -> Result<Vec<u64>, Problem> {
    let ty = &scope.schema[ty];
    if let (Some(start), Shape::Enum(names) | Shape::Status(names)) = (name.strip_suffix('*'), &ty.is) {
        return Ok(names
            .iter()
            .filter(|(_, name)| name.starts_with(start))
            .map(|(&value, _)| value)
            .collect());
    }
    match name.parse().ok().or(scope.constants.get(name).copied()) {
        Some(value) => Ok(vec![value as u64 & u64::MAX >> (64 - 8 * ty.size)]),
        None => Err(Problem::unknown("code", name, scope.constants.keys().copied())),
    }
}

#[inline]
fn number(bytes: &[u8]) -> u64 {
    if let Ok(half) = bytes.try_into() {
        u32::from_le_bytes(half).into()
    } else if let Ok(word) = bytes.try_into() {
        u64::from_le_bytes(word)
    } else {
        bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
    }
}

//! `verify`: holds a description to real C headers, by asking the C compiler.

mod compiler;
mod derived;
mod facts;
mod fixture;
mod spelling;

use std::collections::{BTreeMap, HashSet};

pub(crate) use self::compiler::Compiler;
use self::facts::{Claim, Fact, IfAbsent};
use self::spelling::Spellings;
use crate::check::{self, Checked};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::generator::Description;
use crate::model::{Api, Provenance};
use crate::plan::Plan;
use crate::syntax::Ident;

pub(crate) struct Verdict {
    /// How many facts the headers bear out.
    pub confirmed: usize,
    /// An error for each difference, and a warning for each part of the API that the headers lack altogether.
    pub findings: Diagnostics,
}

/// The functions that the layer itself provides are left out: they are ours, and few are in any header.
pub(crate) fn verify(description: &Description, compiler: &Compiler) -> Result<Verdict, Diagnostic> {
    let spellings = spell(&description.whole.api, compiler)?;
    let mut facts = facts::list(&description.whole, &spellings);
    facts.retain(|fact| matches!(fact.subject.provenance, Provenance::Spec | Provenance::Extra));
    let answers = ask(&facts, compiler)?;

    // A user may have the headers of only some namespaces at hand.
    let of_spec: HashSet<&str> = description.spec.model.api.names().map(|name| &**name).collect();
    let mut parts = BTreeMap::<String, Vec<(&Fact, Option<i128>)>>::new();
    for (fact, answer) in facts.iter().zip(answers) {
        let extends_spec = fact.enumerator.is_some_and(|name| !of_spec.contains(&**name));
        let part = match fact.subject.provenance {
            Provenance::Spec if !extends_spec => format!("namespace `{}`", fact.subject.namespace),
            _ if fact.subject.since > description.whole.api.version => format!("API {}", fact.subject.since),
            _ => "the extra folders".into(),
        };
        parts.entry(part).or_default().push((fact, answer));
    }
    let has_any = |answered: &Vec<(&Fact, Option<i128>)>| answered.iter().any(|(_, answer)| answer.is_some());
    if !parts.values().any(has_any) {
        return Err(compiler.error("the headers declare nothing of this API"));
    }

    let mut verdict = Verdict { confirmed: 0, findings: Diagnostics::default() };
    for (part, answered) in &mut parts {
        if has_any(answered) {
            if description.manifest.api.registry.is_some() {
                excuse_unpublished(answered, compiler, &mut verdict);
            }
            judge(answered, compiler, &mut verdict)?;
        } else {
            let message = format!("the headers declare nothing of {part}, which is not verified");
            verdict.findings.push(compiler.error(&message).into_warning());
        }
    }
    Ok(verdict)
}

fn spell<'a>(api: &'a Api, compiler: &Compiler) -> Result<Spellings<'a>, Diagnostic> {
    compiler.see_past_macros(&Vec::from_iter(api.functions.iter().map(|function| &*function.name)))?;
    let mut spellings = Spellings::ask(api, compiler)?;
    spellings.spell_out_unnamed(api);
    Ok(spellings)
}

/// The types and functions of which the compiler does not bear out everything.
pub(crate) fn disputed(checked: &Checked, compiler: &Compiler) -> Result<HashSet<Ident>, Diagnostic> {
    let spellings = spell(&checked.api, compiler)?;
    let facts = facts::list(checked, &spellings);
    let answered = facts.iter().zip(ask(&facts, compiler)?);
    let wrong = answered.filter(|(fact, answer)| objection(fact, *answer).is_some());
    Ok(wrong.map(|(fact, _)| fact.subject.name.clone()).collect())
}

/// A registry reserves names for every vendor, and no release of the headers has them all.
fn excuse_unpublished(answered: &mut Vec<(&Fact, Option<i128>)>, compiler: &Compiler, verdict: &mut Verdict) {
    let mut absent = Vec::new();
    answered.retain(|(fact, answer)| match (&fact.if_absent, answer) {
        (IfAbsent::Name(_), None) => {
            absent.push(&**fact.enumerator.unwrap_or(fact.subject.name));
            false
        }
        _ => true,
    });
    if !absent.is_empty() {
        let message =
            format!("the headers lack {} of the registry's names, which are not verified", absent.len());
        verdict.findings.push(compiler.error(&message).into_warning().help(absent.join(" ")));
    }
}

/// Verifies the spec and the C types that follow from it, and gives all that the headers have as JSON.
pub(crate) fn measure(
    description: &Description,
    compiler: &Compiler,
    pin: &str,
) -> Result<String, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let Some(plan) = Plan::new(&description.whole, &description.manifest, &[], &mut diagnostics) else {
        return Err(diagnostics);
    };
    let api: Api = derived::c_declarations(&plan, &description.spec.model.api);
    let declarations =
        Checked { layouts: check::layouts(&api, compiler.data_model()?, &mut diagnostics), api };
    let mut spellings = Spellings::ask(&declarations.api, compiler)?;
    spellings.members_may_add_const = true;
    let facts = facts::list(&declarations, &spellings);

    let of_spec: HashSet<&str> = description.spec.model.api.names().map(|name| &**name).collect();
    let (mut answered, mut absent) = (Vec::new(), HashSet::new());
    for (fact, answer) in facts.iter().zip(ask(&facts, compiler)?) {
        if answer.is_none() && fact.is_first && !of_spec.contains(&**fact.subject.name) {
            absent.insert(fact.subject.name);
        } else if !absent.contains(fact.subject.name) {
            answered.push((fact, answer));
        }
    }
    let mut verdict = Verdict { confirmed: 0, findings: diagnostics };
    judge(&answered, compiler, &mut verdict)?;
    if verdict.findings.has_errors() {
        return Err(verdict.findings);
    }
    Ok(fixture::json(&plan, &declarations, &absent, pin))
}

fn ask(facts: &[Fact], compiler: &Compiler) -> Result<Vec<Option<i128>>, Diagnostic> {
    let is_bits = |fact: &Fact| matches!(fact.claim, Claim::Bits(_));
    let questions = |bits| {
        Vec::from_iter(facts.iter().map(|it| it.expression.as_deref().filter(|_| is_bits(it) == bits)))
    };
    let mut answers = compiler.evaluate(&questions(false))?;
    for ((fact, bytes), answer) in facts.iter().zip(compiler.bytes_of(&questions(true))?).zip(&mut answers) {
        if let (Claim::Bits(ours), Some(bytes)) = (&fact.claim, bytes) {
            let set = (0..8 * bytes.len()).filter(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1);
            *answer = Some(set.eq(ours.clone()).into());
        }
    }
    Ok(answers)
}

/// `None` if the answer bears the fact out, or none is needed.
fn objection(fact: &Fact, answer: Option<i128>) -> Option<String> {
    let what = &fact.what;
    Some(match (answer, &fact.claim) {
        (None, _) => match &fact.if_absent {
            IfAbsent::Pass => return None,
            IfAbsent::Name(lacking) | IfAbsent::Part(lacking) => format!("the headers have no {lacking}"),
        },
        (Some(found), Claim::Number(ours)) if found != *ours => {
            format!("{what} is {ours} here, and {found} in the headers")
        }
        (Some(found), Claim::AtLeast(ours)) if found < *ours => {
            format!("{what} is {ours} here, and {found} in the headers")
        }
        (Some(0), Claim::Bits(ours)) => {
            format!("{what} has the bits {ours:?} here, and others in the headers")
        }
        (Some(0), Claim::True(ours)) => format!("{what} is {ours} here, and not in the headers"),
        (Some(0), Claim::Type { ours, .. }) => format!("{what} is `{ours}` here, and another in the headers"),
        (Some(_), _) => return None,
    })
}

fn judge(
    answered: &[(&Fact, Option<i128>)],
    compiler: &Compiler,
    verdict: &mut Verdict,
) -> Result<(), Diagnostic> {
    let in_slots: HashSet<_> =
        answered.iter().filter_map(|(fact, answer)| answer.and(fact.slot_of)).collect();
    let (mut faults, mut typed) = (Vec::new(), Vec::new());
    for &(fact, answer) in answered {
        let Some(message) = objection(fact, answer) else {
            verdict.confirmed += usize::from(answer.is_some());
            continue;
        };
        match (answer, &fact.claim, &fact.if_absent) {
            (None, _, IfAbsent::Name(_)) if in_slots.contains(fact.subject.name) => continue,
            (Some(_), Claim::Type { theirs, .. }, _) => typed.push((faults.len(), &**theirs)),
            _ => {}
        }
        let subject = &fact.subject;
        faults.push(
            Diagnostic::error(fact.origin, message)
                .within(format_args!("{} `{}`", subject.kind, subject.name)),
        );
    }
    let names = compiler.type_names(&Vec::from_iter(typed.iter().map(|(_, expression)| *expression)))?;
    for ((place, _), name) in typed.into_iter().zip(names) {
        if let Some(name) = name {
            faults[place] = faults[place].clone().help(format_args!("the headers have `{name}`"));
        }
    }
    for fault in faults {
        verdict.findings.push(fault);
    }
    Ok(())
}

//! `--fail`: finds the functions that a request names, and its code in each one's own terms.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use globset::GlobMatcher;
use zetrace_format::Outcome;
use zetrace_format::schema::{Function, Schema, Shape, TypeId};
use zetrace_format::settings::{Attachment, Code, Failure};

use super::layers::Layer;
use crate::read::filter::matcher;

#[derive(Clone)]
pub(super) struct Request {
    pub text: String,
    pub functions: GlobMatcher,
    code: String,
    only: Option<NonZero<u64>>,
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (functions, rest) = text.split_once('=').ok_or("give FUNCTION=CODE, or FUNCTION=CODE@N")?;
        let (code, only) = match rest.split_once('@') {
            Some((code, only)) => (code, Some(only.parse().map_err(|_| "N counts calls from 1")?)),
            None => (rest, None),
        };
        let functions = matcher(functions).map_err(|error| error.to_string())?;
        Ok(Self { text: text.into(), functions, code: code.into(), only })
    }
}

pub(super) fn resolve(requests: &[Request], layers: &[Layer]) -> Result<Vec<Failure>> {
    let schemas = layers.iter().filter(|_| !requests.is_empty()).map(|layer| Ok((layer, layer.schema()?)));
    let schemas: Vec<_> = schemas.collect::<Result<_>>()?;
    requests.iter().map(|it| it.resolve(&schemas).with_context(|| format!("--fail {}", it.text))).collect()
}

impl Request {
    fn resolve(&self, layers: &[(&Layer, Schema)]) -> Result<Failure> {
        let (mut codes, mut is_matched) = (BTreeMap::<_, BTreeMap<_, _>>::new(), false);
        for (layer, schema) in layers {
            for (place, function) in schema.functions.iter().enumerate() {
                let name = &function.name;
                if function.traits.stands_in || !self.functions.is_match(name) {
                    continue;
                }
                is_matched = true;
                ensure!(
                    layer.settings.attachment != Attachment::Xpti,
                    "calls of {name} are only reported to the layer, which cannot skip them: fail a call beneath"
                );
                ensure!(
                    !function.traits.is_variadic,
                    "{name} is variadic, so the layer cannot skip its calls"
                );
                if let Some(code) = self.code_of(schema, function)? {
                    codes.entry(schema.name.clone()).or_default().insert(place, code);
                }
            }
            if codes.contains_key(&schema.name) {
                layer.require_current_interface()?;
            }
        }
        ensure!(is_matched, "no function matches `{}`", self.functions.glob());
        ensure!(!codes.is_empty(), "no such function has a result that could tell of a failure");
        Ok(Failure { only: self.only, codes })
    }

    /// `None` if the function has no way to fail.
    fn code_of(&self, schema: &Schema, function: &Function) -> Result<Option<Code>> {
        let written = schema.written_status(function);
        let ty = &schema[written.unwrap_or(function.returns)];
        let (code, name) = (&self.code, &function.name);
        let value = match (&ty.is, number(code)) {
            (Shape::Address | Shape::Pointer(_), given) => {
                let is_status = |id: TypeId| matches!(&schema[id].is, Shape::Status(names) if names.values().any(|it| it == code));
                ensure!(
                    given.is_some() || schema.types().any(is_status),
                    "`{code}` is no code, and {name} fails with NULL"
                );
                0
            }
            (Shape::Opaque | Shape::Float | Shape::Struct(_) | Shape::Union(_) | Shape::Array(_), _) => {
                return Ok(None);
            }
            (_, Some(value)) => {
                let bits = 8 * ty.size;
                ensure!(
                    (-(1 << (bits - 1))..1 << bits).contains(&value),
                    "{code} does not fit the result of {name}"
                );
                value as i64
            }
            (Shape::Enum(names) | Shape::Status(names), None)
                if let Some((value, _)) = names.iter().find(|(_, it)| *it == code) =>
            {
                value.cast_signed()
            }
            _ => bail!("`{code}` is no code of {name}"),
        };
        let mut returned =
            vec![0; if written.is_some() { schema[function.returns].size as usize } else { 0 }];
        returned.extend(&value.to_le_bytes()[..ty.size as usize]);
        // The program would read outputs that nothing has written.
        ensure!(
            function.verdict.judged(&returned).is_none()
                || function.verdict.outcome(&returned) != Outcome::Success,
            "`{code}` is no failure of {name}"
        );
        Ok(Some(Code(value, ty.size as u8)))
    }
}

fn number(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None if text == "NULL" => Some(0),
        None => text.parse().ok(),
    }
}

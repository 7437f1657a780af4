//! How the headers spell each of the model's types.

use std::collections::{HashMap, HashSet};

use super::Compiler;
use crate::diagnostic::Diagnostic;
use crate::model::{Api, Field, Record, Signature, Type};
use crate::syntax::{Base, CType, Ident};

/// A signature is tried with no more placings of `const` than this.
const MOST_VARIANTS: usize = 64;

/// A typedef, or else a tag with its keyword. A type that the headers lack has no entry.
pub(super) struct Spellings<'a> {
    /// Several, if a type is spelled out and `const` can stand in several places.
    names: HashMap<&'a Ident, Vec<String>>,
    /// For derived structs. A pointer to a `const` parameter keeps that `const`, which the model has dropped.
    pub members_may_add_const: bool,
}

impl<'a> Spellings<'a> {
    pub fn ask(api: &'a Api, compiler: &Compiler) -> Result<Self, Diagnostic> {
        let mut names: Vec<&Ident> = api.types.iter().map(|item| &item.name).collect();
        names.extend(api.types.iter().filter_map(|item| item.def.enumeration()?.bits.as_ref()));
        names.extend(api.tables.iter().map(|table| &table.name));
        names.extend(api.callback_table.iter().map(|table| &table.name));

        let mut spellings = HashMap::new();
        for item in &api.types {
            spellings.extend(item.spelled.as_ref().map(|it| (&item.name, vec![format!("__typeof__({it})")])));
        }
        for (keyword, pointer) in [("", "*"), ("struct ", ""), ("union ", ""), ("enum ", "")] {
            names.retain(|name| !spellings.contains_key(name));
            let questions: Vec<_> =
                names.iter().map(|name| format!("sizeof({keyword}{name}{pointer})")).collect();
            let answers = compiler.evaluate(&Vec::from_iter(questions.iter().map(|text| Some(&**text))))?;
            for (&name, _) in names.iter().zip(answers).filter(|(_, answer)| answer.is_some()) {
                spellings.insert(name, vec![format!("{keyword}{name}")]);
            }
        }
        // No expression tells whether an incomplete struct is declared.
        for item in api.types.iter().filter(|item| matches!(item.def, Type::Opaque)) {
            spellings.entry(&item.name).or_insert_with(|| vec![format!("struct {}", item.name)]);
        }
        Ok(Self { names: spellings, members_may_add_const: false })
    }

    /// Headers often have no name for a function pointer, an inner struct or a set of `#define`s. Such a type is spelled out.
    pub fn spell_out_unnamed(&mut self, api: &'a Api) {
        let records: HashSet<_> =
            api.types.iter().filter(|item| item.def.record().is_some()).map(|item| &item.name).collect();
        // A callback may take another that stands after it.
        loop {
            let known = self.names.len();
            for item in &api.types {
                let spelled = match &item.def {
                    _ if self.names.contains_key(&item.name) => None,
                    Type::Enum(it) if it.implied.is_empty() => self.variants(&it.integer),
                    Type::Callback(signature) => {
                        let named =
                            |all: Vec<String>| all.iter().map(|ty| format!("__typeof__({ty})")).collect();
                        self.pointer_variants(signature).map(named)
                    }
                    _ => None,
                };
                self.names.extend(spelled.map(|all| (&item.name, all)));
                if let (Some(record), Some(owner)) =
                    (item.def.record(), self.of(&item.name).map(String::from))
                {
                    self.name_by_members(&owner, record, &records);
                }
            }
            if self.names.len() == known {
                return;
            }
        }
    }

    fn name_by_members(&mut self, owner: &str, record: &'a Record, records: &HashSet<&Ident>) {
        for Field { name, ty, .. } in &record.members {
            if let (Base::Named(inner), 0) = (&ty.base, ty.pointers)
                && records.contains(inner)
            {
                let element = "[0]".repeat(ty.array.len());
                self.names
                    .entry(inner)
                    .or_insert_with(|| vec![format!("__typeof__((({owner}*)0)->{name}{element})")]);
            }
        }
    }

    pub fn of(&self, name: &Ident) -> Option<&str> {
        Some(&self.names.get(name)?[0])
    }

    /// The type with each placing of `const` between its stars, which the model does not keep.
    pub fn variants(&self, ty: &CType) -> Option<Vec<String>> {
        let start = [String::from(if ty.is_const { "const " } else { "" })];
        let mut variants = match &ty.base {
            Base::Primitive(primitive) => combine(&start, &[primitive.c_name()]),
            Base::Named(name) => combine(&start, self.names.get(name)?),
        };
        for level in 0..ty.pointers {
            variants = combine(&variants, if level == 0 { &["*"] } else { &["*", " const*"] });
        }
        Some(combine(&variants, &[ty.lengths()]))
    }

    pub fn member_variants(&self, ty: &CType) -> Option<Vec<String>> {
        let mut variants = self.variants(ty)?;
        if self.members_may_add_const {
            variants.extend(self.variants(&CType { is_const: true, ..ty.clone() })?);
        }
        Some(variants)
    }

    /// Of a pointer to such a function.
    pub fn pointer_variants(&self, signature: &Signature) -> Option<Vec<String>> {
        let mut variants = combine(&self.variants(&signature.returns)?, &[" (*)("]);
        for (place, param) in signature.params.iter().enumerate() {
            if place > 0 {
                variants = combine(&variants, &[", "]);
            }
            variants = combine(&variants, &self.variants(&param.ty)?);
        }
        let end = match (signature.params.is_empty(), signature.is_variadic) {
            (true, false) => "void)",
            (false, true) => ", ...)",
            _ => ")",
        };
        Some(combine(&variants, &[end]))
    }
}

fn combine(starts: &[String], ends: &[impl AsRef<str>]) -> Vec<String> {
    let pairs =
        starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{}", end.as_ref())));
    pairs.take(MOST_VARIANTS).collect()
}

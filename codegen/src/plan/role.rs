//! Matches the roles in a manifest with the signatures of their functions.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::manifest::{Manifest, Role};
use crate::model::{Api, Field, Function, Index, Item, Record, Type};
use crate::syntax::Primitive;

/// A role, with the parameters that play each part in it.
pub(crate) enum Duty<'a> {
    Create {
        descriptor: &'a Field,
        record: &'a Record,
        user_data: &'a Field,
        out: &'a Field,
    },
    Destroy {
        tracer: &'a Field,
    },
    SetPrologues {
        tracer: &'a Field,
        table: &'a Field,
    },
    SetEpilogues {
        tracer: &'a Field,
        table: &'a Field,
    },
    SetEnabled {
        tracer: &'a Field,
        enable: &'a Field,
    },
    Reset {
        tracer: &'a Field,
    },
    RegisterExtension {
        tracer: &'a Field,
        driver: &'a Field,
        name: &'a Field,
        phase: &'a Field,
        callback: &'a Field,
    },
    /// A struct of a name, an API version and a struct of three numbers.
    ReportVersion {
        out: &'a Field,
        report: &'a Item<Type>,
        numbers: &'a Item<Type>,
    },
    LookUp {
        name: &'a Field,
        address: Address<'a>,
    },
}

/// Where a look-up leaves the address.
pub(crate) enum Address<'a> {
    Returned,
    Out(&'a Field),
}

impl Duty<'_> {
    pub fn is_look_up(&self) -> bool {
        matches!(self, Self::LookUp { .. })
    }
}

pub(super) fn resolve<'a>(
    manifest: &Manifest,
    api: &'a Api,
    index: &Index<'a>,
    diagnostics: &mut Diagnostics,
) -> HashMap<&'a str, Duty<'a>> {
    let mut duties = HashMap::new();
    for (name, &role) in &manifest.api.roles {
        let origin = manifest.api.origin(name);
        let name = &**name.get_ref();
        let Some(&function) = index.functions.get(name) else {
            if !manifest.follows_upstream {
                let error = Diagnostic::error(&origin, format_args!("unknown function `{name}`"));
                diagnostics.push(error.suggest(name, index.functions.keys().copied()));
            }
            continue;
        };
        let returns_status = function.is.returns == *manifest.api.result.get_ref();
        match (Shapes { api, index, returns_status }).duty(role, function) {
            Some(duty) => _ = duties.insert(&*function.name, duty),
            None => diagnostics.push(
                Diagnostic::error(&origin, format_args!("`{name}` does not fit its role"))
                    .help(expectation(role)),
            ),
        }
    }
    duties
}

fn expectation(role: Role) -> &'static str {
    match role {
        Role::Create => {
            "it must end with a descriptor, whose last member is `void*` user data, and a pointer to a handle"
        }
        Role::Destroy | Role::Reset => "it must take a handle",
        Role::SetPrologues | Role::SetEpilogues => {
            "it must take a handle and a pointer to the callback table"
        }
        Role::SetEnabled => "it must take a handle and an integer",
        Role::RegisterExtension => "it must take two handles, a `const char*`, an enum and a callback",
        Role::ReportVersion => {
            "it must take a pointer to a struct of a `char` array, an enum and a struct of three integers"
        }
        Role::LookUp => {
            "it must take a `const char*`, and either return `void*` or take a `void**` and return the result type"
        }
    }
}

struct Shapes<'a, 'i> {
    api: &'a Api,
    index: &'i Index<'a>,
    returns_status: bool,
}

impl<'a> Shapes<'a, '_> {
    /// The definition that lies behind exactly that many pointers.
    fn behind(&self, pointers: usize, field: &Field) -> Option<&'a Item<Type>> {
        let ty = Some(self.index.resolve(&field.ty)).filter(|ty| ty.pointers == pointers)?;
        self.index.types.get(&**ty.name()?).copied()
    }

    fn is(&self, field: &Field, pointers: usize, kind: &str) -> bool {
        self.behind(pointers, field).is_some_and(|item| item.is.kind() == kind)
    }

    fn is_integer(&self, field: &Field) -> bool {
        self.index.resolve(&field.ty).range().is_some()
    }

    fn is_callback_table(&self, field: &Field) -> bool {
        let ty = self.index.resolve(&field.ty);
        ty.pointers == 1
            && self.api.callback_table.as_ref().is_some_and(|table| ty.name() == Some(&table.name))
    }

    fn duty(&self, role: Role, function: &'a Function) -> Option<Duty<'a>> {
        let params = &function.is.params[..];
        let is_handle = |field| self.is(field, 0, "handle");
        let is_text = |field: &Field| field.ty.is(Primitive::Char, 1);
        if role == Role::LookUp {
            let out = params
                .iter()
                .find(|param| param.ty.is(Primitive::Void, 2) && !param.ty.is_const && self.returns_status);
            let returned = (function.is.returns.is(Primitive::Void, 1) && !function.is.returns.is_const)
                .then_some(Address::Returned);
            return Some(Duty::LookUp {
                name: params.iter().find(|param| is_text(param))?,
                address: out.map(Address::Out).or(returned)?,
            });
        }
        Some(match (role, params) {
            _ if !self.returns_status => return None,
            (Role::Create, [.., descriptor, out]) if self.is(out, 1, "handle") && !out.ty.is_const => {
                let record = self.behind(1, descriptor)?.is.record()?;
                let user_data = record
                    .members
                    .last()
                    .filter(|member| member.ty.is(Primitive::Void, 1) && !member.ty.is_const)?;
                Duty::Create { descriptor, record, user_data, out }
            }
            (Role::Destroy, [tracer]) if is_handle(tracer) => Duty::Destroy { tracer },
            (Role::Reset, [tracer]) if is_handle(tracer) => Duty::Reset { tracer },
            (Role::SetPrologues, [tracer, table]) if is_handle(tracer) && self.is_callback_table(table) => {
                Duty::SetPrologues { tracer, table }
            }
            (Role::SetEpilogues, [tracer, table]) if is_handle(tracer) && self.is_callback_table(table) => {
                Duty::SetEpilogues { tracer, table }
            }
            (Role::SetEnabled, [tracer, enable]) if is_handle(tracer) && self.is_integer(enable) => {
                Duty::SetEnabled { tracer, enable }
            }
            (Role::RegisterExtension, [tracer, driver, name, phase, callback])
                if is_handle(tracer)
                    && is_handle(driver)
                    && is_text(name)
                    && self.is(phase, 0, "enum")
                    && self.is(callback, 0, "callback") =>
            {
                Duty::RegisterExtension { tracer, driver, name, phase, callback }
            }
            (Role::ReportVersion, [out]) => {
                let report = self.behind(1, out)?;
                let [name, version, numbers] = report.is.fields() else { return None };
                let numbers = self.behind(0, numbers)?;
                let parts = numbers.is.fields();
                let three = parts.len() == 3 && parts.iter().all(|part| self.is_integer(part));
                let fits = three
                    && name.ty.is(Primitive::Char, 0)
                    && name.ty.array.is_some()
                    && self.is(version, 0, "enum");
                fits.then_some(Duty::ReportVersion { out, report, numbers })?
            }
            _ => return None,
        })
    }
}

//! Matches the roles in a manifest with the signatures of their functions.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::index::Index;
use crate::manifest::{Manifest, Role};
use crate::model::{Api, Field, Function, Item, Record, Type};
use crate::syntax::{CType, Primitive};

/// A role, with the parameters that play each part in it.
pub(crate) enum BoundRole<'a> {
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

pub(super) fn bind<'a>(
    manifest: &Manifest,
    api: &'a Api,
    index: &Index<'a>,
    diagnostics: &mut Diagnostics,
) -> HashMap<&'a str, BoundRole<'a>> {
    let mut roles = HashMap::new();
    for (name, &role) in &manifest.api.roles {
        let origin = manifest.api.origin(name);
        let name = &**name.get_ref();
        let Some(&function) = index.functions.get(name) else { continue };
        let returns_status = function.def.returns == *manifest.api.result.get_ref();
        match (Binder { api, index, returns_status, is_library: manifest.api.symbols.is_some() })
            .bind(role, function)
        {
            Some(bound) => _ = roles.insert(&*function.name, bound),
            None => diagnostics.push(
                Diagnostic::error(&origin, format_args!("`{name}` does not fit its role"))
                    .help(expectation(role)),
            ),
        }
    }
    roles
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
            "it must take a `const char*`, and either return a `void*` or a callback, or take a pointer to one and return the result type"
        }
    }
}

struct Binder<'a, 'i> {
    api: &'a Api,
    index: &'i Index<'a>,
    returns_status: bool,
    is_library: bool,
}

impl<'a> Binder<'a, '_> {
    /// The definition that lies behind exactly that many pointers.
    fn behind(&self, pointers: usize, field: &Field) -> Option<&'a Item<Type>> {
        let ty = self.index.resolve(&field.ty);
        if ty.pointers == pointers { self.index.item(&ty) } else { None }
    }

    fn is_handle(&self, field: &Field, pointers: usize) -> bool {
        matches!(self.behind(pointers, field), Some(Item { def: Type::Handle, .. }))
    }

    fn is_enum(&self, field: &Field) -> bool {
        matches!(self.behind(0, field), Some(Item { def: Type::Enum(_), .. }))
    }

    fn is_callback(&self, field: &Field) -> bool {
        matches!(self.behind(0, field), Some(Item { def: Type::Callback(_), .. }))
    }

    fn is_integer(&self, field: &Field) -> bool {
        self.index.resolve(&field.ty).range().is_some()
    }

    fn is_callback_table(&self, field: &Field) -> bool {
        let ty = self.index.resolve(&field.ty);
        ty.pointers == 1
            && self.api.callback_table.as_ref().is_some_and(|table| ty.name() == Some(&table.name))
    }

    fn bind(&self, role: Role, function: &'a Function) -> Option<BoundRole<'a>> {
        let params = &function.def.params[..];
        let is_handle = |field| self.is_handle(field, 0);
        if role == Role::LookUp {
            return self.bind_look_up(function);
        }
        Some(match (role, params) {
            _ if !self.returns_status => return None,
            (Role::Create, [.., descriptor, out]) if self.is_handle(out, 1) && !out.ty.is_const => {
                let record = self.behind(1, descriptor)?.def.record()?;
                let user_data = record.members.last()?;
                if !is_untyped_pointer(&user_data.ty, 1) {
                    return None;
                }
                BoundRole::Create { descriptor, record, user_data, out }
            }
            (Role::Destroy, [tracer]) if is_handle(tracer) => BoundRole::Destroy { tracer },
            (Role::Reset, [tracer]) if is_handle(tracer) => BoundRole::Reset { tracer },
            (Role::SetPrologues, [tracer, table]) if is_handle(tracer) && self.is_callback_table(table) => {
                BoundRole::SetPrologues { tracer, table }
            }
            (Role::SetEpilogues, [tracer, table]) if is_handle(tracer) && self.is_callback_table(table) => {
                BoundRole::SetEpilogues { tracer, table }
            }
            (Role::SetEnabled, [tracer, enable]) if is_handle(tracer) && self.is_integer(enable) => {
                BoundRole::SetEnabled { tracer, enable }
            }
            (Role::RegisterExtension, [tracer, driver, name, phase, callback])
                if is_handle(tracer)
                    && is_handle(driver)
                    && is_text(name)
                    && self.is_enum(phase)
                    && self.is_callback(callback) =>
            {
                BoundRole::RegisterExtension { tracer, driver, name, phase, callback }
            }
            (Role::ReportVersion, [out]) => {
                let report = self.behind(1, out)?;
                let [name, version, numbers] = report.def.fields() else { return None };
                let numbers = self.behind(0, numbers)?;
                let parts = numbers.def.fields();
                let has_three_numbers = parts.len() == 3 && parts.iter().all(|part| self.is_integer(part));
                let has_name = name.ty.is(Primitive::Char, 0) && name.ty.is_array();
                if !(has_name && self.is_enum(version) && has_three_numbers) {
                    return None;
                }
                BoundRole::ReportVersion { out, report, numbers }
            }
            _ => return None,
        })
    }

    fn bind_look_up(&self, function: &'a Function) -> Option<BoundRole<'a>> {
        let (name, address) = look_up_parts(function, self.index)?;
        let is_judged = self.returns_status || matches!(address, Address::Returned);
        Some(BoundRole::LookUp { name, address }).filter(|_| is_judged || self.is_library)
    }
}

/// The parameter with the name, and where the address is left. `None` if the function cannot be a look-up.
pub(crate) fn look_up_parts<'a>(function: &'a Function, index: &Index) -> Option<(&'a Field, Address<'a>)> {
    let is_function = |ty: &CType, pointers| {
        let ty = index.resolve(ty);
        let is_callback = matches!(index.definition(&ty), Some(Type::Callback(_)));
        is_untyped_pointer(&ty, pointers + 1) || is_callback && ty.pointers == pointers && !ty.is_const
    };
    let is_name = |param: &&Field| {
        let ty = index.resolve(&param.ty);
        ty.is(Primitive::Char, 1) || ty.is_const && ty.pointee().and_then(|it| it.range()) == Some(0..=255)
    };
    let params = &function.def.params;
    let address = match params.iter().find(|param| is_function(&param.ty, 1)) {
        _ if function.def.is_variadic => return None,
        _ if is_function(&function.def.returns, 0) => Address::Returned,
        out => Address::Out(out?),
    };
    Some((params.iter().find(is_name)?, address))
}

fn is_text(field: &Field) -> bool {
    field.ty.is(Primitive::Char, 1)
}

/// `void*` or `void**`, without `const`.
fn is_untyped_pointer(ty: &CType, pointers: usize) -> bool {
    ty.is(Primitive::Void, pointers) && !ty.is_const
}

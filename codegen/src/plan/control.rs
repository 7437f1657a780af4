//! How the functions that have roles work together.

use super::{Address, BoundRole, Plan};
use crate::model::{Field, Function, Item, Record, Table};
use crate::syntax::Ident;

/// The table through which a Rust tool drives the shared library, and its slot for each role.
pub(crate) struct TracerTable<'a> {
    pub table: &'a Item<Table>,
    pub getter: &'a Ident,
    /// The name of the API's result type.
    pub result: &'a Ident,
    pub create: &'a Ident,
    pub descriptor: &'a Field,
    pub record: &'a Record,
    pub user_data: &'a Field,
    pub destroy: &'a Ident,
    pub enable: &'a Ident,
    pub flag: &'a Field,
}

pub(super) fn tracer_table<'a>(plan: &Plan<'a>) -> Option<TracerTable<'a>> {
    plan.config.loader.as_ref()?;
    let provided = &plan.config.provided.as_ref()?.namespace;
    let table = plan.api.tables.iter().find(|table| table.namespace == *provided)?;
    let (mut create, mut destroy, mut enable) = (None, None, None);
    for (at, planned) in plan.slots(&table.def) {
        let slot = &table.def.slots[at].name;
        match planned.role {
            Some(BoundRole::Create { descriptor, record, user_data, .. })
                if planned.function.def.params.len() == 2 =>
            {
                create = Some((slot, descriptor, record, user_data));
            }
            Some(BoundRole::Destroy { .. }) => destroy = Some(slot),
            Some(BoundRole::SetEnabled { enable: flag, .. }) => enable = Some((slot, flag)),
            _ => {}
        }
    }
    let ((create, descriptor, record, user_data), (enable, flag)) = (create?, enable?);
    let (getter, result) = (table.def.getter.as_ref()?, plan.config.result.get_ref().name()?);
    Some(TracerTable {
        table,
        getter,
        result,
        create,
        descriptor,
        record,
        user_data,
        destroy: destroy?,
        enable,
        flag,
    })
}

/// The look-up through which the layer asks a driver for its extension hook.
pub(crate) struct HookLookUp<'a> {
    pub hook: &'a Ident,
    pub function: &'a Function,
    pub driver: &'a Field,
    pub name: &'a Field,
    pub address: &'a Field,
}

/// The first traced look-up that takes a driver, a name and a place for the address.
pub(super) fn hook_look_up<'a>(plan: &Plan<'a>) -> Option<HookLookUp<'a>> {
    let hook = plan.config.loader.as_ref()?.extension_hook.as_ref()?;
    let driver_type = plan.functions.iter().find_map(|planned| match planned.role {
        Some(BoundRole::RegisterExtension { driver, .. }) => Some(&driver.ty),
        _ => None,
    })?;
    for planned in plan.traced() {
        if let Some(BoundRole::LookUp { name, address: Address::Out(address) }) = planned.role
            && let [driver, _, _] = &planned.function.def.params[..]
            && driver.ty == *driver_type
        {
            return Some(HookLookUp { hook, function: planned.function, driver, name, address });
        }
    }
    None
}

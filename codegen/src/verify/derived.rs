//! The C declarations that upstream's headers derive from the spec, as ordinary items.

use crate::model::{Api, CallbackGroup, Field, Function, Item, Provenance, Record, Signature, Slot, Type};
use crate::names;
use crate::plan::{FunctionPlan, Plan};
use crate::syntax::{CType, Ident, Notes};

/// `spec` with the layer's own functions, and with each table as a struct.
pub(super) fn c_declarations(plan: &Plan, spec: &Api) -> Api {
    let mut api = Api { tables: Vec::new(), callback_table: None, ..spec.clone() };
    api.types.extend(plan.api.types.iter().filter(|item| item.provenance == Provenance::Provided).cloned());
    for planned in plan.functions.iter().filter(|planned| planned.function.provenance != Provenance::Extra) {
        if planned.function.provenance == Provenance::Provided {
            api.functions.push(planned.function.clone());
        }
        add_function_types(plan, planned, &mut api);
    }
    add_tables(plan, &mut api);
    if let Some(table) = &plan.api.callback_table {
        add_callback_table(plan, table, &mut api);
    }
    api
}

fn like<T, U>(item: &Item<T>, name: Ident, def: U) -> Item<U> {
    let Item { namespace, class, since, provenance, origin, .. } = item;
    Item {
        spelled: None,
        name,
        namespace: namespace.clone(),
        class: class.clone(),
        since: *since,
        def,
        provenance: *provenance,
        origin: origin.clone(),
    }
}

/// Each type is as C spells it.
fn fields<T>(item: &Item<T>, fields: impl IntoIterator<Item = (Ident, String)>) -> Vec<Field> {
    let field = |(name, ty): (Ident, String)| Field {
        placing: None,
        name,
        ty: ty.parse().expect("a type of the model"),
        notes: Notes::default(),
        origin: item.origin.clone(),
    };
    fields.into_iter().map(field).collect()
}

fn structure<T>(
    item: &Item<T>,
    name: Ident,
    members: impl IntoIterator<Item = (Ident, String)>,
) -> Item<Type> {
    like(item, name, Type::Struct(Record::of(fields(item, members))))
}

/// The parameters are unnamed in a C type.
fn signature<T>(item: &Item<T>, returns: &CType, params: impl IntoIterator<Item = String>) -> Signature {
    let params = params.into_iter().enumerate().map(|(at, ty)| (Ident::derived(format!("a{at}")), ty));
    Signature::new(returns.clone(), fields(item, params))
}

fn add_function_types(
    plan: &Plan,
    FunctionPlan { function, setter, place, .. }: &FunctionPlan,
    api: &mut Api,
) {
    if place.is_some() {
        api.types.push(like(function, function.pointer_type(), Type::Callback(function.def.clone())));
    }
    let (Some(setter), Some(loader)) = (setter, &plan.config.loader) else { return };
    let members =
        function.def.params.iter().map(|param| (names::params_field(&param.name), format!("{}*", param.ty)));
    api.types.push(structure(function, function.params_struct(), members));

    let mut params = vec![format!("{}*", function.params_struct())];
    if !function.def.is_void() {
        params.push(function.def.returns.to_string());
    }
    params.extend(["void*".into(), "void**".into()]);
    let void = "void".parse().expect("a C type");
    api.types.push(like(
        function,
        function.callback_type(),
        Type::Callback(signature(function, &void, params)),
    ));

    let params = [loader.setters.tracer.get_ref(), loader.setters.phase.get_ref(), &function.callback_type()]
        .map(Ident::to_string);
    api.functions.push(like(function, setter.clone(), signature(function, &plan.status.ty, params)));
}

fn slot_members(plan: &Plan, slots: &[Slot], ty: fn(&Function) -> Ident) -> Vec<(Ident, String)> {
    let member = |slot: &Slot| {
        Some((slot.name.clone(), ty(plan.function(slot.function.as_ref()?).function).to_string()))
    };
    slots.iter().filter_map(member).collect()
}

fn add_tables(plan: &Plan, api: &mut Api) {
    let version = plan.version_enum().map_or("uint32_t".into(), Ident::to_string);
    for table in &plan.api.tables {
        api.types.push(structure(
            table,
            table.name.clone(),
            slot_members(plan, &table.def.slots, Function::pointer_type),
        ));
        let params = [version.clone(), format!("{}*", table.name)];
        api.functions.push(like(table, table.fill_function(), signature(table, &plan.status.ty, params)));
    }
    for namespace in &plan.api.namespaces {
        let tables: Vec<_> =
            plan.class_tables().filter(|(table, _)| table.namespace == namespace.name).collect();
        let Some(&(first, _)) = tables.first() else { continue };
        let members = |stars| {
            tables.iter().map(move |&(table, member)| (member.clone(), format!("{}{stars}", table.name)))
        };
        api.types.push(structure(first, names::container(&namespace.name), members("")));
        let head = [("version", &*version), ("isValidFlag", "uint8_t")]
            .map(|(name, ty)| (Ident::derived(name.into()), ty.into()));
        api.types.push(structure(
            first,
            names::driver_container(&namespace.name),
            head.into_iter().chain(members("*")),
        ));
    }
}

fn add_callback_table(plan: &Plan, table: &Item<Vec<CallbackGroup>>, api: &mut Api) {
    let mut groups = Vec::new();
    for group in &table.def {
        let name = names::callback_group(&table.namespace, &group.name);
        groups.push((group.name.clone(), name.to_string()));
        api.types.push(structure(table, name, slot_members(plan, &group.slots, Function::callback_type)));
    }
    api.types.push(structure(table, table.name.clone(), groups));
}

//! Functions, their callbacks' types, and the dispatch table.

use roxmltree::Node;

use super::declaration::{Declaration, FunctionPointer};
use super::{Reader, children, rules, text};
use crate::diagnostic::Origin;
use crate::index::Index;
use crate::model::{Field, Function, Item, Signature, Slot, Table, Type};
use crate::names;
use crate::syntax::{CType, Ident};

impl<'a> Reader<'a> {
    pub(super) fn commands(&mut self) {
        let mut functions = Vec::new();
        for element in children(self.root, "commands").flat_map(|commands| children(commands, "command")) {
            let function = self.command(element);
            functions.extend(self.take(element, function).flatten());
        }
        let index = Index::new(&self.api);
        for function in &mut functions {
            rules::apply(function, &index, self.config.result.get_ref(), &self.registry.result);
        }
        self.api.functions = functions;
    }

    fn command(&mut self, element: Node<'a, 'a>) -> Result<Option<Function>, String> {
        let prototype = text(children(element, "proto").next().ok_or("the command has no `proto`")?);
        let Declaration { ty: returns, name, .. } = Declaration::parse(&prototype)?;
        let name = name.ok_or("the command has no name")?;
        if self.registry.skip.contains(&name) || self.since(&name) > self.api.version {
            return Ok(None);
        }
        let mut function = self.item(name, element, Signature::new(returns, Vec::new()));
        for (place, param) in children(element, "param").enumerate() {
            let (text, origin) = (text(param), self.origin(param));
            let declaration = if text.contains('(') {
                self.callback(&function, FunctionPointer::parse(&text)?, param)
            } else {
                Declaration::parameter(&text)?
            };
            function.def.params.push(field(declaration, place, &origin));
        }
        Ok(Some(function))
    }

    /// Declares a type for a callback that is spelt inline, and gives the parameter.
    fn callback(
        &mut self,
        function: &Function,
        pointer: FunctionPointer,
        element: Node,
    ) -> Declaration<'static> {
        let name = Ident::derived(format!("{}_{}_t", names::snake(&function.name), pointer.name));
        let origin = self.origin(element);
        let params =
            pointer.params.into_iter().enumerate().map(|(place, param)| field(param, place, &origin));
        let def = Type::Callback(Signature::new(pointer.returns, params.collect()));
        let (class, since) = (function.class.clone(), function.since);
        self.api.types.push(Item { class, since, ..self.item(name.clone(), element, def) });
        Declaration { ty: CType::named(&name), name: Some(pointer.name), length: None }
    }

    /// A slot whose function is missing, or newer than the API, is never touched.
    pub(super) fn table(&mut self) {
        let mut slots = Vec::new();
        for name in &self.registry.slots {
            let function = self.api.functions.iter().find(|function| function.name == *name);
            let origin = function.map_or(self.origin(self.root), |function| function.origin.clone());
            slots.push(Slot { name: name.clone(), function: function.map(|_| name.clone()), origin });
        }
        let table = self.item(
            self.registry.table.clone(),
            self.root,
            Table { member: None, getter: None, slots, later: Vec::new() },
        );
        self.api.tables.push(Item { class: None, ..table });
    }
}

fn field(Declaration { ty, name, .. }: Declaration, place: usize, origin: &Origin) -> Field {
    let name = name.unwrap_or_else(|| Ident::derived(format!("argument{place}")));
    Field::new(name, ty, origin.clone())
}

//! Typedefs, handles and structs.

use roxmltree::Node;

use super::declaration::Declaration;
use super::{Reader, children, text};
use crate::model::{Field, Record, Type};
use crate::syntax::{Base, CType, Ident, evaluate};

impl Reader<'_> {
    pub(super) fn types(&mut self) {
        for element in children(self.root, "types").flat_map(|types| children(types, "type")) {
            let definition = match element.attribute("category") {
                Some("define") => self.typedef(element),
                Some("struct") => self.structure(element).map(Some),
                Some("include") => Ok(self.foreign(element)),
                _ => Ok(None),
            };
            if let Some(Some((name, def))) = self.take(element, definition)
                && name != self.registry.table
            {
                self.api.types.push(self.item(name, element, def));
            }
        }
    }

    /// `None` for a macro.
    fn typedef(&self, element: Node) -> Result<Option<(Ident, Type)>, String> {
        let text = text(element);
        let Some(declared) = text.trim_start().strip_prefix("typedef") else { return Ok(None) };
        // The attributes only state a type's natural alignment.
        let declared =
            declared.split("__attribute__").next().unwrap_or_default().trim_end_matches([';', ' ', '\n']);
        let Declaration { ty, name, .. } = Declaration::parse(declared)?;
        let def = match (declared.trim_start().starts_with("struct"), ty.pointers) {
            (true, 0) => Type::Opaque,
            (true, _) => Type::Handle,
            (false, _) => Type::Alias(ty),
        };
        Ok(Some((name.ok_or("the typedef has no name")?, def)))
    }

    /// A type of Direct3D or the like, which is only pointed to unless the manifest says what it is.
    fn foreign(&self, element: Node) -> Option<(Ident, Type)> {
        // An element with text is a header.
        let name: Ident = element.attribute("name").filter(|_| !element.has_children())?.parse().ok()?;
        let def = self.config.types.get(&name).cloned().map_or(Type::Opaque, Type::Alias);
        Some((name, def))
    }

    fn structure(&self, element: Node) -> Result<(Ident, Type), String> {
        let mut members = Vec::new();
        for member in children(element, "member") {
            let text = text(member);
            // The members of a nameless union are names for one thing, and the last is the current one.
            let last = text.rsplit(';').nth(1).filter(|_| text.contains('{'));
            let Declaration { mut ty, name, length } = Declaration::parse(last.unwrap_or(&text))?;
            if let Some(length) = length {
                let value = evaluate(length, &self.macros).and_then(|value| value.try_into().ok());
                ty.array = vec![value.ok_or_else(|| format!("unknown array length `{length}`"))?];
            }
            let name = name.ok_or("the member has no name")?;
            members.push(Field::new(name, ty, self.origin(member)));
        }
        let name = element.attribute("name").ok_or("the struct has no name")?.parse()?;
        Ok((name, Type::Struct(Record::of(members))))
    }

    /// The integer type behind a typedef or an enum.
    pub(super) fn integer_behind(&self, name: &str) -> Option<CType> {
        let mut name = name;
        for _ in 0..crate::index::DEEPEST_TYPE {
            match &self.api.types.iter().find(|item| *item.name == *name)?.def {
                Type::Enum(enumeration) => return Some(enumeration.integer.clone()),
                Type::Alias(CType { base: Base::Named(target), pointers: 0, .. }) => name = target,
                Type::Alias(target) => return target.range().map(|_| target.clone()),
                _ => break,
            }
        }
        None
    }
}

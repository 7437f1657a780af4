//! Gives each constant to its type. In C those types are plain integers, and only comments link the two.

use roxmltree::Node;

use super::{Reader, children};
use crate::model::{Constant, Enum, Enumerator, Type};
use crate::syntax::{CType, Ident, evaluate, is_name_character};

/// How the names of the groups of result codes start.
const RESULT_CODES: &str = "ErrorCodes";

impl<'a> Reader<'a> {
    fn constants(&self) -> Vec<(Node<'a, 'a>, &'a str)> {
        let elements = children(self.root, "enums").flat_map(|group| children(group, "enum"));
        elements.filter_map(|element| Some((element, element.attribute("name")?))).collect()
    }

    pub(super) fn values(&mut self) {
        for (element, name) in self.constants() {
            let bit = element.attribute("bitpos").map(|position| format!("(1ull << {position})"));
            if let Some(value) = bit.or(element.attribute("value").map(str::to_owned)) {
                self.macros.insert(name.into(), value);
            }
        }
    }

    pub(super) fn enumerators(&mut self) {
        // So that a value may have a cast.
        for item in &self.api.types {
            if let Some(integer) = self.integer_behind(&item.name) {
                self.macros.insert(item.name.to_string(), integer.to_string());
            }
        }
        self.add_result_type();
        for (element, name) in self.constants() {
            // A constant that is no integer is the business of the C headers.
            let Some(value) = evaluate(name, &self.macros) else { continue };
            let Some(name) = self.take(element, name.parse::<Ident>()) else { continue };
            if self.since(&name) > self.api.version {
                continue;
            }
            let origin = self.origin(element);
            if let Some(enumeration) = self.type_of(element, &name).and_then(|ty| self.as_enum(&ty))
                && let Some(value) = enumeration.integer.convert(value)
            {
                enumeration.is_flags |= element.has_attribute("bitpos");
                enumeration.entries.push(Enumerator::new(name, value, &origin));
            } else {
                self.api.constants.push(self.item(name, element, Constant::Integer(value)));
            }
        }
        self.share_flags();
    }

    fn add_result_type(&mut self) {
        if let Some(name) = self.config.result.get_ref().name() {
            let def = Type::Alias(CType::named(&self.registry.result));
            self.api.types.push(self.item(name.clone(), self.root, def));
        }
    }

    /// The type that the constant's group is named after, or else the one that opens a comment on it.
    fn type_of(&self, element: Node<'a, 'a>, name: &str) -> Option<String> {
        let group = element.parent()?.attribute("name")?.trim();
        if group.starts_with(RESULT_CODES) {
            return Some(self.config.result.get_ref().to_string());
        }
        let comments =
            self.requirements.get(name).into_iter().flatten().filter_map(|it| it.attribute("comment"));
        let comments =
            comments.map(|comment| self.registry.misnamed.get(comment).map_or(comment, String::as_str));
        let words = comments
            .filter_map(|comment| comment.split(|c| !is_name_character(c)).find(|it| self.is_own(it)));
        words.chain([group]).find(|word| self.is_own(word)).map(str::to_owned)
    }

    /// Whether this is an integer type with a meaning, as opposed to one such as `cl_uint`.
    fn is_own(&self, name: &str) -> bool {
        let has_users = self.api.types.iter().any(
            |item| matches!(&item.def, Type::Alias(target) if target.name().is_some_and(|it| **it == *name)),
        );
        !has_users && self.integer_behind(name).is_some()
    }

    fn as_enum(&mut self, name: &str) -> Option<&mut Enum> {
        let integer = self.integer_behind(name)?;
        let def = &mut self.api.types.iter_mut().find(|item| *item.name == *name)?.def;
        if let Type::Alias(_) = def {
            *def = Type::Enum(Enum {
                integer,
                bits: None,
                is_flags: false,
                entries: Vec::new(),
                implied: Vec::new(),
            });
        }
        match def {
            Type::Enum(enumeration) => Some(enumeration),
            _ => None,
        }
    }

    /// A comment such as `cl_mem_flags and cl_svm_mem_flags` gives two types the same constants.
    fn share_flags(&mut self) {
        for require in children(self.root, "feature").flat_map(|feature| children(feature, "require")) {
            let words: Vec<_> = require.attribute("comment").unwrap_or_default().split(' ').collect();
            if let [first, "and", second, ..] = words[..]
                && let Ok(first) = first.parse::<CType>()
                && self.integer_behind(&first.to_string()) == self.integer_behind(second)
                && let Some(item) = self.api.types.iter_mut().find(|item| *item.name == *second)
                && let Type::Alias(target) = &mut item.def
            {
                *target = first;
            }
        }
    }
}

//! Turns the parser's syntax tree into declarations.

use std::collections::{HashMap, HashSet};

use lang_c::ast::{self, DeclarationSpecifier, DerivedDeclarator, SpecifierQualifier, TypeSpecifier};
use lang_c::span::Node;

use super::declared::{Declared, Enum, Function, Kind, Names, Prototype, Record, Ty};
use super::source::Source;
use crate::syntax::Primitive;

/// For the preprocessor: the parser lacks these words of gcc's, and takes the others for unsupported types.
pub(super) const STAND_INS: [&str; 8] = [
    "-D__int128=_Complex",
    "-D__int128_t=_Complex",
    "-D__uint128_t=_Complex",
    "-D__float128=_Complex",
    "-D__bf16=_Complex",
    "-D__thread=",
    "-D_Nullable=",
    "-D_Nonnull=",
];

/// Attributes that change how a value is laid out or passed.
const ABI_ATTRIBUTES: [&str; 6] =
    ["aligned", "mode", "ms_abi", "returns_twice", "transparent_union", "vector_size"];

pub(super) fn declarations(source: &Source, unit: &ast::TranslationUnit) -> Declared {
    let mut walk = Walk { source, declared: Declared::default(), tags: HashMap::new(), seen: HashSet::new() };
    for external in &unit.0 {
        match &external.node {
            ast::ExternalDeclaration::Declaration(Node { node, .. }) => {
                walk.declaration(&node.specifiers, node.declarators.iter().map(|it| &it.node.declarator));
            }
            ast::ExternalDeclaration::FunctionDefinition(Node { node, .. }) => {
                walk.declaration(&node.specifiers, [&node.declarator]);
            }
            ast::ExternalDeclaration::StaticAssert(_) => {}
        }
    }
    walk.declared.ask_for_layouts();
    walk.declared
}

struct Walk<'a> {
    source: &'a Source,
    declared: Declared,
    tags: HashMap<String, Kind>,
    /// The functions so far.
    seen: HashSet<String>,
}

impl Walk<'_> {
    fn declaration<'d>(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        declarators: impl IntoIterator<Item = &'d Node<ast::Declarator>>,
    ) {
        let has_class = |class| {
            specifiers
                .iter()
                .any(|it| matches!(&it.node, DeclarationSpecifier::StorageClass(it) if it.node == class))
        };
        let base = self.specified(specifiers);
        for declarator in declarators {
            let (Some(name), mut ty) = self.declarator(base.clone(), &declarator.node) else { continue };
            let mut extensions = Vec::from_iter(&declarator.node.extensions);
            for specifier in specifiers {
                if let DeclarationSpecifier::Extension(more) = &specifier.node {
                    extensions.extend(more);
                }
            }
            let is_special = extensions.iter().any(|it| changes_abi(&it.node));
            if has_class(ast::StorageClassSpecifier::Typedef) {
                if is_special && !matches!(ty.kind, Kind::Record(_)) {
                    ty = Kind::Unsupported("a type that an attribute changes").into();
                }
                self.typedef(name, ty);
            } else if let Kind::Function(prototype) = self.declared.resolve(&ty) {
                let mut prototype = (**prototype).clone();
                if is_special {
                    prototype.obstacle = Some("has a calling convention of its own");
                }
                let name = extensions.iter().find_map(|it| assembler_name(&it.node)).unwrap_or(name);
                if self.seen.insert(name.clone()) {
                    let is_static = has_class(ast::StorageClassSpecifier::Static);
                    let file = self.source.file_at(declarator.span.start).clone();
                    self.declared.functions.push(Function { name, prototype, is_static, file });
                }
            }
        }
    }

    fn typedef(&mut self, name: String, ty: Ty) {
        let names = match ty.kind {
            Kind::Record(place) if !ty.is_const => Some(&mut self.declared.records[place].names),
            Kind::Enum(place) if !ty.is_const => Some(&mut self.declared.enums[place].names),
            _ => None,
        };
        // `FILE` is better than `__FILE`.
        if let Some(names) = names
            && names.typedef.as_ref().is_none_or(|known| known.starts_with("__"))
        {
            names.typedef = Some(name.clone());
        }
        // C lets a typedef be repeated, even as its own target.
        self.declared.typedefs.entry(name).or_insert(ty);
    }

    fn specified(&mut self, specifiers: &[Node<DeclarationSpecifier>]) -> Ty {
        let (mut types, mut qualifiers) = (Vec::new(), Vec::new());
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::TypeSpecifier(it) => types.push(it),
                DeclarationSpecifier::TypeQualifier(it) => qualifiers.push(it),
                _ => {}
            }
        }
        self.base(&types, &qualifiers)
    }

    fn base(&mut self, types: &[&Node<TypeSpecifier>], qualifiers: &[&Node<ast::TypeQualifier>]) -> Ty {
        let is_const = qualifiers.iter().any(|it| it.node == ast::TypeQualifier::Const);
        let kind = match types.first().map(|it| &it.node) {
            Some(TypeSpecifier::Struct(record)) => self.record(record),
            Some(TypeSpecifier::Enum(enumeration)) => self.enumeration(&enumeration.node),
            Some(TypeSpecifier::TypedefName(name)) => match Primitive::spelled(&[&name.node.name]) {
                Some(primitive) => Kind::Primitive(primitive),
                None if self.declared.typedefs.contains_key(&name.node.name) => {
                    Kind::Typedef(name.node.name.clone())
                }
                None => Kind::Unsupported("a `va_list`"),
            },
            _ => {
                let word = |it: &&Node<_>| self.source.text[it.span.start..it.span.end].trim_matches('_');
                let words: Vec<_> =
                    types.iter().map(word).map(|it| if it == "Bool" { "bool" } else { it }).collect();
                let unsupported = Kind::Unsupported("a kind of number that Rust cannot pass");
                Primitive::spelled(&words).map_or(unsupported, Kind::Primitive)
            }
        };
        Ty { kind, is_const }
    }

    fn record(&mut self, Node { node, span }: &Node<ast::StructType>) -> Kind {
        let is_union = node.kind.node == ast::StructKind::Union;
        let keyword = if is_union { "union" } else { "struct" };
        let tag = node.identifier.as_ref().map(|name| format!("{keyword} {}", name.node.name));
        let file = self.source.file_at(span.start).clone();
        let place = match tag.as_ref().and_then(|tag| self.tags.get(tag)) {
            Some(&Kind::Record(place)) => place,
            _ => {
                let place = self.declared.records.len();
                self.tags.extend(tag.clone().map(|tag| (tag, Kind::Record(place))));
                let names = Names { tag, typedef: None };
                let record =
                    Record { names, is_union, members: Vec::new(), file: file.clone(), is_plain: None };
                self.declared.records.push(record);
                place
            }
        };
        for declaration in node.declarations.iter().flatten() {
            if let ast::StructDeclaration::Field(field) = &declaration.node {
                let members = self.members(&field.node);
                self.declared.records[place].members.extend(members);
                self.declared.records[place].file = file.clone();
            }
        }
        Kind::Record(place)
    }

    fn members(&mut self, field: &ast::StructField) -> Vec<(String, Ty)> {
        let (mut types, mut qualifiers) = (Vec::new(), Vec::new());
        for specifier in &field.specifiers {
            match &specifier.node {
                SpecifierQualifier::TypeSpecifier(it) => types.push(it),
                SpecifierQualifier::TypeQualifier(it) => qualifiers.push(it),
                SpecifierQualifier::Extension(_) => {}
            }
        }
        let base = self.base(&types, &qualifiers);
        let unsupported = |what| ("unnamed".to_owned(), Kind::Unsupported(what).into());
        let mut members = Vec::new();
        for Node { node, .. } in &field.declarators {
            members.push(match (&node.declarator, &node.bit_width) {
                (Some(declarator), None) => {
                    let (name, ty) = self.declarator(base.clone(), &declarator.node);
                    (name.unwrap_or_default(), ty)
                }
                _ => unsupported("a struct with bit-fields"),
            });
        }
        if members.is_empty() {
            members.push(unsupported("a struct with an unnamed member"));
        }
        members
    }

    fn enumeration(&mut self, node: &ast::EnumType) -> Kind {
        let tag = node.identifier.as_ref().map(|name| format!("enum {}", name.node.name));
        if node.enumerators.is_empty() {
            let known = tag.and_then(|tag| self.tags.get(&tag).cloned());
            return known.unwrap_or(Kind::Unsupported("an enum without entries"));
        }
        let names = node.enumerators.iter().map(|entry| &entry.node.identifier.node.name);
        let entries = names.map(|name| (name.clone(), self.declared.ask(name.clone()))).collect();
        let kind = Kind::Enum(self.declared.enums.len());
        self.tags.extend(tag.clone().map(|tag| (tag, kind.clone())));
        self.declared.enums.push(Enum { names: Names { tag, typedef: None }, entries, size: None });
        kind
    }

    /// Stars bind from the left, then brackets from the right, and then what stands in parentheses.
    fn declarator(&mut self, mut ty: Ty, declarator: &ast::Declarator) -> (Option<String>, Ty) {
        let (stars, brackets): (Vec<_>, Vec<_>) =
            declarator.derived.iter().partition(|it| matches!(it.node, DerivedDeclarator::Pointer(_)));
        for derived in stars.into_iter().chain(brackets.into_iter().rev()) {
            ty = self.derive(ty, &derived.node);
        }
        match &declarator.kind.node {
            ast::DeclaratorKind::Abstract => (None, ty),
            ast::DeclaratorKind::Identifier(name) => (Some(name.node.name.clone()), ty),
            ast::DeclaratorKind::Declarator(inner) => self.declarator(ty, &inner.node),
        }
    }

    fn derive(&mut self, ty: Ty, derived: &DerivedDeclarator) -> Ty {
        let function =
            |returns, params, obstacle| Kind::Function(Prototype { returns, params, obstacle }.into());
        match derived {
            DerivedDeclarator::Pointer(qualifiers) => {
                let is_const = qualifiers.iter().any(|it| {
                    matches!(&it.node, ast::PointerQualifier::TypeQualifier(it) if it.node == ast::TypeQualifier::Const)
                });
                Ty { kind: Kind::Pointer(ty.into()), is_const }
            }
            DerivedDeclarator::Array(array) => {
                let length = match &array.node.size {
                    ast::ArraySize::VariableExpression(it) | ast::ArraySize::StaticExpression(it) => {
                        let lines = self.source.text[it.span.start..it.span.end].lines();
                        Some(self.declared.ask(lines.filter(|line| !line.starts_with('#')).collect()))
                    }
                    _ => None,
                };
                Kind::Array(ty.into(), length).into()
            }
            DerivedDeclarator::Function(Node { node, .. }) => {
                let mut params: Vec<_> = node.parameters.iter().map(|it| self.parameter(&it.node)).collect();
                params
                    .retain(|(_, ty)| !matches!(self.declared.resolve(ty), Kind::Primitive(Primitive::Void)));
                function(ty, params, (node.ellipsis == ast::Ellipsis::Some).then_some("is variadic")).into()
            }
            DerivedDeclarator::KRFunction(_) => {
                function(ty, Vec::new(), Some("is declared without its parameters")).into()
            }
            DerivedDeclarator::Block(_) => Kind::Unsupported("a block").into(),
        }
    }

    /// An array or a function is passed as a pointer.
    fn parameter(&mut self, parameter: &ast::ParameterDeclaration) -> (Option<String>, Ty) {
        let base = self.specified(&parameter.specifiers);
        let (name, ty) = match &parameter.declarator {
            Some(declarator) => self.declarator(base, &declarator.node),
            None => (None, base),
        };
        let pointee = match self.declared.resolve(&ty) {
            Kind::Array(element, _) => {
                Ty { is_const: element.is_const || ty.is_const, kind: element.kind.clone() }
            }
            Kind::Function(_) => ty,
            _ => return (name, ty),
        };
        (name, Kind::Pointer(pointee.into()).into())
    }
}

fn changes_abi(extension: &ast::Extension) -> bool {
    matches!(extension, ast::Extension::Attribute(it) if ABI_ATTRIBUTES.contains(&it.name.node.trim_matches('_')))
}

fn assembler_name(extension: &ast::Extension) -> Option<String> {
    let ast::Extension::AsmLabel(pieces) = extension else { return None };
    Some(pieces.node.iter().map(|piece| piece.trim_matches('"')).collect())
}

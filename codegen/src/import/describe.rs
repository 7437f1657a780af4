//! Turns libclang's functions and types into the model, under names that the generated Rust can have.
#![allow(non_upper_case_globals, reason = "the constants are libclang's")]

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use super::clang::{Cursor, Ty};
use super::draft::Draft;
use super::headers::{Declared, Headers};
use super::records;
use crate::diagnostic::Origin;
use crate::model::{Field, Signature, Type};
use crate::syntax::{Base, CType, Contents, Count, Direction, Ident, Primitive, Range, Spelling};

/// Followed by its place, this names a parameter that has no name in the header.
pub(super) const UNNAMED: &str = "arg";

/// What a type of the model was made from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Typedef(String),
    /// A struct, a union or an enum.
    Tagged(Cursor<'a>),
    /// A pointer to the function type that is spelled so.
    Callback(String),
    /// What the dialect cannot describe, and so only points to.
    Foreign(String),
}

/// Completes "takes" or "returns".
pub(super) type Obstacle = String;

pub(super) struct Describer<'a> {
    headers: &'a Headers<'a>,
    /// What the user's compiler sees otherwise than libclang, or Rust cannot pass.
    refused: HashSet<Key<'a>>,
    pub draft: Draft,
    pub names: HashMap<Key<'a>, Ident>,
    /// The structs and unions whose members are wanted, and those of them that are still opaque in the draft.
    wanted: HashSet<Cursor<'a>>,
    waiting: Vec<(Ident, Ty<'a>)>,
}

impl<'a> Describer<'a> {
    pub fn new(headers: &'a Headers<'a>, refused: HashSet<Key<'a>>, draft: Draft) -> Self {
        Self { headers, refused, draft, names: HashMap::new(), wanted: HashSet::new(), waiting: Vec::new() }
    }

    /// The error completes a sentence that starts with the function's name.
    pub fn function(&mut self, name: Ident, function: &Declared<'a>) -> Result<(), String> {
        if function.cursor.is_invalid() {
            return Err("is more than libclang can read".into());
        }
        if function.cursor.printed().contains("returns_twice") {
            return Err("returns twice".into());
        }
        let names = Vec::from_iter(function.cursor.parameters().into_iter().map(Cursor::name));
        let mut signature = self.signature(&name, function.cursor.ty(), &names)?;
        if function.symbol != function.name {
            signature.symbol = Some(function.symbol.parse().map_err(|_| "has a symbol that is no C name")?);
        }
        self.draft.add_function(name, signature);
        Ok(())
    }

    /// Members are described last, so that a long chain of structs takes no recursion.
    pub fn add_members(&mut self) {
        let mut records = HashMap::new();
        while let Some((name, ty)) = self.waiting.pop() {
            let record = records::describe(ty, |member, ty| self.value(ty, &format!("{name}_{member}")).ok());
            let is_union = ty.declaration().kind() == CXCursor_UnionDecl;
            records.insert(name, if is_union { Type::Union(record) } else { Type::Struct(record) });
        }
        for item in &mut self.draft.api.types {
            if let Some(def) = records.remove(&item.name) {
                item.def = def;
            }
        }
    }

    fn signature(&mut self, owner: &str, function: Ty<'a>, names: &[String]) -> Result<Signature, String> {
        if !function.has_usual_convention() {
            return Err("has another calling convention".into());
        }
        let mut params = Vec::<Field>::new();
        for (place, ty) in function.parameters().into_iter().enumerate() {
            let given = names.get(place).filter(|name| name.parse::<Ident>().is_ok());
            let mut name = given.cloned().unwrap_or(format!("{UNNAMED}{}", place + 1));
            while given.is_none() && names.contains(&name) {
                name.push('_');
            }
            params.push(self.parameter(owner, name, ty).map_err(|what| format!("takes {what}"))?);
        }
        let returns = match function.result().canonical().kind() {
            CXType_Void => primitive(Primitive::Void),
            _ => self
                .value(function.result(), &format!("{owner}_result"))
                .map_err(|what| format!("returns {what}"))?,
        };
        Ok(Signature { is_variadic: function.is_variadic(), ..Signature::new(returns, params) })
    }

    /// One that is written as an array is a pointer, but not to one value.
    fn parameter(&mut self, owner: &str, name: String, ty: Ty<'a>) -> Result<Field, Obstacle> {
        let hint = format!("{owner}_{name}");
        let field = |ty| Field::new(Ident::derived(name), ty, Origin::Unknown);
        if !ty.is_array() {
            return Ok(field(if ty.is_function() {
                self.pointer(ty, &hint)
            } else {
                self.value(ty, &hint)?
            }));
        }
        let array = if ty.plain().kind() == CXType_Typedef { ty.canonical() } else { ty.plain() };
        let mut field = field(self.pointer(array.element(), &hint));
        field.ty.is_const |= ty.is_const() && field.ty.pointers == 1;
        let is_text = field.ty.is(Primitive::Char, 1) && field.ty.is_const;
        match array.length() {
            // As with `mpz_t`, this is how a typedef has a struct passed by reference.
            Some(1) => {}
            Some(length @ 2..) if !is_text => {
                field.notes.range = Some(Range { start: 0, end: Count::Fixed(length) });
                field.notes.direction = if ty.is_const() { Direction::In } else { Direction::InOut };
            }
            None if is_text => {}
            _ => field.notes.contents = Some(Contents::Address),
        }
        Ok(field)
    }

    /// A type that is stored or passed. One without a name of its own gets `hint`.
    fn value(&mut self, ty: Ty<'a>, hint: &str) -> Result<CType, Obstacle> {
        let named = self.named(ty, hint)?;
        let mut innermost = ty.canonical();
        while innermost.is_array() {
            innermost = innermost.element().canonical();
        }
        if innermost.kind() == CXType_Record && !self.want_members(innermost, hint) {
            return Err(format!("`{}` by value, whose layout is not known for sure", ty.spelling()));
        }
        Ok(named)
    }

    fn named(&mut self, ty: Ty<'a>, hint: &str) -> Result<CType, Obstacle> {
        let plain = ty.plain();
        let unknown = || format!("`{}`, which Rust has no type for", ty.spelling());
        match plain.kind() {
            CXType_Typedef => self.typedef(plain, hint),
            CXType_Pointer => Ok(self.pointer(plain.pointee(), hint)),
            CXType_Record => Ok(self.record(plain, hint)),
            CXType_Enum => self.enumeration(plain, hint).ok_or_else(unknown),
            CXType_ConstantArray | CXType_IncompleteArray => {
                let mut array = self.named(plain.element(), hint)?;
                array.array.insert(0, plain.length().unwrap_or(0));
                if array.array.len() > CType::DEEPEST { Err(unknown()) } else { Ok(array) }
            }
            kind => primitive_of(kind).map(primitive).ok_or_else(unknown),
        }
    }

    fn pointer(&mut self, target: Ty<'a>, hint: &str) -> CType {
        if target.is_function() {
            let wanted = match target.plain().kind() {
                CXType_Typedef => format!("{}_ptr", target.plain().declaration().name()),
                _ => format!("{hint}_fn"),
            };
            if let Some(callback) = self.callback(Key::Callback(target.spelling()), &wanted, target) {
                return callback;
            }
        }
        let described = if target.is_array() { None } else { self.named(target, hint).ok() };
        let pointee =
            described.filter(|it| it.pointers < CType::DEEPEST).unwrap_or_else(|| self.foreign(target, hint));
        let is_const = if pointee.pointers == 0 { target.is_const() } else { pointee.is_const };
        CType { pointers: pointee.pointers + 1, is_const, ..pointee }
    }

    /// Adds a type that nothing has been made from this key for. `spelling` is how C writes it, if it can.
    fn add(&mut self, key: Key<'a>, wanted: &str, spelling: Option<&str>, def: Type) -> CType {
        if let Some(name) = self.names.get(&key) {
            return CType::named(name);
        }
        let name = self.draft.claim(wanted);
        // Without a spelling, an enum stands for a list of macros.
        let spelled = spelling
            .filter(|it| **it != *name || matches!(def, Type::Enum(_)))
            .and_then(|it| it.parse().ok());
        self.names.insert(key, name.clone());
        self.draft.add_type(name, spelled, def)
    }

    fn known(&self, key: &Key<'a>) -> Option<CType> {
        self.names.get(key).map(CType::named)
    }

    fn foreign(&mut self, ty: Ty<'a>, hint: &str) -> CType {
        let is_typedef = ty.plain().kind() == CXType_Typedef;
        let spelling = if is_typedef { ty.plain().declaration().name() } else { ty.spelling() };
        if spelling.parse::<Spelling>().is_err() {
            return primitive(Primitive::Void);
        }
        let wanted = if is_typedef { spelling.clone() } else { format!("{hint}_target") };
        self.add(Key::Foreign(spelling.clone()), &wanted, Some(&spelling), Type::Opaque)
    }

    fn callback(&mut self, key: Key<'a>, wanted: &str, function: Ty<'a>) -> Option<CType> {
        if self.names.contains_key(&key) || self.refused.contains(&key) || function.is_variadic() {
            return self.known(&key);
        }
        let signature = self.signature(wanted, function, &[]).ok()?;
        let spelling = matches!(key, Key::Typedef(_)).then_some(wanted);
        Some(self.add(key, wanted, spelling, Type::Callback(signature)))
    }

    fn typedef(&mut self, ty: Ty<'a>, hint: &str) -> Result<CType, Obstacle> {
        let (declaration, canonical) = (ty.declaration(), ty.canonical());
        let (name, target) = (declaration.name(), declaration.typedef_target());
        let key = Key::Typedef(name.clone());
        if let Some(known) = self.known(&key) {
            return Ok(known);
        }
        if declaration.is_invalid() {
            return Err(format!("`{name}`, which libclang cannot read"));
        }
        let standard = Primitive::spelled(&[&name]);
        if let Some(standard) = standard.filter(|&it| is_same(it, canonical.kind())) {
            return Ok(primitive(standard));
        }
        let is_own_name = self.headers.own_typedefs.get(&canonical.declaration()) == Some(&name);
        let is_seen_through =
            is_own_name || standard.is_some() || name.starts_with("__") || self.refused.contains(&key);
        if is_seen_through || ty.is_array() || ty.align() != canonical.align() {
            return self.named(target, hint);
        }
        let pointee = Some(target.plain()).filter(|it| it.kind() == CXType_Pointer).map(Ty::pointee);
        if let Some(function) = pointee.filter(|it| it.is_function())
            && let Some(callback) = self.callback(key.clone(), &name, function)
        {
            return Ok(callback);
        }
        let def = match pointee.map(Ty::canonical) {
            _ if canonical.kind() == CXType_Void => Type::Opaque,
            Some(record) if record.kind() == CXType_Record && record.size().is_none() => Type::Handle,
            _ => Type::Alias(self.named(target, &name)?),
        };
        Ok(self.add(key, &name, Some(&name), def))
    }

    /// The name of a struct, a union or an enum, and its spelling if it has one.
    fn name_of(&self, ty: Ty<'a>, hint: &str) -> (String, Option<String>) {
        if let Some(name) = self.headers.own_typedefs.get(&ty.declaration()) {
            return (name.clone(), Some(name.clone()));
        }
        let spelling = ty.declaration().ty().spelling();
        match spelling.rsplit(' ').next().filter(|name| name.parse::<Ident>().is_ok()) {
            // Compilers name this struct differently.
            Some("__va_list_tag") => ("va_list_entry".into(), Some("**(__builtin_va_list *)0".into())),
            Some(name) => (name.into(), Some(spelling.clone())),
            None => (hint.into(), None),
        }
    }

    fn record(&mut self, ty: Ty<'a>, hint: &str) -> CType {
        let key = Key::Tagged(ty.declaration());
        if let Some(known) = self.known(&key) {
            return known;
        }
        let (name, spelling) = self.name_of(ty, hint);
        let named = self.add(key, &name, spelling.as_deref(), Type::Opaque);
        // What a pointer leads to in another library's headers stays opaque.
        if self.headers.is_near(ty.declaration()) {
            self.want_members(ty, hint);
        }
        named
    }

    /// False if the struct or union has to stay opaque.
    fn want_members(&mut self, ty: Ty<'a>, hint: &str) -> bool {
        let declaration = ty.declaration();
        let is_known =
            ty.size().is_some_and(|size| (1..=1 << 30).contains(&size)) && !declaration.is_invalid();
        if !is_known || self.refused.contains(&Key::Tagged(declaration)) {
            return false;
        }
        if self.wanted.insert(declaration) {
            let name = self.record(ty, hint).name().cloned();
            self.waiting.extend(name.map(|name| (name, ty)));
        }
        true
    }

    fn enumeration(&mut self, ty: Ty<'a>, hint: &str) -> Option<CType> {
        let (declaration, key) = (ty.declaration(), Key::Tagged(ty.declaration()));
        let (size, integer) = (ty.size()?, declaration.enum_integer().canonical().kind());
        let is_signed = primitive(primitive_of(integer)?).range().is_none_or(|range| *range.start() < 0);
        let integer: CType = format!("{}int{}_t", if is_signed { "" } else { "u" }, 8 * size).parse().ok()?;
        if self.names.contains_key(&key) || self.refused.contains(&key) {
            return self.known(&key).or(Some(integer));
        }
        let value =
            |it: Cursor| if is_signed { it.signed_value().into() } else { it.unsigned_value().into() };
        let entries = declaration.children().into_iter().filter(|it| it.kind() == CXCursor_EnumConstantDecl);
        let def = self.draft.named_values(integer, entries.map(|it| (it.name(), value(it))));
        let (name, spelling) = self.name_of(ty, hint);
        Some(self.add(key, &name, spelling.as_deref(), def))
    }
}

fn primitive(primitive: Primitive) -> CType {
    CType::plain(Base::Primitive(primitive))
}

fn primitive_of(kind: CXTypeKind) -> Option<Primitive> {
    Primitive::spelled(match kind {
        CXType_Void => &["void"],
        CXType_Bool => &["bool"],
        CXType_Char_S | CXType_Char_U => &["char"],
        CXType_SChar => &["signed", "char"],
        CXType_UChar => &["unsigned", "char"],
        CXType_Short => &["short"],
        CXType_UShort => &["unsigned", "short"],
        CXType_Int => &["int"],
        CXType_UInt => &["unsigned", "int"],
        CXType_Long => &["long"],
        CXType_ULong => &["unsigned", "long"],
        CXType_LongLong => &["long", "long"],
        CXType_ULongLong => &["unsigned", "long", "long"],
        CXType_Float => &["float"],
        CXType_Double => &["double"],
        _ => return None,
    })
}

/// Whether a typedef such as `uint64_t` is what the standard headers make it. A header may have its own.
fn is_same(standard: Primitive, kind: CXTypeKind) -> bool {
    let range = primitive_of(kind).and_then(|it| primitive(it).range());
    range.is_some()
        && range == primitive(standard).range()
        && !matches!(kind, CXType_LongLong | CXType_ULongLong)
}

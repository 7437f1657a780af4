//! Reads an expression, which is written as in C, and holds its names and types to one function.

use std::collections::HashMap;

use super::evaluate::{Code, Operator, Place, Step};
use super::{Extent, Field, Function, Qualifier, Schema, Shape, TypeId};

const LONGEST: usize = 1000;
const DEEPEST: usize = 24;

/// The loosest first. A longer sign stands before one that it starts with.
const OPERATORS: [(&str, u8, Operator); 14] = [
    ("||", 1, Operator::Or),
    ("&&", 2, Operator::And),
    ("|", 3, Operator::BitOr),
    ("&", 4, Operator::BitAnd),
    ("==", 5, Operator::Equal),
    ("!=", 5, Operator::NotEqual),
    ("<=", 6, Operator::LessOrEqual),
    (">=", 6, Operator::LessOrEqual),
    ("<", 6, Operator::Less),
    (">", 6, Operator::Less),
    ("+", 7, Operator::Add),
    ("-", 7, Operator::Subtract),
    ("*", 8, Operator::Multiply),
    ("/", 8, Operator::Divide),
];

/// Why an expression has no meaning.
#[derive(Debug)]
pub(super) struct Problem {
    pub message: String,
    /// A name that is unknown, and those that could stand there.
    pub unknown: Option<(String, Vec<String>)>,
}

impl<T: Into<String>> From<T> for Problem {
    fn from(message: T) -> Self {
        Self { message: message.into(), unknown: None }
    }
}

impl Problem {
    pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        Self {
            message: format!("unknown {what} `{name}`"),
            unknown: Some((name.into(), known.map(String::from).collect())),
        }
    }
}

/// The names that all functions share.
pub(super) struct Scope<'a> {
    pub schema: &'a Schema,
    pub constants: HashMap<&'a str, i128>,
}

impl<'a> Scope<'a> {
    /// A type's own value for a name goes first, since it may have been corrected to the running library.
    pub fn new(schema: &'a Schema) -> Self {
        let mut constants =
            HashMap::from_iter(schema.rules().constants.iter().map(|(name, &value)| (&**name, value.into())));
        for ty in &schema.types {
            let (Shape::Enum(names) | Shape::Flags(names) | Shape::Status(names)) = &ty.is else { continue };
            let unused = 64 - 8 * ty.size.clamp(1, 8);
            for (&value, name) in names {
                let signed = (value << unused).cast_signed() >> unused;
                constants.insert(&**name, if ty.signed { signed.into() } else { value.into() });
            }
        }
        Self { schema, constants }
    }

    pub fn parse(&self, function: &'a Function, text: &'a str) -> Result<Term<'a>, Problem> {
        if text.len() > LONGEST {
            return Err(format!("an expression has at most {LONGEST} bytes").into());
        }
        let mut parser = Parser { scope: self, function, rest: text, depth: 0 };
        let term = parser.expression()?;
        match parser.rest.trim() {
            "" => Ok(term),
            rest => Err(format!("expected an operator before `{rest}`").into()),
        }
    }
}

/// A part of an expression.
pub(super) struct Term<'a> {
    pub code: Code,
    /// `None` for a number that is calculated.
    pub ty: Option<TypeId>,
    /// The parameter or member that it is, or is an element of.
    pub field: Option<&'a Field>,
}

impl Term<'_> {
    fn number(code: Code) -> Self {
        Self { code, ty: None, field: None }
    }

    /// Whether a trace has the memory behind it.
    pub fn is_followed(&self) -> bool {
        let is_sized_outside = |it: &Qualifier| matches!(it, Qualifier::SizeOutside(_));
        self.field.is_some_and(|field| field.read.is_some() || field.qualifiers.iter().any(is_sized_outside))
    }
}

struct Parser<'s, 'a> {
    scope: &'s Scope<'a>,
    function: &'a Function,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'_, 'a> {
    fn eat(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<(), Problem> {
        if self.eat(sign) { Ok(()) } else { Err(format!("expected `{sign}`").into()) }
    }

    fn word(&mut self) -> Result<&'a str, Problem> {
        let text = self.rest.trim_start();
        let end =
            text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
        self.rest = &text[end..];
        if end > 0 { Ok(&text[..end]) } else { Err("expected a name or a number".into()) }
    }

    fn expression(&mut self) -> Result<Term<'a>, Problem> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.depth += 1;
        let (condition, yes) = (self.scalar(condition)?, self.expression()?);
        self.expect(":")?;
        let (ty, no) = (yes.ty, self.expression()?);
        self.depth -= 1;
        let ty = ty.or(no.ty);
        Ok(Term {
            code: Code::Choice([condition, self.scalar(yes)?, self.scalar(no)?].into()),
            ty,
            field: None,
        })
    }

    fn scalar_expression(&mut self) -> Result<Code, Problem> {
        let term = self.expression()?;
        self.scalar(term)
    }

    fn scalar(&self, term: Term<'a>) -> Result<Code, Problem> {
        match term.ty.map(|ty| &self.scope.schema[ty]) {
            Some(ty)
                if matches!(
                    ty.is,
                    Shape::Struct(_) | Shape::Union(_) | Shape::Array(_) | Shape::Float | Shape::Opaque
                ) =>
            {
                Err(format!("a `{}` is no integer", ty.name).into())
            }
            _ => Ok(term.code),
        }
    }

    fn binary(&mut self, looser: u8) -> Result<Term<'a>, Problem> {
        let mut left = self.unary()?;
        while let Some(&(sign, tightness, operator)) =
            OPERATORS.iter().find(|it| self.rest.trim_start().starts_with(it.0))
            && tightness > looser
        {
            self.eat(sign);
            let right = self.binary(tightness)?;
            let mut sides = [self.scalar(left)?, self.scalar(right)?];
            if sign.starts_with('>') {
                sides.reverse();
            }
            left = Term::number(Code::Binary(operator, sides.into()));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Term<'a>, Problem> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("an expression nests at most {DEEPEST} deep").into());
        }
        let term = if let Some((_, operator)) =
            [("!", Operator::Equal), ("-", Operator::Subtract)].into_iter().find(|it| self.eat(it.0))
        {
            let term = self.unary()?;
            Term::number(Code::Binary(operator, [Code::Constant(0), self.scalar(term)?].into()))
        } else if self.eat("*") {
            let term = self.unary()?;
            self.element(term, Code::Constant(0))?
        } else {
            self.postfix()?
        };
        self.depth -= 1;
        Ok(term)
    }

    fn postfix(&mut self) -> Result<Term<'a>, Problem> {
        let mut term = self.primary()?;
        loop {
            if self.eat(".") || self.eat("->") {
                let name = self.word()?;
                term = self.member(term, name)?;
            } else if self.eat("[") {
                let index = self.scalar_expression()?;
                self.expect("]")?;
                term = self.element(term, index)?;
            } else {
                return Ok(term);
            }
        }
    }

    fn primary(&mut self) -> Result<Term<'a>, Problem> {
        if self.eat("(") {
            let term = self.expression()?;
            return self.expect(")").map(|()| term);
        }
        let (name, Function { params, returns, .. }) = (self.word()?, self.function);
        if self.eat("(") {
            let code = self.built_in(name)?;
            return self.expect(")").map(|()| Term::number(code));
        }
        if let Some(argument) = self.function.place_of(name) {
            return Ok(self.read(
                Place { argument, steps: Vec::new() },
                params[argument].ty,
                Some(&params[argument]),
            ));
        }
        if let Some(table) = self.scope.schema.rules().tables.get(name) {
            let entries = table
                .iter()
                .filter_map(|(key, &value)| Some((*self.scope.constants.get(&**key)?, value.into())));
            self.expect("[")?;
            let key = self.scalar_expression()?;
            return self.expect("]").map(|()| Term::number(Code::Table(entries.collect(), key.into())));
        }
        let literal =
            name.strip_prefix("0x").map_or(name.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok());
        Ok(Term::number(match (name, literal.or(self.scope.constants.get(name).copied())) {
            (_, Some(value)) => Code::Constant(value),
            ("true", _) => Code::Constant(1),
            ("false", _) => Code::Constant(0),
            ("unknown", _) => Code::Unknown,
            ("i", _) => Code::Item,
            ("return", _) => return Ok(Term { code: Code::Result, ty: Some(*returns), field: None }),
            _ => {
                let known =
                    params.iter().map(|param| &*param.name).chain(self.scope.constants.keys().copied());
                return Err(Problem::unknown("parameter or constant", name, known));
            }
        }))
    }

    /// Up to its closing parenthesis.
    fn built_in(&mut self, name: &str) -> Result<Code, Problem> {
        let first = self.expression()?;
        if name == "int32" {
            return Ok(Code::Read { place: self.followed(first, true)?, size: 4, is_signed: true });
        }
        let (field, pointee) = (first.field, first.ty.and_then(|ty| self.scope.schema.pointee(ty)));
        let second = self.expect(",").and_then(|()| self.scalar_expression());
        match (name, field, pointee) {
            ("max", ..) => Ok(Code::Binary(Operator::Max, [self.scalar(first)?, second?].into())),
            ("has", Some(Field { read: Some((_, Extent::Chain(_))), .. }), _) => {
                Ok(Code::Has(self.followed(first, false)?, second?.into()))
            }
            ("has", ..) => Err("`has` takes the start of a chain, such as `desc.pNext`".into()),
            ("value", Some(field), Some(item)) if field.qualifiers.contains(&Qualifier::Pairs) => {
                let size = self.scope.schema[item].size.clamp(1, 8) as usize;
                Ok(Code::Value(self.followed(first, false)?, size, second?.into()))
            }
            ("value", ..) => Err("`value` takes a list with the note `[pairs]`".into()),
            _ => Err(Problem::unknown("operation", name, ["max", "has", "value", "int32"].into_iter())),
        }
    }

    fn read(&self, place: Place, ty: TypeId, field: Option<&'a Field>) -> Term<'a> {
        let described = &self.scope.schema[ty];
        let (size, is_signed) =
            (described.size.clamp(1, 8) as usize, described.signed || matches!(described.is, Shape::Signed));
        Term { code: Code::Read { place, size, is_signed }, ty: Some(ty), field }
    }

    /// The place of a pointer whose memory a trace has, or of that memory.
    fn followed(&self, pointer: Term<'a>, of_memory: bool) -> Result<Place, Problem> {
        let (is_followed, name) = (pointer.is_followed(), pointer.field.map_or("this", |field| &field.name));
        match pointer.code {
            Code::Read { mut place, .. } if is_followed => {
                place.steps.extend(of_memory.then_some(Step::Follow));
                Ok(place)
            }
            _ => Err(format!("`{name}` is no pointer whose memory is recorded").into()),
        }
    }

    fn element(&self, array: Term<'a>, index: Code) -> Result<Term<'a>, Problem> {
        let schema = self.scope.schema;
        let (mut place, ty) = match (array.ty.map(|ty| &schema[ty].is), &array.code) {
            (Some(&Shape::Array(ty)), Code::Read { place, .. }) => (place.clone(), ty),
            (Some(&Shape::Pointer(ty)), _) => (self.followed(array, true)?, ty),
            _ => return Err("only a pointer or an array has elements".into()),
        };
        place.steps.push(Step::Index(index, schema[ty].size as usize));
        Ok(self.read(place, ty, None))
    }

    /// Of a struct, or of the one that a pointer leads to.
    fn member(&self, mut holder: Term<'a>, name: &str) -> Result<Term<'a>, Problem> {
        let schema = self.scope.schema;
        if holder.ty.is_some_and(|ty| schema.pointee(ty).is_some()) {
            holder = self.element(holder, Code::Constant(0))?;
        }
        let (Some(Shape::Struct(members) | Shape::Union(members)), Code::Read { mut place, .. }) =
            (holder.ty.map(|ty| &schema[ty].is), holder.code)
        else {
            return Err(format!("only a struct has a member such as `{name}`").into());
        };
        let Some(member) = members.iter().find(|member| member.name == name) else {
            return Err(Problem::unknown("member", name, members.iter().map(|member| &*member.name)));
        };
        if member.qualifiers.iter().any(|it| matches!(it, super::Qualifier::Bits { .. })) {
            return Err(format!("`{name}` is a bit-field, which an expression cannot read").into());
        }
        place.steps.push(Step::Member(member.offset as usize));
        Ok(self.read(place, member.ty, Some(member)))
    }
}

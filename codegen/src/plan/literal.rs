//! The values that a layer returns by itself, checked against their types.

use toml::Spanned;

use crate::diagnostic::Diagnostic;
use crate::manifest::{Description, Part};
use crate::model::{Function, Index, Type};
use crate::syntax::{Base, CType, Ident, Primitive, Value};

#[derive(Clone, PartialEq)]
pub(crate) enum Literal {
    Enumerator(Ident),
    /// A value of an enum that has no name.
    Unnamed(Ident, i128),
    Number(i128),
    Bool(bool),
    Void,
    /// Null, or a struct of zeroes.
    Zeroed,
}

impl Literal {
    fn new(value: &Value, ty: &CType, index: &Index) -> Result<Self, String> {
        let ty = index.resolve(ty);
        let fits = |ty: &CType, number| ty.range().is_some_and(|range| range.contains(number));
        let literal = match (value, &ty.base, index.definition(&ty)) {
            _ if ty.pointers > 0 => (*value == Value::Number(0)).then_some(Self::Zeroed),
            (Value::Name(name), _, Some(Type::Enum(enumeration))) => {
                enumeration.all().any(|entry| entry.name == *name).then(|| Self::Enumerator(name.clone()))
            }
            (Value::Number(number), Base::Named(name), Some(Type::Enum(enumeration))) => {
                fits(&enumeration.integer, number).then(|| Self::Unnamed(name.clone(), *number))
            }
            (Value::Number(number), ..) if fits(&ty, number) => Some(Self::Number(*number)),
            (Value::Number(number @ (0 | 1)), Base::Primitive(Primitive::Bool), _) => {
                Some(Self::Bool(*number == 1))
            }
            (Value::Number(0), Base::Primitive(Primitive::Void), _) => Some(Self::Void),
            (Value::Number(0), ..) => Some(Self::Zeroed),
            _ => None,
        };
        literal.ok_or_else(|| format!("`{value}` is not a value of `{ty}`"))
    }
}

/// The API's result type, and its code for each outcome of the runtime.
pub(crate) struct StatusCodes {
    pub ty: CType,
    pub success: Literal,
    pub unsupported: Literal,
    /// By the variant of the runtime's `Error`.
    pub others: Vec<(&'static str, Literal)>,
}

impl StatusCodes {
    pub(super) fn resolve(description: &Part<Description>, index: &Index) -> Result<Self, Diagnostic> {
        let ty = description.result.get_ref().clone();
        let resolved = index.resolve(&ty);
        let is_integer = resolved.range().is_some();
        if resolved.pointers > 0
            || ty.array.is_some()
            || !(is_integer || matches!(index.definition(&resolved), Some(Type::Enum(_))))
        {
            let message = format_args!("the result type `{ty}` is no enum or integer type of this spec");
            let error = Diagnostic::error(&description.origin(&description.result), message);
            return Err(error.suggest(&ty.to_string(), index.types.keys().copied()));
        }
        let code = |value: &Spanned<Value>| {
            Literal::new(value.get_ref(), &ty, index)
                .map_err(|cause| Diagnostic::error(&description.origin(value), cause))
        };
        let status = &description.status;
        let others = [
            ("NullPointer", &status.null_pointer),
            ("InvalidHandle", &status.invalid_handle),
            ("InvalidArgument", &status.invalid_argument),
            ("InUse", &status.in_use),
            ("UnsupportedVersion", &status.unsupported_version),
        ];
        let others = others
            .into_iter()
            .map(|(error, value)| Ok((error, code(value.as_ref().unwrap_or(&status.unsupported))?)));
        Ok(Self {
            success: code(&status.success)?,
            unsupported: code(&status.unsupported)?,
            others: others.collect::<Result<_, _>>()?,
            ty,
        })
    }
}

/// What a function returns when there is no next function.
pub(super) fn unsupported(
    function: &Function,
    status: &StatusCodes,
    index: &Index,
) -> Result<Literal, Diagnostic> {
    if function.is.failure.is_none() && function.is.returns == status.ty {
        return Ok(status.unsupported.clone());
    }
    Literal::new(function.is.failure.as_ref().unwrap_or(&Value::Number(0)), &function.is.returns, index)
        .map_err(|cause| {
            Diagnostic::error(&function.origin, format_args!("bad `failure`: {cause}"))
                .within(format_args!("function `{}`", function.name))
        })
}

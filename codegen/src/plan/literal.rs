//! The values that a layer returns by itself, checked against their types.

use toml::Spanned;

use super::StatusPlace;
use crate::diagnostic::Diagnostic;
use crate::index::Index;
use crate::manifest::{ApiConfig, Sourced};
use crate::model::{Enum, Function, Type};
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
        let refusal = || format!("`{value}` is not a value of `{ty}`");
        let enumeration = index.definition(&ty).and_then(Type::enumeration);
        let converted = match value {
            Value::Number(number) => enumeration.map_or(&ty, |it| &it.integer).convert(*number),
            Value::Name(_) => None,
        };
        Ok(match (value, &ty.base, converted) {
            (Value::Number(0), ..) if ty.pointers > 0 => Self::Zeroed,
            _ if ty.pointers > 0 => return Err(refusal()),
            (Value::Name(name), ..)
                if enumeration.is_some_and(|it| it.all().any(|entry| entry.name == *name)) =>
            {
                Self::Enumerator(name.clone())
            }
            (_, Base::Named(name), Some(number)) => Self::Unnamed(name.clone(), number),
            (_, Base::Primitive(_), Some(number)) => Self::Number(number),
            (Value::Number(number @ (0 | 1)), ..) if ty.is(Primitive::Bool, 0) => Self::Bool(*number == 1),
            (Value::Number(0), ..) if ty.is(Primitive::Void, 0) => Self::Void,
            (Value::Number(0), ..) => Self::Zeroed,
            _ => return Err(refusal()),
        })
    }

    fn number(&self, enumeration: Option<&Enum>) -> i128 {
        match self {
            Self::Enumerator(name) => enumeration
                .and_then(|it| it.all().find(|entry| entry.name == *name))
                .map_or(0, |entry| entry.value),
            Self::Unnamed(_, number) | Self::Number(number) => *number,
            Self::Bool(value) => (*value).into(),
            Self::Void | Self::Zeroed => 0,
        }
    }
}

/// The API's result type, and its code for each outcome of the runtime.
pub(crate) struct StatusCodes {
    pub ty: CType,
    pub success: Literal,
    pub success_number: i128,
    /// The other codes that are no errors, if the manifest lists them.
    pub notices: Option<Vec<i128>>,
    pub unsupported: Literal,
    /// By the variant of the runtime's `Error`.
    pub others: Vec<(&'static str, Literal)>,
}

impl StatusCodes {
    pub(super) fn resolve(config: &Sourced<ApiConfig>, index: &Index) -> Result<Self, Diagnostic> {
        let ty = config.result.get_ref().clone();
        let resolved = index.resolve(&ty);
        let is_integer = resolved.range().is_some();
        if resolved.pointers > 0
            || ty.is_array()
            || !(is_integer || matches!(index.definition(&resolved), Some(Type::Enum(_))))
        {
            let message = format_args!("the result type `{ty}` is no enum or integer type of this spec");
            let error = Diagnostic::error(&config.origin(&config.result), message);
            return Err(error.suggest(&ty.to_string(), index.types.keys().copied()));
        }
        let code = |value: &Spanned<Value>| {
            Literal::new(value.get_ref(), &ty, index)
                .map_err(|cause| Diagnostic::error(&config.origin(value), cause))
        };
        let status = &config.status;
        let mut others = Vec::new();
        for (error, value) in [
            ("NullPointer", &status.null_pointer),
            ("InvalidHandle", &status.invalid_handle),
            ("InvalidArgument", &status.invalid_argument),
            ("InUse", &status.in_use),
            ("UnsupportedVersion", &status.unsupported_version),
        ] {
            others.push((error, code(value.as_ref().unwrap_or(&status.unsupported))?));
        }
        let enumeration = index.definition(&resolved).and_then(Type::enumeration);
        let number = |value| code(value).map(|literal| literal.number(enumeration));
        Ok(Self {
            success: code(&status.success)?,
            success_number: number(&status.success)?,
            notices: status.notices.as_ref().map(|codes| codes.iter().map(number).collect()).transpose()?,
            unsupported: code(&status.unsupported)?,
            others,
            ty: ty.clone(),
        })
    }
}

/// What a function returns when there is no next function.
pub(super) fn unsupported(
    function: &Function,
    status: StatusPlace,
    codes: &StatusCodes,
    index: &Index,
) -> Result<Literal, Diagnostic> {
    let value = match (&function.def.failure, status) {
        (Some(value), _) => value,
        (None, StatusPlace::Returned) => return Ok(codes.unsupported.clone()),
        (None, _) => &Value::Number(0),
    };
    Literal::new(value, &function.def.returns, index).map_err(|cause| {
        let error = Diagnostic::error(&function.origin, format_args!("bad `failure`: {cause}"));
        error.within(format_args!("function `{}`", function.name))
    })
}

//! Shows a kernel's argument by its parameter's type, where the driver or the mangled name gives that.

use zetrace_format::Value;
use zetrace_format::layout::integer;

use super::state::{Argument, Parameter};
use crate::show::append::{Append, join};
use crate::show::values::Style;

#[derive(Clone, Copy)]
enum Number {
    Signed,
    Unsigned,
    Float,
}

/// As OpenCL C and a demangler spell them, with their sizes on a device.
const SCALARS: [(&[&str], Number, usize); 10] = [
    (&["char", "signed char"], Number::Signed, 1),
    (&["uchar", "unsigned char", "bool"], Number::Unsigned, 1),
    (&["short"], Number::Signed, 2),
    (&["ushort", "unsigned short"], Number::Unsigned, 2),
    (&["int"], Number::Signed, 4),
    (&["uint", "unsigned int"], Number::Unsigned, 4),
    (&["long", "long long"], Number::Signed, 8),
    (&["ulong", "unsigned long", "unsigned long long"], Number::Unsigned, 8),
    (&["float"], Number::Float, 4),
    (&["double"], Number::Float, 8),
];

/// The kind and size of an element, and how many the type has, as in `float4`.
fn numbers(ty: &str) -> Option<(Number, usize, usize)> {
    if ty.is_empty() || is_pointer(ty) {
        return None;
    }
    let scalar = ty.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let &(_, number, size) = SCALARS.iter().find(|(names, ..)| names.contains(&scalar))?;
    match &ty[scalar.len()..] {
        "" => Some((number, size, 1)),
        count @ ("2" | "3" | "4" | "8" | "16") => Some((number, size, count.parse().ok()?)),
        _ => None,
    }
}

fn is_pointer(ty: &str) -> bool {
    ty.ends_with('*')
}

/// Those of a demangled function, up to the first that a compiler may pass as several arguments.
pub(super) fn parameters_in(name: &str) -> Vec<Parameter> {
    let Some(open) = name.strip_suffix(')') else { return Vec::new() };
    let (mut depth, mut end, mut types) = (0, open.len(), Vec::new());
    for (place, letter) in open.char_indices().rev() {
        match letter {
            '(' | ',' if depth == 0 => types.push(open[place + 1..std::mem::replace(&mut end, place)].trim()),
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth -= 1,
            _ => {}
        }
        if end == place && letter == '(' {
            break;
        }
    }
    // A class may have the name of one of OpenCL's types.
    let is_plain = |ty: &&str| is_pointer(ty) || numbers(ty).is_some_and(|(.., count)| count == 1);
    let parameter = |ty: &str| Parameter { name: None, ty: ty.into(), is_local: ty.ends_with(" AS3*") };
    types.into_iter().rev().take_while(is_plain).map(parameter).collect()
}

pub(super) fn append<'o>(
    out: &'o mut Vec<u8>,
    argument: &Argument,
    parameter: Option<&Parameter>,
) -> &'o mut Vec<u8> {
    let ty = parameter.map_or("", |parameter| &parameter.ty);
    let value = match argument {
        Argument::Object(object, offset) => {
            if append_numbers(out, &(object.address + offset).to_le_bytes(), ty).is_none() {
                object.append_name(out);
                if *offset > 0 {
                    out.text("+").number(*offset);
                }
            }
            return out;
        }
        Argument::Address(address) => Value::Address(*address),
        Argument::Bytes(bytes, true) if is_pointer(ty) && bytes.len() == size_of::<u64>() => {
            Value::Address(integer(bytes))
        }
        Argument::Bytes(bytes, true) if append_numbers(out, bytes, ty).is_some() => return out,
        Argument::Bytes(bytes, true) => Value::Bytes(bytes),
        Argument::Bytes(bytes, false) => Value::Cut(Value::Bytes(bytes).into()),
        Argument::Local(size) => return out.text("local[").number(*size).text("]"),
        Argument::LocalOrNull(size) => match parameter {
            Some(Parameter { is_local: true, .. }) => return append(out, &Argument::Local(*size), None),
            // A mangled name need not have the address space.
            Some(Parameter { name: Some(_), .. }) => Value::Address(0),
            _ => Value::Name("?"),
        },
        Argument::Unknown => Value::Name("?"),
    };
    Style::Full.append_value(out, &value)
}

/// `None` unless the type is a number or a vector of this size. A vector of three takes the room of four.
fn append_numbers(out: &mut Vec<u8>, bytes: &[u8], ty: &str) -> Option<()> {
    let (number, size, count) =
        numbers(ty).filter(|(_, size, count)| size * count.next_power_of_two() == bytes.len())?;
    let unused = 64 - 8 * size;
    let brackets = if count == 1 { ["", "", ""] } else { ["(", ", ", ")"] };
    join(out, brackets, bytes.chunks(size).take(count).map(integer), |out, bits| match number {
        Number::Signed => out.number((bits << unused).cast_signed() >> unused),
        Number::Unsigned => out.number(bits),
        Number::Float if size == size_of::<f64>() => out.shown(format_args!("{:?}", f64::from_bits(bits))),
        Number::Float => match f32::from_bits(bits as u32) {
            single if single.is_finite() => out.shown(format_args!("{single:?}f")),
            other => out.shown(other),
        },
    });
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn as_numbers(bytes: &[u8], ty: &str) -> Option<String> {
        let mut text = Vec::new();
        append_numbers(&mut text, bytes, ty).map(|()| String::from_utf8(text).unwrap())
    }

    #[test]
    fn a_mangled_name_gives_types_up_to_the_first_struct() {
        let types = |name| Vec::from_iter(parameters_in(name).into_iter().map(|it| it.ty));
        assert_eq!(
            types("void f<g(int, int)>(a<1, 2>*, unsigned int, float)"),
            ["a<1, 2>*", "unsigned int", "float"]
        );
        assert_eq!(types("f(double, pair<int, int>, int)"), ["double"]);
        assert_eq!(types("f(float4, int)"), [""; 0]);
        assert_eq!(types("f()"), [""; 0]);
        assert_eq!(types("main::{lambda(int)#1}"), [""; 0]);
    }

    #[test]
    fn bytes_are_numbers_only_by_their_type() {
        assert_eq!(as_numbers(&1e-20f32.to_le_bytes(), "float").unwrap(), "1e-20f");
        assert_eq!(as_numbers(&1_000_000_000i32.to_le_bytes(), "int").unwrap(), "1000000000");
        assert_eq!(as_numbers(&[0xff, 1, 2, 9], "char3").unwrap(), "(-1, 1, 2)");
        assert_eq!(as_numbers(&[0; 4], "double"), None);
        assert_eq!(as_numbers(&[0; 4], "real"), None);
    }
}

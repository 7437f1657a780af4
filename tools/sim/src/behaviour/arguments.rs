//! Level Zero's ways of passing arguments. Each pointer may be null, and is otherwise valid.

use std::ffi::{CStr, c_char, c_void};

use ze_tracing::*;

use crate::refusal::{Answer, Refusal};

pub unsafe fn input<'call, T>(pointer: *const T) -> Answer<&'call T> {
    pointer.as_ref().ok_or(Refusal::NULL_POINTER)
}

pub unsafe fn output<'call, T>(pointer: *mut T) -> Answer<&'call mut T> {
    pointer.as_mut().ok_or(Refusal::NULL_POINTER)
}

/// Makes an object only if there is a place for its handle.
pub unsafe fn create<T>(place: *mut T, make: impl FnOnce() -> Answer<T>) -> Answer {
    let place = output(place)?;
    *place = make()?;
    Ok(())
}

pub unsafe fn put<T>(place: *mut T, value: T) -> Answer {
    create(place, || Ok(value))
}

pub unsafe fn array<'call, T>(first: *const T, length: usize) -> Answer<&'call [T]> {
    if length == 0 {
        return Ok(&[]);
    }
    Refusal::size("a count without its array").unless(!first.is_null())?;
    Ok(std::slice::from_raw_parts(first, length))
}

pub unsafe fn string<'call>(text: *const c_char) -> Answer<&'call CStr> {
    Refusal::NULL_POINTER.unless(!text.is_null())?;
    Ok(CStr::from_ptr(text))
}

/// Answers a query that is made twice: for the count, and then for the items.
pub unsafe fn enumerate_with<T, I>(
    count: *mut u32,
    places: *mut T,
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
    fill: impl Fn(&mut T, I),
) -> Answer {
    let (count, items) = (output(count)?, items.into_iter());
    if *count == 0 || places.is_null() {
        *count = items.len() as u32;
    } else {
        *count = (*count).min(items.len() as u32);
        items.take(*count as usize).enumerate().for_each(|(index, item)| fill(&mut *places.add(index), item));
    }
    Ok(())
}

pub unsafe fn enumerate<T>(
    count: *mut u32,
    places: *mut T,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> Answer {
    enumerate_with(count, places, items, |place, item| *place = item)
}

/// As [`enumerate`], for bytes.
pub unsafe fn give_bytes(size: *mut usize, place: *mut u8, bytes: &[u8]) -> Answer {
    let size = output(size)?;
    if *size == 0 || place.is_null() {
        *size = bytes.len();
    } else {
        *size = bytes.len().min(*size);
        place.copy_from(bytes.as_ptr(), *size);
    }
    Ok(())
}

/// The structure of type `stype` in a `pNext` chain.
pub unsafe fn chained<T>(first: *const c_void, stype: ze_structure_type_t) -> Option<*mut T> {
    let header = |link: *const c_void| Some(link.cast::<ze_base_desc_t>()).filter(|link| !link.is_null());
    let mut links = std::iter::successors(header(first), |&link| header((*link).pNext));
    links.find(|&link| (*link).stype == stype).map(|link| link.cast_mut().cast())
}

/// A fixed-size C string.
pub fn text<const N: usize>(text: impl AsRef<[u8]>) -> [c_char; N] {
    let mut field = [0; N];
    field[..N - 1].iter_mut().zip(text.as_ref()).for_each(|(place, &byte)| *place = byte as c_char);
    field
}

/// Overwrites a properties structure, but for its header. Members not named become zero.
macro_rules! describe {
    ($place:expr, $structure:ident { $($member:ident: $value:expr),* $(,)? }) => {{
        let described = $structure { $($member: $value,)* ..Default::default() };
        let place: &mut $structure = $place;
        *place = $structure { stype: place.stype, pNext: place.pNext, ..described };
    }};
}
pub(super) use describe;

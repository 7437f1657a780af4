//! A kernel's name and arguments.

use std::collections::BTreeMap;
use std::rc::Rc;

use zetrace_format::Call;
use zetrace_format::layout::integer;
use zetrace_format::schema::Operand;
use zetrace_format::schema::meaning::Sets;

use super::objects::{Object, Objects};

/// No kernel has more, and a damaged trace may claim any number.
pub(crate) const MOST_ARGUMENTS: u64 = 1024;

/// A launch shares each part until the program sets that again.
#[derive(Clone, Default)]
pub(crate) struct Kernel {
    /// Mangled. Empty if the trace does not tell.
    pub symbol: Rc<[u8]>,
    /// As the driver tells them. Empty if it does not.
    pub parameters: Rc<[Parameter]>,
    /// By index.
    pub arguments: Rc<BTreeMap<u64, Argument>>,
    /// The memory that it reaches in other ways, by the key under which the program has said so.
    pub(super) reached: Rc<BTreeMap<u64, Vec<Argument>>>,
}

#[derive(Clone, serde::Serialize)]
pub(crate) struct Parameter {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub ty: String,
    #[serde(skip)]
    pub is_local: bool,
}

#[derive(Clone)]
pub(crate) enum Argument {
    /// An allocation and an offset in it, or a handle.
    Object(Rc<Object>, u64),
    Address(u64),
    /// With whether they are all.
    Bytes(Box<[u8]>, bool),
    /// This much local memory.
    Local(u64),
    /// The same, or else a null pointer. Only the parameter's type tells.
    LocalOrNull(u64),
    /// The trace has no value.
    Unknown,
}

impl Kernel {
    /// Each object that a run may use, with the address that leads to it.
    pub(super) fn objects(&self) -> impl Iterator<Item = (&Rc<Object>, u64)> {
        self.arguments.values().chain(self.reached.values().flatten()).filter_map(|argument| match argument {
            Argument::Object(object, offset) => Some((object, object.address + offset)),
            _ => None,
        })
    }

    /// Adds the objects among the new arguments to `used`.
    pub(super) fn set(
        &mut self,
        sets: &Sets,
        call: &Call<'_>,
        objects: &Objects,
        used: &mut Vec<Rc<Object>>,
    ) {
        let count = sets.count.as_ref().map_or(Some(1), |count| count.number(call)).unwrap_or(0);
        for item in 0..count.min(MOST_ARGUMENTS) {
            let Some(index) = sets.index.number_of_item(call, item) else { break };
            let argument = Argument::set_by(sets, call, item, objects);
            if let Argument::Object(object, _) = &argument {
                used.push(object.clone());
            }
            Rc::make_mut(&mut self.arguments).insert(index, argument);
        }
    }
}

impl Argument {
    pub(super) fn of_address(address: u64, objects: &Objects) -> Self {
        let object =
            objects.pointee(address).or_else(|| objects.handle(address).filter(|it| !it.is_released()));
        object.map_or(Self::Address(address), |object| Self::Object(object.clone(), address - object.address))
    }

    fn set_by(sets: &Sets, call: &Call<'_>, item: u64, objects: &Objects) -> Self {
        let number = |operand: &Option<Operand>| operand.as_ref()?.number_of_item(call, item);
        let (size, bytes) =
            (number(&sets.size), sets.bytes.as_ref().and_then(|bytes| bytes.pointee(call, item)));
        match (number(&sets.local_if), size) {
            (Some(1..), Some(size)) => return Self::Local(size),
            (None, Some(size)) if sets.local_if.is_some() => return Self::LocalOrNull(size),
            _ => {}
        }
        if let Some(address) = number(&sets.address) {
            return Self::of_address(address, objects);
        }
        let Some(bytes) = bytes.map(|span| call.bytes(span)) else { return Self::Unknown };
        match Self::of_address(integer(bytes), objects) {
            object @ Self::Object(..) if bytes.len() == size_of::<u64>() => object,
            _ => Self::Bytes(bytes.into(), size.is_none_or(|size| size == bytes.len() as u64)),
        }
    }
}

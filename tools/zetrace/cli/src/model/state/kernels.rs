//! A kernel's name and arguments.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;
use zetrace_format::Call;
use zetrace_format::schema::Operand;
use zetrace_format::schema::meaning::Sets;

use super::objects::{Object, Objects};

/// No kernel has more, and a damaged trace may claim any number.
const MOST_ARGUMENTS: u64 = 1024;

/// A launch shares each part until the program sets that again. `None` stands for what the trace does not tell.
#[derive(Clone, Default)]
pub(crate) struct Kernel {
    pub identity: Option<Rc<Identity>>,
    /// By index.
    pub(super) arguments: Option<Rc<Vec<Argument>>>,
    /// The memory that it reaches in other ways, by the key under which the program has said so.
    pub(super) reached: Option<Rc<BTreeMap<u64, Vec<Argument>>>>,
}

pub(crate) struct Identity {
    /// Mangled, or empty.
    pub symbol: Box<[u8]>,
    /// As the driver tells them. Empty if it does not.
    pub parameters: Box<[Parameter]>,
    /// Filled when it is first shown.
    pub demangled: OnceCell<Demangled>,
}

/// A name, and the parameters that are in it.
pub(crate) type Demangled = (Rc<str>, Rc<[Parameter]>);

impl Identity {
    pub(super) fn new(symbol: &[u8], parameters: Box<[Parameter]>) -> Option<Rc<Self>> {
        Some(Rc::new(Self { symbol: symbol.into(), parameters, demangled: OnceCell::new() }))
    }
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
    Bytes(SmallVec<[u8; 16]>, bool),
    /// This much local memory.
    Local(u64),
    /// The same, or else a null pointer. Only the parameter's type tells.
    LocalOrNull(u64),
    /// The trace has no value.
    Unknown,
}

impl Kernel {
    pub fn symbol(&self) -> &[u8] {
        self.identity.as_ref().map_or(&[], |identity| &identity.symbol)
    }

    pub fn declared(&self) -> &[Parameter] {
        self.identity.as_ref().map_or(&[], |identity| &identity.parameters)
    }

    pub fn arguments(&self) -> &[Argument] {
        self.arguments.as_ref().map_or(&[], |arguments| arguments)
    }

    pub(super) fn rename(&mut self, symbol: &[u8]) {
        self.identity = Identity::new(symbol, self.declared().into());
    }

    /// Gives each object that a run may use, with the address that leads to it.
    pub(super) fn for_each_object(&self, mut visit: impl FnMut(&Rc<Object>, u64)) {
        let mut visit_all = |arguments: &[Argument]| {
            for argument in arguments {
                if let Argument::Object(object, offset) = argument {
                    visit(object, object.address + offset);
                }
            }
        };
        visit_all(self.arguments());
        if let Some(reached) = &self.reached {
            reached.values().for_each(|memory| visit_all(memory));
        }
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
            if index < MOST_ARGUMENTS {
                let arguments = Rc::make_mut(self.arguments.get_or_insert_default());
                if arguments.len() <= index as usize {
                    arguments.resize(index as usize + 1, Argument::Unknown);
                }
                arguments[index as usize] = argument;
            }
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
        match bytes.try_into().map(|word| Self::of_address(u64::from_le_bytes(word), objects)) {
            Ok(object @ Self::Object(..)) => object,
            _ => Self::Bytes(SmallVec::from_slice(bytes), size.is_none_or(|size| size == bytes.len() as u64)),
        }
    }
}

//! The handles and allocations of one process and API, with their names.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
use zetrace_format::schema::{Schema, TypeId};

use crate::read::stacks::Frame;
use crate::show::append::{Append, display};

/// A handle's type, or the struct that is pointed to, or `None` for memory.
pub(crate) type Kind = Option<TypeId>;

/// What an operand names, which is seldom more than one.
pub(super) type Handles = SmallVec<[Rc<Object>; 2]>;

/// A call's thread and start.
pub(crate) type CallKey = (u32, u64);

/// Names a call, long after its records are gone.
#[derive(Clone)]
pub(crate) struct CallSite {
    pub function: Rc<str>,
    pub thread: u32,
    /// On the process's clock.
    pub start: u64,
    pub stack: Option<Rc<[Frame]>>,
}

impl CallSite {
    pub fn key(&self) -> CallKey {
        (self.thread, self.start)
    }
}

/// A number that changes whenever the same call would be written in another way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Edition(pub u64);

/// Tells objects apart that have had one address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ObjectId(u64);

pub(crate) struct Object {
    pub id: ObjectId,
    /// Such as `kernel`. With the serial, this is the object's name.
    pub stem: Rc<str>,
    serial: u64,
    pub kind: Kind,
    pub address: u64,
    pub birth: Birth,
    pub released_by: OnceCell<CallSite>,
    /// How often it has been retained, and not yet released for that.
    retained: Cell<u64>,
    /// Whether the driver keeps it for a callback, which may use it after the program's last release.
    is_kept: Cell<bool>,
}

#[derive(Default)]
pub(crate) struct Birth {
    /// `None` for what the program was given, such as a device, or made while it was not recorded.
    pub made_by: Option<CallSite>,
    pub context: Option<Rc<Object>>,
    is_context: bool,
    /// The memory that it takes, and the addresses that it spans.
    pub bytes: Option<u64>,
    pub extent: Option<u64>,
    pub is_on_device: bool,
}

impl Birth {
    pub fn unknown(is_context: bool) -> Self {
        Self { is_context, ..Self::default() }
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| self.append_name(out))
    }
}

impl Object {
    pub(super) fn keep(&self) {
        self.is_kept.set(true);
    }

    /// Whether it may still be used, or else released, although the program has released it.
    pub(super) fn is_kept(&self, is_release: bool) -> bool {
        self.is_kept.get() && (!is_release || self.retained.get() > 0)
    }

    #[inline]
    pub fn append_name<'a>(&self, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        out.text(&self.stem).number(self.serial)
    }

    pub fn is_released(&self) -> bool {
        self.released_by.get().is_some()
    }

    /// The context that it belongs to, or is.
    pub fn context(self: &Rc<Self>) -> Option<&Rc<Self>> {
        if self.birth.is_context { Some(self) } else { self.birth.context.as_ref() }
    }
}

/// The objects at one address, oldest first. The call that reuses an address may begin before the one that frees it.
/// The last object stays after its release.
type Tenants = SmallVec<[Rc<Object>; 1]>;

/// At least so many released handles are remembered, and as many allocations. An address may never be used again.
const REMEMBERED: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct Objects {
    handles: HashMap<u64, Tenants>,
    memory: BTreeMap<u64, Tenants>,
    /// Each kind's stem, and how many objects it has had.
    serials: HashMap<Kind, (Rc<str>, u64)>,
    made: u64,
    /// How many addresses of handles and of allocations the last sweeps have left.
    swept: [usize; 2],
    /// The kinds of which they have taken any.
    forgotten: HashSet<Kind>,
    /// Changes whenever an address may get another name.
    pub edition: Edition,
}

impl Objects {
    pub fn add(&mut self, schema: &Schema, kind: Kind, address: u64, birth: Birth) -> Rc<Object> {
        let (stem, count) = self.serials.entry(kind).or_insert_with(|| (stem(schema, kind).into(), 0));
        *count += 1;
        let (name, end) = ((stem.clone(), *count), address.saturating_add(birth.extent.unwrap_or(0).max(1)));
        let object = self.make(name, kind, address, birth);
        let (addresses, left) = if kind.is_some() {
            (self.handles.len(), self.swept[0])
        } else {
            (self.memory.len(), self.swept[1])
        };
        if addresses > left + left / 2 + REMEMBERED {
            self.sweep(kind.is_some());
        }
        let tenants = match kind {
            Some(_) => self.handles.entry(address).or_default(),
            None => {
                self.memory.extract_if(address..end, |_, tenants| tenants[0].is_released()).for_each(drop);
                self.memory.entry(address).or_default()
            }
        };
        tenants.retain(|earlier| !earlier.is_released() && earlier.birth.made_by.is_some());
        tenants.push(object.clone());
        object
    }

    /// Forgets all but the latest of the released handles, or else allocations.
    #[cold]
    fn sweep(&mut self, of_handles: bool) {
        let released_at = |tenants: &Tenants| Some(tenants[0].released_by.get()?.start);
        let mut times: Vec<_> = if of_handles {
            self.handles.values().filter_map(released_at).collect()
        } else {
            self.memory.values().filter_map(released_at).collect()
        };
        let limit =
            times.len().checked_sub(REMEMBERED).map_or(0, |place| *times.select_nth_unstable(place).1);
        let mut keep = |_: &u64, tenants: &mut Tenants| {
            let is_kept = released_at(tenants).is_none_or(|time| time >= limit);
            if !is_kept {
                self.forgotten.insert(tenants[0].kind);
            }
            is_kept
        };
        if of_handles {
            self.handles.retain(&mut keep);
            self.swept[0] = self.handles.len();
        } else {
            self.memory.retain(&mut keep);
            self.swept[1] = self.memory.len();
        }
    }

    pub fn has_forgotten(&self, kind: Kind) -> bool {
        self.forgotten.contains(&kind)
    }

    fn make(&mut self, (stem, serial): (Rc<str>, u64), kind: Kind, address: u64, birth: Birth) -> Rc<Object> {
        self.edition.0 += 1;
        self.made += 1;
        let (id, (released_by, retained, is_kept)) = (ObjectId(self.made), Default::default());
        Rc::new(Object { id, stem, serial, kind, address, birth, released_by, retained, is_kept })
    }

    /// Another object of the same name, whose birth is unknown.
    pub fn alias(&mut self, object: &Object) -> Rc<Object> {
        let birth =
            Birth { context: object.birth.context.clone(), ..Birth::unknown(object.birth.is_context) };
        self.make((object.stem.clone(), object.serial), object.kind, object.address, birth)
    }

    /// The one that a release of this address means.
    pub fn oldest(&self, kind: Kind, address: u64) -> Option<&Rc<Object>> {
        if kind.is_some() { self.handles.get(&address) } else { self.memory.get(&address) }?.first()
    }

    fn tenants(&mut self, kind: Kind, address: u64) -> Option<&mut Tenants> {
        if kind.is_some() { self.handles.get_mut(&address) } else { self.memory.get_mut(&address) }
    }

    pub fn retain(&mut self, kind: Kind, address: u64) {
        if let Some(oldest) = self.oldest(kind, address) {
            oldest.retained.set(oldest.retained.get() + 1);
        }
    }

    /// Gives the object if it has now ended. Of one whose birth is unknown, so is the number of references.
    pub fn release(&mut self, kind: Kind, address: u64, call: &CallSite) -> Option<Rc<Object>> {
        let tenants = self.tenants(kind, address)?;
        let oldest = tenants.first().filter(|oldest| oldest.birth.made_by.is_some())?.clone();
        if oldest.retained.get() > 0 {
            oldest.retained.set(oldest.retained.get() - 1);
            return None;
        }
        oldest.released_by.set(call.clone()).ok()?;
        if tenants.len() > 1 {
            tenants.remove(0);
        }
        self.edition.0 += 1;
        Some(oldest)
    }

    #[inline(always)]
    pub fn handle(&self, address: u64) -> Option<&Rc<Object>> {
        self.handles.get(&address)?.last()
    }

    #[inline]
    pub fn has_handle(&self, address: u64) -> bool {
        self.handles.contains_key(&address)
    }

    /// Live or freed.
    #[inline]
    pub fn has_allocations(&self) -> bool {
        !self.memory.is_empty()
    }

    /// The live allocation that holds this address, or else a freed one that starts there.
    #[inline]
    pub fn allocation(&self, address: u64) -> Option<&Rc<Object>> {
        let object = self.memory.range(..=address).next_back()?.1.last()?;
        let bytes = object.birth.extent.filter(|_| !object.is_released()).unwrap_or(0);
        Some(object).filter(|_| address - object.address < bytes.max(1))
    }

    /// The allocation that a pointer means. A freed one counts only if it was the device's,
    /// since the host's allocator may hand out the address of other memory again, unseen.
    pub(super) fn pointee(&self, address: u64) -> Option<&Rc<Object>> {
        let object = self.allocation(address)?;
        if !object.is_released() || object.birth.is_on_device { Some(object) } else { None }
    }

    /// The live handle that this is, or the live allocation that holds this address.
    pub fn live_at(&self, address: u64) -> Option<&Rc<Object>> {
        let is_live = |object: &&Rc<Object>| !object.is_released();
        self.handle(address).filter(is_live).or_else(|| self.allocation(address).filter(is_live))
    }

    /// Makes a released handle live again, under its name, with an unknown number of references.
    pub fn revive(&mut self, address: u64) {
        if let Some(released) = self.handle(address).filter(|object| object.is_released()).cloned() {
            let revived = self.alias(&released);
            self.handles.insert(address, smallvec![revived]);
        }
    }

    /// Later objects still get new names.
    pub fn forget_all(&mut self) {
        (self.handles, self.memory) = Default::default();
        self.edition.0 += 1;
    }

    /// For when their addresses may have been used again, unseen.
    pub fn forget_released(&mut self) {
        self.handles.retain(|_, tenants| !tenants[0].is_released());
        self.memory.retain(|_, tenants| !tenants[0].is_released());
        self.edition.0 += 1;
    }

    /// What was made and not released, in no order.
    pub fn alive(&self) -> impl Iterator<Item = &Rc<Object>> {
        let all = self.handles.values().chain(self.memory.values()).flatten();
        all.filter(|object| object.birth.made_by.is_some() && !object.is_released())
    }
}

/// `ze_command_list_handle_t` gives `list`, and `cl_mem` stays.
fn stem(schema: &Schema, kind: Kind) -> String {
    let name = kind.map_or(format!("{}_alloc", schema.name), |ty| schema[ty].name.replace("command_", ""));
    let name = name.trim_start_matches("const ").trim_start_matches("ze_");
    let name = name.trim_end_matches("_t").trim_end_matches("_handle").trim_end_matches("_id");
    let mut stem = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if stem.ends_with(|letter: char| letter.is_ascii_digit()) {
        stem.push('_');
    }
    stem
}

//! How much memory is allocated, and what memory lies behind an object.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::objects::{Object, ObjectId};

/// Counts its bytes for as long as an object or a view of that object lives.
struct Charge {
    bytes: u64,
    total: Rc<Cell<u128>>,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.set(self.total.get() - u128::from(self.bytes));
    }
}

#[derive(Clone, Default)]
struct Held {
    _charge: Option<Rc<Charge>>,
    /// The objects whose memory this one lies in.
    behind: Vec<Rc<Object>>,
}

struct Mapping {
    end: u64,
    /// Stands for this mapping alone, since other parts of the memory may be mapped elsewhere.
    part: Rc<Object>,
    whole: Rc<Object>,
}

#[derive(Default)]
pub(crate) struct Memory {
    held: HashMap<ObjectId, Held>,
    /// By their starts.
    mappings: BTreeMap<u64, Mapping>,
    total: Rc<Cell<u128>>,
    has_views: bool,
    /// Whether something was allocated whose size is unknown.
    pub lacks_sizes: bool,
}

impl Memory {
    /// Views of views are not followed further, since a damaged trace may have any number.
    const DEEPEST: usize = 8;

    #[inline]
    pub fn live_bytes(&self) -> u64 {
        self.total.get().try_into().unwrap_or(u64::MAX)
    }

    pub(super) fn allocate(&mut self, object: &Object) {
        self.lacks_sizes |= object.birth.bytes.is_none();
        let (bytes, total) = (object.birth.bytes.unwrap_or(0), self.total.clone());
        total.set(total.get() + u128::from(bytes));
        self.held
            .insert(object.id, Held { _charge: Some(Rc::new(Charge { bytes, total })), behind: Vec::new() });
    }

    pub(super) fn add_view(&mut self, view: &Object, over: Rc<Object>) {
        let mut held = self.held.get(&over.id).cloned().unwrap_or_default();
        self.has_views = true;
        held.behind.truncate(Self::DEEPEST);
        held.behind.push(over);
        self.held.insert(view.id, held);
    }

    pub(super) fn release(&mut self, object: &Object) {
        self.held.remove(&object.id);
    }

    pub(super) fn map(&mut self, start: u64, bytes: u64, part: Rc<Object>, whole: Rc<Object>) {
        self.mappings.insert(start, Mapping { end: start.saturating_add(bytes), part, whole });
    }

    /// Gives the parts that were mapped there.
    pub(super) fn unmap(&mut self, start: u64, bytes: u64) -> Vec<Rc<Object>> {
        let range = start..start.saturating_add(bytes);
        self.mappings.extract_if(range, |_, _| true).map(|(_, mapping)| mapping.part).collect()
    }

    /// Adds what else work reaches through these objects, if it `is_wanted`.
    #[inline]
    pub(super) fn add_behind(&self, objects: &mut Vec<Rc<Object>>, is_wanted: impl Fn(&Object) -> bool) {
        if !self.has_views {
            return;
        }
        for place in 0..objects.len() {
            if let Some(held) = self.held.get(&objects[place].id) {
                objects.extend(held.behind.iter().filter(|object| is_wanted(object)).cloned());
            }
        }
    }

    /// Adds what work reaches through this address, besides the range of addresses that it lies in.
    #[inline]
    pub(super) fn add_mapped_at(&self, address: u64, objects: &mut Vec<Rc<Object>>) {
        if !self.mappings.is_empty()
            && let Some((_, mapping)) = self.mappings.range(..=address).next_back()
            && address < mapping.end
        {
            objects.extend([mapping.part.clone(), mapping.whole.clone()]);
        }
    }
}

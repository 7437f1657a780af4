//! A map from the driver's handles, in which threads that use different handles share no lock.
//!
//! Entries are never freed or moved, only emptied and used again, so finding one takes no lock.

use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use ze_tracing::*;

use crate::os::heap;
use crate::os::shared::lock;

pub trait Handle: Copy {
    fn address(self) -> usize;
}

macro_rules! handles {
    ($($handle:ty),*) => {$(
        impl Handle for $handle {
            fn address(self) -> usize {
                self.0.addr()
            }
        }
    )*};
}
handles!(ze_command_list_handle_t, ze_event_handle_t, ze_event_pool_handle_t, ze_fence_handle_t);

/// One device, in one context.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContextDevice {
    pub context: ze_context_handle_t,
    pub device: ze_device_handle_t,
}

const VACANT: usize = 0;

type NextEntry<T> = OnceLock<Box<Entry<T>>>;

struct Entry<T> {
    /// Relaxed, no partner: it only says where to look, and is checked again under `value`'s lock.
    address: AtomicUsize,
    value: Mutex<Option<T>>,
    next: NextEntry<T>,
}

pub struct HandleMap<H, T> {
    buckets: Box<[NextEntry<T>]>,
    handles: PhantomData<fn(H)>,
}

fn chain<T>(first: &NextEntry<T>) -> impl Iterator<Item = &Entry<T>> {
    std::iter::successors(first.get(), |entry| entry.next.get()).map(Box::as_ref)
}

impl<H: Handle, T> HandleMap<H, T> {
    /// With two to the power of `bits` buckets.
    pub fn new(bits: u32) -> Self {
        Self { buckets: (0..1 << bits).map(|_| NextEntry::new()).collect(), handles: PhantomData }
    }

    fn bucket(&self, address: usize) -> &NextEntry<T> {
        // Fibonacci hashing, which spreads evenly spaced addresses evenly.
        let hash = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.buckets[(hash >> (64 - self.buckets.len().ilog2())) as usize]
    }

    pub fn insert(&self, handle: H, value: T) {
        // The driver may have destroyed an earlier object at this address by itself.
        self.remove(handle);
        // Work on an object that is not known is counted as not timed.
        if heap::is_short() {
            return;
        }
        let mut link = self.bucket(handle.address());
        loop {
            let vacant = || {
                Box::new(Entry { address: VACANT.into(), value: Mutex::new(None), next: NextEntry::new() })
            };
            let entry = link.get_or_init(vacant);
            if entry.address.compare_exchange(VACANT, handle.address(), Relaxed, Relaxed).is_ok() {
                *lock(&entry.value) = Some(value);
                return;
            }
            link = &entry.next;
        }
    }

    fn find(&self, handle: H) -> Option<&Entry<T>> {
        let address = handle.address();
        if address == VACANT {
            return None;
        }
        chain(self.bucket(address)).find(|entry| entry.address.load(Relaxed) == address)
    }

    /// Runs `act` under the lock of the handle's value.
    pub fn with<R>(&self, handle: H, act: impl FnOnce(&mut T) -> R) -> Option<R> {
        let entry = self.find(handle)?;
        let mut value = lock(&entry.value);
        if entry.address.load(Relaxed) != handle.address() {
            return None;
        }
        value.as_mut().map(act)
    }

    pub fn remove(&self, handle: H) -> Option<T> {
        let entry = self.find(handle)?;
        let mut value = lock(&entry.value);
        entry.address.compare_exchange(handle.address(), VACANT, Relaxed, Relaxed).ok()?;
        value.take()
    }

    /// Visits every value, under one lock at a time.
    pub fn each(&self, mut visit: impl FnMut(&mut T)) {
        self.remove_if(|value| {
            visit(value);
            false
        });
    }

    pub fn remove_if(&self, mut is_gone: impl FnMut(&mut T) -> bool) -> Vec<T> {
        let mut removed = Vec::new();
        for entry in self.buckets.iter().flat_map(chain) {
            let mut value = lock(&entry.value);
            if let Some(value) = value.take_if(&mut is_gone) {
                entry.address.store(VACANT, Relaxed);
                removed.push(value);
            }
        }
        removed
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::ptr::without_provenance_mut;

    use super::*;

    fn handle(number: usize) -> ze_event_handle_t {
        ze_event_handle_t(without_provenance_mut(16 * number))
    }

    /// With two buckets, the threads reuse one another's entries all the time.
    #[test]
    fn each_thread_sees_what_a_plain_map_would_hold() {
        let map = HandleMap::new(1);
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let map = &map;
                scope.spawn(move || {
                    let (mut random, mut plain) = (fastrand::Rng::with_seed(thread), BTreeMap::new());
                    for value in 0..20_000 {
                        let key = handle(1 + 10 * thread as usize + random.usize(..10));
                        match random.u8(..3) {
                            0 => _ = (map.insert(key, value), plain.insert(key, value)),
                            1 => assert_eq!(map.remove(key), plain.remove(&key)),
                            _ => assert_eq!(map.with(key, |value| *value), plain.get(&key).copied()),
                        }
                    }
                });
            }
        });
        assert!(map.buckets.iter().flat_map(chain).count() <= 80);
    }

    #[test]
    fn a_locked_value_holds_up_no_other_in_its_bucket() {
        let map = HandleMap::new(1);
        for number in 1..=9 {
            map.insert(handle(number), number);
        }
        let others = || (2..=9).filter_map(|number| map.with(handle(number), |value| *value)).sum::<usize>();
        assert_eq!(map.with(handle(1), |_| others()), Some(44));
    }
}

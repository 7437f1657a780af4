//! A set that only grows, and so needs no lock. A search takes a step for each fourfold of its size.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::aside::aside;
use super::heap;

/// Of a hash, for each step.
const BITS: u32 = 2;

/// Each node is a leaked box, below the first free branch that its hash leads to.
pub struct Trie<T>([AtomicPtr<Node<T>>; 1 << BITS]);

struct Node<T> {
    value: T,
    below: Trie<T>,
}

/// The steps to a value, behind a leading one.
#[derive(Clone, Copy)]
pub struct Path(pub u64);

impl<T> Trie<T> {
    pub const fn new() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; _])
    }

    fn node(&self, branch: usize) -> Option<&Node<T>> {
        // Acquire, for the exchange in `find_or_add`.
        // SAFETY: a linked node is never freed or moved.
        unsafe { self.0[branch].load(Acquire).as_ref() }
    }

    /// `make` runs aside, and gives a value that `is_it` accepts.
    pub fn find_or_add(
        &self,
        mut hash: u64,
        is_it: impl Fn(&T) -> bool,
        make: impl Fn() -> Option<T>,
    ) -> Option<(Path, &T)> {
        let (mut trie, mut path) = (self, 1u64);
        loop {
            let branch = hash as usize % trie.0.len();
            let Some(node) = trie.node(branch) else {
                let fresh = aside(|| {
                    heap::prepare().ok()?;
                    Some(Box::into_raw(Box::new(Node { value: make()?, below: Self::new() })))
                })?;
                // Release, for the Acquire in `node`. The loser of a race leaks its own.
                _ = trie.0[branch].compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire);
                continue;
            };
            path = path.saturating_mul(1 << BITS) | branch as u64;
            if is_it(&node.value) {
                return Some((Path(path), &node.value));
            }
            (trie, hash) = (&node.below, hash >> BITS);
        }
    }

    pub fn at(&self, Path(path): Path) -> Option<&T> {
        let (mut trie, mut value) = (self, None);
        for step in (0..path.checked_ilog2()? / BITS).rev() {
            let node = trie.node((path >> (step * BITS)) as usize % trie.0.len())?;
            (trie, value) = (&node.below, Some(&node.value));
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::Trie;

    #[test]
    fn each_value_keeps_its_path() {
        let (trie, mut random) = (Trie::new(), fastrand::Rng::with_seed(1));
        let values = Vec::from_iter((0..5000).map(|_| random.u64(..)));
        let add = |&value: &u64| trie.find_or_add(value, |it| *it == value, || Some(value)).unwrap().0;
        let paths = Vec::from_iter(values.iter().map(add));
        for (value, path) in values.iter().zip(paths) {
            assert_eq!((trie.at(path), add(value).0), (Some(value), path.0));
            assert!(path.0 < 1 << 22);
        }
    }
}

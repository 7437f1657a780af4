//! Finds the copies of the wrapped libraries as they are loaded, and forgets those that were closed.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::elf::{Object, Symbol, Symbols};
use super::linker::List;
use super::{WrappedLibrary, rewrite, stub};
use crate::os::memory::{Unread, read_word};
use crate::os::{Library, aside, sys};

pub(super) const MOST_COPIES: usize = 64;

/// A loaded library that the layer has attached to. Only a thread that has the [`List`] writes it.
pub(super) struct Copy {
    /// The address of its symbols, or zero. Release and Acquire, so that it is seen with the rest, which is Relaxed.
    symbols: AtomicUsize,
    count: AtomicUsize,
    base: AtomicUsize,
    end: AtomicUsize,
    marks: AtomicUsize,
}

/// When the layer looks at what is loaded.
#[derive(Clone, Copy)]
pub(super) enum Moment<'a> {
    /// Before the constructors of what is new.
    Loading,
    /// As the program asks this library for a symbol.
    Asked(&'a sys::LinkMap),
    Exit,
}

impl Copy {
    pub const fn new() -> Self {
        let [symbols, count, base, end, marks] = [const { AtomicUsize::new(0) }; _];
        Self { symbols, count, base, end, marks }
    }

    fn is_free(&self) -> bool {
        self.symbols.load(Acquire) == 0
    }

    fn take(&self, library: &Object, symbols: &Symbols) {
        self.count.store(symbols.count(), Relaxed);
        self.base.store(library.base, Relaxed);
        self.end.store(library.addresses().end, Relaxed);
        self.marks.store(rewrite::marks_of(symbols), Relaxed);
        self.symbols.store(symbols.address_of(0), Release);
    }

    fn holds(&self, address: usize) -> bool {
        !self.is_free() && (self.base.load(Relaxed)..self.end.load(Relaxed)).contains(&address)
    }

    fn may_be_loaded(&self, mark: usize) -> bool {
        read_word(self.marks.load(Relaxed))
            .map_or_else(|why| why == Unread::Refused, |marks| marks & mark != 0)
    }

    /// Whether a symbol that the layer has left alone has this address.
    pub fn exports(&self, address: usize, mark: usize) -> bool {
        let (first, base) =
            (ptr::with_exposed_provenance::<Symbol>(self.symbols.load(Acquire)), self.base.load(Relaxed));
        // SAFETY: the library is loaded, and has this many symbols.
        let mut symbols = (0..self.count.load(Relaxed)).map(|index| unsafe { first.add(index).read() });
        self.holds(address)
            && self.may_be_loaded(mark)
            && symbols.any(|symbol| symbol.is_function() && base.wrapping_add(symbol.value) == address)
    }
}

impl WrappedLibrary {
    pub(super) fn look(&'static self, moment: Moment<'_>) {
        let other_namespace = |list: &List| match moment {
            Moment::Asked(library) => list.other_namespace(library),
            _ => None,
        };
        // Relaxed, no partner: the list's lock orders its uses.
        if List::with(|list| list.loads == self.loads_seen.load(Relaxed) && other_namespace(list).is_none()) {
            return;
        }
        aside(|_| {
            let mut messages = Vec::new();
            let mut visit = |list: &List| {
                self.find_own_place(list);
                let other = other_namespace(list);
                let objects = other.map_or_else(|| list.objects(), |first| list.objects_from(first));
                self.forget_closed(&objects);
                let is_done = self.attach_to_new(&objects, moment, &mut messages);
                if is_done && other.is_none() {
                    self.loads_seen.store(list.loads, Relaxed);
                }
                is_done
            };
            while !List::when_settled(&mut visit) {
                // Each of these asks the linker, so neither can wait for the list.
                Library::keep_own();
                self.layer.start();
            }
            for message in messages {
                self.layer.tell(format_args!("{message}"));
            }
        });
    }

    /// Each layer takes the mark of its own place among the objects.
    fn find_own_place(&self, list: &List) {
        if self.mark() != 0 {
            return;
        }
        for (place, object) in list.objects().iter().enumerate() {
            if object.addresses().contains(&self.code_of(0)) {
                stub::LAYER.set(object.addresses());
                // Release, for the Acquire in `mark`.
                self.mark.store(1usize.rotate_left(place as u32), Release);
            }
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.mark.load(Acquire)
    }

    fn forget_closed(&self, objects: &[Object]) {
        for copy in self.copies.iter().filter(|copy| !copy.is_free()) {
            let marks = copy.marks.load(Relaxed);
            let is_loaded = match objects.iter().find(|object| object.addresses().contains(&marks)) {
                Some(object) => object
                    .symbols()
                    .is_some_and(|it| rewrite::marks_of(&it) == marks && it.get(0).size & self.mark() != 0),
                None => copy.may_be_loaded(self.mark()),
            };
            if is_loaded {
                continue;
            }
            for stub in self.stubs.iter().filter(|stub| copy.holds(stub.symbol()) || copy.holds(stub.next()))
            {
                if let Some(function) = stub.function() {
                    self.layer.forget(function.index, stub.next());
                }
                stub.clear();
            }
            copy.symbols.store(0, Release);
        }
    }

    /// False if there is a new copy, and the layer has to be started first.
    fn attach_to_new(
        &'static self,
        objects: &[Object],
        moment: Moment<'_>,
        messages: &mut Vec<String>,
    ) -> bool {
        for object in objects {
            let Some(symbols) = object.symbols().filter(|it| it.get(0).size & self.mark() == 0) else {
                continue;
            };
            let path =
                if object.path().is_empty() { "the program".into() } else { object.path().to_string_lossy() };
            if !self.sonames.iter().any(|name| object.is_named(name)) {
                if let Some(first) = self.functions().first().map(|function| function.name)
                    && symbols.functions_named(first).next().is_some()
                {
                    let name = first.to_string_lossy();
                    messages
                        .push(format!("{path} has its own {name}, and calls that go there are not recorded"));
                }
                continue;
            }
            if !self.layer.has_started() {
                return false;
            }
            let Some(copy) = self.copies.iter().find(|copy| copy.is_free()) else {
                messages.push(format!("{path} is loaded too often, and some calls to it are not recorded"));
                continue;
            };
            copy.take(object, &symbols);
            let is_in_time = match moment {
                Moment::Loading => true,
                Moment::Asked(library) => library.base == object.base,
                Moment::Exit => false,
            };
            if rewrite::attach(self, object, &symbols, objects, self.mark()).is_err() {
                messages
                    .push(format!("the system forbids wrapping {path}, so calls to it may not be recorded"));
            } else if !is_in_time {
                messages.push(format!(
                    "{path} was noticed only after it was loaded, and calls before that are not recorded"
                ));
            }
        }
        true
    }
}

//! What is known of the program's lists, events and kernels, and the work that is in flight.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use ze_tracing::*;
use zetrace_driver::fetch;
use zetrace_format::note::Queue;

use super::probe::{Probe, Slot, Stock};
use super::untimed::Untimed;
use super::work::{Run, Source, Work};

type ListHandle = ze_command_list_handle_t;
type Place = (ze_context_handle_t, ze_device_handle_t);

/// What a list was created as.
#[derive(Clone, Copy)]
pub struct Nature {
    pub context: ze_context_handle_t,
    pub device: ze_device_handle_t,
    pub immediate: bool,
    pub in_order: bool,
    /// Its commands may be rewritten or copied behind our back, so we add nothing to it.
    pub changeable: bool,
}

impl Nature {
    fn place(self) -> Place {
        (self.context, self.device)
    }
}

struct List {
    nature: Nature,
    /// In order of submission.
    running: VecDeque<Run>,
    /// What a regular list holds while it is not running.
    recorded: Vec<Work>,
    /// What it holds besides, to be counted at each run.
    untimed: Vec<Untimed>,
}

/// An event of the program's.
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub has_timestamps: bool,
    /// How many of our copies of its timestamps are outstanding.
    pub copies: u32,
}

#[derive(Default)]
pub struct Timer {
    stocks: BTreeMap<Place, Stock>,
    lists: BTreeMap<ListHandle, List>,
    /// The lists that have work running.
    busy: BTreeSet<ListHandle>,
    pub pools_have_timestamps: BTreeMap<ze_event_pool_handle_t, bool>,
    pub events: BTreeMap<ze_event_handle_t, Event>,
    pub kernel_names: BTreeMap<ze_kernel_handle_t, Arc<[u8]>>,
    /// How many graphs are being captured. Any immediate list may join a capture unseen.
    pub captures: u32,
}

/// Whether a pool's events have timestamps.
pub fn are_timed(flags: ze_event_pool_flags_t) -> bool {
    flags.contains(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP)
        || flags.contains(ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP)
}

/// Asks the driver about an event that came from no pool that we saw.
fn has_timestamps(event: ze_event_handle_t) -> Option<bool> {
    // SAFETY: the event is live, and so is its pool.
    unsafe {
        match fetch(|flags| zeEventGetCounterBasedFlags { hEvent: event, pFlags: flags }) {
            Ok(flags) if flags.0 != 0 => Some(counts_time(flags)),
            _ => {
                let pool = fetch(|pool| zeEventGetEventPool { hEvent: event, phEventPool: pool }).ok();
                let pool = pool.filter(|pool| !pool.is_null())?;
                fetch(|flags| zeEventPoolGetFlags { hEventPool: pool, pFlags: flags }).ok().map(are_timed)
            }
        }
    }
}

/// Whether a counter-based event has timestamps.
pub fn counts_time(flags: ze_event_counter_based_flags_t) -> bool {
    flags.contains(ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP)
        || flags.contains(ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP)
}

/// Notes that a copy from the source was submitted, or is over.
fn count_copy(events: &mut BTreeMap<ze_event_handle_t, Event>, source: Source, change: i32) {
    if let Source::Program(event) = source
        && let Some(event) = events.get_mut(&event)
    {
        event.copies = event.copies.saturating_add_signed(change);
    }
}

impl Timer {
    pub fn add_list(&mut self, handle: ListHandle, nature: Nature) {
        self.lists.insert(
            handle,
            List { nature, running: VecDeque::new(), recorded: Vec::new(), untimed: Vec::new() },
        );
    }

    pub fn clone_list(&mut self, original: ListHandle, clone: ListHandle) {
        if let Some(List { nature, untimed, .. }) = self.lists.get(&original) {
            let list = List {
                nature: *nature,
                running: VecDeque::new(),
                recorded: Vec::new(),
                untimed: untimed.clone(),
            };
            self.lists.insert(clone, list);
        }
    }

    /// Readies a command that is about to be appended, and would signal `signal`.
    pub fn prepare(
        &mut self,
        list: ListHandle,
        signal: ze_event_handle_t,
    ) -> Result<(Nature, Source, Probe), Untimed> {
        self.collect(list);
        let nature = self.lists.get(&list).ok_or(Untimed::UnknownList)?.nature;
        if nature.changeable {
            return Err(Untimed::Changeable);
        }
        if nature.immediate && self.captures > 0 {
            return Err(Untimed::Graph);
        }
        let source = self.source(signal)?;
        let stock = match self.stocks.entry(nature.place()) {
            Entry::Occupied(stock) => stock.into_mut(),
            Entry::Vacant(place) => place.insert(Stock::new(nature.context, nature.device)?),
        };
        let probe = stock.lend()?;
        // Already now, since another thread may see the event signalled before the append returns.
        count_copy(&mut self.events, source, nature.immediate.into());
        Ok((nature, source, probe))
    }

    fn source(&mut self, signal: ze_event_handle_t) -> Result<Source, Untimed> {
        if signal.is_null() {
            return Ok(Source::Probe);
        }
        let event = match self.events.entry(signal) {
            Entry::Occupied(event) => *event.get(),
            Entry::Vacant(event) => *event.insert(Event {
                has_timestamps: has_timestamps(signal).ok_or(Untimed::UnknownEvent)?,
                copies: 0,
            }),
        };
        Ok(if event.has_timestamps { Source::Program(signal) } else { Source::Probe })
    }

    /// Takes over a command whose append began at `began`, with the source that was `prepared` for it.
    pub fn add_work(&mut self, handle: ListHandle, work: Work, prepared: Source, began: u64) {
        let Some(list) = self.lists.get_mut(&handle) else { return };
        if !list.nature.immediate {
            return list.recorded.push(work);
        }
        if work.source != prepared {
            count_copy(&mut self.events, prepared, -1);
        }
        let queue = Queue::Immediate(handle.0.addr() as u64);
        list.running.push_back(Run { work, queue, submitted: began, rescued: false });
        self.busy.insert(handle);
    }

    /// Counts a command that was appended without a probe: now, or whenever its list runs.
    pub fn add_untimed(&mut self, list: ListHandle, why: Untimed) {
        match self.lists.get_mut(&list).filter(|list| !list.nature.immediate) {
            Some(list) => list.untimed.push(why),
            None => why.report(),
        }
    }

    /// A regular list is about to be executed. Returns what to count if it is.
    pub fn submit(&mut self, handle: ListHandle, queue: Queue) -> Vec<Untimed> {
        // Two runs at once would share the probes, and so might any later ones.
        let overlapped = self.is_running(handle).then(|| self.abandon(handle, Untimed::Overlapped));
        let Some(list) = self.lists.get_mut(&handle) else { return vec![Untimed::UnknownList] };
        if let Some(lost) = overlapped {
            let rest = list.recorded.drain(..).filter(|work| work.source != Source::Nowhere).count();
            list.untimed.extend(std::iter::repeat_n(Untimed::Overlapped, lost + rest));
        }
        let submitted = crate::now();
        for work in list.recorded.drain(..) {
            count_copy(&mut self.events, work.source, 1);
            list.running.push_back(Run { work, queue, submitted, rescued: false });
            self.busy.insert(handle);
        }
        list.untimed.clone()
    }

    /// The driver refused the list that was submitted.
    pub fn withdraw(&mut self, handle: ListHandle) {
        let Some(list) = self.lists.get_mut(&handle).filter(|list| !list.nature.immediate) else { return };
        for run in list.running.drain(..) {
            count_copy(&mut self.events, run.work.source, -1);
            list.recorded.push(run.work);
        }
        self.busy.remove(&handle);
    }

    /// Where an immediate list that resets `event` should save its timestamps first,
    /// since it may get there before the list that runs the command has copied them.
    pub fn rescue(&mut self, resetter: ListHandle, event: ze_event_handle_t) -> Option<Slot> {
        let nature = self.lists.get(&resetter)?.nature;
        if !nature.immediate || self.captures > 0 || self.copies(event) == 0 {
            return None;
        }
        let lists = self.lists.iter_mut().filter(|(_, list)| list.nature.context == nature.context);
        let latest = lists.filter_map(|(&handle, list)| {
            Some((handle, list.running.iter_mut().rfind(|run| run.work.source == Source::Program(event))?))
        });
        let (owner, run) = latest.max_by_key(|(_, run)| run.submitted)?;
        (owner != resetter && !std::mem::replace(&mut run.rescued, true)).then_some(run.work.probe.spare)
    }

    pub fn copies(&self, event: ze_event_handle_t) -> u32 {
        self.events.get(&event).map_or(0, |event| event.copies)
    }

    pub fn is_running(&self, list: ListHandle) -> bool {
        self.busy.contains(&list)
    }

    /// Whether nothing runs in the contexts that `matters` picks.
    pub fn is_idle(&self, matters: impl Fn(ze_context_handle_t) -> bool) -> bool {
        !self.busy.iter().filter_map(|list| self.lists.get(list)).any(|list| matters(list.nature.context))
    }

    /// Records the list's runs that have ended, up to the first that has not.
    fn collect(&mut self, handle: ListHandle) -> Option<()> {
        let list = self.lists.get_mut(&handle)?;
        let stock = self.stocks.get_mut(&list.nature.place())?;
        while let Some(run) = list.running.pop_front_if(|run| run.work.has_ended()) {
            run.record(stock);
            run.work.rearm();
            count_copy(&mut self.events, run.work.source, -1);
            if list.nature.immediate {
                stock.take_back(run.work.probe);
            } else {
                list.recorded.push(run.work);
            }
        }
        list.running.is_empty().then(|| _ = self.busy.remove(&handle))
    }

    pub fn collect_all(&mut self) {
        for list in Vec::from_iter(self.busy.iter().copied()) {
            self.collect(list);
        }
    }

    /// Gives up on the list's runs, and says how many there were. The device
    /// may still use their probes, which therefore stay lent until the context ends.
    fn abandon(&mut self, handle: ListHandle, why: Untimed) -> usize {
        self.busy.remove(&handle);
        let runs =
            self.lists.get_mut(&handle).map(|list| std::mem::take(&mut list.running)).unwrap_or_default();
        for run in &runs {
            run.work.miss(why);
            count_copy(&mut self.events, run.work.source, -1);
        }
        runs.iter().filter(|run| run.work.source != Source::Nowhere).count()
    }

    pub fn abandon_all(&mut self) {
        while let Some(&list) = self.busy.first() {
            self.abandon(list, Untimed::Unfinished);
        }
    }

    pub fn reset_list(&mut self, handle: ListHandle) {
        self.abandon(handle, Untimed::Unfinished);
        let Some(list) = self.lists.get_mut(&handle) else { return };
        list.untimed.clear();
        if let Some(stock) = self.stocks.get_mut(&list.nature.place()) {
            list.recorded.drain(..).for_each(|work| stock.take_back(work.probe));
        }
    }

    pub fn remove_list(&mut self, list: ListHandle) {
        self.reset_list(list);
        self.lists.remove(&list);
    }

    pub fn remove_context(&mut self, context: ze_context_handle_t) {
        let lists = self.lists.iter().filter(|(_, list)| list.nature.context == context);
        for list in Vec::from_iter(lists.map(|(&handle, _)| handle)) {
            self.remove_list(list);
        }
        self.stocks.retain(|&(owner, _), _| owner != context);
    }
}

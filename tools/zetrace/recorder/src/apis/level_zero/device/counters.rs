//! The metric group that `--metrics` named: its activation, its queries and its values.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ze_tracing::*;
use zetrace_format::note::Number;
use zetrace_level_zero::metrics::{self, Metric, NONE_OFFERED};
use zetrace_level_zero::{Failure, Outcome, call, list};

use super::handles::ContextDevice;
use super::untimed::describe;
use crate::os::shared::lock;

/// Tells the user why counters are missing, once for each cause.
fn tell(cause: &str) {
    crate::apis::level_zero::tell(format_args!("no counters: {cause}"));
}

pub fn complain(what: &str, failure: Failure) {
    tell(&format!("{what} ({})", describe(failure)));
}

/// One device's group.
pub struct Group {
    pub handle: zet_metric_group_handle_t,
    metrics: Vec<Metric>,
}

/// A metric query, and the event that its end signals.
#[derive(Clone, Copy)]
pub struct MetricQuery {
    pub group: &'static Group,
    pub query: zet_metric_query_handle_t,
    pub ended: ze_event_handle_t,
}

/// A group is active for a device, whichever context activated it.
struct Activation {
    group: &'static Group,
    contexts: usize,
}

pub struct Counters {
    group_name: Option<String>,
    devices: Mutex<BTreeMap<ze_device_handle_t, Activation>>,
    /// Relaxed, no partner: it guards no data.
    has_stepped_back: AtomicBool,
}

impl Counters {
    pub fn new(group_name: Option<String>) -> Self {
        Self { group_name, devices: Mutex::default(), has_stepped_back: false.into() }
    }

    pub fn are_wanted(&self) -> bool {
        self.group_name.is_some() && !self.has_stepped_back.load(Relaxed)
    }

    /// Leaves the devices to a program or tool that activates groups itself.
    pub fn step_back(&self) {
        if self.group_name.is_some() && !self.has_stepped_back.swap(true, Relaxed) {
            tell("the program activates metric groups itself");
        }
    }

    /// Has the group active until `release` has been called for each place that got it.
    pub fn acquire(&self, place: ContextDevice) -> Option<&'static Group> {
        if !self.are_wanted() {
            return None;
        }
        let name = self.group_name.as_ref()?;
        let mut devices = lock(&self.devices);
        let group = match devices.get(&place.device) {
            Some(known) => known.group,
            None => Box::leak(Box::new(Group::find(place.device, name)?)),
        };
        let activation = devices.entry(place.device).or_insert(Activation { group, contexts: 0 });
        // In each context, in case a driver does keep them apart.
        if let Err(failure) = activate(place, &mut [group.handle]) {
            complain(&format!("the driver cannot activate the metric group {name:?}"), failure);
            return None;
        }
        activation.contexts += 1;
        Some(group)
    }

    pub fn release(&self, place: ContextDevice) {
        if let Some(activation) = lock(&self.devices).get_mut(&place.device) {
            activation.contexts -= 1;
            if activation.contexts == 0 && self.are_wanted() {
                _ = activate(place, &mut []);
            }
        }
    }
}

fn activate(place: ContextDevice, groups: &mut [zet_metric_group_handle_t]) -> Outcome {
    // SAFETY: the handles are live, and the array has `count` of them.
    unsafe {
        call(zetContextActivateMetricGroups {
            hContext: place.context,
            hDevice: place.device,
            count: groups.len() as u32,
            phMetricGroups: if groups.is_empty() { ptr::null_mut() } else { groups.as_mut_ptr() },
        })
    }
}

/// One metric's value over one run.
pub struct Value {
    pub name: String,
    pub unit: &'static str,
    pub number: Number,
}

impl Group {
    fn find(device: ze_device_handle_t, name: &str) -> Option<Self> {
        // SAFETY: the device is live.
        let groups =
            unsafe { metrics::groups(device) }.map_err(|failure| complain(NONE_OFFERED, failure)).ok()?;
        let Some(group) = groups.iter().find(|group| group.name == name) else {
            let names: Vec<_> = groups.iter().map(|group| group.name.as_str()).collect();
            match names.as_slice() {
                [] => tell(NONE_OFFERED),
                names => {
                    tell(&format!("there is no metric group {name:?}; the device has {}", names.join(", ")))
                }
            }
            return None;
        };
        // SAFETY: the group was just listed.
        let metrics =
            unsafe { group.metrics() }.map_err(|failure| complain("its metrics are unknown", failure));
        Some(Self { handle: group.handle, metrics: metrics.ok()? })
    }

    /// The reports of all tiles, one after the other.
    fn calculate(&self, raw: &[u8]) -> Outcome<Vec<zet_typed_value_t>> {
        let kind = ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES;
        let (mut sets, mut total) = (0, 0);
        let count = zetMetricGroupCalculateMultipleMetricValuesExp {
            hMetricGroup: self.handle,
            r#type: kind,
            rawDataSize: raw.len(),
            pRawData: raw.as_ptr(),
            pSetCount: &raw mut sets,
            pTotalMetricValueCount: &raw mut total,
            pMetricCounts: ptr::null_mut(),
            pMetricValues: ptr::null_mut(),
        };
        // SAFETY: the group is live, and each array has the length that is given with it.
        unsafe {
            if call(count).is_err() {
                // The function for one tile is older, and in every loader's table.
                return list(|count, values| zetMetricGroupCalculateMetricValues {
                    hMetricGroup: self.handle,
                    r#type: kind,
                    rawDataSize: raw.len(),
                    pRawData: raw.as_ptr(),
                    pMetricValueCount: count,
                    pMetricValues: values,
                });
            }
            let mut counts = vec![0; *count.pSetCount as usize];
            let mut values = vec![zet_typed_value_t::default(); *count.pTotalMetricValueCount as usize];
            let (counts_place, values_place) = (counts.as_mut_ptr(), values.as_mut_ptr());
            call(zetMetricGroupCalculateMultipleMetricValuesExp {
                pMetricCounts: counts_place,
                pMetricValues: values_place,
                ..count
            })?;
            values.truncate(counts.iter().map(|&count| count as usize).sum());
            Ok(values)
        }
    }
}

impl MetricQuery {
    /// Also waits for the kernel's events, so that the query does not count the time until they are signalled.
    pub fn begin(
        self,
        list: ze_command_list_handle_t,
        (count, events): (u32, *mut ze_event_handle_t),
    ) -> Outcome {
        // SAFETY: the handles are live, and the waits are the program's own.
        unsafe {
            if count > 0 && !events.is_null() {
                call(zeCommandListAppendWaitOnEvents {
                    hCommandList: list,
                    numEvents: count,
                    phEvents: events,
                })?;
            }
            call(zetCommandListAppendMetricQueryBegin { hCommandList: list, hMetricQuery: self.query })
        }
    }

    pub fn end(self, list: ze_command_list_handle_t) -> Outcome {
        // SAFETY: the handles are live.
        unsafe {
            call(zetCommandListAppendMetricQueryEnd {
                hCommandList: list,
                hMetricQuery: self.query,
                hSignalEvent: self.ended,
                numWaitEvents: 0,
                phWaitEvents: ptr::null_mut(),
            })
        }
    }

    /// The values of a query that has ended. Those of several reports are kept apart, as `NAME[0]`
    /// and `NAME[1]`: only a metric's own definition says whether to add them or to average them.
    pub fn read(self) -> Outcome<Vec<Value>> {
        // SAFETY: the query is live.
        let raw = unsafe {
            list(|size, data| zetMetricQueryGetData {
                hMetricQuery: self.query,
                pRawDataSize: size,
                pRawData: data,
            })
        }?;
        let (metrics, typed_values) = (&self.group.metrics, self.group.calculate(&raw)?);
        let has_several = typed_values.len() > metrics.len();
        let mut values = Vec::new();
        for (report, typed_values) in typed_values.chunks_exact(metrics.len().max(1)).enumerate() {
            for (metric, &typed) in metrics.iter().zip(typed_values) {
                let name =
                    if has_several { format!("{}[{report}]", metric.name) } else { metric.name.clone() };
                values.extend(number(typed).map(|number| Value { name, unit: &metric.unit, number }));
            }
        }
        if values.is_empty() {
            tell("the driver gave no report for some kernels");
        }
        Ok(values)
    }
}

fn number(zet_typed_value_t { r#type, value }: zet_typed_value_t) -> Option<Number> {
    // SAFETY: the type says which member the driver wrote.
    Some(unsafe {
        match r#type {
            ZET_VALUE_TYPE_UINT32 => Number::Integer(value.ui32.into()),
            ZET_VALUE_TYPE_UINT64 => Number::Integer(value.ui64),
            ZET_VALUE_TYPE_BOOL8 => Number::Integer((value.b8 != 0).into()),
            ZET_VALUE_TYPE_FLOAT32 => Number::Float(value.fp32.into()),
            ZET_VALUE_TYPE_FLOAT64 => Number::Float(value.fp64),
            _ => return None,
        }
    })
}

//! The metric group that `--metrics` named, and its values.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use ze_tracing::*;
use zetrace_driver::metrics::{self, Metric, NONE_OFFERED};
use zetrace_driver::{Outcome, call, list};
use zetrace_format::note::{Counter, Note, Number};

/// Tells the user why counters are missing, once for each cause.
pub fn complain(cause: &str) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(cause.to_owned()) {
        crate::write_note(&Note::Message(&format!("no counters: {cause}")));
    }
}

/// A group that is active in one context, on one device, until this is dropped.
pub struct ActiveGroup {
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    pub handle: zet_metric_group_handle_t,
    metrics: Vec<Metric>,
}

fn activate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    group: Option<&mut zet_metric_group_handle_t>,
) -> Outcome {
    let (count, groups) = group.map_or((0, std::ptr::null_mut()), |group| (1, std::ptr::from_mut(group)));
    // SAFETY: the handles are live, and the array has `count` of them.
    unsafe {
        call(zetContextActivateMetricGroups {
            hContext: context,
            hDevice: device,
            count,
            phMetricGroups: groups,
        })
    }
}

impl ActiveGroup {
    pub fn new(context: ze_context_handle_t, device: ze_device_handle_t, name: &str) -> Result<Self, String> {
        // SAFETY: the device is live.
        let mut groups =
            unsafe { metrics::groups(device) }.map_err(|error| format!("{NONE_OFFERED} ({error:?})"))?;
        let Some(group) = groups.iter_mut().find(|group| group.name == name) else {
            let names: Vec<_> = groups.iter().map(|group| group.name.as_str()).collect();
            return Err(match names.as_slice() {
                [] => NONE_OFFERED.to_owned(),
                names => format!("there is no metric group {name:?}; the device has {}", names.join(", ")),
            });
        };
        let refused = |error| format!("the driver cannot activate the metric group {name:?} ({error:?})");
        // SAFETY: the group was just listed.
        let metrics = unsafe { group.metrics() }.map_err(refused)?;
        activate(context, device, Some(&mut group.handle)).map_err(refused)?;
        Ok(Self { context, device, handle: group.handle, metrics })
    }

    /// The values of a query that has ended.
    pub fn read(&self, query: zet_metric_query_handle_t) -> Outcome<Vec<Counter<'_>>> {
        // SAFETY: the query and the group are live, and `raw` has the size given.
        let values = unsafe {
            let raw = list(|size, data| zetMetricQueryGetData {
                hMetricQuery: query,
                pRawDataSize: size,
                pRawData: data,
            })?;
            list(|count, values| zetMetricGroupCalculateMetricValues {
                hMetricGroup: self.handle,
                r#type: ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES,
                rawDataSize: raw.len(),
                pRawData: raw.as_ptr(),
                pMetricValueCount: count,
                pMetricValues: values,
            })?
        };
        // A device of several tiles gives a report for each, and only the driver knows how they add up.
        if values.len() != self.metrics.len() {
            return Err(ZE_RESULT_ERROR_INVALID_SIZE);
        }
        let counters = self.metrics.iter().zip(values).filter_map(|(metric, value)| {
            Some(Counter { name: &metric.name, unit: &metric.unit, value: number(value)? })
        });
        Ok(counters.collect())
    }
}

impl Drop for ActiveGroup {
    fn drop(&mut self) {
        _ = activate(self.context, self.device, None);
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

//! The metric groups that can be read around a kernel.

use ze_tracing::*;

use crate::{Outcome, fill, list, text};

/// Why [`groups`] may find none.
pub const NONE_OFFERED: &str = "the driver offers no event-based metric groups";

/// An event-based metric group.
pub struct Group {
    /// The driver's handle.
    pub handle: zet_metric_group_handle_t,
    /// What `--metrics` takes.
    pub name: String,
    /// In the driver's words.
    pub description: String,
}

/// One value of a group.
pub struct Metric {
    /// Unique in its group.
    pub name: String,
    /// May be empty.
    pub unit: String,
    /// In the driver's words.
    pub description: String,
}

/// The device's event-based groups. A time-based one may have the same name, and is left out.
///
/// # Safety
/// `device` is a device's handle.
pub unsafe fn groups(device: ze_device_handle_t) -> Outcome<Vec<Group>> {
    let blank = zet_metric_group_properties_t {
        stype: ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES,
        ..Default::default()
    };
    let mut groups = Vec::new();
    // SAFETY: the caller's contract, and the handles are the driver's own.
    unsafe {
        for handle in list(|count, groups| zetMetricGroupGet {
            hDevice: device,
            pCount: count,
            phMetricGroups: groups,
        })? {
            let group = fill(blank, |place| zetMetricGroupGetProperties {
                hMetricGroup: handle,
                pProperties: place,
            })?;
            if group.samplingType.contains(ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED) {
                groups.push(Group { handle, name: text(&group.name), description: text(&group.description) });
            }
        }
    }
    Ok(groups)
}

impl Group {
    /// In the order of the group's values.
    ///
    /// # Safety
    /// The group came from [`groups`].
    pub unsafe fn metrics(&self) -> Outcome<Vec<Metric>> {
        let blank =
            zet_metric_properties_t { stype: ZET_STRUCTURE_TYPE_METRIC_PROPERTIES, ..Default::default() };
        // SAFETY: the caller's contract, and the handles are the driver's own.
        unsafe {
            let handles = list(|count, metrics| zetMetricGet {
                hMetricGroup: self.handle,
                pCount: count,
                phMetrics: metrics,
            })?;
            let describe = |handle| {
                let metric =
                    fill(blank, |place| zetMetricGetProperties { hMetric: handle, pProperties: place })?;
                Ok(Metric {
                    name: text(&metric.name),
                    unit: text(&metric.resultUnits),
                    description: text(&metric.description),
                })
            };
            handles.into_iter().map(describe).collect()
        }
    }
}

//! Metric groups and queries. The handle of a group or metric is its definition's address.

use std::ffi::c_void;
use std::ptr;

use ze_tracing::*;

use super::Behaviours;
use super::append::Append;
use super::arguments::*;
use super::driver::check_device;
use crate::model::command::Action;
use crate::model::metrics::*;
use crate::model::{Model, model};
use crate::refusal::{Answer, Refusal};
use crate::settings::SETTINGS;

pub fn register(all: &mut Behaviours) {
    all.on(groups).on(group_properties).on(metrics).on(metric_properties).on(activate);
    all.on(calculate).on(calculate_for_tiles);
    all.on(create_pool).on(destroy_pool).on(create_query).on(reset).on(begin).on(end).on(data);
    all.on(|call: zetMetricQueryDestroy| model().queries.remove(call.hMetricQuery).map(drop));
}

fn handle<T>(definition: &'static T) -> *mut c_void {
    ptr::from_ref(definition).cast_mut().cast()
}

fn find<T>(definitions: &'static [T], wanted: *mut c_void) -> Answer<&'static T> {
    let unknown = Refusal::Violation(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "an unknown metric or group");
    definitions.iter().find(|&definition| handle(definition) == wanted).ok_or(unknown)
}

unsafe fn groups(call: zetMetricGroupGet) -> Answer {
    check_device(call.hDevice)?;
    Refusal::Status(ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE).unless(SETTINGS.metrics)?;
    enumerate(call.pCount, call.phMetricGroups, GROUPS.iter().map(handle).map(zet_metric_group_handle_t))
}

unsafe fn group_properties(call: zetMetricGroupGetProperties) -> Answer {
    let group = find(&GROUPS, call.hMetricGroup.0)?;
    describe!(
        output(call.pProperties)?,
        zet_metric_group_properties_t {
            name: text(group.name),
            description: text(group.description),
            samplingType: group.sampling,
            metricCount: group.metrics.len() as u32,
        }
    );
    Ok(())
}

unsafe fn metrics(call: zetMetricGet) -> Answer {
    let metrics = find(&GROUPS, call.hMetricGroup.0)?.metrics.iter();
    enumerate(call.pCount, call.phMetrics, metrics.map(|&index| zet_metric_handle_t(handle(&METRICS[index]))))
}

fn evaluate(metric: &Metric, counters: Counters) -> zet_typed_value_t {
    let mut typed = zet_typed_value_t::default();
    match metric.formula {
        Formula::Count(count) => (typed.r#type, typed.value.ui64) = (ZET_VALUE_TYPE_UINT64, count(counters)),
        Formula::Ratio(ratio) => (typed.r#type, typed.value.fp32) = (ZET_VALUE_TYPE_FLOAT32, ratio(counters)),
    }
    typed
}

unsafe fn metric_properties(call: zetMetricGetProperties) -> Answer {
    let metric = find(&METRICS, call.hMetric.0)?;
    describe!(
        output(call.pProperties)?,
        zet_metric_properties_t {
            name: text(metric.name),
            description: text(metric.description),
            component: text("GPU"),
            tierNumber: 1,
            metricType: metric.kind,
            resultType: evaluate(metric, Counters::default()).r#type,
            resultUnits: text(metric.unit),
        }
    );
    Ok(())
}

unsafe fn activate(call: zetContextActivateMetricGroups) -> Answer {
    check_device(call.hDevice)?;
    let group = match array(call.phMetricGroups, call.count as usize)? {
        [] => None,
        [group] => Some(find(&GROUPS, group.0)?),
        _ => return Err(Refusal::argument("two active groups in one domain")),
    };
    let mut model = model();
    model.contexts.get(call.hContext)?;
    model.active_group = group;
    Ok(())
}

unsafe fn create_pool(call: zetMetricQueryPoolCreate) -> Answer {
    check_device(call.hDevice)?;
    let group = find(&GROUPS, call.hMetricGroup.0)?;
    Refusal::argument("a query on a group that is not event-based")
        .unless(group.sampling.contains(ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED))?;
    let pool = Pool { context: call.hContext, group, capacity: input(call.desc)?.count };
    let mut model = model();
    check_active(&model, &pool)?;
    create(call.phMetricQueryPool, || Ok(model.query_pools.add(zet_metric_query_pool_handle_t, pool)))
}

fn check_active(model: &Model, pool: &Pool) -> Answer {
    model.contexts.get(pool.context)?;
    Refusal::Violation(ZE_RESULT_ERROR_NOT_AVAILABLE, "a query on an inactive group")
        .unless(model.active_group.is_some_and(|group| ptr::eq(group, pool.group)))
}

fn destroy_pool(call: zetMetricQueryPoolDestroy) -> Answer {
    let mut model = model();
    Refusal::in_use("a pool was destroyed before its queries")
        .unless(model.queries.count(|query| query.pool == call.hMetricQueryPool) == 0)?;
    model.query_pools.remove(call.hMetricQueryPool).map(drop)
}

unsafe fn create_query(call: zetMetricQueryCreate) -> Answer {
    let mut model = model();
    Refusal::argument("an index beyond the pool")
        .unless(call.index < model.query_pools.get(call.hMetricQueryPool)?.capacity)?;
    let query = Query { pool: call.hMetricQueryPool, state: QueryState::Fresh };
    create(call.phMetricQuery, || Ok(model.queries.add(zet_metric_query_handle_t, query)))
}

fn reset(call: zetMetricQueryReset) -> Answer {
    let mut model = model();
    let state = &mut model.queries.get_mut(call.hMetricQuery)?.state;
    Refusal::in_use("a query was reset while it counted")
        .unless(!matches!(state, QueryState::Counting(_)))?;
    *state = QueryState::Fresh;
    Ok(())
}

fn append(to: Append<'_>, query: zet_metric_query_handle_t, action: Action) -> Answer {
    to.action(|model| {
        let pool = model.query_pools.get(model.queries.get(query)?.pool)?;
        Refusal::argument("a query of another context")
            .unless(pool.context == model.lists.get(to.list)?.context)?;
        check_active(model, pool).map(|()| action)
    })
}

fn begin(call: zetCommandListAppendMetricQueryBegin) -> Answer {
    append(Append::to(call.hCommandList), call.hMetricQuery, Action::BeginQuery(call.hMetricQuery))
}

fn end(call: zetCommandListAppendMetricQueryEnd) -> Answer {
    Refusal::size("the end of a query takes no events to wait for").unless(call.numWaitEvents == 0)?;
    let to = Append { signal: call.hSignalEvent, ..Append::to(call.hCommandList) };
    append(to, call.hMetricQuery, Action::EndQuery(call.hMetricQuery))
}

unsafe fn data(call: zetMetricQueryGetData) -> Answer {
    let QueryState::Ended(counters) = model().queries.get(call.hMetricQuery)?.state else {
        return Err(Refusal::Violation(ZE_RESULT_NOT_READY, "a query was read before its end"));
    };
    let words = [counters.busy, counters.groups, counters.items].map(u64::to_ne_bytes);
    give_bytes(call.pRawDataSize, call.pRawData, words.as_flattened())
}

/// The values of each tile's report.
unsafe fn reports(
    group: zet_metric_group_handle_t,
    raw: *const u8,
    size: usize,
) -> Answer<Vec<Vec<zet_typed_value_t>>> {
    let metrics = find(&GROUPS, group.0)?.metrics;
    Refusal::size("raw data of the wrong size").unless(size == size_of::<Counters>())?;
    let whole = array(raw, size)?.as_ptr().cast::<Counters>().read_unaligned();
    let mut reports = Vec::new();
    for tile in 0..SETTINGS.tiles {
        let counters = whole.on_tile(tile, SETTINGS.tiles);
        reports.push(metrics.iter().map(|&index| evaluate(&METRICS[index], counters)).collect());
    }
    Ok(reports)
}

unsafe fn calculate(call: zetMetricGroupCalculateMetricValues) -> Answer {
    let reports = reports(call.hMetricGroup, call.pRawData, call.rawDataSize)?;
    Refusal::argument("the data of several tiles, calculated as one set").unless(reports.len() == 1)?;
    enumerate(call.pMetricValueCount, call.pMetricValues, reports.concat())
}

unsafe fn calculate_for_tiles(call: zetMetricGroupCalculateMultipleMetricValuesExp) -> Answer {
    let reports = reports(call.hMetricGroup, call.pRawData, call.rawDataSize)?;
    enumerate(call.pSetCount, call.pMetricCounts, reports.iter().map(|values| values.len() as u32))?;
    enumerate(call.pTotalMetricValueCount, call.pMetricValues, reports.concat())
}

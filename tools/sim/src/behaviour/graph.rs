//! Graphs, under the spec's names and under Intel's earlier ones. No other list joins a capture.

use ze_tracing::*;

use super::arguments::*;
use super::{Behaviours, alike};
use crate::model::model;
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    alike!(all: zeGraphCreateExt, zeGraphCreateExp => |call| create(call.phGraph, || Ok(new_graph())));
    alike!(all: zeGraphDestroyExt, zeGraphDestroyExp => |call| model().graphs.remove(call.hGraph).map(drop));
    alike!(all: zeGraphIsEmptyExt, zeGraphIsEmptyExp => |call| truth(model().graphs.get(call.hGraph)?.is_empty()));
    alike!(all: zeCommandListBeginGraphCaptureExt, zeCommandListBeginGraphCaptureExp
        => |call| begin(call.hCommandList, new_graph()));
    alike!(all: zeCommandListBeginCaptureIntoGraphExt, zeCommandListBeginCaptureIntoGraphExp
        => |call| begin(call.hCommandList, call.hGraph));
    alike!(all: zeCommandListEndGraphCaptureExt, zeCommandListEndGraphCaptureExp
        => |call| end(call.hCommandList, call.phGraph));
    alike!(all: zeCommandListIsGraphCaptureEnabledExt, zeCommandListIsGraphCaptureEnabledExp
        => |call| truth(model().lists.get(call.hCommandList)?.capture.is_some()));
    alike!(all: zeCommandListGetGraphExt, zeCommandListGetGraphExp
        => |call| put(call.phGraph, model().lists.get(call.hCommandList)?.capture.unwrap_or_default()));
    alike!(all: zeGraphInstantiateExt, zeCommandListInstantiateGraphExp
        => |call| create(call.phExecutableGraph, || instantiate(call.hGraph)));
    alike!(all: zeExecutableGraphDestroyExt, zeExecutableGraphDestroyExp
        => |call| model().executable_graphs.remove(call.hGraph).map(drop));
}

/// Intel's driver answers with its own two codes, under either name.
fn truth(is_true: bool) -> Answer {
    Err(Refusal::Status(if is_true { ZE_RESULT_QUERY_TRUE_EXP } else { ZE_RESULT_QUERY_FALSE_EXP }))
}

fn new_graph() -> ze_graph_handle_t {
    model().graphs.add(ze_graph_handle_t, Vec::new())
}

fn begin(list: ze_command_list_handle_t, graph: ze_graph_handle_t) -> Answer {
    let mut model = model();
    model.graphs.get(graph)?;
    let list = model.lists.get_mut(list)?;
    Refusal::argument("a capture on a list that is not immediate, or that captures already")
        .unless(list.is_immediate() && list.capture.is_none())?;
    list.capture = Some(graph);
    Ok(())
}

unsafe fn end(list: ze_command_list_handle_t, place: *mut ze_graph_handle_t) -> Answer {
    let captured = model().lists.get_mut(list)?.capture.take();
    let graph = captured.ok_or(Refusal::argument("the end of a capture that had not begun"))?;
    // The place is optional.
    _ = put(place, graph);
    Ok(())
}

fn instantiate(graph: ze_graph_handle_t) -> Answer<ze_executable_graph_handle_t> {
    let mut model = model();
    let commands = model.graphs.get(graph)?.clone();
    Ok(model.executable_graphs.add(ze_executable_graph_handle_t, commands))
}

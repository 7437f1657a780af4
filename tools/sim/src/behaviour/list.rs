//! The life of a command list.

use std::mem;

use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::driver::DEVICE;
use super::queue::{check_place, synchronize};
use crate::model::engine::{Engine, EngineId};
use crate::model::{List, ListState, model};
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    all.on(create_list).on(create_immediate).on(destroy).on(close).on(reset).on(host_synchronize);
    all.on(device).on(context).on(ordinal).on(is_immediate).on(index);
}

unsafe fn create_list(call: zeCommandListCreate) -> Answer {
    let desc = input(call.desc)?;
    let mut model = model();
    check_place(&model, call.hContext, call.hDevice, desc.commandQueueGroupOrdinal)?;
    let in_order = desc.flags.contains(ZE_COMMAND_LIST_FLAG_IN_ORDER);
    let list = List::new(call.hContext, desc.commandQueueGroupOrdinal, in_order, ListState::Open(Vec::new()));
    create(call.phCommandList, || Ok(model.lists.add(ze_command_list_handle_t, list)))
}

unsafe fn create_immediate(call: zeCommandListCreateImmediate) -> Answer {
    let desc = input(call.altdesc)?;
    let mut model = model();
    check_place(&model, call.hContext, call.hDevice, desc.ordinal)?;
    create(call.phCommandList, || {
        let engine = model.engines.add(EngineId, Engine::new(call.hContext, desc.mode));
        let in_order = desc.flags.contains(ZE_COMMAND_QUEUE_FLAG_IN_ORDER);
        let list = List::new(call.hContext, desc.ordinal, in_order, ListState::Immediate(engine));
        model.lists.0.insert(ze_command_list_handle_t(engine.0), list);
        Ok(ze_command_list_handle_t(engine.0))
    })
}

fn destroy(call: zeCommandListDestroy) -> Answer {
    let mut model = model();
    if let ListState::Immediate(engine) = model.lists.remove(call.hCommandList)?.state {
        model.orphan(engine);
    }
    Ok(())
}

fn close(call: zeCommandListClose) -> Answer {
    let mut model = model();
    let state = &mut model.lists.get_mut(call.hCommandList)?.state;
    if let ListState::Open(commands) = state {
        *state = ListState::Closed(mem::take(commands));
    }
    Ok(())
}

fn reset(call: zeCommandListReset) -> Answer {
    let mut model = model();
    let list = model.lists.get_mut(call.hCommandList)?;
    list.held_memory.clear();
    if !list.is_immediate() {
        list.state = ListState::Open(Vec::new());
    }
    Ok(())
}

fn host_synchronize(call: zeCommandListHostSynchronize) -> Answer {
    let ListState::Immediate(engine) = model().lists.get(call.hCommandList)?.state else {
        return Err(Refusal::argument("a wait for a list that is not immediate"));
    };
    synchronize(engine, call.timeout)
}

unsafe fn device(call: zeCommandListGetDeviceHandle) -> Answer {
    model().lists.get(call.hCommandList)?;
    put(call.phDevice, DEVICE)
}

unsafe fn context(call: zeCommandListGetContextHandle) -> Answer {
    put(call.phContext, model().lists.get(call.hCommandList)?.context)
}

unsafe fn ordinal(call: zeCommandListGetOrdinal) -> Answer {
    put(call.pOrdinal, model().lists.get(call.hCommandList)?.ordinal)
}

unsafe fn is_immediate(call: zeCommandListIsImmediate) -> Answer {
    put(call.pIsImmediate, model().lists.get(call.hCommandList)?.is_immediate().into())
}

unsafe fn index(call: zeCommandListImmediateGetIndex) -> Answer {
    model().lists.get(call.hCommandListImmediate)?;
    put(call.pIndex, 0)
}

//! Queues and fences.

use ze_tracing::*;

use super::Behaviours;
use super::arguments::*;
use super::device::COPY_ONLY;
use super::driver::check_device;
use crate::model::command::{Action, Command};
use crate::model::engine::{Engine, EngineId};
use crate::model::{Fence, Guard, ListState, Model, Queue, model, wait};
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    all.on(create_queue).on(destroy).on(execute).on(create_fence).on(reset_fence);
    all.on(|call: zeCommandQueueSynchronize| synchronize(EngineId(call.hCommandQueue.0), call.timeout));
    all.on(|_: zeDeviceSynchronize| {
        wait(u64::MAX, |model| Ok(model.engines.0.values().all(Engine::is_idle)))
    });
    all.on(|call: zeFenceDestroy| model().fences.remove(call.hFence).map(drop));
    all.on(|call: zeFenceQueryStatus| await_fence(call.hFence, 0));
    all.on(|call: zeFenceHostSynchronize| await_fence(call.hFence, call.timeout));
}

/// Checks where a queue or list is to be made.
pub fn check_place(
    model: &Model,
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    ordinal: u32,
) -> Answer {
    model.contexts.get(context)?;
    check_device(device)?;
    Refusal::argument("an unknown queue group").unless(ordinal <= COPY_ONLY)
}

pub fn synchronize(engine: EngineId, timeout: u64) -> Answer {
    wait(timeout, |model| model.engines.get(engine).map(Engine::is_idle))?;
    model().flush_output();
    Ok(())
}

/// Hands commands to an engine, and waits for them if it is synchronous.
pub fn run(mut model: Guard, engine: EngineId, commands: Vec<Command>) -> Answer {
    commands.into_iter().try_for_each(|command| model.submit(engine, command))?;
    let synchronous = model.engines.get(engine)?.synchronous;
    drop(model);
    if synchronous { synchronize(engine, u64::MAX) } else { Ok(()) }
}

/// The commands of closed lists that are to run in this context and queue group.
pub fn contents(
    model: &Model,
    lists: &[ze_command_list_handle_t],
    context: ze_context_handle_t,
    ordinal: u32,
) -> Answer<Vec<Command>> {
    Refusal::size("no lists to execute").unless(!lists.is_empty())?;
    let mut all = Vec::new();
    for &list in lists {
        let list = model.lists.get(list)?;
        let ListState::Closed(commands) = &list.state else {
            return Err(Refusal::argument("an open or immediate list was executed"));
        };
        Refusal::Violation(
            ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
            "a list of another context or queue group",
        )
        .unless((list.context, list.ordinal) == (context, ordinal))?;
        all.extend_from_slice(commands);
    }
    Ok(all)
}

unsafe fn create_queue(call: zeCommandQueueCreate) -> Answer {
    let desc = input(call.desc)?;
    let mut model = model();
    check_place(&model, call.hContext, call.hDevice, desc.ordinal)?;
    create(call.phCommandQueue, || {
        let queue =
            ze_command_queue_handle_t(model.engines.add(EngineId, Engine::new(call.hContext, desc.mode)).0);
        model.queues.0.insert(queue, Queue { context: call.hContext, ordinal: desc.ordinal });
        Ok(queue)
    })
}

fn destroy(call: zeCommandQueueDestroy) -> Answer {
    let mut model = model();
    model.queues.remove(call.hCommandQueue)?;
    model.orphan(EngineId(call.hCommandQueue.0));
    Ok(())
}

unsafe fn execute(call: zeCommandQueueExecuteCommandLists) -> Answer {
    let model = model();
    let queue = model.queues.get(call.hCommandQueue)?;
    let lists = array(call.phCommandLists, call.numCommandLists as usize)?;
    let mut commands = contents(&model, lists, queue.context, queue.ordinal)?;
    if !call.hFence.is_null() {
        Refusal::Violation(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT, "a fence of another queue")
            .unless(model.fences.get(call.hFence)?.queue == call.hCommandQueue)?;
        commands.push(Action::SignalFence(call.hFence).into());
    }
    run(model, EngineId(call.hCommandQueue.0), commands)
}

unsafe fn create_fence(call: zeFenceCreate) -> Answer {
    let signalled = input(call.desc)?.flags.contains(ZE_FENCE_FLAG_SIGNALED);
    let mut model = model();
    model.queues.get(call.hCommandQueue)?;
    let fence = Fence { queue: call.hCommandQueue, signalled };
    create(call.phFence, || Ok(model.fences.add(ze_fence_handle_t, fence)))
}

fn reset_fence(call: zeFenceReset) -> Answer {
    model().fences.get_mut(call.hFence)?.signalled = false;
    Ok(())
}

fn await_fence(fence: ze_fence_handle_t, timeout: u64) -> Answer {
    wait(timeout, |model| Ok(model.fences.get(fence)?.signalled))
}

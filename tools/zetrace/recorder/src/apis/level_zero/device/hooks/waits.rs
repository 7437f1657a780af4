//! The functions through which the program learns that work has ended.

use ze_tracing::*;

use super::{Hooks, around};
use crate::apis::level_zero::device::ticket::EngineId;

pub fn register(all: &mut Hooks) {
    around!(all: zeEventQueryStatus => |call, timing, driver| {
        timing.wait(timing.event_ticket(call.hEvent).as_slice(), &mut || driver(call))
    });
    around!(all: zeEventHostSynchronize => |call, timing, driver| {
        let result = timing.wait(timing.event_ticket(call.hEvent).as_slice(), &mut || driver(call));
        if result == ZE_RESULT_SUCCESS {
            timing.flush_output(call.hEvent);
        }
        result
    });
    around!(all: zeFenceQueryStatus, zeFenceHostSynchronize => |call, timing, driver| {
        let ticket = timing.fences.with(call.hFence, |ticket| ticket.clone()).flatten();
        timing.wait(ticket.as_slice(), &mut || driver(call))
    });
    around!(all: zeCommandListHostSynchronize => |call, timing, driver| {
        timing.wait(timing.engine_ticket(EngineId::of_list(call.hCommandList)).as_slice(), &mut || driver(call))
    });
    around!(all: zeCommandQueueSynchronize => |call, timing, driver| {
        timing.wait(timing.engine_ticket(EngineId::of_queue(call.hCommandQueue)).as_slice(), &mut || driver(call))
    });
    around!(all: zeDeviceSynchronize
        => |call, timing, driver| timing.wait(&timing.device_tickets(call.hDevice), &mut || driver(call)));
}

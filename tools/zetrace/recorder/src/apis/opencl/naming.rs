//! Records what the driver says of each new kernel: its name, and its parameters if the driver has kept those.

use cl_tracing::rt::Function;
use cl_tracing::*;
use zetrace_format::decode;
use zetrace_format::remark::{Parameter, Remark};

use super::{driver, stream};
use crate::timing::hook::{Hook, Next};

pub struct NewKernels;

impl Hook<clCreateKernel> for NewKernels {
    unsafe fn around(call: clCreateKernel, next: Next<'_, clCreateKernel>) -> cl_kernel {
        // SAFETY: the driver returns null or a new kernel.
        unsafe { describe::<clCreateKernel>(next(call)) }
    }
}

impl Hook<clCloneKernel> for NewKernels {
    unsafe fn around(call: clCloneKernel, next: Next<'_, clCloneKernel>) -> cl_kernel {
        // SAFETY: the driver returns null or a new kernel.
        unsafe { describe::<clCloneKernel>(next(call)) }
    }
}

impl Hook<clCreateKernelsInProgram> for NewKernels {
    unsafe fn around(
        mut call: clCreateKernelsInProgram,
        next: Next<'_, clCreateKernelsInProgram>,
    ) -> cl_error {
        let mut own_count = 0;
        if call.num_kernels_ret.is_null() {
            call.num_kernels_ret = &raw mut own_count;
        }
        let result = next(call);
        if result == CL_SUCCESS && !call.kernels.is_null() {
            // SAFETY: the driver has written the count, and that many new kernels.
            unsafe {
                for place in 0..call.num_kernels_ret.read().min(call.num_kernels) {
                    describe::<clCreateKernelsInProgram>(call.kernels.add(place as usize).read());
                }
            }
        }
        result
    }
}

/// Gives the kernel back.
///
/// # Safety
/// The kernel is null or live.
unsafe fn describe<F: Function>(kernel: cl_kernel) -> cl_kernel {
    if let Some(stream) =
        stream().filter(|stream| !kernel.is_null() && stream.current_call(F::NAME).is_some())
    {
        // SAFETY: the caller's contract.
        let (name, declared) = unsafe { (driver::kernel_name(kernel), driver::kernel_parameters(kernel)) };
        let declared = declared.unwrap_or_default();
        let texts = Vec::from_iter(declared.iter().map(|it| (decode(&it.name), decode(&it.ty), it.is_local)));
        let parameters =
            texts.iter().map(|(name, ty, is_local)| Parameter { name, ty, is_local: *is_local }).collect();
        let (handle, name) = (kernel.0.addr() as u64, &name.unwrap_or_default());
        stream.sink.write_remark(&Remark::Kernel { handle, name, parameters });
    }
    kernel
}

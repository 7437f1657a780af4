//! Modules and kernels. Any bytes make a module, and any name a kernel.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use ze_tracing::*;

use super::arguments::*;
use super::driver::check_device;
use super::{Behaviours, alike};
use crate::model::command::volume;
use crate::model::metrics::LARGEST_GROUP;
use crate::model::{Kernel, Module, model};
use crate::refusal::{Answer, Refusal};

pub fn register(all: &mut Behaviours) {
    all.on(create_module).on(build_log).on(native_binary).on(kernel_names).on(module_properties);
    all.on(create_kernel).on(name).on(properties).on(set_group_size).on(suggest_group_size);
    alike!(all: zeKernelSuggestMaxCooperativeGroupCount => |call| put(call.totalGroupCount, 32));
    alike!(all: zeKernelGetSourceAttributes => |call| put(call.pSize, 0));
    all.on(|call: zeModuleDestroy| model().modules.remove(call.hModule).map(drop));
    all.on(|call: zeKernelDestroy| model().kernels.remove(call.hKernel).map(drop));
}

/// The names that a SPIR-V module's `OpEntryPoint` instructions give.
fn entry_points(binary: &[u8]) -> Vec<CString> {
    const MAGIC: u32 = 0x0723_0203;
    const HEADER_WORDS: usize = 5;
    const ENTRY_POINT: u16 = 15;
    const NAME_WORD: usize = 3;

    let mut names = Vec::new();
    let is_spirv = binary.starts_with(&MAGIC.to_le_bytes());
    let mut words = binary.as_chunks::<4>().0.get(HEADER_WORDS..).filter(|_| is_spirv).unwrap_or_default();
    while let Some(first) = words.first().copied().map(u32::from_le_bytes)
        && let Some((instruction, rest)) = words.split_at_checked((first as usize >> 16).max(1))
    {
        if first as u16 == ENTRY_POINT {
            let name = instruction.get(NAME_WORD..).unwrap_or_default().as_flattened();
            names.extend(CStr::from_bytes_until_nul(name).map(CStr::to_owned));
        }
        words = rest;
    }
    names
}

/// The module's one binary, or the several that are to be linked into it.
unsafe fn parts(desc: &ze_module_desc_t) -> Answer<Vec<&[u8]>> {
    let program =
        chained::<ze_module_program_exp_desc_t>(desc.pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
    let Some(program) = program.map(|program| *program) else {
        return Ok(vec![array(desc.pInputModule, desc.inputSize)?]);
    };
    let count = program.count as usize;
    let parts = array(program.pInputModules, count)?.iter().zip(array(program.inputSizes, count)?);
    parts.map(|(&part, &size)| array(part, size)).collect()
}

unsafe fn create_module(call: zeModuleCreate) -> Answer {
    check_device(call.hDevice)?;
    let parts = parts(input(call.desc)?)?;
    let kernel_names = parts.iter().copied().flat_map(entry_points).collect();
    let module = Module { binary: parts.concat(), kernel_names };
    Refusal::size("an empty module").unless(!module.binary.is_empty())?;
    let mut model = model();
    model.contexts.get(call.hContext)?;
    crate::hand_out(call.phBuildLog.cast());
    create(call.phModule, || Ok(model.modules.add(ze_module_handle_t, module)))
}

unsafe fn build_log(call: zeModuleBuildLogGetString) -> Answer {
    give_bytes(call.pSize, call.pBuildLog.cast(), b"\0")
}

unsafe fn native_binary(call: zeModuleGetNativeBinary) -> Answer {
    give_bytes(call.pSize, call.pModuleNativeBinary, &model().modules.get(call.hModule)?.binary)
}

unsafe fn kernel_names(call: zeModuleGetKernelNames) -> Answer {
    let model = model();
    let names = &model.modules.get(call.hModule)?.kernel_names;
    enumerate(call.pCount, call.pNames, names.iter().map(|name| name.as_ptr()))
}

unsafe fn module_properties(call: zeModuleGetProperties) -> Answer {
    model().modules.get(call.hModule)?;
    describe!(output(call.pModuleProperties)?, ze_module_properties_t {});
    Ok(())
}

unsafe fn create_kernel(call: zeKernelCreate) -> Answer {
    let name = Arc::new(string(input(call.desc)?.pKernelName)?.to_owned());
    let mut model = model();
    model.modules.get(call.hModule)?;
    create(call.phKernel, || Ok(model.kernels.add(ze_kernel_handle_t, Kernel { name, group_size: [1; 3] })))
}

unsafe fn name(call: zeKernelGetName) -> Answer {
    give_bytes(call.pSize, call.pName.cast(), model().kernels.get(call.hKernel)?.name.as_bytes_with_nul())
}

unsafe fn properties(call: zeKernelGetProperties) -> Answer {
    model().kernels.get(call.hKernel)?;
    describe!(
        output(call.pKernelProperties)?,
        ze_kernel_properties_t {
            // Arguments are ignored, so this only has to be enough for any client.
            numKernelArgs: 64,
            maxSubgroupSize: 32,
            maxNumSubgroups: LARGEST_GROUP / 32,
        }
    );
    Ok(())
}

pub fn check_group_size(size: [u32; 3]) -> Answer<[u32; 3]> {
    Refusal::Violation(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION, "an empty or oversized group")
        .unless((1..=LARGEST_GROUP.into()).contains(&volume(size)))?;
    Ok(size)
}

fn set_group_size(call: zeKernelSetGroupSize) -> Answer {
    let size = check_group_size([call.groupSizeX, call.groupSizeY, call.groupSizeZ])?;
    model().kernels.get_mut(call.hKernel)?.group_size = size;
    Ok(())
}

unsafe fn suggest_group_size(call: zeKernelSuggestGroupSize) -> Answer {
    model().kernels.get(call.hKernel)?;
    put(call.groupSizeX, 1 << call.globalSizeX.trailing_zeros().min(8))?;
    put(call.groupSizeY, 1)?;
    put(call.groupSizeZ, 1)
}

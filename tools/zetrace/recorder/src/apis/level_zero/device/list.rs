//! What timing knows of a command list.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ze_tracing::*;

use super::handles::ContextDevice;
use super::probes::Supply;
use super::step::Step;
use super::ticket::{EngineId, Serial};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    Immediate,
    Regular,
    /// A regular list whose commands may be rewritten or copied behind our back, so we add nothing to it.
    Changeable,
}

/// What a list was created as.
#[derive(Clone, Copy)]
pub struct ListProperties {
    pub place: ContextDevice,
    pub kind: ListKind,
    pub is_in_order: bool,
}

pub struct List {
    pub properties: ListProperties,
    pub is_capturing: bool,
    /// What a regular list holds. An immediate list's steps go straight to its engine.
    pub steps: Vec<Step>,
    /// The probes that a regular list has to spare.
    pub supply: Supply,
    pub last_execution: Option<(EngineId, Range<Serial>)>,
    pub kernel_names: KernelNames,
}

impl List {
    pub fn new(properties: ListProperties, supply: Supply) -> Self {
        let kernel_names = KernelNames::default();
        Self {
            properties,
            is_capturing: false,
            steps: Vec::new(),
            supply,
            last_execution: None,
            kernel_names,
        }
    }
}

/// Each list has its own, so that threads that launch the same kernel share no lock.
#[derive(Default)]
pub struct KernelNames {
    names: HashMap<ze_kernel_handle_t, Arc<[u8]>, std::hash::BuildHasherDefault<std::hash::DefaultHasher>>,
    kernels_destroyed: u64,
}

impl KernelNames {
    /// `kernels_destroyed` counts the process's. A new kernel may have the address of any of those.
    pub fn get(&mut self, kernel: ze_kernel_handle_t, kernels_destroyed: u64) -> Arc<[u8]> {
        if self.kernels_destroyed != kernels_destroyed {
            self.kernels_destroyed = kernels_destroyed;
            self.names.clear();
        }
        self.names.entry(kernel).or_insert_with(|| ask_name(kernel)).clone()
    }
}

fn ask_name(kernel: ze_kernel_handle_t) -> Arc<[u8]> {
    if kernel.is_null() {
        return Arc::default();
    }
    // SAFETY: the program is about to launch the kernel.
    let name = unsafe {
        zetrace_level_zero::list(|size, name| zeKernelGetName { hKernel: kernel, pSize: size, pName: name })
    };
    name.unwrap_or_default().into_iter().map(|byte| byte as u8).take_while(|&byte| byte != 0).collect()
}

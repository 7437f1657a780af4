//! The examples in C, and injected failures, under real loaders and clients.

use std::path::PathBuf;

use layergen_harness::timing::own_folder;
use layergen_harness::{Cc, Loader, OpenclLoader, POCL, Run, assert_strict, installed, opencl_headers, venv};

use crate::traced::Traced;
use crate::{example, under};

fn tool(cc: Cc) -> PathBuf {
    cc.include(installed().join("include")).shared(own_folder().join("tool.so"))
}

fn pyopencl(script: &str, options: &[&str]) -> Traced {
    let python = venv("pyopencl", &["pyopencl==2026.1.5", "mako"]).join("bin/python");
    let zetrace = OpenclLoader::debian().command(installed().join("bin/zetrace"), &[POCL.as_ref()]);
    let script = format!("import pyopencl as cl\ncontext = cl.create_some_context(False)\n{script}");
    Traced::in_folder(own_folder(), zetrace, options, &[python.as_ref(), "-c".as_ref(), script.as_ref()])
}

#[test]
fn the_opencl_tool_counts_what_zetrace_records() {
    let tool = tool(Cc::c("examples/tools/opencl.c").include(opencl_headers()));
    let traced = pyopencl("cl.Buffer(context, 1, 4096)", &["-q", "--tool", tool.to_str().unwrap()]);
    let expected = format!("a buffer of 4096 bytes\n{} calls\n", traced.log().len());
    assert!(traced.run.stderr.ends_with(&expected), "{}", traced.run.stderr);

    let mut exec = OpenclLoader::debian().command(installed().join("bin/zetrace"), &[POCL.as_ref()]);
    let said = exec.args(["exec", "--api", "cl", "--tool"]).arg(tool).args(["clinfo", "-l"]).finish().stderr;
    assert!(said.strip_suffix(" calls\n").is_some_and(|count| count.parse::<u32>().unwrap() > 3), "{said}");
    assert_strict(&["CL/cl.h", "cl_tracing.h"], &[opencl_headers(), installed().join("include")]);
}

#[test]
fn pyopencl_raises_its_memory_error_in_each_process() {
    let script = "import os
def attempt():
    try: return cl.Buffer(context, 1, 64).size
    except cl.MemoryError as error: return error.code
print([attempt() for _ in range(2)], flush=True)
if not os.fork():
    print([attempt() for _ in range(2)], flush=True)
    os._exit(0)
os.wait()";
    let traced = pyopencl(script, &["-q", "--fail", "clCreateBuffer=CL_MEM_OBJECT_ALLOCATION_FAILURE@2"]);
    let log = traced.read(&["log", "--errors"]);
    let line = "errcode_ret->CL_MEM_OBJECT_ALLOCATION_FAILURE) = NULL (injected)";
    assert_eq!(log.matches(line).count(), 2, "{log}");
    assert!(
        traced
            .read(&["summary", "--table", "failures", "--format", "csv"])
            .contains(",2,clCreateBuffer,injected")
    );
    // After a failure pyopencl collects its garbage, and tries again.
    assert_eq!(traced.run.success(), "[64, 64]\n".repeat(2));
    let always = pyopencl(script, &["-q", "--fail", "clCreate{,Sub}Buffer=CL_MEM_OBJECT_ALLOCATION_FAILURE"]);
    assert_eq!(always.run.success(), "[-4, -4]\n".repeat(2));
}

#[test]
fn a_level_zero_tool_answers_under_every_loader() {
    let tool = tool(Cc::c("examples/tools/no_memory.c").level_zero());
    let source = own_folder().join("large.c");
    let program = "#include <level_zero/ze_api.h>
        int main(void) {
            uint32_t one = 1; ze_driver_handle_t driver; ze_device_handle_t device; ze_context_handle_t context; void* memory;
            ze_context_desc_t desc = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
            ze_device_mem_alloc_desc_t kind = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
            return zeInit(0) || zeDriverGet(&one, &driver) || zeDeviceGet(driver, &one, &device) || zeContextCreate(driver, &desc, &context)
                || zeMemAllocDevice(context, &kind, 64, 8, device, &memory)
                || zeMemAllocDevice(context, &kind, 2 << 20, 8, device, &memory) != ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
        }";
    std::fs::write(&source, program).unwrap();
    let program = crate::build(source, "large");
    for loader in Loader::all() {
        for way in [&["exec"][..], &["run", "-q", "-o", own_folder().to_str().unwrap()]] {
            let run = under(&loader).args(way).args(["--sim", "--tool"]).arg(&tool).arg(&program).finish();
            assert_eq!(
                (run.status.code(), &*run.stderr),
                (Some(0), "zeMemAllocDevice found no memory\n"),
                "{loader}"
            );
        }
    }
}

#[test]
fn an_injected_failure_never_reaches_the_driver() {
    let options =
        ["--sim", "--device", "--fail", "zeCommandListAppendLaunchKernel=ZE_RESULT_ERROR_DEVICE_LOST"];
    let traced = Traced::new("injected", under(&Loader::newest()), &options, &[example("injected").as_ref()]);
    let log = traced.log();
    let launch = log.iter().find(|call| call["function"] == "zeCommandListAppendLaunchKernel").unwrap();
    assert_eq!(
        (launch["result"].as_str(), &launch["injected"]),
        (Some("ZE_RESULT_ERROR_DEVICE_LOST"), &true.into())
    );
    assert!(log.iter().all(|line| line["type"] != "kernel"));
}

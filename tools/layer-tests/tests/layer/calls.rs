//! Calls through the layer: from tables, from look-ups by name, and from a driver's extension.

use layer_tests::program::program;
use layergen_harness::Run;
use layergen_harness::oracle::Oracle;

#[test]
fn every_function_is_traced() {
    let count: usize = Oracle::pinned().traced_tables().map(|(_, table)| table.slots.len()).sum();
    assert!(count >= 478);
    assert_eq!(program("every_function.c").run(), format!("{count} functions, 120 through ze_callbacks_t\n"));
}

#[test]
fn four_addresses_of_a_looked_up_name_are_traced_on_request() {
    let mut callbacks_for_each_driver = program("lookup.c");
    assert_eq!(callbacks_for_each_driver.run(), "00000");
    assert_eq!(callbacks_for_each_driver.env("ZEL_ENABLE_LOOKUP_TRACING", "1").run(), "11110");
}

#[test]
fn a_drivers_extension_function_fans_out_to_the_tracers() {
    program("extension.c").run();
}

//! What a traced call costs under Wine, beside Intel's layer in the same process.

use layer_tests::port::Port::Windows;
use layer_tests::port_loader::PortLoader;
use layergen_harness::Run;

fn main() {
    let layers = [PortLoader::new(Windows).intel_layer(), Windows.library("ze_tracing_layer")];
    let mut cost = Windows.command(Windows.compile("windows/cost.c", "cost.exe", &["-O2".as_ref()]));
    let printed = cost.args(layers.map(|layer| Windows.path(&layer))).run();
    let times = Vec::from_iter(printed.split_whitespace().map(|time| time.parse::<f64>().unwrap()));
    println!("{:<16}{:>12}{:>10}{:>20}", "under Wine", "Intel's, ns", "ours, ns", "Intel's over ours");
    for (case, (intel, ours)) in
        ["no tracer", "one tracer", "four tracers"].iter().zip(times[..3].iter().zip(&times[3..]))
    {
        println!("{case:<16}{intel:>12.1}{ours:>10.1}{:>20.1}", intel / ours);
    }
}

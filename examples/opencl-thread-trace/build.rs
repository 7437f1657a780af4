//! Generates the layer from `spec/`.

fn main() -> Result<(), layergen::Diagnostics> {
    // Threads may outlive a `dlclose`, and the layer has code to run when they end.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    layergen::Generator::new("spec").manifest("layer.toml").build()
}

//! The generator and the layers on Windows, under Wine.

mod generator;
mod habits;
#[path = "../ports/mod.rs"]
mod ports;
mod tools;

use layer_tests::port::Port;

const PORT: Port = Port::Windows;

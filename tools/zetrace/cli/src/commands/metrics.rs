//! `zetrace metrics`: the metric groups that `zetrace run --metrics` takes.

use std::env;
use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, ensure};
use ze_tracing::*;
use zetrace_format::api::Api;
use zetrace_format::schema::Schema;
use zetrace_level_zero::metrics::{self, NONE_OFFERED};
use zetrace_level_zero::{LOADER, Outcome, call, fill, list, text};

use crate::show::text::Printable;
use crate::system::install::Install;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Use the simulated driver in place of a GPU
    #[arg(long)]
    sim: bool,
}

pub(crate) fn print(options: &Options) -> Result<()> {
    // SAFETY: there is no other thread before the driver starts.
    unsafe {
        env::set_var("ZET_ENABLE_METRICS", "1");
        if options.sim {
            env::set_var("ZE_ENABLE_ALT_DRIVERS", Install::find()?.simulator()?);
        }
    }
    zetrace_level_zero::bind_to_loader()
        .with_context(|| format!("cannot open {LOADER}: install it, or set LD_LIBRARY_PATH"))?;
    let schema = Api::level_zero().schema();
    let devices = devices().map_err(|failure| {
        anyhow!("the loader found no driver ({}); --sim needs no GPU", failure.describe(&schema))
    })?;

    let mut out = io::stdout().lock();
    let mut offered = false;
    for (index, device) in devices.into_iter().enumerate() {
        // SAFETY: the driver listed this device. One that cannot list groups has none.
        let groups = unsafe { metrics::groups(device) }.unwrap_or_default();
        if !groups.is_empty() {
            offered = true;
            writeln!(out, "Device {index}: {}", Printable(&name(device).unwrap_or_default()))?;
            for group in groups.iter() {
                print_group(&mut out, group, &schema)?;
            }
        }
    }
    ensure!(offered, NONE_OFFERED);
    Ok(())
}

fn devices() -> Outcome<Vec<ze_device_handle_t>> {
    let mut devices = Vec::new();
    // SAFETY: the handles are the loader's own.
    unsafe {
        call(zeInit { flags: ze_init_flags_t(0) })?;
        for driver in list(|count, drivers| zeDriverGet { pCount: count, phDrivers: drivers })? {
            devices.extend(list(|count, devices| zeDeviceGet {
                hDriver: driver,
                pCount: count,
                phDevices: devices,
            })?);
        }
    }
    Ok(devices)
}

fn name(device: ze_device_handle_t) -> Outcome<String> {
    let blank = ze_device_properties_t { stype: ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, ..Default::default() };
    // SAFETY: the driver listed this device.
    unsafe { fill(blank, |place| zeDeviceGetProperties { hDevice: device, pDeviceProperties: place }) }
        .map(|properties| text(&properties.name))
}

fn print_group(out: &mut impl Write, group: &metrics::Group, schema: &Schema) -> Result<()> {
    // SAFETY: the driver listed this group.
    let metrics = unsafe { group.metrics() }.map_err(|failure| {
        anyhow!("cannot list the metrics of {} ({})", group.name, failure.describe(schema))
    })?;
    writeln!(out, "\n{}: {}", Printable(&group.name), Printable(&group.description))?;
    let width = metrics.iter().map(|metric| metric.name.len()).max().unwrap_or(0);
    for metric in &metrics {
        let [name, unit, description] =
            [&metric.name, &metric.unit, &metric.description].map(|text| Printable(text).to_string());
        writeln!(out, "  {name:width$}  {unit:8}  {description}")?;
    }
    Ok(())
}

//! Compiled by a test, against the layer of the widget API.

use wi_tracing::tool::{Embedded, Tracer};
use wi_tracing::*;

unsafe extern "C-unwind" fn weigh(desc: wi_widget_desc_t) -> f64 {
    f64::from(desc.r#type.0) * 1.5
}

unsafe extern "C-unwind" fn forget_all() {}

fn main() {
    let mut table = wi_widget_dditable_t { pfnWeigh: Some(weigh), pfnForgetAll: Some(forget_all), ..Default::default() };
    let _tracer = Tracer::builder()
        .on(|_: &wiWidgetWeigh| "weighed", |_, weight, verb| println!("{verb} {weight}"))
        .on(|_: &wiWidgetForgetAll| "forgot", |_, (), verb| println!("{verb}"))
        .enable(Embedded)
        .unwrap();
    let desc = wi_widget_desc_t { r#type: WI_WIDGET_FLAG_ROUND, self_: wi_value_t { real: 0.0 }, ..Default::default() };
    unsafe {
        assert_eq!(wiGetWidgetProcAddrTable(0x1_0002, &mut table), WI_RESULT_OK);
        assert!(table.pfnPolish.is_none());
        assert_eq!(table.pfnWeigh.unwrap()(desc), 1.5);
        table.pfnForgetAll.unwrap()();
        assert_eq!(table.pfnCreate.unwrap()(0, std::ptr::null_mut()), WI_RESULT_UNSUPPORTED);
    }
}

//! What the runtime's proxy looks for in a framework, and a framework in a subscriber.

/// Exports the functions of an XPTI framework and of a subscriber. The `silent` ones only return zero.
#[doc(hidden)]
#[macro_export]
macro_rules! xpti_dispatcher {
    ($dispatcher:path; silent: [$($silent:ident,)*]) => {
        const _: () = {
            use ::std::ffi::{c_char, c_void};

            use $crate::attach::xpti::Report;

            #[unsafe(export_name = "xptiRegisterStream")]
            unsafe extern "C" fn register_stream(name: *const c_char) -> u8 {
                // SAFETY: the runtime passes a C string.
                unsafe { $dispatcher.register_stream(name) }
            }

            /// Older runtimes pass the stream in 16 bits.
            #[unsafe(export_name = "xptiCheckTraceEnabled")]
            extern "C" fn is_enabled(stream: u32) -> bool {
                $dispatcher.is_enabled(stream as u8)
            }

            #[unsafe(export_name = "xptiNotifySubscribers")]
            unsafe extern "C-unwind" fn notify(
                stream: u32,
                kind: u32,
                _: *mut c_void,
                _: *mut c_void,
                _: u64,
                report: *const Report,
            ) -> i32 {
                // SAFETY: the runtime passes its report.
                unsafe { $dispatcher.notify(stream as u8, kind as u16, report) };
                0
            }

            #[unsafe(export_name = "xptiTraceInit")]
            unsafe extern "C" fn subscribe(_: u32, _: u32, _: *const c_char, stream: *const c_char) {
                unsafe extern "C-unwind" fn callback(
                    kind: u16,
                    _: *mut c_void,
                    _: *mut c_void,
                    _: u64,
                    report: *const Report,
                ) {
                    // SAFETY: the framework passes on the runtime's report.
                    unsafe { $dispatcher.on_report(kind, report) };
                }
                // SAFETY: the framework passes a C string.
                unsafe { $dispatcher.subscribe(stream, callback) };
            }

            #[unsafe(export_name = "xptiTraceFinish")]
            extern "C" fn finish() {}

            $(
                #[unsafe(no_mangle)]
                extern "C" fn $silent() -> usize {
                    0
                }
            )*
        };
    };
}

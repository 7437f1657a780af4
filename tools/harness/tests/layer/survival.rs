//! What other people's processes do to a layer. Each program states its case.

use layergen_harness::{Cc, Run, scratch};

use crate::program::{program, source};

macro_rules! cases {
    ($($case:ident),*) => {$(
        #[test]
        fn $case() {
            program(concat!("survival/", stringify!($case), ".c")).run();
        }
    )*};
}

cases!(
    bad_arguments,
    refill,
    from_own_callback,
    waiting_destroy,
    enable_in_flight,
    fork,
    thread_ends,
    no_growth
);

#[test]
fn at_exit() {
    let library = Cc::c(source("survival/farewell.c")).shared(scratch("farewell").join("libfarewell.so"));
    let (threads, keys, rounds) = (2, 2, 4);
    let expected = "key\n".repeat(threads * keys * rounds) + "atexit\nlibrary\n";
    assert_eq!(program("survival/at_exit.c").arg(library).run(), expected);
}

#[test]
fn stress() {
    program("survival/stress.c").arg("2000").run();
}

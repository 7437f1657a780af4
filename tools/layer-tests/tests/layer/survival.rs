//! What other people's processes do to a layer and to the recorder. Each program states its case.

use layer_tests::program::{run_three_ways, source};
use layergen_harness::{Cc, scratch};

macro_rules! cases {
    ($($case:ident),*) => {$(
        #[test]
        fn $case() {
            run_three_ways(concat!("survival/", stringify!($case), ".c"), &[]);
        }
    )*};
}

cases!(
    bad_arguments,
    refill,
    left_calls,
    from_own_callback,
    waiting_destroy,
    one_fence,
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
    assert_eq!(run_three_ways("survival/at_exit.c", &[library.as_ref()]), expected);
}

#[test]
fn stress() {
    run_three_ways("survival/stress.c", &["2000".as_ref()]);
}

#[test]
fn stress_where_membarrier_is_refused() {
    for when in ["before", "after"] {
        run_three_ways("survival/stress.c", &["500".as_ref(), when.as_ref()]);
    }
}

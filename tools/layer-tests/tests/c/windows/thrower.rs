//! A DLL that throws and catches as MSVC's C++ does, which is how a panic travels there.

#[unsafe(no_mangle)]
extern "C-unwind" fn throw() {
    std::panic::resume_unwind(Box::new(()));
}

#[unsafe(no_mangle)]
extern "C" fn catches(body: extern "C-unwind" fn()) -> bool {
    std::panic::catch_unwind(|| body()).is_err()
}

/* Windows 10's bcryptprimitives.dll, as far as Rust's programs need it. Wine 8 lacks it. */
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(void *bytes, SIZE_T length) { return RtlGenRandom(bytes, length); }

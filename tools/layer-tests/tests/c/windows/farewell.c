/* A DLL that calls back as it is unloaded, which it is under the loader lock. */
#include <windows.h>

__declspec(dllexport) void (*farewell)(void);

BOOL WINAPI DllMain(HINSTANCE own, DWORD event, void *reserved) {
    if (event == DLL_PROCESS_DETACH && farewell) farewell();
    return TRUE;
}

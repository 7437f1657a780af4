/* A mistake that the simulated driver lets pass, and Intel's validation layer does not. */
#include <level_zero/ze_api.h>

int main(void) { return zeInit(0) || zeDeviceGetStatus(NULL); }

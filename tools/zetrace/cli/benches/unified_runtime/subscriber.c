// A subscriber to Intel's XPTI framework that does nothing, but ends the process badly if it was never called.
#include <assert.h>
#include <stdint.h>
#include <string.h>

enum { BEGIN = 28, END = 29 };
typedef void Callback(uint16_t, void*, void*, uint64_t, const void*);
uint8_t xptiRegisterStream(const char*);
int xptiRegisterCallback(uint8_t, uint16_t, Callback*);

static int was_called;

static void callback(uint16_t kind, void* parent, void* event, uint64_t instance, const void* call) { was_called = 1; }

void xptiTraceInit(unsigned major, unsigned minor, const char* version, const char* stream) {
    if (strcmp(stream, "ur.call")) return;
    xptiRegisterCallback(xptiRegisterStream(stream), BEGIN, callback);
    xptiRegisterCallback(xptiRegisterStream(stream), END, callback);
}

void xptiTraceFinish(const char* stream) {}

__attribute__((destructor)) static void check(void) { assert(was_called); }

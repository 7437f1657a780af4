/* Short-lived threads, toggles and tracers leave nothing on the heap. */
#include "rig.h"
#include <malloc.h>

static struct tool tool;

static void one_thread(void) { join(spawn(query_once)); }

static void one_toggle(void) {
    disable(&tool);
    enable(&tool);
    query(NULL);
}

static void one_tracer(void) {
    struct tool brief = {0};
    attach(&brief);
    query(NULL);
    detach(&brief);
}

static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int main(void) {
    start();
    attach(&tool);
    action steps[] = {one_thread, one_toggle, one_tracer};
    for (size_t at = 0; at < COUNT(steps); at++) {
        steps[at]();
        size_t before = heap_in_use();
        for (int round = 0; round < 10000; round++) steps[at]();
        /* Under a tenth of a byte a round. */
        CHECK(heap_in_use() < before + 800);
    }
    CHECK(tool.epilogues == 3 * 10001);
    detach(&tool);
}

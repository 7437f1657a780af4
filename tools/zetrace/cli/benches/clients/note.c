// With -DLIBRARY an empty function. Without, a program that prints the thread's nanoseconds for a call of it.
#include "note.h"
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef LIBRARY
int note_put(const char* text, int number) { return 0; }
#else
int main(void) {
    enum { CALLS = 1000000 };
    char* text = strdup("a string in the heap");
    struct timespec began, ended;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
    for (int call = 0; call < CALLS; call++) note_put(text, call);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ended);
    printf("%f\n", ((ended.tv_sec - began.tv_sec) * 1e9 + ended.tv_nsec - began.tv_nsec) / CALLS);
}
#endif

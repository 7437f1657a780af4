/* What every C test shares. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Uses _exit, since it may run during exit. */
#define CHECK(condition)                                                      \
    do {                                                                      \
        if (!(condition)) {                                                   \
            fprintf(stderr, "%s:%d: %s: failed: %s\n", __FILE__, __LINE__,    \
                    __func__, #condition);                                    \
            fflush(stdout);                                                   \
            _exit(1);                                                         \
        }                                                                     \
    } while (0)

#define OK(call) CHECK((call) == 0)
#define COUNT(array) (sizeof(array) / sizeof *(array))

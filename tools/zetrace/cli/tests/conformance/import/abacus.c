#include "abacus.h"
#include <errno.h>
#include <stdarg.h>
#include <string.h>

struct abacus { char name[16]; };
static abacus only;

int abacus_open(const char* name, abacus_material material, abacus** made) {
    if (material != ABACUS_JADE) return errno = errno == EDOM ? EBUSY : EINVAL, ABACUS_JAMMED;
    strncpy(only.name, name, sizeof only.name - 1);
    *made = &only;
    return ABACUS_OK;
}
int abacus_close(abacus* it) { return it == &only ? ABACUS_OK : ABACUS_JAMMED; }
const char* abacus_name(abacus* it) { return it->name; }
int abacus_twice(int number) { return 2 * number; }
int abacus_four_times(int number) { return abacus_twice(abacus_twice(number)); }
int abacus_apply(int (*visit)(int), int number) { return visit(number) + 1; }
abacus_row abacus_mix(abacus_row row, float a, int b, int c, int d, int e, int f, int g, double h) {
    return (abacus_row){row.weight + a + h, row.beads + b + c + d + e + f + g, "mixed"};
}
int abacus_sum(int count, ...) {
    va_list numbers;
    va_start(numbers, count);
    int sum = 0;
    while (count--) sum += va_arg(numbers, int);
    va_end(numbers);
    return sum;
}
long double abacus_exact(void) { return 0.5L; }

int first_edition(void) { return 1; }
int second_edition(void) { return 2; }
__asm__(".symver first_edition, abacus_edition@ABACUS_1\n.symver second_edition, abacus_edition@@ABACUS_2");

// With -DLIBRARY, the library. Without, a program that prints what each function gives.
#include "shapes.h"
#include <stdio.h>

#ifdef LIBRARY
bool shape_truth(bool value) { return value << 8; }
long shape_bits(struct bits value) { return value.low + value.negative + value.wide; }
int shape_tight(const struct tight* value) { return value->x; }
int shape_tight_value(struct tight value) { return value.x; }
long shape_roomy(struct roomy value) { return value.a + value.c; }
int shape_aligned(int before, struct aligned value) { return before + value.first; }
int shape_either(struct either value) { return value.rest; }
float shape_point(struct point value) { return value.x + value.y; }
int shape_grid(const struct grid* value) { return value->cells[1][2]; }
int shape_odd(const struct odd* value) { return value->count; }
int shape_stat(struct shape_stat* value) { return value->size = 9; }
float shape_vector(four value) { return value[0] + value[3]; }
int shape_rows(int rows[][3], pair* pairs, int (*print)(const char*, ...)) { return rows[1][0]; }
int shape_list(const char* format, va_list arguments) { return va_arg(arguments, int); }
int shape_labelled(int x) { return x + 1; }
long shape_renamed(long x) { return x + 2; }
#undef shape_renamed
int shape_renamed(int x) { return x + 3; }
bool shape_twin(bool value) { return value; }
int __attribute__((ms_abi)) shape_foreign(int x) { return x; }
int shape_fixed(const int values[3], int ends[2]) { return ends[0] = values[0], ends[1] = values[2]; }
int shape_counted(const int* values, int count) { return values[count - 1]; }
int shape_atom(const char* name, bool only) { return *name; }
int shape_disputed(double x) { return x; }
int shape_undeclared(void) { return 0; }
#else
static void show(double value) { printf("%.0f\n", value); }

static int list(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    return shape_list(format, arguments);
}

// GCC 12 crashes on this call in a function that realigns its stack.
__attribute__((noinline)) static int call_foreign(void) { return shape_foreign(3); }

int main(void) {
    int rows[2][3] = {{1, 2, 3}, {4, 5, 6}}, ends[2] = {0};
    show(shape_truth(1)), show(shape_bits((struct bits){5, -9, 1ull << 39}));
    show(shape_tight(&(struct tight){1, 1000, 7})), show(shape_tight_value((struct tight){1, 1000, 7}));
    show(shape_roomy((struct roomy){1, 20, 30, 40})), show(shape_aligned(1, (struct aligned){64}));
    show(shape_either((struct either){.kind = 1, .half = 2, .rest = 3})), show(shape_point((struct point){{1}, 2}));
    show(shape_grid(&(struct grid){{{1, 2, 3}, {4, 5, 6}}})), show(shape_odd(&(struct odd){0.5, 8}));
    show(shape_stat(&(struct shape_stat){0})), show(shape_vector((four){1, 2, 3, 4})), show(shape_rows(rows, 0, printf));
    show(list("%d", 77)), show(shape_labelled(1)), show(shape_renamed(1)), show(shape_twin(2)), show(call_foreign());
    show(shape_fixed(rows[1], ends)), show(shape_counted(rows[1], 3)), show(shape_atom("WHOLE", 0)), show(shape_disputed(5));
}
#endif

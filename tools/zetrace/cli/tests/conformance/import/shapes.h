// What real headers have, and C's usual rules or Rust do not cover.
#include <stdarg.h>

typedef int bool;
struct bits { unsigned low : 3; int : 2; int negative : 7; unsigned long long wide : 40; };
struct tight { char tag; int x __attribute__((packed)); long y; };
struct __attribute__((packed)) roomy { char tag; long a, b, c; };
struct aligned { _Alignas(64) int first; };
struct either { int kind; union { int whole; struct { short half, rest; }; }; };
struct point { union { float x, u; }; float y; };
struct grid { short cells[2][3]; };
struct odd { long double exact; int count; };
struct shape_stat { int size; };
typedef float four __attribute__((vector_size(16)));
typedef double pair[2];

bool shape_truth(bool value);
long shape_bits(struct bits value);
int shape_tight(const struct tight* value);
int shape_tight_value(struct tight value);
long shape_roomy(struct roomy value);
int shape_aligned(int before, struct aligned value);
int shape_either(struct either value);
float shape_point(struct point value);
int shape_grid(const struct grid* value);
int shape_odd(const struct odd* value);
int shape_stat(struct shape_stat* value);
float shape_vector(four value);
int shape_rows(int rows[][3], pair* pairs, int (*print)(const char*, ...));
int shape_list(const char* format, va_list arguments);
int shape_labelled(int x) __asm__("shape_other_name");
int shape_renamed(int x);
long shape_renamed_v2(long x);
#define shape_renamed shape_renamed_v2
[[nodiscard]] extern __typeof__(shape_truth) shape_twin;
int __attribute__((ms_abi)) shape_foreign(int x);
int shape_fixed(const int values[3], int ends[2]);
int shape_counted(const int* values, int count);
int shape_atom(const char*, bool);
#ifdef __clang__
int shape_disputed(long x);
#else
int shape_disputed(double x);
#endif

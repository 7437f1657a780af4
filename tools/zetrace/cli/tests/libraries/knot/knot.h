// A library with all that makes wrapping hard.
typedef int (*knot_step)(int);

int knot_twice(int x);
int knot_four_times(int x);
int knot_pass(knot_step step, int x);
int knot_negate(int x);
int knot_is_own(knot_step step);
int knot_finds_itself(void);
int knot_edition(void);
int knot_chosen(void);
double knot_sum(const char* kinds, ...);
int knot_each(knot_step step, int a, int b, int c, int d, int e, int f, double g, ...);
void* knot_find(const char* name);
int knot_find_version(const char* name, int version, void** found);
int knot_scale(int x);
long knot_scale_v2(long x, long by);
// Only `knot_find` has it.
int knot_hidden(int x);
extern knot_step knot_steps[1];

// A library with what makes wrapping hard: versions, calls to itself, callbacks, errno and awkward signatures.
#include <stddef.h>

#define ABACUS_OK 0
#define ABACUS_JAMMED 1
#define ABACUS_DONE 2

typedef struct abacus abacus;
typedef enum { ABACUS_WOOD, ABACUS_JADE = 7 } abacus_material;
typedef struct { double weight; long beads; char label[16]; } abacus_row;

int abacus_open(const char* name, abacus_material material, abacus** made);
int abacus_close(abacus* it);
const char* abacus_name(abacus* it);
int abacus_twice(int number);
int abacus_four_times(int number);
int abacus_apply(int (*visit)(int), int number);
abacus_row abacus_mix(abacus_row row, float a, int b, int c, int d, int e, int f, int g, double h);
int abacus_edition(void);
int abacus_sum(int count, ...);
long double abacus_exact(void);
static inline int abacus_one(void) { return 1; }

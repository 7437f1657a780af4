// Checks every answer of the library, and never closes what it opens.
#include "abacus.h"
#include <assert.h>
#include <errno.h>
#include <string.h>

static int visit(int number) { return abacus_twice(number); }

int main(void) {
    abacus* it;
    errno = EDOM;
    assert(abacus_open("plain", ABACUS_WOOD, &it) == ABACUS_JAMMED && errno == EBUSY);
    assert(abacus_open("a \"fine\" one", ABACUS_JADE, &it) == ABACUS_OK && errno == EBUSY);
    assert(!strcmp(abacus_name(it), "a \"fine\" one"));
    assert(abacus_four_times(3) == 12 && abacus_apply(visit, 4) == 9);
    abacus_row row = abacus_mix((abacus_row){0.5, 100, "top"}, 1, 2, 3, 4, 5, 6, 7, 8);
    assert(row.weight == 9.5 && row.beads == 127);
    assert(abacus_sum(2, 20, 22) == 42 && abacus_exact() == 0.5L);
    assert(abacus_edition() == 2);
}

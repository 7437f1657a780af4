/* Programs that are hard to time, chosen by name. Each prints only what tracing must not change. */
#define _GNU_SOURCE
#include "traps/endings.h"
#include "traps/events.h"
#include "traps/lists.h"
#include "traps/refusals.h"
#include "traps/tools.h"

int main(int argc, char **argv) {
  for (int i = 0; argc == 2 && i < trap_count; i++)
    if (!strcmp(argv[1], traps[i].name)) {
      start();
      traps[i].run();
      finish();
      return 0;
    }
  fputs("usage: traps NAME\n", stderr);
  return 2;
}

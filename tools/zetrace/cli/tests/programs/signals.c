/* Counts the signals of one number that arrive, after sending one to "group", to "parent" or to "each" process. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t seen;
static void note(int signal) { seen++; }

int main(int argc, char **argv) {
  int number = atoi(argv[2]);
  signal(number, note);
  kill(strcmp(argv[1], "group") ? getppid() : 0, number);
  if (!strcmp(argv[1], "each")) {
    /* As a batch system does: the parent, and then each of the parent's children. */
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", getppid(), getppid());
    FILE *children = fopen(path, "r");
    for (int child; fscanf(children, "%d", &child) == 1;) kill(child, number);
  }
  while (!seen) usleep(1000);
  for (int i = 0; i < 20; i++) usleep(10000);
  printf("%d\n", seen);
}

/* Uses early.c: linked, or opened by the name in the first argument. Prints the layers that are mapped. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static int show(struct dl_phdr_info *library, size_t size, void *unused) {
  if (strstr(library->dlpi_name, "_layer.so")) puts(library->dlpi_name);
  return 0;
}

int main(int argc, char **argv) {
  int mode = RTLD_NOW | (argc > 2 ? RTLD_DEEPBIND : 0);
  int (*use)(void) = dlsym(argc > 1 ? dlopen(argv[1], mode) : RTLD_DEFAULT, "use_level_zero");
  return dl_iterate_phdr(show, NULL) || use();
}

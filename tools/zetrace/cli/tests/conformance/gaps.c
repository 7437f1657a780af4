/* Links one function of a later API, and looks up another, and one whose slot is in doubt in API 1.11. */
#define _GNU_SOURCE
#include <dlfcn.h>

int zeInit(int), zeKernelForetell(void);

int main(int count, char **arguments) {
  void *early = dlsym(RTLD_DEFAULT, "zeModuleForetell");
  if (count > 1) {
    /* Starts our layer as a loader of that version would. */
    static void *table[64];
    int (*fill)(int, void *) = dlsym(dlopen("libze_validation_layer.so.1", RTLD_NOW), "zeGetKernelExpProcAddrTable");
    if (fill(0x1000b, table)) return 1;
  } else if (zeInit(0)) {
    return zeKernelForetell();
  }
  return !early || !dlsym(RTLD_DEFAULT, "zeKernelGetBinaryExp");
}

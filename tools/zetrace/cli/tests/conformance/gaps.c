/* Links one function of API 1.18, and looks up another, and one whose slot is in doubt in API 1.11. */
#define _GNU_SOURCE
#include <dlfcn.h>

int zeInit(int), zeKernelGetModuleHandle(void *, void *);

int main(int count, char **arguments) {
  void *early = dlsym(RTLD_DEFAULT, "zeModuleGetDeviceHandle");
  if (count > 1) {
    /* Starts our layer as a loader of that version would. */
    static void *table[64];
    int (*fill)(int, void *) = dlsym(dlopen("libze_validation_layer.so.1", RTLD_NOW), "zeGetKernelExpProcAddrTable");
    if (fill(0x1000b, table)) return 1;
  } else if (zeInit(0)) {
    return zeKernelGetModuleHandle(0, 0);
  }
  return !early || !dlsym(RTLD_DEFAULT, "zeKernelGetBinaryExp");
}

/* A mistake that the simulated driver lets pass, and Intel's validation layer does not. An argument switches that on. */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  if (argc > 1) setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 0);
  uint32_t one = 1;
  ze_driver_handle_t driver;
  ze_context_handle_t context;
  if (zeInit(0) || zeDriverGet(&one, &driver)) return 1;
  printf("%#x\n", zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC, NULL, 0x7000}, &context));
}

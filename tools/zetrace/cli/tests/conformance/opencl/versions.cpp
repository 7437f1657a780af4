// With -DDRIVER, an ICD whose cl_khr_command_buffer has the version in $VERSION, and the parameters that go with it.
// Otherwise its client. The function has twelve parameters from 0.9.5 on, and eleven before.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using word = unsigned long;
using old_copy = cl_int (*)(word, word, word, word, word, word, word, cl_uint, word, word, word);
using new_copy = cl_int (*)(word, word, word, word, word, word, word, word, cl_uint, word, word, word);
static const word WIDE = 0x123400000000;
static cl_version version() { return strtoul(getenv("VERSION"), 0, 0); }
static bool is_old() { return version() < CL_MAKE_VERSION(0, 9, 5); }

#ifdef DRIVER
struct _cl_platform_id { cl_icd_dispatch *dispatch; };
static cl_icd_dispatch dispatch;
static _cl_platform_id platform = {&dispatch};

static cl_int copy_old(word a, word, word, word, word, word, word g, cl_uint count, word i, word j, word k) {
  if (!a) throw 7;
  return g == WIDE + 7 && count == 8 && i == WIDE + 9 && j == WIDE + 10 && k == WIDE + 11 ? 0 : CL_INVALID_VALUE;
}
static cl_int copy_new(word a, word b, word, word d, word e, word f, word g, word h, cl_uint count, word j, word k, word l) {
  return copy_old(a, b, d, e, f, g, h, count, j, k, l);
}

static cl_int answer(const void *bytes, size_t size, void *value, size_t *needed) {
  if (needed) *needed = size;
  if (value) memcpy(value, bytes, size);
  return CL_SUCCESS;
}
static cl_int platform_info(cl_platform_id, cl_platform_info what, size_t, void *value, size_t *needed) {
  const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 3.0 test";
  return answer(text, strlen(text) + 1, value, needed);
}
static cl_int device_info(cl_device_id, cl_device_info what, size_t, void *value, size_t *needed) {
  cl_name_version all[] = {{1, "cl_khr_other"}, {version(), "cl_khr_command_buffer"}};
  return what == CL_DEVICE_EXTENSIONS_WITH_VERSION && version() ? answer(all, sizeof all, value, needed) : CL_INVALID_VALUE;
}
static cl_int platforms(cl_uint, cl_platform_id *found, cl_uint *count) {
  if (found) *found = &platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}
static cl_int devices(cl_platform_id, cl_device_type, cl_uint room, cl_device_id *found, cl_uint *count) {
  return platforms(room, (cl_platform_id *)found, count);
}
static void *look_up(cl_platform_id, const char *name) {
  if (!strcmp(name, "clCommandCopyBufferKHR")) return is_old() ? (void *)copy_old : (void *)copy_new;
  if (!strcmp(name, "clGetPlatformInfo")) return (void *)platform_info;
  return strcmp(name, "clIcdGetPlatformIDsKHR") ? nullptr : (void *)platforms;
}

void *clGetExtensionFunctionAddress(const char *name) {
  dispatch.clGetPlatformInfo = platform_info;
  dispatch.clGetDeviceIDs = devices;
  dispatch.clGetDeviceInfo = device_info;
  dispatch.clGetExtensionFunctionAddressForPlatform = look_up;
  return look_up(nullptr, name);
}
#else
static cl_int copy(void *function, word first) {
  if (is_old()) return ((old_copy)function)(first, 2, 3, 4, 5, 6, WIDE + 7, 8, WIDE + 9, WIDE + 10, WIDE + 11);
  return ((new_copy)function)(first, 2, 0, 3, 4, 5, 6, WIDE + 7, 8, WIDE + 9, WIDE + 10, WIDE + 11);
}

int main() {
  cl_platform_id platform;
  if (clGetPlatformIDs(1, &platform, 0)) return 2;
  void *function = clGetExtensionFunctionAddressForPlatform(platform, "clCommandCopyBufferKHR");
  for (int round = 0; round < 2; round++) {
    try {
      printf("%d ", copy(function, 1));
      copy(function, 0);
    } catch (int thrown) {
      printf("%d ", thrown);
    }
  }
}
#endif

/* Has intel-pti print its records. Its wheel has no header, so fields are read by their offsets.
   It is C because intel-pti may hold a lock around these callbacks, and Python would need its own. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int ptiViewSetCallbacks(void (*)(unsigned char **, size_t *), void (*)(unsigned char *, size_t, size_t));
int ptiViewGetNextRecord(unsigned char *, size_t, char **);
int ptiViewGetApiIdName(uint32_t, uint32_t, const char **);
int ptiViewEnable(uint32_t), ptiViewDisable(uint32_t), ptiFlushAllViews(void);

enum { KERNEL = 1, DRIVER_CALL = 3, RUNTIME_CALL = 6, COPY = 8, FILL = 9 };
static const uint32_t views[] = {KERNEL, DRIVER_CALL, COPY, FILL, RUNTIME_CALL};
static const char *const memories[] = {"system", "host", "device", "shared"};

#define U32(offset) (*(uint32_t *)(record + offset))
#define U64(offset) (*(uint64_t *)(record + offset))

static void provide(unsigned char **buffer, size_t *size) { *buffer = malloc(*size = 1 << 20); }

static void print(unsigned char *buffer, size_t size, size_t used) {
  const char *name;
  for (char *record = NULL; ptiViewGetNextRecord(buffer, used, &record) == 0;) {
    if (U32(0) == DRIVER_CALL && ptiViewGetApiIdName(U32(24), U32(28), &name) == 0)
      printf("{\"type\":\"call\",\"function\":\"%s\"}\n", name);
    if (U32(0) == RUNTIME_CALL && ptiViewGetApiIdName(U32(24), U32(28), &name) == 0)
      printf("{\"type\":\"runtime\",\"function\":\"%s\"}\n", name);
    if (U32(0) == KERNEL)
      printf("{\"type\":\"kernel\",\"name\":\"%s\",\"duration_ns\":%lu}\n", (char *)U64(24), U64(112) - U64(104));
    if (U32(0) == COPY)
      printf("{\"type\":\"copy\",\"from\":\"%s\",\"to\":\"%s\",\"bytes\":%lu,\"duration_ns\":%lu}\n",
             memories[U32(8) % 4], memories[U32(12) % 4], U64(120), U64(104) - U64(96));
    if (U32(0) == FILL)
      printf("{\"type\":\"fill\",\"to\":\"%s\",\"bytes\":%lu,\"duration_ns\":%lu}\n",
             memories[U32(4) % 4], U64(112), U64(96) - U64(88));
  }
  free(buffer);
}

int start(void) {
  int failure = ptiViewSetCallbacks(provide, print);
  for (int i = 0; i < 5; i++) failure |= ptiViewEnable(views[i]);
  return failure;
}

int stop(void) {
  int failure = 0;
  for (int i = 0; i < 5; i++) failure |= ptiViewDisable(views[i]);
  return failure | ptiFlushAllViews() | fflush(stdout);
}

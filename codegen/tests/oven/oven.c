/* With LIBRARY, the library. Without, a program that calls it, and that frees too early if it has an argument. */
#include <stdlib.h>

struct shape { unsigned rows, columns; };
void *ovOpen(void), *ovKnead(const struct shape *shape), ovDiscard(void *dough);
int ovClose(void *tray), ovBake(void *tray, void *dough, void *bell), ovListen(void *bell);
unsigned ovIsHot(void *tray);

#ifdef LIBRARY
static int opened, listened;
void *ovOpen(void) { return opened++ ? NULL : &opened; }
int ovClose(void *tray) { return 0; }
void *ovKnead(const struct shape *shape) { return malloc(shape->rows * shape->columns * 4); }
void ovDiscard(void *dough) { free(dough); }
int ovBake(void *tray, void *dough, void *bell) { return dough ? 7 : -22; }
int ovListen(void *bell) { return listened++ ? 0 : 2; }
unsigned ovIsHot(void *tray) { return !!tray; }
#else
int main(int argc, char **argv) {
  void *tray = ovOpen(), *dough = ovKnead(&(struct shape){16, 32});
  ovOpen(), ovIsHot(tray), ovIsHot(NULL), ovBake(tray, NULL, NULL), ovBake(tray, dough, &argc);
  if (argc > 1) ovDiscard(dough);
  while (ovListen(&argc)) continue;
  if (argc == 1) ovDiscard(dough);
  return ovClose(tray);
}
#endif

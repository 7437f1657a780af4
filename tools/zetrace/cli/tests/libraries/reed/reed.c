#include "reed.h"

int reed_add(int a, int b) { return a + b; }
int reed_texts(const char *a, const char *b, const char *c, const char *d, const char *e, const char *f, const char *g,
               const char *h) {
    return a == b && c == d && e == f && g == h;
}
int reed_text(const char *text) { return text != 0; }
int reed_walk(const struct reed_node *node) { return node != 0; }
int reed_visit(int (*visit)(int), int id) { return visit(id) + 1; }

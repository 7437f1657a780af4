/* A library whose calls are made from awkward places. */
struct reed_node {
    const char *label;
    const struct reed_node *next;
};

int reed_add(int a, int b);
int reed_texts(const char *a, const char *b, const char *c, const char *d, const char *e, const char *f, const char *g,
               const char *h);
int reed_text(const char *text);
int reed_walk(const struct reed_node *node);
int reed_visit(int (*visit)(int), int id);

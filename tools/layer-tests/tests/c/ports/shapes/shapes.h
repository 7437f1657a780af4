/* Functions whose arguments and results travel differently on each system. */
#include <stdint.h>

typedef struct { float x, y; } pair;
typedef struct { uint8_t red, green, blue; } colour;
typedef struct { double sides[3]; } box;
typedef struct { long count; int rest; } tally;

void shapeForget(float scale, int count);
double shapeMix(float a, int b, double c, long d, float e, double f);
pair shapeSwap(pair both);
colour shapeDim(colour own, tally by);
box shapeGrow(float by, box own);

typedef struct {
    void (*forget)(float scale, int count);
    double (*mix)(float a, int b, double c, long d, float e, double f);
    pair (*swap)(pair both);
    colour (*dim)(colour own, tally by);
    box (*grow)(float by, box own);
} shape_table;

/* The C side of spec/widget.yml, written by hand. */
#include <stdint.h>

#define WI_LONGEST_NAME 16
#define WI_GREETING "hello"

typedef enum { WI_RESULT_OK, WI_RESULT_UNSUPPORTED = 0x10, WI_RESULT_LATE, WI_RESULT_BUSY } wi_result_t;
typedef uint32_t wi_widget_flags_t;
enum { WI_WIDGET_FLAG_ROUND = 1, WI_WIDGET_FLAG_SHINY = 1 << 4, WI_WIDGET_FLAG_LOUD = 1 << 5 };

typedef struct wi_widget *wi_widget_handle_t;
union wi_value_t {
    double real;
    uint8_t bytes[3];
};
typedef struct wi_widget_desc wi_widget_desc_t;
typedef void (*wi_visitor_t)(const wi_widget_desc_t *desc);
struct wi_widget_desc {
    char name[WI_LONGEST_NAME];
    wi_widget_flags_t type;
    union wi_value_t self;
    wi_widget_desc_t *pNext;
    wi_visitor_t gen;
};

wi_result_t wiWidgetCreate(uint32_t count, wi_widget_handle_t *phWidgets);
wi_result_t wiWidgetPolish(wi_widget_handle_t hWidget, const char cloth[8]);
double wiWidgetWeigh(wi_widget_desc_t type);

/* wiWidgetForgetAll has no prototype. */
struct wi_widget_dditable_t {
    wi_result_t (*pfnCreate)(uint32_t, wi_widget_handle_t *);
    void (*pfnForgetAll)(void);
    double (*pfnWeigh)(wi_widget_desc_t);
    wi_result_t (*pfnPolish)(wi_widget_handle_t, const char *);
};

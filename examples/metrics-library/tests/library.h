// The interface as a C client sees it, written apart from the YAML.
#include <stdint.h>

typedef struct { void* data; } Handle;
typedef struct { uint32_t api, gen; } ClientType;
typedef uint32_t Create(const void* data, Handle* handle);
typedef uint32_t Use(Handle handle);

typedef struct {
    uint32_t (*GetParameter)(uint32_t parameter, uint8_t* type, void* value);
    uint32_t (*CommandBufferGet)(const void* data);
    uint32_t (*CommandBufferGetSize)(const void* data, uint32_t size[2]);
    Create* QueryCreate;
    Use* QueryDelete;
    Create* OverrideCreate;
    Use* OverrideDelete;
    Create* MarkerCreate;
    Use* MarkerDelete;
    Create* ConfigurationCreate;
    uint32_t (*ConfigurationActivate)(Handle handle, const void* data);
    Use* ConfigurationDeactivate;
    Use* ConfigurationDelete;
    uint32_t (*GetData)(void* data);
} Interface;

typedef struct { void *client_data, *client_callbacks; Interface* api; } ContextCreateData;

uint32_t ContextCreate_1_0(ClientType client, ContextCreateData* data, Handle* handle);
uint32_t ContextDelete_1_0(Handle handle);

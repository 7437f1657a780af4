// Stands in for the real library. Each slot returns its own position, plus one, if its arguments arrived.
#include "library.h"

#define IS(pointer, value) ((uintptr_t)(pointer) == (value))
#define CREATE(name, code) \
    static uint32_t name(const void* data, Handle* handle) { handle->data = (void*)0x40; return IS(data, 0xda) * code; }
#define USE(name, code) static uint32_t name(Handle handle) { return IS(handle.data, 0x40) * code; }

static uint32_t parameter(uint32_t which, uint8_t* type, void* value) { *type = 9; return which == 7 && IS(value, 0xda); }
static uint32_t get(const void* data) { return IS(data, 0xda) * 2; }
static uint32_t get_size(const void* data, uint32_t size[2]) { size[1] = 64; return IS(data, 0xda) * 3; }
CREATE(query_create, 4) USE(query_delete, 5)
CREATE(override_create, 6) USE(override_delete, 7)
CREATE(marker_create, 8) USE(marker_delete, 9)
CREATE(configuration_create, 10)
static uint32_t activate(Handle handle, const void* data) { return (IS(handle.data, 0x40) && IS(data, 0xda)) * 11; }
USE(deactivate, 12) USE(configuration_delete, 13)
static uint32_t get_data(void* data) { return IS(data, 0xda) * 14; }

static uint32_t get_other_data(void* data) { return IS(data, 0xda) * 16; }

// Each generation of GPU has a table of its own.
uint32_t ContextCreate_1_0(ClientType client, ContextCreateData* data, Handle* handle) {
    if (client.api != 5 || client.gen > 13) return 12;
    *data->api = (Interface){parameter, get, get_size, query_create, query_delete, override_create, override_delete,
                             marker_create, marker_delete, configuration_create, activate, deactivate,
                             configuration_delete, client.gen == 12 ? get_data : get_other_data};
    handle->data = (void*)0xc0;
    return 0;
}

uint32_t ContextDelete_1_0(Handle handle) { return !IS(handle.data, 0xc0); }

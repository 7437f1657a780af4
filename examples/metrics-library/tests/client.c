// Calls both exports and every slot, in the table's order, while a second context has another table.
#include "library.h"
#include <assert.h>

int main(void) {
    Interface api = {0}, other_api = {0};
    ContextCreateData create = {0, 0, &api};
    Handle context, other, handle;
    void* data = (void*)0xda;
    uint8_t type = 0;
    uint32_t size[2] = {0};

    uint32_t refusal = ContextCreate_1_0((ClientType){5, 99}, &create, &context);
    assert(!api.GetParameter);
    if (refusal != 12) return (int)refusal;
    assert(ContextCreate_1_0((ClientType){5, 12}, &create, &context) == 0);
    assert(ContextCreate_1_0((ClientType){5, 13}, &(ContextCreateData){0, 0, &other_api}, &other) == 0);
    assert(other_api.GetData(data) == 16);
    assert(api.GetParameter(7, &type, data) == 1 && type == 9);
    assert(api.CommandBufferGet(data) == 2);
    assert(api.CommandBufferGetSize(data, size) == 3 && size[1] == 64);
    assert(api.QueryCreate(data, &handle) == 4 && api.QueryDelete(handle) == 5);
    assert(api.OverrideCreate(data, &handle) == 6 && api.OverrideDelete(handle) == 7);
    assert(api.MarkerCreate(data, &handle) == 8 && api.MarkerDelete(handle) == 9);
    assert(api.ConfigurationCreate(data, &handle) == 10 && api.ConfigurationActivate(handle, data) == 11);
    assert(api.ConfigurationDeactivate(handle) == 12 && api.ConfigurationDelete(handle) == 13);
    assert(api.GetData(data) == 14);
    assert(ContextDelete_1_0(context) == 0 && ContextDelete_1_0(other) == 0);
}

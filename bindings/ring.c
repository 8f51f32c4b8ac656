// Upload rings.
#include "call.h"
#include "fault.h"
#include "object.h"
#include "open.h"
#include "options.h"
#include "types.h"

#include <string.h>

#define RING TYPE_BIT(CHURN_RING)

enum { DEFAULT_MERGE_GAP = 16 };

static const field ring_fields[] = {
    PLAIN_FIELD(churn_ring_desc, name, text),
    FIELD(churn_ring_desc, "usage", usage, flags, .names = churn_usage_names, .mask = CHURN_BUFFER_USAGES),
    FIELD(churn_ring_desc, "residency", residency, name, .names = churn_residency_names),
    PLAIN_FIELD(churn_ring_desc, alignment, size),
    PLAIN_FIELD(churn_ring_desc, slots, count),
    {0},
};

static const field persistent_fields[] = {PLAIN_FIELD(churn_ring_desc, record_size, size),
                                          PLAIN_FIELD(churn_ring_desc, merge_gap, offset),
                                          {.more = ring_fields}};

static int create_ring(lua_State *L, const field *fields) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    churn_ring_desc desc = {.residency = CHURN_UPLOAD, .merge_gap = DEFAULT_MERGE_GAP};
    read_options(&c, 2, "a ring's description", fields, &desc);
    if (fields == persistent_fields && !desc.record_size)
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "a persistent ring needs a record_size");
    proxy *made = churn_lua_new_object(&c, CHURN_RING, desc.name);
    made->usage = desc.usage ? desc.usage : CHURN_STORAGE;
    made->residency = desc.residency;
    churn_lua_check(&c, churn_create_ring(c.dev->resources, &desc, &made->binding.object));
    return 1;
}

static int device_upload_buffer(lua_State *L) {
    return create_ring(L, ring_fields);
}

static int device_persistent_upload_buffer(lua_State *L) {
    return create_ring(L, persistent_fields);
}

static churn_ring_info ring_info(const call *c) {
    churn_ring_info info;
    churn_lua_check(c, churn_describe_ring(c->dev->resources, c->self->binding.object, &info));
    return info;
}

static int ring_begin(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    churn_ring_info info = ring_info(&c);
    if (!info.record_size && !lua_isnil(L, 2))
        churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "ring:begin: only a persistent ring takes a count");
    uint64_t count = !info.record_size ? 0 : unsigned_argument(L, 2, "count");
    churn_lua_check(&c, churn_ring_begin(c.dev->resources, c.self->binding.object, count));
    return 0;
}

static int ring_push(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    size_t size;
    const char *bytes = churn_lua_string(L, 2, "bytes", &size);
    uint64_t offset;
    churn_lua_check(&c, churn_ring_push(c.dev->resources, c.self->binding.object, bytes, size, &offset));
    lua_pushinteger(L, (lua_Integer)offset);
    return 1;
}

// Scripts count records from 1, and the core from 0. A number below 1 wraps around, so it is out of bounds.
static uint64_t record_argument(lua_State *L) {
    return (uint64_t)churn_lua_integer(L, 2, "the record", LUA_MININTEGER, LUA_MAXINTEGER) - 1;
}

static int ring_set(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    uint64_t record = record_argument(L);
    size_t size;
    const char *bytes = churn_lua_string(L, 3, "bytes", &size);
    churn_lua_check(&c, churn_ring_set(c.dev->resources, c.self->binding.object, record, bytes, size));
    return 0;
}

static int ring_set_all(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    size_t size;
    const char *bytes = churn_lua_string(L, 2, "bytes", &size);
    churn_lua_check(&c, churn_ring_set_all(c.dev->resources, c.self->binding.object, bytes, size));
    return 0;
}

static void push_record(const call *c, uint64_t record) {
    const void *bytes;
    uint64_t size;
    churn_lua_check(c, churn_ring_get(c->dev->resources, c->self->binding.object, record, &bytes, &size));
    lua_pushlstring(c->L, bytes, size);
}

static int ring_get(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    push_record(&c, record_argument(L));
    return 1;
}

static int ring_items(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    uint64_t count = ring_info(&c).count;
    lua_newtable(L);
    for (uint64_t record = 0; record < count; record++) {
        push_record(&c, record);
        lua_rawseti(L, -2, (lua_Integer)record + 1);
    }
    return 1;
}

static int ring_upload(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    churn_lua_check(&c, churn_ring_upload(c.dev->resources, c.self->binding.object));
    return 0;
}

// Scripts ask for a view in every frame, so it is no object of the core, and needs no release.
static int ring_view(lua_State *L) {
    call c = churn_lua_begin(L, RING);
    proxy *made = churn_lua_new_object(&c, CHURN_VIEW, NULL);
    churn_lua_check(&c, churn_ring_binding(c.dev->resources, c.self->binding.object, &made->binding));
    return 1;
}

// The proxy is kept until the ring grows into a new buffer, so that `ring.buffer == ring.buffer`.
static int push_buffer(const call *c, churn_handle buffer) {
    lua_State *L = c->L;
    lua_getiuservalue(L, 1, SLOT_CACHED);
    const proxy *known = churn_lua_to_proxy(L, -1);
    if (!buffer || (known && known->binding.object == buffer)) return 1;
    proxy *made = churn_lua_new_child(L, CHURN_BUFFER);
    made->binding = (churn_binding){.object = buffer, .size = churn_content_size(c->dev->resources, buffer)};
    made->usage = c->self->usage;
    made->residency = c->self->residency;
    lua_getiuservalue(L, 1, SLOT_NAME);
    lua_setiuservalue(L, -2, SLOT_NAME);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, SLOT_CACHED);
    return 1;
}

static int ring_index(lua_State *L) {
#define NUMBER(name)                                                                                         \
    { #name, offsetof(churn_ring_info, name) }
    static const struct {
        const char *key;
        size_t offset;
    } numbers[] = {NUMBER(buffer),
                   NUMBER(offset),
                   NUMBER(stride),
                   NUMBER(slots),
                   NUMBER(capacity),
                   NUMBER(count),
                   NUMBER(last_upload_bytes),
                   NUMBER(last_upload_regions),
                   NUMBER(alignment),
                   NUMBER(record_size)};
    const char *key = churn_lua_method_or_key(L);
    if (!key) return 1;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (strcmp(numbers[i].key, key) != 0) continue;
        call c = churn_lua_begin(L, RING);
        churn_ring_info info = ring_info(&c);
        if (numbers[i].offset == offsetof(churn_ring_info, buffer)) return push_buffer(&c, info.buffer);
        lua_pushinteger(L, (lua_Integer) * (const uint64_t *)((const char *)&info + numbers[i].offset));
        return 1;
    }
    return churn_lua_object_field(L, key);
}

void churn_lua_open_ring(lua_State *L) {
    static const api_function device_methods[] = {
        {"upload_buffer", device_upload_buffer, "description"},
        {"persistent_upload_buffer", device_persistent_upload_buffer, "description"},
        {0},
    };
    static const api_function methods[] = {
        {"begin", ring_begin, "count"},     {"push", ring_push, "bytes"}, {"set", ring_set, "i, bytes"},
        {"set_all", ring_set_all, "bytes"}, {"get", ring_get, "i"},       {"items", ring_items, ""},
        {"upload", ring_upload, ""},        {"view", ring_view, ""},      {0},
    };
    churn_lua_add_methods(L, TYPE_BIT(TYPE_DEVICE), device_methods);
    churn_lua_add_methods(L, RING, methods);
    churn_lua_add_metamethod(L, RING, "__index", ring_index);
}

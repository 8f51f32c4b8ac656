// Queues and their timelines.
#include "call.h"
#include "open.h"
#include "options.h"
#include "types.h"

#include <string.h>

#define QUEUE TYPE_BIT(TYPE_QUEUE)

static int queue_wait_for(lua_State *L) {
    call c = churn_lua_begin(L, QUEUE);
    churn_queue other = object_argument(&c, 2, QUEUE, "the queue to wait for")->queue;
    churn_lua_check(&c,
                    churn_wait_for(c.dev->queues, c.self->queue, other, unsigned_argument(L, 3, "value")));
    return 0;
}

static int queue_wait(lua_State *L) {
    call c = churn_lua_begin(L, QUEUE);
    churn_lua_check(&c, churn_wait(c.dev->queues, c.self->queue, unsigned_argument(L, 2, "value")));
    return 0;
}

static int queue_completed(lua_State *L) {
    call c = churn_lua_begin(L, QUEUE);
    uint64_t value;
    churn_lua_check(&c, churn_completed(c.dev->queues, c.self->queue, &value));
    lua_pushinteger(L, (lua_Integer)value);
    return 1;
}

static int queue_submitted(lua_State *L) {
    call c = churn_lua_begin(L, QUEUE);
    lua_pushinteger(L, (lua_Integer)churn_submitted(c.dev->queues, c.self->queue));
    return 1;
}

static int queue_set_latency(lua_State *L) {
    call c = churn_lua_begin(L, QUEUE);
    uint32_t low = index_argument(L, 2, "frames"), high = lua_isnil(L, 3) ? low : index_argument(L, 3, "hi");
    churn_lua_check(&c, churn_set_latency(c.dev->queues, c.self->queue, low, high));
    return 0;
}

static int queue_index(lua_State *L) {
    const char *key = churn_lua_method_or_key(L);
    if (key)
        lua_pushstring(L, strcmp(key, "name") == 0 ? churn_queue_names[churn_lua_check_self(L, QUEUE)->queue]
                                                   : NULL);
    return 1;
}

void churn_lua_open_queue(lua_State *L) {
    static const api_function methods[] = {
        {"wait_for", queue_wait_for, "other, value"},
        {"wait", queue_wait, "value"},
        {"completed", queue_completed, ""},
        {"submitted", queue_submitted, ""},
        {"set_latency", queue_set_latency, "frames, hi"},
        {0},
    };
    churn_lua_add_methods(L, QUEUE, methods);
    churn_lua_add_metamethod(L, QUEUE, "__index", queue_index);
}

// core.request_log: listens to a device. It measures the means that stats lack, and can keep every request
// and free for player.c.
#include "base/array.h"
#include "open.h"
#include "proxy.h"
#include "step.h"
#include "table.h"
#include "userdata.h"

#include <string.h>

#define LOG_TYPE "vkchurn.request_log"

// What is known of a step beyond what a replay needs.
typedef struct {
    churn_site site;
    uint32_t pool;     // the number of the call that made the script's pool, or 0
    uint32_t freed_at; // the index of a request's free, or 0
} step_origin;

// What holds a slot of the device's handles.
typedef struct {
    churn_handle handle;
    uint32_t number; // a request's index, or the number of the call that made a pool
} slot_holder;

typedef struct {
    double reserved, used;
    uint64_t count;
} sample_sums;

typedef struct {
    const device_proxy *device;
    churn_listener listener;
    bool keeps_steps, out_of_memory;
    sample_sums at_frames, at_changes;
    uint64_t served, bytes_served, refused;
    uint64_t waiting_size; // of the last request, until it is served

    ARRAY(step) steps;
    ARRAY(step_origin) origins; // by step
    ARRAY(char) names;
    ARRAY(slot_holder) holders; // by slot
    size_t waiting_step;
    uint32_t calls;
} request_log;

// ---- Keeping steps. These are false if the host is out of memory. ----

static bool add_step(request_log *log, step made, step_origin origin) {
    return log->steps.count < UINT32_MAX && array_push(&log->steps, made) &&
           array_push(&log->origins, origin);
}

static bool set_holder(request_log *log, churn_handle handle, uint32_t number) {
    while (log->holders.count <= churn_slot(handle))
        if (!array_push(&log->holders, (slot_holder){0})) return false;
    log->holders.items[churn_slot(handle)] = (slot_holder){handle, number};
    return true;
}

static const slot_holder *find_holder(const request_log *log, churn_handle handle) {
    if (!handle || churn_slot(handle) >= log->holders.count) return NULL;
    const slot_holder *holder = &log->holders.items[churn_slot(handle)];
    return holder->handle == handle ? holder : NULL;
}

static bool keep_request(request_log *log, const churn_request_info *request, churn_site site) {
    size_t name_size = request->name ? strlen(request->name) + 1 : 0;
    if (log->names.count + name_size >= UINT32_MAX || !array_reserve(&log->names, name_size)) return false;
    step made = {.type = STEP_REQUEST,
                 .size = request->size,
                 .slot = churn_slot(request->handle),
                 .name = name_size ? (uint32_t)log->names.count + 1 : 0,
                 .residency = (uint8_t)request->residency,
                 .alignment_log2 = (uint8_t)__builtin_ctzll(request->alignment),
                 .image = request->image,
                 .dedicated = request->dedicated,
                 .pinned = request->pinned,
                 .spill = request->spill};
    if (name_size) memcpy(log->names.items + log->names.count, request->name, name_size);
    log->names.count += name_size;

    const slot_holder *pool = find_holder(log, request->pool);
    log->waiting_step = log->steps.count;
    return add_step(log, made, (step_origin){.site = site, .pool = pool ? pool->number : 0});
}

// A request that is made again after a refusal may get another handle, so the handle is taken from here.
static bool keep_placement(request_log *log, churn_handle handle) {
    log->steps.items[log->waiting_step].slot = churn_slot(handle);
    return set_holder(log, handle, (uint32_t)log->waiting_step);
}

static bool keep_free(request_log *log, churn_handle handle) {
    const slot_holder *holder = find_holder(log, handle);
    if (!holder) return true;
    log->origins.items[holder->number].freed_at = (uint32_t)log->steps.count;
    return add_step(log, (step){.type = STEP_FREE, .slot = churn_slot(handle)}, (step_origin){0});
}

// ---- The listener ----

static void take_sample(const request_log *log, sample_sums *sums) {
    const churn_usage_stats *now = &churn_running_stats(log->device->core->ledger)->total;
    sums->reserved += (double)now->reserved;
    sums->used += (double)now->used;
    sums->count++;
}

static bool hear(request_log *log, const churn_event *event) {
    switch (event->type) {
    case CHURN_EVENT_REQUESTED:
        // Asking again for what was just refused is still one request.
        if (log->waiting_size == event->request.size) return true;
        log->refused += log->waiting_size != 0;
        log->waiting_size = event->request.size;
        return !log->keeps_steps || keep_request(log, &event->request, event->site);
    case CHURN_EVENT_PLACED:
        take_sample(log, &log->at_changes);
        if (!log->waiting_size) return true;
        log->served++;
        log->bytes_served += log->waiting_size;
        log->waiting_size = 0;
        return !log->keeps_steps || keep_placement(log, event->range.handle);
    case CHURN_EVENT_FREED:
        take_sample(log, &log->at_changes);
        return !log->keeps_steps || keep_free(log, event->range.handle);
    case CHURN_EVENT_FRAME_BEGUN:
        // The start of a frame is the end of the one before.
        if (event->frame > 1) take_sample(log, &log->at_frames);
        return !log->keeps_steps || add_step(log, (step){.type = STEP_FRAME}, (step_origin){0});
    default: return true;
    }
}

static void on_event(void *context, const churn_event *event) {
    request_log *log = context;
    log->out_of_memory = log->out_of_memory || !hear(log, event);
}

// ---- Methods ----

static request_log *check_log(lua_State *L) {
    request_log *log = luaL_checkudata(L, 1, LOG_TYPE);
    if (log->out_of_memory) luaL_error(L, "not enough memory to keep the run's requests");
    return log;
}

static void set_sums(lua_State *L, const char *key, sample_sums sums) {
    lua_createtable(L, 0, 3);
    set_number(L, "reserved", sums.reserved);
    set_number(L, "used", sums.used);
    set_integer(L, "count", sums.count);
    lua_setfield(L, -2, key);
}

static int log_totals(lua_State *L) {
    const request_log *log = check_log(L);
    lua_createtable(L, 0, 5);
    set_sums(L, "at_frames", log->at_frames);
    set_sums(L, "at_changes", log->at_changes);
    set_integer(L, "served", log->served);
    set_integer(L, "bytes_served", log->bytes_served);
    set_integer(L, "refused", log->refused + (log->waiting_size != 0));
    return 1;
}

// log:add_call(pool): calls are numbered from 1. `pool` is what the call made, if that is a pool.
static int log_add_call(lua_State *L) {
    request_log *log = check_log(L);
    const proxy *pool = churn_lua_to_proxy(L, 2);
    log->calls++;
    log->out_of_memory = !add_step(log, (step){.type = STEP_CALL}, (step_origin){0}) ||
                         (pool && !set_holder(log, pool->binding.object, log->calls));
    return 0;
}

// log:pack(classify) gives the steps and the names as two strings. For each request it calls
// classify(name, file, line, size, image, residency, dedicated, pool, lifetime), which returns its class.
// The lifetime is a share of the run.
static int log_pack(lua_State *L) {
    request_log *log = check_log(L);
    const churn_device *dev = log->device->core;
    luaL_argcheck(L, dev, 1, "the device is closed");
    size_t count = log->steps.count;
    for (size_t i = 0; i < count; i++) {
        step *each = &log->steps.items[i];
        const step_origin *origin = &log->origins.items[i];
        if (each->type != STEP_REQUEST) continue;
        lua_pushvalue(L, 2);
        lua_pushstring(L, each->name ? log->names.items + each->name - 1 : NULL);
        lua_pushstring(L, origin->site.file ? churn_source_path(dev->sink, origin->site.file) : NULL);
        lua_pushinteger(L, origin->site.line);
        lua_pushinteger(L, (lua_Integer)each->size);
        lua_pushboolean(L, each->image);
        lua_pushstring(L, churn_residency_names[each->residency]);
        lua_pushboolean(L, each->dedicated);
        lua_pushinteger(L, origin->pool);
        lua_pushnumber(L, (double)((origin->freed_at ? origin->freed_at : count) - i) / (double)count);
        lua_call(L, 9, 1);
        each->class = (uint32_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    lua_pushlstring(L, (const char *)log->steps.items, count * sizeof(step));
    lua_pushlstring(L, log->names.items, log->names.count);
    return 2;
}

static int log_collect(lua_State *L) {
    request_log *log = luaL_checkudata(L, 1, LOG_TYPE);
    if (log->device->core) churn_stop_listening(log->device->core->ledger, &log->listener);
    array_free(&log->steps);
    array_free(&log->origins);
    array_free(&log->names);
    array_free(&log->holders);
    return 0;
}

// core.request_log(dev, keeps_steps)
static int new_log(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"totals", log_totals}, {"add_call", log_add_call}, {"pack", log_pack}, {"__gc", log_collect}, {0}};
    const churn_device *dev = churn_lua_device(L, 1);
    bool keeps_steps = lua_toboolean(L, 2);
    request_log *log = lua_newuserdatauv(L, sizeof *log, 1);
    *log = (request_log){
        .device = lua_touserdata(L, 1), .keeps_steps = keeps_steps, .listener = {on_event, log}};
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    set_methods(L, LOG_TYPE, methods);
    churn_listen(dev->ledger, &log->listener);
    return 1;
}

void churn_lua_open_log(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"request_log", new_log}, {0}}, 0);
}

// Opening and closing a device, its frames, and the reports on it.
#include "allocator.h"
#include "call.h"
#include "fault.h"
#include "gpu.h"
#include "open.h"
#include "options.h"
#include "profile.h"
#include "result.h"
#include "signature.h"
#include "table.h"
#include "types.h"

#define DEVICE TYPE_BIT(TYPE_DEVICE)

typedef struct {
    churn_device_desc device;
    churn_gpu_desc gpu;
    churn_profile profile;
    bool profile_given;
    unsigned barriers, flush, uninitialized, timing;
} open_options;

static const field open_fields[] = {
    FIELD(open_options, "profile", profile, profile, .given = offsetof(open_options, profile_given)),
    // scripts/vkchurn/allocator/ reads these, and leaves a vkchurn.AllocatorSource in the first.
    {.key = "allocator", .read = churn_lua_read_by_caller},
    {.key = "allocator_options", .read = churn_lua_read_by_caller},
    {.key = "vma_build", .read = churn_lua_read_by_caller},
    {.key = "audit", .read = churn_lua_read_by_caller},
    NAMED_FIELD(open_options, "block_size", device.block_size, size),
    NAMED_FIELD(open_options, "max_memory", device.max_memory, size),
    NAMED_FIELD(open_options, "frames_in_flight", device.frames_in_flight, count),
    FIELD(open_options, "barriers", barriers, name, .names = (const char *const[]){"auto", "manual", NULL}),
    FIELD(open_options, "flush", flush, name, .names = (const char *const[]){"auto", "manual", NULL}),
    FIELD(open_options, "uninitialized", uninitialized, name,
          .names = (const char *const[]){"allow", "fail", NULL}),
    FIELD(open_options, "timing", timing, name, .names = (const char *const[]){"scripted", "real", NULL}),
    NAMED_FIELD(open_options, "seed", device.seed, seed),
    MORE_FIELDS(open_options, gpu, churn_lua_gpu_fields),
};

// Puts the new device first on the stack.
static device_proxy *new_device(lua_State *L) {
    device_proxy *device = (device_proxy *)churn_lua_new_proxy(L, TYPE_DEVICE);
    lua_insert(L, 1);
    device->base.device = device;
    lua_newtable(L);
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        churn_lua_new_child(L, TYPE_QUEUE)->queue = queue;
        lua_setfield(L, -2, churn_queue_names[queue]);
    }
    set_integer(L, "frame", 0);
    lua_setiuservalue(L, 1, SLOT_FIELDS);
    lua_newtable(L);
    lua_setiuservalue(L, 1, SLOT_HANDLERS);
    return device;
}

static int open_device(lua_State *L) {
    churn_lua_refuse_in_finalizer(L);
    open_options options = {.device.seed = 1};
    churn_lua_read_options(&(reader){L, NULL}, 1, "the device's options", open_fields, &options);
    options.device.profile = options.profile_given ? &options.profile : NULL;
    options.device.manual_barriers = options.barriers;
    options.device.manual_flushes = options.flush;
    options.device.fail_uninitialized = options.uninitialized;
    options.device.real_timing = options.timing;

    churn_gpu *gpu = churn_lua_gpu(L, &options.gpu);
    lua_settop(L, 1);
    device_proxy *device = new_device(L);
    if (churn_lua_raw_field(L, 2, "allocator") == LUA_TTABLE)
        options.device.allocator = churn_lua_attach_allocator(L, options.device.block_size);
    lua_settop(L, 1);
    churn_fault fault;
    device->core = churn_open(gpu, &options.device, &fault);
    if (!device->core) churn_lua_raise(L, NULL, &fault);
    device->lua_bytes_at_open = churn_lua_heap_bytes(L);
    return 1;
}

// Gives false if the allocator or the validation layer reported something as the device closed.
static bool close_core(device_proxy *device, churn_fault *fault) {
    churn_device *dev = device->core;
    device->core = NULL;
    bool clean = !dev || churn_close(dev, fault);
    churn_plugin_unload(&device->plugin);
    return clean;
}

static int device_close(lua_State *L) {
    device_proxy *device = churn_lua_check_self(L, DEVICE)->device;
    if (!device->core) return 0;
    churn_lua_refuse_in_finalizer(L);
    churn_lua_refuse_in_allocator(L, device);
    if (device->scope) churn_lua_fail(L, CHURN_INVALID_STATE, "a move handler cannot close the device");
    churn_fault fault;
    bool clean = close_core(device, &fault);
    lua_pushnil(L);
    lua_setiuservalue(L, 1, SLOT_HANDLERS);
    if (device->broken) {
        lua_getiuservalue(L, 1, SLOT_FATAL_FAULT);
        return lua_error(L);
    }
    if (!clean) churn_lua_raise(L, NULL, &fault);
    return 0;
}

static int device_collect(lua_State *L) {
    device_proxy *device = churn_lua_check_self(L, DEVICE)->device;
    if (!device->scope) close_core(device, &(churn_fault){0});
    return 0;
}

static int device_next_frame(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    if (c.self->device->scope) churn_lua_fail(L, CHURN_INVALID_STATE, "a move handler cannot start a frame");
    bool started = churn_next_frame(c.dev->queues);
    lua_getiuservalue(L, 1, SLOT_FIELDS);
    set_integer(L, "frame", churn_frame(c.dev->sink));
    churn_lua_check(&c, started);
    lua_pushinteger(L, churn_frame(c.dev->sink));
    return 1;
}

static int device_end_frame(lua_State *L) {
    const device_proxy *device = churn_lua_check_self(L, DEVICE)->device;
    churn_lua_refuse_in_allocator(L, device);
    if (device->core) churn_end_frame(device->core->queues);
    return 0;
}

static int device_wait_idle(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_lua_check(&c, churn_wait_idle(c.dev->queues));
    return 0;
}

static void set_spread(lua_State *L, const char *key, churn_spread spread) {
    lua_newtable(L);
    set_number(L, "median", spread.median);
    set_number(L, "p99", spread.p99);
    set_number(L, "max", spread.max);
    lua_setfield(L, -2, key);
}

static int device_timings(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_timings timings;
    churn_lua_check(&c, churn_get_timings(c.dev->queues, &timings));
    lua_newtable(L);
    set_spread(L, "cpu", timings.cpu);
    set_spread(L, "gpu", timings.gpu);
    lua_createtable(L, (int)timings.count, 0);
    for (uint32_t i = 0; i < timings.count; i++) {
        churn_frame_time time = churn_time_of(c.dev->queues, timings.first + i);
        lua_createtable(L, 0, 3);
        set_integer(L, "frame", timings.first + i);
        set_number(L, "cpu_ms", time.cpu_ms);
        set_number(L, "gpu_ms", time.gpu_ms);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "frames");
    return 1;
}

static int device_info(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    const churn_profile *profile = churn_ledger_profile(c.dev->ledger);
    churn_lua_push_gpu_info(L, churn_gpu_describe(c.dev->gpu));
    churn_lua_push_profile(L, profile);
    lua_setfield(L, -2, "profile");
    lua_newtable(L);
    for (churn_residency residency = 0; residency < CHURN_RESIDENCIES; residency++) {
        int type = churn_residency_type(churn_ledger_profile(c.dev->ledger), residency);
        if (type < 0) continue;
        lua_newtable(L);
        set_integer(L, "memory_type", (uint64_t)type);
        set_integer(L, "memory_heap", profile->types[type].heap);
        set_flags(L, "flags", profile->types[type].flags, churn_memory_flag_names);
        lua_setfield(L, -2, churn_residency_names[residency]);
    }
    lua_setfield(L, -2, "residencies");
    return 1;
}

static int device_measure(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_bandwidth bandwidth;
    churn_lua_check(&c,
                    churn_measure(c.dev, churn_lua_name(L, 2, "residency", churn_residency_names, UINT32_MAX),
                                  &bandwidth));
    lua_newtable(L);
    if (bandwidth.cpu_write > 0) {
        set_number(L, "cpu_write", bandwidth.cpu_write);
        set_number(L, "cpu_read", bandwidth.cpu_read);
    }
    set_number(L, "gpu_read", bandwidth.gpu_read);
    return 1;
}

static int device_check(lua_State *L) {
    call c = churn_lua_begin(L, DEVICE);
    churn_lua_check(&c, churn_check_invariants(c.dev));
    return 0;
}

void churn_lua_open_device(lua_State *L) {
    static const api_function methods[] = {
        {"close", device_close, ""},
        {"next_frame", device_next_frame, ""},
        {"end_frame", device_end_frame, ""},
        {"wait_idle", device_wait_idle, ""},
        {"timings", device_timings, ""},
        {"info", device_info, ""},
        {"measure", device_measure, "residency"},
        {"check", device_check, ""},
        {0},
    };
    churn_lua_set_functions(L, (const api_function[]){{"open", open_device, "options"}, {0}});
    churn_lua_add_methods(L, DEVICE, methods);
    churn_lua_add_metamethod(L, DEVICE, "__index", churn_lua_index_fields);
    churn_lua_add_metamethod(L, DEVICE, "__gc", device_collect);
    churn_lua_close_with(L, DEVICE, "close");
}

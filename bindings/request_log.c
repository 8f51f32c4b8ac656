// core.request_log: listens to a device. It measures the means that stats lack, and can add every request,
// free and frame to a recording.
#include "open.h"
#include "proxy.h"
#include "recording.h"
#include "table.h"

#define LOG_TYPE "vkchurn.request_log"

typedef struct {
    double reserved, used;
    uint64_t count;
} sample_sums;

typedef struct {
    const device_proxy *device;
    churn_listener listener;
    churn_recording *recording; // or NULL
    sample_sums at_frames, at_changes;
    uint64_t served, bytes_served, refused;
    uint64_t waiting_size; // of the last request, until it is served
    uint64_t waiting_call; // its number in the recording
} request_log;

// An id is used again once its object is gone, and 0 is none.
static uint32_t id_of(churn_handle handle) {
    return handle ? churn_slot(handle) + 1 : 0;
}

// ---- The listener ----

static churn_call call_for(const request_log *log, const churn_request_info *request, churn_site site) {
    return (churn_call){.type = request->image ? CHURN_CALL_IMAGE : CHURN_CALL_BUFFER,
                        .id = id_of(request->handle),
                        .block = id_of(request->pool),
                        .size = request->size,
                        .alignment = request->alignment,
                        .residency = request->residency,
                        .memory_types = request->memory_type_bits,
                        .memory_type = request->memory_type,
                        .traits = CHURN_CALL_OWN_RESIDENCY | (request->dedicated ? CHURN_CALL_DEDICATED : 0) |
                                  (request->pinned ? CHURN_CALL_PINNED : 0) |
                                  (request->spill ? CHURN_CALL_SPILL : 0) |
                                  (request->maps_briefly ? CHURN_CALL_MAPS_BRIEFLY : 0),
                        .name = request->name,
                        .site = site.file ? churn_source_path(log->device->core->sink, site.file) : NULL,
                        .line = site.line};
}

static void on_request(request_log *log, const churn_event *event) {
    // Asking again for what was just refused is still one request, though it may come with another handle.
    bool is_retry = log->waiting_size == event->request.size;
    log->refused += log->waiting_size && !is_retry;
    log->waiting_size = event->request.size;
    if (!log->recording) return;
    churn_call request = call_for(log, &event->request, event->site);
    if (is_retry) {
        churn_recording_replace(log->recording, log->waiting_call, &request);
    } else {
        log->waiting_call = churn_recording_add(log->recording, &request);
    }
}

static void take_sample(const request_log *log, sample_sums *sums) {
    const churn_usage_stats *now = &churn_running_stats(log->device->core->ledger)->total;
    sums->reserved += (double)now->reserved;
    sums->used += (double)now->used;
    sums->count++;
}

static void on_event(void *context, const churn_event *event) {
    request_log *log = context;
    switch (event->type) {
    case CHURN_EVENT_REQUESTED: on_request(log, event); break;
    case CHURN_EVENT_PLACED:
        take_sample(log, &log->at_changes);
        log->served += log->waiting_size != 0;
        log->bytes_served += log->waiting_size;
        log->waiting_size = 0;
        break;
    case CHURN_EVENT_FREED:
        take_sample(log, &log->at_changes);
        if (log->recording)
            churn_recording_add(log->recording,
                                &(churn_call){CHURN_CALL_DESTROY, .id = id_of(event->range.handle)});
        break;
    case CHURN_EVENT_FRAME_BEGUN:
        // The start of a frame is the end of the one before.
        if (event->frame > 1) take_sample(log, &log->at_frames);
        if (log->recording) churn_recording_add(log->recording, &(churn_call){CHURN_CALL_FRAMES, .size = 1});
        break;
    default: break;
    }
}

// ---- Methods ----

// log:totals(by_frames): the means are over the ends of the frames, or else over the requests and frees.
static int log_totals(lua_State *L) {
    const request_log *log = luaL_checkudata(L, 1, LOG_TYPE);
    const sample_sums *sums = lua_toboolean(L, 2) ? &log->at_frames : &log->at_changes;
    lua_newtable(L);
    set_number(L, "mean_reserved", sums->count ? sums->reserved / (double)sums->count : 0);
    set_number(L, "mean_used", sums->count ? sums->used / (double)sums->count : 0);
    set_integer(L, "served", log->served);
    set_integer(L, "bytes_served", log->bytes_served);
    set_integer(L, "refused", log->refused + (log->waiting_size != 0));
    return 1;
}

// log:id_of(pool): what the recording has as the `block` of that pool's requests.
static int log_id_of(lua_State *L) {
    const proxy *pool = churn_lua_to_proxy(L, 2);
    lua_pushinteger(L, pool ? id_of(pool->binding.object) : 0);
    return 1;
}

static int log_collect(lua_State *L) {
    request_log *log = luaL_checkudata(L, 1, LOG_TYPE);
    if (log->device->core) churn_stop_listening(log->device->core->ledger, &log->listener);
    return 0;
}

// core.request_log(dev, recording?). The caller must not close the recording.
static int new_log(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"totals", log_totals}, {"id_of", log_id_of}, {"__gc", log_collect}, {0}};
    const churn_device *dev = churn_lua_device(L, 1);
    churn_recording *recording = lua_isnoneornil(L, 2) ? NULL : churn_lua_recording(L, 2);
    lua_settop(L, 2);
    request_log *log = lua_newuserdatauv(L, sizeof *log, 2);
    *log = (request_log){.device = lua_touserdata(L, 1), .recording = recording, .listener = {on_event, log}};
    for (int held = 1; held <= 2; held++) {
        lua_pushvalue(L, held);
        lua_setiuservalue(L, -2, held);
    }
    set_methods(L, LOG_TYPE, methods);
    churn_listen(dev->ledger, &log->listener);
    return 1;
}

void churn_lua_open_log(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"request_log", new_log}, {0}}, 0);
}

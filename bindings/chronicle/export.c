#include "export.h"

#include "base/math.h"

#include <math.h>
#include <string.h>

chronicle *chronicle_find(lua_State *L) {
    churn_lua_device(L, 1);
    lua_pushvalue(L, 1);
    lua_rawget(L, CHRONICLES);
    chronicle *self = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return self;
}

chronicle *chronicle_check(lua_State *L) {
    chronicle *self = chronicle_find(L);
    if (!self) churn_lua_fail(L, CHURN_INVALID_STATE, "the device has no chronicle: call watch() first");
    if (self->stopped) luaL_error(L, "not enough memory for the device's chronicle");
    return self;
}

// Rounded to a tenth of a microsecond, which keeps files short.
static void push_ms(lua_State *L, double ms) {
    lua_pushnumber(L, round(ms * 1e4) / 1e4);
}

// Leaves the key out for a time that is not known.
static void set_ms(lua_State *L, const char *key, double ms) {
    if (ms < 0) return;
    push_ms(L, ms);
    lua_setfield(L, -2, key);
}

void chronicle_set_block(lua_State *L, const churn_block_info *block, const char *pool_name) {
    set_integer(L, "id", block->id);
    set_integer(L, "size", block->size);
    set_integer(L, "memory_heap", block->memory_heap);
    set_integer(L, "pool", block->pool);
    if (pool_name && !*pool_name)
        lua_pushfstring(L, "pool %I", (lua_Integer)block->pool);
    else
        lua_pushstring(L, pool_name ? pool_name : churn_residency_names[block->residency]);
    lua_setfield(L, -2, "pool_name");
    set_boolean(L, "dedicated", block->dedicated);
}

static void set_peak(lua_State *L, const chronicle *self, size_t kind, const char *bytes_key,
                     const char *moment_key) {
    const peak *highest = &self->samples.peaks[kind];
    set_integer(L, bytes_key, highest->bytes);
    if (highest->bytes) set_integer(L, moment_key, highest->pending ? self->now : highest->moment);
}

int chronicle_totals(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    lua_newtable(L);
    set_integer(L, "frames", self->frame);
    set_peak(L, self, PEAK_USED, "peak_used", "peak_used_moment");
    set_peak(L, self, PEAK_RESERVED, "peak_reserved", "peak_reserved_moment");
    set_integer(L, "steps", self->samples.steps_ended + 1);
    set_integer(L, "passes", self->passes.total);
    set_integer(L, "moves", churn_running_stats(self->dev->ledger)->moves);
    set_integer(L, "bytes_moved", churn_running_stats(self->dev->ledger)->bytes_moved);
    set_integer(L, "submissions", self->submissions);
    set_integer(L, "sample_stride", self->samples.plot_stride);
    set_integer(L, "map_stride", self->samples.map_stride);
    return 1;
}

// ---- Samples, as a list for each quantity ----

// Sets `key` to the list of the uint64_t that each sample has at `offset`.
static void set_column(lua_State *L, const sample_list *samples, const char *key, size_t offset) {
    lua_newtable(L);
    for (size_t i = 0; i < samples->count; i++) {
        uint64_t value;
        memcpy(&value, (const char *)samples->items[i] + offset, sizeof value);
        lua_pushinteger(L, (lua_Integer)value);
        append(L);
    }
    lua_setfield(L, -2, key);
}

// `stats` and `highest` are the offsets in a sample of a churn_usage_stats and of its byte_counts.
static void set_usage(lua_State *L, const sample_list *samples, size_t stats, size_t highest) {
    set_column(L, samples, "used", stats + offsetof(churn_usage_stats, used));
    set_column(L, samples, "reserved", stats + offsetof(churn_usage_stats, reserved));
    set_column(L, samples, "reclaimable", stats + offsetof(churn_usage_stats, reclaimable));
    set_column(L, samples, "largest_free", stats + offsetof(churn_usage_stats, largest_free));
    set_column(L, samples, "blocks", stats + offsetof(churn_usage_stats, blocks));
    set_column(L, samples, "allocations", stats + offsetof(churn_usage_stats, allocations));
    set_column(L, samples, "highest_used", highest + offsetof(byte_counts, used));
    set_column(L, samples, "highest_reserved", highest + offsetof(byte_counts, reserved));
}

static void set_heaps(lua_State *L, const sample_list *samples, const churn_profile *profile) {
    const sample *present = samples->items[samples->count - 1];
    lua_newtable(L);
    for (uint32_t heap = 0; heap < profile->heap_count; heap++) {
        lua_newtable(L);
        set_integer(L, "size", profile->heaps[heap].size);
        set_boolean(L, "device_local", profile->heaps[heap].device_local);
        set_column(L, samples, "budget", offsetof(sample, stats.memory.budgets) + heap * sizeof(uint64_t));
        if (present->stats.memory.heaps[heap].driver_allocations)
            set_usage(L, samples, offsetof(sample, stats.memory.heaps) + heap * sizeof(churn_usage_stats),
                      offsetof(sample, highest.heaps) + heap * sizeof(byte_counts));
        append(L);
    }
    lua_setfield(L, -2, "heaps");
}

int chronicle_samples(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    sample present = chronicle_sample(self, MOMENT_PRESENT, CHURN_ALL_STATS);
    sample_list samples;
    samples_list(&self->samples, &present, &samples);

    lua_newtable(L);
    set_column(L, &samples, "moment", offsetof(sample, moment));
    set_column(L, &samples, "kind", offsetof(sample, kind));
    set_column(L, &samples, "frame", offsetof(sample, frame));
    set_column(L, &samples, "uploaded", offsetof(sample, stats.uploaded));
    set_column(L, &samples, "staging", offsetof(sample, stats.staging));
    set_usage(L, &samples, offsetof(sample, stats.memory.total), offsetof(sample, highest.total));
    set_heaps(L, &samples, churn_ledger_profile(self->dev->ledger));

    lua_newtable(L);
    for (size_t i = 0; i < samples.count; i++) {
        push_ms(L, samples.items[i]->ms);
        append(L);
    }
    lua_setfield(L, -2, "ms");

    lua_newtable(L);
    for (size_t i = 0; i < samples.count; i++) {
        lua_pushboolean(L, samples.on_map[i]);
        append(L);
    }
    lua_setfield(L, -2, "on_map");
    return 1;
}

static void set_frame_times(lua_State *L, churn_device *dev, const sample_list *samples,
                            const churn_timings *timings, bool gpu) {
    const churn_spread *spread = gpu ? &timings->gpu : &timings->cpu;
    lua_newtable(L);
    set_ms(L, "median", spread->median);
    set_ms(L, "p99", spread->p99);
    set_ms(L, "max", spread->max);
    lua_newtable(L);
    uint64_t frame = timings->first, end = frame + timings->count;
    for (size_t i = 0; i < samples->count; i++) {
        double slowest = -1;
        for (; frame <= samples->items[i]->frame && frame < end; frame++) {
            churn_frame_time time = churn_time_of(dev->queues, (uint32_t)frame);
            slowest = fmax(slowest, gpu ? time.gpu_ms : time.cpu_ms);
        }
        push_ms(L, slowest);
        append(L);
    }
    lua_setfield(L, -2, "slowest");
    lua_setfield(L, -2, gpu ? "gpu" : "cpu");
}

int chronicle_frame_times(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    churn_timings timings;
    if (!churn_get_timings(self->dev->queues, &timings) || !timings.count) return 0;
    sample present = chronicle_sample(self, MOMENT_PRESENT, CHURN_ALL_STATS);
    sample_list samples;
    samples_list(&self->samples, &present, &samples);
    lua_newtable(L);
    set_integer(L, "first", timings.first);
    set_frame_times(L, self->dev, &samples, &timings, false);
    // The GPU's time is measured only for a scenario's own lists, and never for an application's.
    if (timings.gpu.max > 0) set_frame_times(L, self->dev, &samples, &timings, true);
    return 1;
}

// ---- Recent frames, work and passes ----

int chronicle_frames(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    lua_newtable(L);
    for (uint64_t n = recent_first(&self->frames); n < self->frames.total; n++) {
        lua_newtable(L);
        set_integer(L, "frame", recent_at(&self->frames, n)->frame);
        set_ms(L, "ms", recent_at(&self->frames, n)->ms);
        append(L);
    }
    return 1;
}

static void push_work(lua_State *L, const chronicle *self, int queue, const work_record *work) {
    lua_newtable(L);
    set_string(L, "queue", churn_queue_names[queue]);
    set_integer(L, "value", work->value);
    set_integer(L, "frame", work->frame);
    set_integer(L, "commands", work->commands);
    set_integer(L, "barriers", work->barriers);
    set_ms(L, "ms", work->ms);
    set_ms(L, "gpu_ms", work->gpu_ms);
    set_ms(L, "known_done_ms", work->known_done_ms);
    set_site(L, self->dev, work->site);
    lua_newtable(L);
    for (int other = 0; other < CHURN_QUEUES; other++)
        if (other != queue && work->after[other])
            set_integer(L, churn_queue_names[other], work->after[other]);
    lua_setfield(L, -2, "after");
}

// work(dev, limit?): the last `limit` submissions of each queue, merged into the order in which they were
// made.
int chronicle_work(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    uint64_t limit = (uint64_t)luaL_optinteger(L, 2, RECENT_WORK);
    uint64_t next[CHURN_QUEUES];
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        next[queue] = self->work[queue].total - min_u64(limit, self->work[queue].kept.count);
    lua_newtable(L);
    for (;;) {
        const work_record *first = NULL;
        int first_queue = 0;
        for (int queue = 0; queue < CHURN_QUEUES; queue++) {
            if (next[queue] == self->work[queue].total) continue;
            const work_record *work = recent_at(&self->work[queue], next[queue]);
            if (first && first->order < work->order) continue;
            first = work;
            first_queue = queue;
        }
        if (!first) return 1;
        next[first_queue]++;
        push_work(L, self, first_queue, first);
        append(L);
    }
}

static void set_moves(lua_State *L, const chronicle *self, const pass_record *pass) {
    lua_newtable(L);
    for (uint64_t n = max_u64(pass->first_move, recent_first(&self->moves));
         n < pass->first_move + pass->listed; n++) {
        const move_record *move = recent_at(&self->moves, n);
        lua_newtable(L);
        set_string(L, "name", *move->name ? move->name : NULL);
        set_integer(L, "size", move->size);
        set_integer(L, "from_block", move->from_block);
        set_integer(L, "from_offset", move->from_offset);
        set_integer(L, "to_block", move->to_block);
        set_integer(L, "to_offset", move->to_offset);
        set_site(L, self->dev, move->site);
        append(L);
    }
    lua_setfield(L, -2, "listed");
}

int chronicle_passes(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    lua_newtable(L);
    for (uint64_t n = recent_first(&self->passes); n < self->passes.total; n++) {
        const pass_record *pass = recent_at(&self->passes, n);
        lua_newtable(L);
        set_integer(L, "number", n + 1);
        set_string(L, "queue", churn_queue_names[pass->queue]);
        set_integer(L, "value", pass->value);
        set_integer(L, "moves", pass->moves);
        set_integer(L, "bytes", pass->bytes);
        set_integer(L, "before", pass->before);
        set_integer(L, "born", pass->life.born);
        set_integer(L, "frame", pass->frame);
        set_integer(L, "blocks_before", pass->blocks_before);
        set_ms(L, "ms", pass->ms);
        if (pass->life.died) {
            set_integer(L, "died", pass->life.died);
            set_integer(L, "end_frame", pass->end_frame);
            set_integer(L, "blocks_after", pass->blocks_after);
            set_ms(L, "end_ms", pass->end_ms);
        }
        set_site(L, self->dev, pass->site);
        set_moves(L, self, pass);
        append(L);
    }
    return 1;
}

// What each line of a script allocated.
int chronicle_lines(lua_State *L) {
    const chronicle *self = chronicle_check(L);
    lua_newtable(L);
    for (uint32_t file = 0; file < self->files.count; file++) {
        for (uint32_t line = 0; line < self->files.items[file].count; line++) {
            const line_total *total = &self->files.items[file].items[line];
            if (!total->count) continue;
            lua_newtable(L);
            set_site(L, self->dev, (churn_site){file, line});
            set_integer(L, "count", total->count);
            set_integer(L, "bytes", total->bytes);
            set_integer(L, "largest", total->largest);
            set_integer(L, "live", total->live);
            set_integer(L, "peak", total->peak);
            append(L);
        }
    }
    return 1;
}

#include "export.h"

#include "base/math.h"

#include <math.h>
#include <string.h>

enum { LINES_LISTED = 50 };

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

void history_set_block(lua_State *L, const churn_block_info *block, const char *pool_name) {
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

void history_push_totals(lua_State *L, const history *self) {
    lua_newtable(L);
    set_integer(L, "frames", self->frame);
    set_integer(L, "peak_used", self->peak_used);
    set_integer(L, "peak_reserved", self->peak_reserved);
    set_integer(L, "passes", self->passes.total);
    set_integer(L, "moves", self->moves_made);
    set_integer(L, "bytes_moved", self->bytes_moved);
    set_integer(L, "submissions", self->submissions);
    set_integer(L, "sample_stride", self->sample_stride);
    set_integer(L, "map_stride", self->spans.stride);
}

// ---- Samples, as a list for each quantity ----

typedef struct {
    const char *key;
    size_t offset; // of a uint64_t in a sample
} column;

static void set_column(lua_State *L, const history *self, const sample *last, column source) {
    lua_createtable(L, (int)self->samples.count + 1, 0);
    for (size_t i = 0; i <= self->samples.count; i++) {
        const sample *row = i < self->samples.count ? &self->samples.items[i] : last;
        uint64_t value;
        memcpy(&value, (const char *)row + source.offset, sizeof value);
        lua_pushinteger(L, (lua_Integer)value);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, source.key);
}

static void set_usage(lua_State *L, const history *self, const sample *last, size_t usage_offset) {
    static const column columns[] = {
        {"used", offsetof(churn_usage_stats, used)},
        {"reserved", offsetof(churn_usage_stats, reserved)},
        {"largest_free", offsetof(churn_usage_stats, largest_free)},
        {"blocks", offsetof(churn_usage_stats, blocks)},
        {"allocations", offsetof(churn_usage_stats, allocations)},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        set_column(L, self, last, (column){columns[i].key, usage_offset + columns[i].offset});
}

static void set_heaps(lua_State *L, const history *self, const sample *last) {
    const churn_profile *profile = churn_device_profile(self->dev);
    lua_newtable(L);
    for (uint32_t heap = 0; heap < profile->heap_count; heap++) {
        lua_newtable(L);
        set_integer(L, "size", profile->heaps[heap].size);
        set_boolean(L, "device_local", profile->heaps[heap].device_local);
        size_t budget = offsetof(sample, stats.budgets) + heap * sizeof(uint64_t);
        set_column(L, self, last, (column){"budget", budget});
        if (last->stats.heaps[heap].driver_allocations)
            set_usage(L, self, last, offsetof(sample, stats.heaps) + heap * sizeof(churn_usage_stats));
        append(L);
    }
    lua_setfield(L, -2, "heaps");
}

static void set_times(lua_State *L, const history *self, const sample *last) {
    lua_createtable(L, (int)self->samples.count + 1, 0);
    for (size_t i = 0; i <= self->samples.count; i++) {
        push_ms(L, i < self->samples.count ? self->samples.items[i].ms : last->ms);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "ms");
}

void history_push_samples(lua_State *L, const history *self) {
    static const column columns[] = {
        {"moment", offsetof(sample, moment)},         {"kind", offsetof(sample, kind)},
        {"frame", offsetof(sample, frame)},           {"uploaded", offsetof(sample, stats.uploaded)},
        {"staging", offsetof(sample, stats.staging)},
    };
    sample last = history_sample(self, MOMENT_LAST);
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        set_column(L, self, &last, columns[i]);
    set_times(L, self, &last);
    set_usage(L, self, &last, offsetof(sample, stats.total));
    set_heaps(L, self, &last);
}

static void set_frame_times(lua_State *L, const history *self, const churn_timings *timings, bool gpu) {
    const churn_spread *spread = gpu ? &timings->gpu : &timings->cpu;
    lua_newtable(L);
    set_ms(L, "median", spread->median);
    set_ms(L, "p99", spread->p99);
    set_ms(L, "max", spread->max);
    lua_newtable(L);
    uint64_t frame = timings->first, end = frame + timings->count;
    for (size_t i = 0; i <= self->samples.count; i++) {
        uint64_t until = i < self->samples.count ? self->samples.items[i].frame : self->frame;
        double slowest = -1;
        for (; frame <= until && frame < end; frame++) {
            churn_frame_time time = churn_time_of(self->dev, (uint32_t)frame);
            slowest = fmax(slowest, gpu ? time.gpu_ms : time.cpu_ms);
        }
        push_ms(L, slowest);
        append(L);
    }
    lua_setfield(L, -2, "slowest");
    lua_setfield(L, -2, gpu ? "gpu" : "cpu");
}

void history_push_frame_times(lua_State *L, const history *self) {
    churn_timings timings;
    if (!churn_get_timings(self->dev, &timings) || !timings.count) {
        lua_pushnil(L);
        return;
    }
    lua_newtable(L);
    set_integer(L, "first", timings.first);
    set_frame_times(L, self, &timings, false);
    set_frame_times(L, self, &timings, true);
}

// ---- Recent frames, work and passes ----

void history_push_frames(lua_State *L, const history *self) {
    lua_newtable(L);
    for (uint64_t n = recent_first(&self->frames); n < self->frames.total; n++) {
        lua_createtable(L, 0, 2);
        set_integer(L, "frame", recent_at(&self->frames, n)->frame);
        set_ms(L, "ms", recent_at(&self->frames, n)->ms);
        append(L);
    }
}

static void push_work(lua_State *L, const history *self, int queue, const work_record *work) {
    lua_createtable(L, 0, 12);
    set_string(L, "queue", churn_queue_names[queue]);
    set_integer(L, "value", work->value);
    set_integer(L, "frame", work->frame);
    set_integer(L, "commands", work->commands);
    set_integer(L, "barriers", work->barriers);
    set_ms(L, "ms", work->ms);
    set_ms(L, "gpu_ms", work->gpu_ms);
    set_ms(L, "learned_ms", work->learned_ms);
    set_site(L, self->dev, work->site);
    lua_newtable(L);
    for (int other = 0; other < CHURN_QUEUES; other++)
        if (other != queue && work->after[other])
            set_integer(L, churn_queue_names[other], work->after[other]);
    lua_setfield(L, -2, "after");
}

// The last `limit` submissions of each queue, merged into the order in which they were made.
void history_push_work(lua_State *L, const history *self, uint64_t limit) {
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
        if (!first) return;
        next[first_queue]++;
        push_work(L, self, first_queue, first);
        append(L);
    }
}

static void set_moves(lua_State *L, const history *self, const pass_record *pass) {
    lua_newtable(L);
    for (uint64_t n = max_u64(pass->first_move, recent_first(&self->moves));
         n < pass->first_move + pass->listed; n++) {
        const move_record *move = recent_at(&self->moves, n);
        lua_createtable(L, 0, 8);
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

void history_push_passes(lua_State *L, const history *self) {
    lua_newtable(L);
    for (uint64_t n = recent_first(&self->passes); n < self->passes.total; n++) {
        const pass_record *pass = recent_at(&self->passes, n);
        lua_newtable(L);
        set_integer(L, "number", n + 1);
        set_string(L, "queue", churn_queue_names[pass->queue]);
        set_integer(L, "value", pass->value);
        set_integer(L, "moves", pass->moves);
        set_integer(L, "bytes", pass->bytes);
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
}

// ---- The lines that held the most memory ----

typedef struct {
    churn_site site;
    line_total total;
} ranked_line;

// Keeps `top` in falling order of peak, and returns its new length.
static size_t rank_line(ranked_line top[LINES_LISTED], size_t count, ranked_line line) {
    size_t at = count;
    for (; at && top[at - 1].total.peak < line.total.peak; at--)
        if (at < LINES_LISTED) top[at] = top[at - 1];
    if (at < LINES_LISTED) top[at] = line;
    return min_u64(count + 1, LINES_LISTED);
}

void history_push_lines(lua_State *L, const history *self) {
    ranked_line top[LINES_LISTED];
    size_t count = 0;
    for (uint32_t file = 0; file < self->files.count; file++) {
        const file_totals *lines = &self->files.items[file];
        for (uint32_t line = 0; line < lines->count; line++)
            if (lines->items[line].count)
                count = rank_line(top, count, (ranked_line){{file, line}, lines->items[line]});
    }
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_newtable(L);
        set_site(L, self->dev, top[i].site);
        set_integer(L, "count", top[i].total.count);
        set_integer(L, "bytes", top[i].total.bytes);
        set_integer(L, "largest", top[i].total.largest);
        set_integer(L, "live", top[i].total.live);
        set_integer(L, "peak", top[i].total.peak);
        append(L);
    }
}

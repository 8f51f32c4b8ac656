#include "collect.h"

#include "base/math.h"
#include "base/stopwatch.h"

#include <string.h>

// Adds an item to a RECENT, over the oldest if it is full. False if the host is out of memory.
#define recent_push(recent, capacity, ...)                                                                   \
    (((recent)->kept.count < (capacity)                                                                      \
          ? array_push(&(recent)->kept, __VA_ARGS__)                                                         \
          : ((recent)->kept.items[(recent)->total % (capacity)] = (__VA_ARGS__), true)) &&                   \
     ++(recent)->total)

// Grows an array with zeroed items until it has one at `index`. False if the host is out of memory.
#define array_extend_to(array, index)                                                                        \
    ((index) < (array)->count ||                                                                             \
     (array_reserve(array, (index) + 1 - (array)->count) &&                                                  \
      (memset((array)->items + (array)->count, 0, ((index) + 1 - (array)->count) * sizeof *(array)->items),  \
       (array)->count = (index) + 1, true)))

static double elapsed_ms(const chronicle *self) {
    return stopwatch_ms() - self->began_ms;
}

// ---- Moments ----
//
// A sample reads the core's stats, which must agree with the events so far. So a moment can end after the
// event that places a range, or before the one that frees it.

sample chronicle_sample(const chronicle *self, moment_kind kind, churn_stats_detail detail) {
    sample taken = {.moment = self->now,
                    .kind = kind,
                    .frame = self->frame,
                    .ms = elapsed_ms(self),
                    .highest = self->samples.highest};
    churn_get_stats(self->dev, detail, &taken.stats);
    if (detail == CHURN_ALL_STATS) return taken;
    taken.stats.memory.total.reclaimable = NOT_MEASURED;
    for (size_t heap = 0; heap < CHURN_MAX_HEAPS; heap++)
        taken.stats.memory.heaps[heap].reclaimable = NOT_MEASURED;
    return taken;
}

// Working out `reclaimable` repacks every range. A run that keeps growing reaches a new peak before most
// frees, and another may have a pass or a refusal in each frame, so only so many landmarks get it.
static churn_stats_detail detail_of_landmark(chronicle *self) {
    self->ranges_repacked += churn_running_stats(self->dev->ledger)->total.allocations;
    return self->ranges_repacked < MAX_RANGES_REPACKED ? CHURN_ALL_STATS : CHURN_QUICK_STATS;
}

static bool end_moment(chronicle *self, moment_kind kind) {
    bool stored, is_sampled_step = is_step(kind) && samples_next_step_is_kept(&self->samples);
    // The first step in a pass is the landmark that shows its moves in flight.
    bool is_landmark = is_step(kind) ? self->pass_needs_step : kind != MOMENT_PEAK;
    if (is_sampled_step || is_landmark || self->samples.has_pending_peak) {
        churn_stats_detail detail = is_sampled_step ? CHURN_ALL_STATS
                                    : is_landmark   ? detail_of_landmark(self)
                                                    : CHURN_QUICK_STATS;
        sample taken = chronicle_sample(self, kind, detail);
        stored = samples_end_moment(&self->samples, kind, &taken) &&
                 (!is_landmark || samples_add_landmark(&self->samples, &taken));
    } else {
        stored = samples_end_moment(&self->samples, kind, NULL);
    }
    self->now++;
    self->is_as_pass_left_it = false;
    if (is_step(kind)) self->pass_needs_step = self->changed = false;
    return stored;
}

// Call this before anything is freed, while the layout is still that of a peak that has just been reached.
static bool keep_pending_peak(chronicle *self) {
    return !self->samples.has_pending_peak || end_moment(self, MOMENT_PEAK);
}

// Before the first frame, each change is a step at first, and then ever fewer are: about 110 in a million.
static bool count_setup_change(chronicle *self) {
    if (self->frame || ++self->setup_changes < self->next_setup_step || !self->changed) return true;
    self->next_setup_step = self->setup_changes + 1 + self->setup_changes / 8;
    return end_moment(self, MOMENT_SETUP);
}

// A frame's start is kept only after a sample or after submitted work. In a trace, a long stretch of frames
// that submit nothing then takes a few slices, and does not push the others out.
static bool frame_begun(chronicle *self, uint32_t frame) {
    bool keep_start =
        samples_next_step_is_kept(&self->samples) || self->submissions != self->submissions_before_frame;
    if (!end_moment(self, self->frame ? MOMENT_FRAME : MOMENT_SETUP)) return false;
    self->frame = frame;
    self->submissions_before_frame = self->submissions;
    return !keep_start || recent_push(&self->frames, RECENT_FRAMES, (frame_start){frame, elapsed_ms(self)});
}

// ---- Ranges and blocks ----

// A script's objects and an application's resources have slots of their own.
static size_t index_of(const churn_range_info *range) {
    return 2 * (size_t)churn_slot(range->handle) + (range->handle >= CHURN_MIRRORED_HANDLE);
}

static object_state *state_of(const chronicle *self, const churn_range_info *range) {
    return &self->objects.items[index_of(range)];
}

lifetime chronicle_lifetime_of(const chronicle *self, const churn_range_info *range) {
    return (lifetime){.born = state_of(self, range)->since};
}

// The flags that stay the same for as long as the object lives.
static unsigned fixed_flags(const churn_range_info *range) {
    return (range->image ? SPAN_IMAGE : 0) | (range->kind == CHURN_HEAP ? SPAN_HEAP : 0) |
           (range->pinned ? SPAN_PINNED : 0);
}

unsigned chronicle_flags_of(const chronicle *self, const churn_range_info *range) {
    bool moving = self && state_of(self, range)->moving;
    unsigned motion = range->leaving ? SPAN_LEAVING : moving ? SPAN_ARRIVING : 0;
    return fixed_flags(range) | motion | (range->retired ? SPAN_RETIRED : 0);
}

static void begin_span(chronicle *self, const churn_range_info *range, bool moving) {
    *state_of(self, range) = (object_state){.since = self->now, .moving = moving};
}

static bool end_span(chronicle *self, const churn_range_info *range, unsigned motion) {
    lifetime life = {state_of(self, range)->since, self->now};
    if (!samples_map_shows(&self->samples, life)) return true;
    if (!spans_add_range(&self->spans, range, fixed_flags(range) | motion, life)) return false;
    spans_keep_in_budget(&self->spans, &self->samples);
    return true;
}

static void note_growth(chronicle *self, uint32_t block) {
    uint32_t heap = spans_find_block(&self->spans, block)->info.memory_heap;
    samples_note_growth(&self->samples, heap, churn_running_stats(self->dev->ledger));
}

static line_total *line_of(const chronicle *self, const churn_range_info *range) {
    return &self->files.items[range->site.file].items[range->site.line];
}

static bool range_placed(chronicle *self, const churn_range_info *range) {
    size_t slot = index_of(range), file = range->site.file, line = range->site.line;
    if (!array_extend_to(&self->objects, slot) || !array_extend_to(&self->files, file) ||
        !array_extend_to(&self->files.items[file], line))
        return false;
    begin_span(self, range, false);
    note_growth(self, range->block);
    self->changed = true;

    line_total *total = line_of(self, range);
    total->count++;
    total->bytes += range->size;
    total->live += range->size;
    total->largest = max_u64(total->largest, range->size);
    total->peak = max_u64(total->peak, total->live);
    return true;
}

static bool range_freed(chronicle *self, const churn_range_info *range) {
    if (!keep_pending_peak(self)) return false;
    self->changed = true;
    line_of(self, range)->live -= range->size;
    return end_span(self, range, 0);
}

static bool block_added(chronicle *self, const churn_block_info *block) {
    samples_note_growth(&self->samples, block->memory_heap, churn_running_stats(self->dev->ledger));
    return spans_add_block(&self->spans, block, self->now);
}

static bool block_freed(chronicle *self, const churn_block_info *block) {
    if (!keep_pending_peak(self)) return false;
    spans_find_block(&self->spans, block->id)->life.died = self->now;
    self->spans.freed_blocks++;
    spans_keep_in_budget(&self->spans, &self->samples);
    return true;
}

// ---- Passes ----

// NULL for a pass that moves nothing, or that began before the chronicle did.
static pass_record *open_pass(chronicle *self) {
    pass_record *last = self->passes.total ? recent_at(&self->passes, self->passes.total - 1) : NULL;
    return last && !last->life.died ? last : NULL;
}

static uint32_t live_blocks(const chronicle *self) {
    return (uint32_t)(self->spans.blocks.count - self->spans.freed_blocks);
}

// The moment before a pass must end now, as the stats count the new places of moves once they are planned.
// A pass that follows another at once shares that moment with it.
static bool pass_planning(chronicle *self) {
    bool shares_moment = self->is_as_pass_left_it;
    self->before_pass = shares_moment ? self->now - 1 : self->now;
    return shares_moment || end_moment(self, MOMENT_BESIDE_PASS);
}

// A job may find nothing to move in every frame, and must not push out the landmarks of real passes.
static void forget_moment_before_pass(chronicle *self) {
    sample_array *landmarks = &self->samples.at_passes;
    bool is_shared = self->passes.total &&
                     recent_at(&self->passes, self->passes.total - 1)->life.died == self->before_pass;
    if (!is_shared && landmarks->count && landmarks->items[landmarks->count - 1].moment == self->before_pass)
        landmarks->count--;
}

static bool pass_begun(chronicle *self, const churn_work_event *event) {
    if (!event->moves) {
        forget_moment_before_pass(self);
        return true;
    }
    self->pass_needs_step = true;
    pass_record pass = {
        .queue = event->queue,
        .value = event->value,
        .moves = event->moves,
        .bytes = event->bytes,
        .first_move = self->moves.total,
        .before = self->before_pass,
        .life.born = self->now,
        .frame = self->frame,
        .blocks_before = live_blocks(self),
        .site = event->site,
        .ms = elapsed_ms(self),
    };
    return recent_push(&self->passes, RECENT_PASSES, pass);
}

static bool pass_ended(chronicle *self) {
    pass_record *pass = open_pass(self);
    if (!pass) return true;
    pass->life.died = self->now;
    pass->end_frame = self->frame;
    pass->end_ms = elapsed_ms(self);
    pass->blocks_after = live_blocks(self);
    bool stored = end_moment(self, MOMENT_BESIDE_PASS);
    self->is_as_pass_left_it = true;
    return stored;
}

static bool list_move(chronicle *self, pass_record *pass, const churn_range_info *from,
                      const churn_range_info *to) {
    if (pass->listed == MOVES_LISTED) return true;
    pass->listed++;
    move_record move = {from->offset, to->offset, from->size, from->block, to->block, from->site, ""};
    spans_copy_name(move.name, sizeof move.name - 1, from->name);
    return recent_push(&self->moves, RECENT_MOVES, move);
}

static bool move_begun(chronicle *self, const churn_range_info *from, const churn_range_info *to) {
    if (!end_span(self, from, 0)) return false;
    begin_span(self, to, true);
    note_growth(self, to->block);
    self->changed = true;
    line_of(self, to)->live += to->size - from->size;
    return list_move(self, open_pass(self), from, to);
}

static bool move_ended(chronicle *self, const churn_range_info *from, const churn_range_info *to) {
    if (self->pass_needs_step && !end_moment(self, MOMENT_PASS)) return false;
    if (!keep_pending_peak(self)) return false;
    if (!end_span(self, from, SPAN_LEAVING) || !end_span(self, to, SPAN_ARRIVING)) return false;
    begin_span(self, to, false);
    self->changed = true;
    return true;
}

// ---- Work on the queues ----

static bool work_submitted(chronicle *self, const churn_work_event *event) {
    work_record work = {
        .value = event->value,
        .order = ++self->submissions,
        .commands = event->commands,
        .barriers = event->barriers,
        .frame = self->frame,
        .site = event->site,
        .ms = elapsed_ms(self),
        .gpu_ms = -1,
        .known_done_ms = -1,
    };
    memcpy(work.after, event->after, sizeof work.after);
    return recent_push(&self->work[event->queue], RECENT_WORK, work);
}

// A queue's values are consecutive, so a value says how far back its record is.
static work_record *find_work(chronicle *self, const churn_work_event *event) {
    uint64_t total = self->work[event->queue].total;
    if (!total) return NULL;
    uint64_t back = recent_at(&self->work[event->queue], total - 1)->value - event->value;
    if (back >= self->work[event->queue].kept.count) return NULL;
    return recent_at(&self->work[event->queue], total - 1 - back);
}

static void work_progressed(chronicle *self, const churn_work_event *event) {
    work_record *work = find_work(self, event);
    if (!work) return;
    if (event->type == CHURN_WORK_EXECUTED)
        work->gpu_ms = event->gpu_ms;
    else if (work->known_done_ms < 0)
        work->known_done_ms = elapsed_ms(self);
}

// ---- The listeners ----

// False if the host is out of memory.
static bool collect(chronicle *self, const churn_event *event) {
    switch (event->type) {
    case CHURN_EVENT_REQUESTED: break;
    case CHURN_EVENT_PLACED: return range_placed(self, &event->range) && count_setup_change(self);
    case CHURN_EVENT_FREED: return count_setup_change(self) && range_freed(self, &event->range);
    case CHURN_EVENT_BLOCK_ADDED: return block_added(self, &event->block);
    case CHURN_EVENT_BLOCK_FREED: return block_freed(self, &event->block);
    case CHURN_EVENT_MOVE_BEGUN: return move_begun(self, &event->move.from, &event->move.to);
    case CHURN_EVENT_MOVE_ENDED: return move_ended(self, &event->move.from, &event->move.to);
    case CHURN_EVENT_FRAME_BEGUN: return frame_begun(self, event->frame);
    }
    return true;
}

static void on_event(void *context, const churn_event *event) {
    chronicle *self = context;
    self->is_as_pass_left_it = false;
    if (!self->stopped && !collect(self, event)) chronicle_stop(self);
}

static bool collect_work(chronicle *self, const churn_work_event *event) {
    switch (event->type) {
    case CHURN_WORK_PASS_PLANNING: return pass_planning(self);
    case CHURN_WORK_PASS_BEGUN: return pass_begun(self, event);
    case CHURN_WORK_PASS_ENDED: return pass_ended(self);
    case CHURN_WORK_SUBMITTED: return work_submitted(self, event);
    case CHURN_WORK_EXECUTED:
    case CHURN_WORK_LEARNED: work_progressed(self, event); break;
    }
    return true;
}

static void on_work(void *context, const churn_work_event *event) {
    chronicle *self = context;
    if (!self->stopped && !collect_work(self, event)) chronicle_stop(self);
}

static void add_existing_block(void *context, const churn_block_info *block) {
    chronicle *self = context;
    if (!self->stopped && !block_added(self, block)) chronicle_stop(self);
}

static void add_existing_range(void *context, const churn_range_info *range) {
    chronicle *self = context;
    if (!self->stopped && !range->leaving && !range_placed(self, range)) chronicle_stop(self);
}

void chronicle_start(chronicle *self, churn_device *dev) {
    self->dev = dev;
    self->began_ms = stopwatch_ms();
    self->now = self->samples.plot_stride = self->samples.map_stride = 1;
    self->frame = churn_frame(dev->sink);
    churn_snapshot(dev->ledger, &(churn_visitor){add_existing_block, add_existing_range, self});
    self->listener = (churn_listener){.hear = on_event, .context = self};
    churn_listen(dev->ledger, &self->listener);
    churn_listen_to_work(dev->queues, on_work, self);
}

void chronicle_mark(chronicle *self) {
    if (!self->stopped && !self->frame && self->changed && !end_moment(self, MOMENT_SETUP))
        chronicle_stop(self);
}

uint64_t chronicle_mark_refusal(chronicle *self) {
    if (!self->stopped && !end_moment(self, MOMENT_REFUSAL)) chronicle_stop(self);
    return self->now - 1;
}

void chronicle_stop(chronicle *self) {
    self->stopped = true;
    spans_free(&self->spans);
    array_free(&self->objects);
    array_free(&self->samples.steps);
    array_free(&self->samples.at_passes);
    array_free(&self->samples.at_refusals);
    for (size_t file = 0; file < self->files.count; file++)
        array_free(&self->files.items[file]);
    array_free(&self->files);
    array_free(&self->frames.kept);
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        array_free(&self->work[queue].kept);
    array_free(&self->passes.kept);
    array_free(&self->moves.kept);
}

#include "collect.h"

#include "base/math.h"
#include "base/stopwatch.h"

#include <stdio.h>
#include <string.h>

#define recent_push(recent, capacity, ...)                                                                   \
    (((recent)->kept.count < (capacity)                                                                      \
          ? array_push(&(recent)->kept, __VA_ARGS__)                                                         \
          : ((recent)->kept.items[(recent)->total % (capacity)] = (__VA_ARGS__), true)) &&                   \
     ++(recent)->total)

// Grows an array with zeroed items until it has one at `index`.
#define array_reach(array, index)                                                                            \
    ((index) < (array)->count ||                                                                             \
     (array_reserve(array, (index) + 1 - (array)->count) &&                                                  \
      (memset((array)->items + (array)->count, 0, ((index) + 1 - (array)->count) * sizeof *(array)->items),  \
       (array)->count = (index) + 1, true)))

static double elapsed_ms(const history *self) {
    return stopwatch_ms() - self->began_ms;
}

// ---- Moments ----

sample history_sample(const history *self, moment_kind kind) {
    sample taken = {.moment = self->now, .kind = kind, .frame = self->frame, .ms = elapsed_ms(self)};
    churn_get_stats(self->dev, &taken.stats);
    return taken;
}

static void halve_samples(history *self) {
    self->samples.count /= 2;
    for (size_t i = 0; i < self->samples.count; i++)
        self->samples.items[i] = self->samples.items[2 * i + 1];
    self->sample_stride *= 2;
    self->spans.stride = max_u64(self->spans.stride, self->sample_stride);
}

static bool is_sampled(const history *self) {
    return !(self->now & (self->sample_stride - 1));
}

static bool take_sample(history *self, moment_kind kind) {
    if (!array_push(&self->samples, history_sample(self, kind))) return false;
    if (self->samples.count == MAX_SAMPLES) halve_samples(self);
    return true;
}

static bool end_moment(history *self, moment_kind kind) {
    if (is_sampled(self) && !take_sample(self, kind)) return false;
    self->now++;
    self->pass_unseen = self->changed = false;
    return true;
}

// Before the first frame each change is a moment at first, then ever fewer: about 110 for a million.
// The core's stats must agree with the events so far: call it after a range is placed, before one is freed.
static bool note_change(history *self) {
    if (self->frame || ++self->setup_changes < self->next_setup_moment || !self->changed) return true;
    self->next_setup_moment = self->setup_changes + 1 + self->setup_changes / 8;
    return end_moment(self, MOMENT_SETUP);
}

// Reading the clock would add a third to the cost of an idle frame, so a frame's start is kept only beside a
// sample or after submitted work.
static bool frame_begun(history *self, uint32_t frame) {
    bool timed = is_sampled(self) || self->submissions != self->timed_submissions;
    if (!end_moment(self, self->frame ? MOMENT_FRAME : MOMENT_SETUP)) return false;
    self->frame = frame;
    self->timed_submissions = self->submissions;
    return !timed || recent_push(&self->frames, RECENT_FRAMES, (frame_start){frame, elapsed_ms(self)});
}

// ---- Ranges and blocks ----

span_life history_life_of(const history *self, const churn_range_info *range) {
    return (span_life){.born = self->born.items[churn_slot(range->handle)] / 2};
}

static unsigned lasting_flags(const churn_range_info *range) {
    return (range->image ? SPAN_IMAGE : 0) | (range->kind == CHURN_HEAP ? SPAN_HEAP : 0) |
           (range->pinned ? SPAN_PINNED : 0);
}

unsigned history_flags_of(const history *self, const churn_range_info *range) {
    bool moving = self && self->born.items[churn_slot(range->handle)] & 1;
    unsigned motion = range->leaving ? SPAN_LEAVING : moving ? SPAN_ARRIVING : 0;
    return lasting_flags(range) | motion | (range->retired ? SPAN_RETIRED : 0);
}

static void begin_span(history *self, const churn_range_info *range, bool moving) {
    self->born.items[churn_slot(range->handle)] = self->now * 2 + moving;
}

static bool end_span(history *self, const churn_range_info *range, unsigned motion) {
    span_life life = {history_life_of(self, range).born, self->now};
    if (!span_is_seen(life, self->spans.stride)) return true;
    if (!spans_add_range(&self->spans, range, lasting_flags(range) | motion, life)) return false;
    spans_keep_in_budget(&self->spans);
    return true;
}

static void add_used(history *self, uint64_t bytes) {
    self->used += bytes;
    self->changed = true;
    self->peak_used = max_u64(self->peak_used, self->used);
}

static bool range_placed(history *self, const churn_range_info *range) {
    size_t slot = churn_slot(range->handle), file = range->site.file, line = range->site.line;
    if (!array_reach(&self->born, slot) || !array_reach(&self->files, file) ||
        !array_reach(&self->files.items[file], line))
        return false;
    begin_span(self, range, false);
    add_used(self, range->size);

    line_total *total = &self->files.items[file].items[line];
    total->count++;
    total->bytes += range->size;
    total->live += range->size;
    total->largest = max_u64(total->largest, range->size);
    total->peak = max_u64(total->peak, total->live);
    return true;
}

static bool range_freed(history *self, const churn_range_info *range) {
    self->used -= range->size;
    self->changed = true;
    self->files.items[range->site.file].items[range->site.line].live -= range->size;
    return end_span(self, range, 0);
}

static bool block_added(history *self, const churn_block_info *block) {
    self->reserved += block->size;
    self->peak_reserved = max_u64(self->peak_reserved, self->reserved);
    return spans_add_block(&self->spans, block, self->now);
}

static void block_freed(history *self, const churn_block_info *block) {
    self->reserved -= block->size;
    spans_end_block(&self->spans, block->id, self->now);
    spans_keep_in_budget(&self->spans);
}

// ---- Passes ----

// NULL for a pass that moves nothing, or that began before the history did.
static pass_record *open_pass(history *self) {
    pass_record *last = self->passes.total ? recent_at(&self->passes, self->passes.total - 1) : NULL;
    return last && !last->life.died ? last : NULL;
}

static uint32_t live_blocks(const history *self) {
    return (uint32_t)(self->spans.blocks.count - self->spans.dead_blocks);
}

static bool pass_begun(history *self, const churn_event *event) {
    if (!event->pass.moves) return true;
    self->pass_unseen = true;
    self->moves_made += event->pass.moves;
    self->bytes_moved += event->pass.bytes;
    pass_record pass = {
        .queue = event->pass.queue,
        .value = event->pass.value,
        .moves = event->pass.moves,
        .bytes = event->pass.bytes,
        .first_move = self->moves.total,
        .life.born = self->now,
        .frame = self->frame,
        .blocks_before = live_blocks(self),
        .site = event->site,
        .ms = elapsed_ms(self),
    };
    return recent_push(&self->passes, RECENT_PASSES, pass);
}

static void pass_ended(history *self) {
    pass_record *pass = open_pass(self);
    if (!pass) return;
    pass->life.died = self->now;
    pass->end_frame = self->frame;
    pass->end_ms = elapsed_ms(self);
    pass->blocks_after = live_blocks(self);
}

static bool list_move(history *self, pass_record *pass, const churn_range_info *from,
                      const churn_range_info *to) {
    if (pass->listed == MOVES_LISTED) return true;
    pass->listed++;
    move_record move = {from->offset, to->offset, from->size, from->block, to->block, from->site, ""};
    if (from->name) snprintf(move.name, sizeof move.name, "%s", from->name);
    return recent_push(&self->moves, RECENT_MOVES, move);
}

static bool move_begun(history *self, const churn_range_info *from, const churn_range_info *to) {
    if (!end_span(self, from, 0)) return false;
    begin_span(self, to, true);
    add_used(self, to->size);
    self->files.items[to->site.file].items[to->site.line].live += to->size - from->size;
    return list_move(self, open_pass(self), from, to);
}

static bool move_ended(history *self, const churn_range_info *from, const churn_range_info *to) {
    if (self->pass_unseen && !end_moment(self, MOMENT_PASS)) return false;
    if (!end_span(self, from, SPAN_LEAVING) || !end_span(self, to, SPAN_ARRIVING)) return false;
    begin_span(self, to, false);
    self->used -= from->size;
    self->changed = true;
    return true;
}

// ---- Work on the queues ----

static bool work_submitted(history *self, const churn_event *event) {
    work_record work = {
        .value = event->work.value,
        .order = ++self->submissions,
        .commands = event->work.commands,
        .barriers = event->work.barriers,
        .frame = self->frame,
        .site = event->site,
        .ms = elapsed_ms(self),
        .gpu_ms = -1,
        .learned_ms = -1,
    };
    memcpy(work.after, event->work.after, sizeof work.after);
    return recent_push(&self->work[event->work.queue], RECENT_WORK, work);
}

// A queue's values are consecutive, so a value says how far back its record is.
static work_record *find_work(history *self, const churn_event *event) {
    uint64_t total = self->work[event->work.queue].total;
    if (!total) return NULL;
    uint64_t back = recent_at(&self->work[event->work.queue], total - 1)->value - event->work.value;
    if (back >= self->work[event->work.queue].kept.count) return NULL;
    return recent_at(&self->work[event->work.queue], total - 1 - back);
}

static void work_progressed(history *self, const churn_event *event) {
    work_record *work = find_work(self, event);
    if (!work) return;
    if (event->type == CHURN_EVENT_EXECUTED)
        work->gpu_ms = event->work.gpu_ms;
    else if (work->learned_ms < 0)
        work->learned_ms = elapsed_ms(self);
}

// ---- The listener ----

// False if the host is out of memory.
static bool collect(history *self, const churn_event *event) {
    switch (event->type) {
    case CHURN_EVENT_PLACED: return range_placed(self, &event->range) && note_change(self);
    case CHURN_EVENT_FREED: return note_change(self) && range_freed(self, &event->range);
    case CHURN_EVENT_BLOCK_ADDED: return block_added(self, &event->block);
    case CHURN_EVENT_BLOCK_FREED: block_freed(self, &event->block); break;
    case CHURN_EVENT_MOVE_BEGUN: return move_begun(self, &event->move.from, &event->move.to);
    case CHURN_EVENT_MOVE_ENDED: return move_ended(self, &event->move.from, &event->move.to);
    case CHURN_EVENT_PASS_BEGUN: return pass_begun(self, event);
    case CHURN_EVENT_PASS_ENDED: pass_ended(self); break;
    case CHURN_EVENT_SUBMITTED: return work_submitted(self, event);
    case CHURN_EVENT_EXECUTED:
    case CHURN_EVENT_LEARNED: work_progressed(self, event); break;
    case CHURN_EVENT_FRAME_BEGUN: return frame_begun(self, event->frame);
    }
    return true;
}

static void hear(void *context, const churn_event *event) {
    history *self = context;
    if (!self->stopped && !collect(self, event)) history_stop(self);
}

static void adopt_block(void *context, const churn_block_info *block) {
    history *self = context;
    if (!self->stopped && !block_added(self, block)) history_stop(self);
}

static void adopt_range(void *context, const churn_range_info *range) {
    history *self = context;
    if (self->stopped) return;
    if (range->leaving)
        add_used(self, range->size);
    else if (!range_placed(self, range))
        history_stop(self);
}

void history_start(history *self, churn_device *dev) {
    self->dev = dev;
    self->began_ms = stopwatch_ms();
    self->now = self->sample_stride = self->spans.stride = 1;
    self->frame = churn_frame(dev);
    if (!churn_snapshot(dev, &(churn_visitor){adopt_block, adopt_range, self})) history_stop(self);
    churn_listen(dev, hear, self);
}

void history_mark(history *self) {
    if (!self->stopped && !self->frame && self->changed && !end_moment(self, MOMENT_SETUP))
        history_stop(self);
}

void history_stop(history *self) {
    self->stopped = true;
    spans_free(&self->spans);
    spans_free(&self->present);
    array_free(&self->born);
    array_free(&self->samples);
    for (size_t file = 0; file < self->files.count; file++)
        array_free(&self->files.items[file]);
    array_free(&self->files);
    array_free(&self->frames.kept);
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        array_free(&self->work[queue].kept);
    array_free(&self->passes.kept);
    array_free(&self->moves.kept);
}

#include "sync/rules.h"

#include <string.h>

enum {
    TRANSFER_STAGE = CHURN_TRANSFER_READ | CHURN_TRANSFER_WRITE,
    SHADER_STAGE = CHURN_SHADER_READ | CHURN_SHADER_WRITE,
    EVERY_STAGE = TRANSFER_STAGE | SHADER_STAGE | CHURN_ATTACHMENT,
};

#define FOR_EACH_READ(slot, state)                                                                           \
    for (unsigned rest = (state)->read_slots, slot; rest && ((slot) = __builtin_ctz(rest), true);            \
         rest &= rest - 1)

uint8_t churn_queue_accesses(churn_queue queue) {
    static const uint8_t stages[] = {
        [CHURN_GRAPHICS] = EVERY_STAGE,
        [CHURN_COMPUTE] = TRANSFER_STAGE | SHADER_STAGE,
        [CHURN_TRANSFER] = TRANSFER_STAGE,
    };
    return stages[queue] | CHURN_HOST_READ;
}

static unsigned stages(unsigned accesses) {
    if (accesses & ACCESS_ANY) return EVERY_STAGE;
    return (accesses & TRANSFER_STAGE ? TRANSFER_STAGE : 0) | (accesses & SHADER_STAGE ? SHADER_STAGE : 0) |
           (accesses & CHURN_ATTACHMENT);
}

uint8_t churn_whole_stages(uint8_t accesses) {
    return (uint8_t)(accesses | stages(accesses & ~ACCESS_ANY));
}

static bool is_done(const access_record *record, const moment *done) {
    return record->value <= done->on[record->queue];
}

static bool covers_write(const access_record *write, unsigned from) {
    return from & (write->access | ACCESS_ANY) || stages(from) & write->reach;
}

// A read leaves nothing to flush, so its stage is enough.
static bool covers_read(const access_record *read, unsigned from) {
    return stages(from) & (read->access | read->reach);
}

static void protest(verdict *result, const access_record *earlier, const viewpoint *view, unsigned from) {
    verdict_kind kind = earlier->queue == view->now.queue ? VERDICT_NEEDS_BARRIER : VERDICT_NEEDS_WAIT;
    if (kind > result->kind || (kind == result->kind && earlier->value > result->earlier->value)) {
        result->kind = kind;
        result->earlier = earlier;
    }
    result->from |= from;
}

// What a barrier must name to cover the write. A layout change has no access of its own, so it is chained to.
static unsigned source_of(const access_record *write) {
    if (write->access != ACCESS_LAYOUT_CHANGE) return write->access;
    return write->reach & EVERY_STAGE ? write->reach & EVERY_STAGE : ACCESS_ANY;
}

// A write is ordered either by earlier barriers (`access`) or, as a layout change, by its own (`from`).
static verdict judge_write(const range_state *state, const viewpoint *view, unsigned access, unsigned from) {
    verdict result = {0};
    FOR_EACH_READ(slot, state) {
        const access_record *read = &state->reads[slot];
        if (is_done(read, &view->done)) continue;
        bool covered = stages(read->reach) & access || covers_read(read, from);
        if (read->queue != view->now.queue || !covered) protest(&result, read, view, read->access);
    }
    // Every read came safely after the write, so what mends a race with one also follows the write.
    const access_record *write = &state->write;
    if (result.kind != VERDICT_SAFE || is_done(write, &view->done)) return result;
    if (write->queue != view->now.queue || !(write->reach & access || covers_write(write, from)))
        protest(&result, write, view, source_of(write));
    return result;
}

verdict churn_judge_access(const range_state *state, const viewpoint *view, uint8_t access) {
    if (access & ACCESS_WRITES) return judge_write(state, view, access, 0);
    verdict result = {0};
    const access_record *write = &state->write;
    if (!is_done(write, &view->done) && (write->queue != view->now.queue || !(write->reach & access)))
        protest(&result, write, view, source_of(write));
    return result;
}

verdict churn_judge_layout_change(const range_state *state, const viewpoint *view, uint8_t from) {
    return judge_write(state, view, 0, from);
}

churn_queue churn_showing_queue(const range_state *state, const moment *known) {
    churn_queue found = CHURN_QUEUES;
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        if (!state->shown.on[queue]) continue;
        if (state->shown.on[queue] <= known->on[queue]) return queue;
        found = queue;
    }
    return found;
}

static bool known_shown(const range_state *state, const moment *known) {
    churn_queue queue = churn_showing_queue(state, known);
    return queue < CHURN_QUEUES && state->shown.on[queue] <= known->on[queue];
}

// Reads go first: they follow the write, so to wait for one is to wait for both.
verdict churn_judge_host(const range_state *state, const moment *known, bool write) {
    FOR_EACH_READ(slot, state) {
        if (write && !is_done(&state->reads[slot], known))
            return (verdict){VERDICT_NEEDS_WAIT, &state->reads[slot], 0};
    }
    if (!is_done(&state->write, known)) return (verdict){VERDICT_NEEDS_WAIT, &state->write, 0};
    if (write || !state->write.value || known_shown(state, known)) return (verdict){0};
    bool coming = churn_showing_queue(state, known) < CHURN_QUEUES;
    return (verdict){coming ? VERDICT_NEEDS_WAIT : VERDICT_NEEDS_BARRIER, &state->write, state->write.access};
}

void churn_apply_access(range_state *state, const viewpoint *view, uint8_t access) {
    access_record *record = &state->write;
    if (access & ACCESS_WRITES) {
        state->read_slots = 0;
        state->shown = (moment){0};
    } else {
        unsigned slot = 2U * view->now.queue + (access == CHURN_SHADER_READ);
        state->read_slots |= 1U << slot;
        record = &state->reads[slot];
    }
    *record = view->now;
    record->access = access;
    state->serial = view->serial;
}

void churn_apply_reads(range_state *state, const range_state *later) {
    FOR_EACH_READ(slot, later) state->reads[slot] = later->reads[slot];
    state->read_slots |= later->read_slots;
    state->serial = later->serial;
}

static bool extend_reach(access_record *record, unsigned to) {
    bool grows = to & EVERY_STAGE & ~record->reach;
    record->reach |= to & EVERY_STAGE;
    return grows;
}

bool churn_apply_barrier(range_state *state, const viewpoint *view, uint8_t from, uint8_t to) {
    access_record *write = &state->write;
    uint64_t *shown = &state->shown.on[view->now.queue];
    bool covered = write->value && write->queue == view->now.queue && covers_write(write, from);
    bool changed = covered && extend_reach(write, to);
    if (to & CHURN_HOST_READ && write->value && !*shown && (covered || is_done(write, &view->done)))
        *shown = view->now.value;
    FOR_EACH_READ(slot, state) {
        access_record *read = &state->reads[slot];
        if (read->queue == view->now.queue && covers_read(read, from)) changed |= extend_reach(read, to);
    }
    return changed;
}

void churn_apply_layout_change(range_state *state, const viewpoint *view, uint8_t to, churn_layout layout) {
    churn_apply_access(state, view, ACCESS_LAYOUT_CHANGE);
    state->write.reach = to;
    state->layout = (uint8_t)layout;
}

void churn_forget_done(range_state *state, const moment *done, bool mapped) {
    FOR_EACH_READ(slot, state) {
        if (is_done(&state->reads[slot], done)) state->read_slots &= ~(1U << slot);
    }
    if (is_done(&state->write, done) && (!mapped || known_shown(state, done))) {
        state->write = (access_record){0};
        state->shown = (moment){0};
    }
}

static bool same_record(const access_record *a, const access_record *b) {
    _Static_assert(sizeof *a == 24, "padding would spoil the comparison");
    return memcmp(a, b, sizeof *a) == 0;
}

bool churn_same_state(const range_state *a, const range_state *b) {
    if (a->layout != b->layout || a->read_slots != b->read_slots ||
        memcmp(&a->shown, &b->shown, sizeof a->shown) != 0 || !same_record(&a->write, &b->write))
        return false;
    FOR_EACH_READ(slot, a) {
        if (!same_record(&a->reads[slot], &b->reads[slot])) return false;
    }
    return true;
}

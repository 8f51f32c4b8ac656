// A block's first hole sweeps up to its last: the ranges above it slide into it, a gapful in each stage. A
// range that would overlap its old place hops to some other gap instead, which widens the sweeping one.
#include "planner/stage.h"

enum {
    // A sweep's gap is widened to this share of the way ahead, so that a block takes few passes.
    GAP_SHARE = 8,
    // Where there is no room to widen it, a gap of a few bytes is not worth more passes than this.
    MAX_STAGES = 512,
};

typedef struct {
    space_range at;      // the node whose gap sweeps, and is shunned; 0 once it is done
    uint64_t top, limit; // where the block's last hole began and ended at the start
} sweep;

// Whether this range is below the end of the last hole. Those above it have no need to move.
static bool in_the_way(const plan_stage *stage, const sweep *s, space_range id) {
    return id && space_offset(stage->space, id) < s->limit;
}

static void move_gap(plan_stage *stage, sweep *s, space_range to) {
    churn_space_shun(stage->space, s->at, false);
    s->at = in_the_way(stage, s, staged_node(stage, to)->next) ? to : 0;
    if (s->at) churn_space_shun(stage->space, to, true);
}

static uint64_t start_in_gap(const plan_stage *stage, const sweep *s, const space_request *request) {
    return space_start_after(stage->space, staged_node(stage, s->at), request);
}

// Takes the gap past the ranges that stay where they are.
static void pass_fixed(plan_stage *stage, sweep *s) {
    if (s->at) move_gap(stage, s, s->at);
    while (s->at) {
        const space_node *at = staged_node(stage, s->at);
        if (staged_node(stage, at->next)->flags & NODE_ARRIVING) return;
        if (may_move(stage, at->next) && hole_after(stage->space, at)) return;
        move_gap(stage, s, at->next);
    }
}

// Returns the first range that did not slide.
static space_range slide(plan_stage *stage, sweep *s) {
    space_range id = staged_node(stage, s->at)->next;
    for (; may_move(stage, id) && in_the_way(stage, s, id); id = staged_node(stage, id)->next) {
        space_request request = space_request_of(stage->space, id);
        space_range to =
            space_fits_after(stage->space, s->at, &request) ? churn_stage_move(stage, id, s->at) : 0;
        if (!to) break;
        churn_space_shun(stage->space, id, true);
        move_gap(stage, s, to);
    }
    return id;
}

static void widen(plan_stage *stage, const sweep *s, space_range id) {
    for (; may_move(stage, id) && in_the_way(stage, s, id); id = staged_node(stage, id)->next) {
        space_request request = space_request_of(stage->space, id);
        uint64_t offset = space_offset(stage->space, id), ahead = max_u64(s->top, offset) - offset;
        uint64_t start = start_in_gap(stage, s, &request);
        if (start + max_u64(request.size, ahead / GAP_SHARE) <= offset) return;
        if (churn_stage_move_away(stage, id)) continue;
        // The gap right behind it is the last resort, since the sweep meets it there again at once.
        if (start + request.size > offset && space_fits_after(stage->space, id, &request) &&
            churn_stage_move(stage, id, id))
            churn_space_shun(stage->space, id, true);
        return;
    }
}

// Makes one stage, and returns how many sweeps go on.
static size_t advance(plan_stage *stage, sweep *sweeps, size_t count) {
    for (sweep *s = sweeps; s < sweeps + count; s++) {
        pass_fixed(stage, s);
        if (s->at) widen(stage, s, slide(stage, s));
    }
    bool moved = churn_stage_end(stage);

    size_t active = 0;
    for (sweep *s = sweeps; s < sweeps + count; s++) {
        // No other sweep is going to open a gap for the range that holds this one up.
        if (s->at && !moved) move_gap(stage, s, staged_node(stage, s->at)->next);
        if (s->at) sweeps[active++] = *s;
    }
    return active;
}

void churn_sweep(plan_stage *stage, space_block only, uint64_t enough) {
    plan_draft *draft = stage->draft;
    ARRAY(sweep) sweeps = {0};
    for (space_block block = 0; block < draft->blocks.count; block++) {
        if (only != NO_BLOCK && block != only) continue;
        block_holes holes = churn_holes_of(stage->space, block);
        if (holes.count < 2 || !draft_reserve(draft, &sweeps, 1)) continue;
        const space_node *last = staged_node(stage, holes.last);
        *array_next(&sweeps) = (sweep){holes.first, last->end, last->limit};
        churn_space_shun(stage->space, holes.first, true);
    }
    while (sweeps.count && stage->ended < MAX_STAGES && !draft->out_of_memory &&
           (enough == UINT64_MAX || churn_space_largest_free(stage->space) < enough))
        sweeps.count = advance(stage, sweeps.items, sweeps.count);
    churn_space_shun_all(stage->space, false);
    array_free(&sweeps);
}

// Moves a range to the end of the host's gap.
static bool lift(plan_stage *stage, space_range id, space_range host) {
    space_request request = space_request_of(stage->space, id);
    if (!may_move(stage, id) || !space_fits_after(stage->space, host, &request)) return false;
    uint64_t end = space_end_before(stage->space, staged_node(stage, host), &request);
    return churn_stage_move_to(stage, id, host, align_down(end - request.size, request.alignment));
}

bool churn_sweep_down(plan_stage *stage, block_holes holes) {
    if (space_gap(staged_node(stage, holes.widest)) < space_size(stage->space, holes.largest_range))
        return false;
    for (space_range id = holes.widest; id != holes.first; id = staged_node(stage, id)->prev)
        if (!may_move(stage, id)) return false;

    space_range id = holes.widest;
    while (id != holes.first && stage->ended < MAX_STAGES / 2) {
        space_range host = id;
        while (id != holes.first && lift(stage, id, host))
            id = staged_node(stage, id)->prev;
        if (id == host) break;
        churn_stage_end(stage);
    }
    return id != holes.widest;
}

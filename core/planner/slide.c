// Compaction within a block. The ranges above the first hole slide down into it, as many in each phase as it
// holds. So the hole travels up the block, and grows by each hole that it meets.
//
// A copy must not overlap its source, so a range that is larger than the hole cannot slide. It moves away to
// some other gap instead, which widens the hole.
#include "planner/phase.h"
#include "planner/strategies.h"

enum {
    // The hole is widened to an eighth of the distance that it still has to travel. Without that, a job on
    // the benchmark's "small" workload takes 14 times the passes.
    HOLE_SHARE = 8,
    // Where there is no room to widen it, a hole of a few bytes is not worth more passes than this.
    MAX_PHASES = 512,
};

typedef struct {
    space_range gap;               // it is avoided, so that only sliding fills it; 0 once it has arrived
    uint64_t last_start, last_end; // where the block's last hole was at the start
} travelling_hole;

// The ranges above the last hole have no need to move.
static bool in_the_way(const churn_space *space, const travelling_hole *hole, space_range id) {
    return id && range_offset(space, id) < hole->last_end;
}

static space_range next_range(const churn_space *space, const travelling_hole *hole) {
    return node_at(space, hole->gap)->next;
}

static void advance_to(churn_space *space, travelling_hole *hole, space_range gap) {
    churn_space_avoid(space, hole->gap, false);
    hole->gap = in_the_way(space, hole, node_at(space, gap)->next) ? gap : 0;
    if (hole->gap) churn_space_avoid(space, gap, true);
}

// Passes the ranges that cannot move, and those that have only padding below them.
static void skip_ranges_that_stay(churn_space *space, travelling_hole *hole) {
    if (hole->gap) advance_to(space, hole, hole->gap);
    while (hole->gap) {
        space_range next = next_range(space, hole);
        if (node_at(space, next)->flags & NODE_ARRIVING) return;
        if (may_move(space, next) && hole_size(space, hole->gap)) return;
        advance_to(space, hole, next);
    }
}

// Returns the first range that did not slide.
static space_range slide_into(plan_draft *draft, travelling_hole *hole) {
    churn_space *space = draft->copy;
    space_range id = next_range(space, hole);
    for (; may_move(space, id) && in_the_way(space, hole, id); id = node_at(space, id)->next) {
        space_request request = range_request(space, id);
        space_range to = fits_gap(space, hole->gap, &request) ? churn_phase_move(draft, id, hole->gap) : 0;
        if (!to) break;
        churn_space_avoid(space, id, true);
        advance_to(space, hole, to);
    }
    return id;
}

// Moves ranges away, from `id` up, until the hole will be wide enough in the next phase.
static void widen(plan_draft *draft, const travelling_hole *hole, space_range id) {
    churn_space *space = draft->copy;
    for (; may_move(space, id) && in_the_way(space, hole, id); id = node_at(space, id)->next) {
        space_request request = range_request(space, id);
        uint64_t offset = range_offset(space, id), ahead = max_u64(hole->last_start, offset) - offset;
        uint64_t start = lowest_offset(space, hole->gap, &request);
        if (start + max_u64(request.size, ahead / HOLE_SHARE) <= offset) return;
        if (churn_phase_move_away(draft, id)) continue;
        // The gap just above the range is the last resort, since the hole meets it there again at once.
        if (start + request.size > offset && fits_gap(space, id, &request) && churn_phase_move(draft, id, id))
            churn_space_avoid(space, id, true);
        return;
    }
}

// Drafts one phase for all blocks together, and returns how many holes travel on.
static size_t slide_one_phase(plan_draft *draft, travelling_hole *holes, size_t count) {
    churn_space *space = draft->copy;
    for (travelling_hole *hole = holes; hole < holes + count; hole++) {
        skip_ranges_that_stay(space, hole);
        if (hole->gap) widen(draft, hole, slide_into(draft, hole));
    }
    bool moved = churn_phase_end(draft);

    size_t travelling = 0;
    for (travelling_hole *hole = holes; hole < holes + count; hole++) {
        // If nothing moved in any block, no gap is going to open for the range in front. It is left behind.
        if (hole->gap && !moved) advance_to(space, hole, next_range(space, hole));
        if (hole->gap) holes[travelling++] = *hole;
    }
    return travelling;
}

void churn_slide_down(plan_draft *draft, space_block only, const space_request *room) {
    churn_space *space = draft->copy;
    ARRAY(travelling_hole) travelling = {0};
    for (space_block block = 0; block < draft->blocks.count; block++) {
        if (only != EVERY_BLOCK && block != only) continue;
        block_holes holes = churn_holes_of(space, block);
        if (holes.count < 2 || !draft_reserve(draft, &travelling, 1)) continue;
        const space_node *last = node_at(space, holes.last);
        *array_next(&travelling) = (travelling_hole){holes.first, last->gap_start, last->gap_end};
        churn_space_avoid(space, holes.first, true);
    }
    while (travelling.count && draft->phases_ended < MAX_PHASES && !draft->out_of_memory &&
           !(room && churn_space_fits(space, room)))
        travelling.count = slide_one_phase(draft, travelling.items, travelling.count);
    churn_space_avoid_all(space, false);
    array_free(&travelling);
}

static bool move_to_end_of_gap(plan_draft *draft, space_range range, space_range gap) {
    space_request request = range_request(draft->copy, range);
    if (!may_move(draft->copy, range) || !fits_gap(draft->copy, gap, &request)) return false;
    uint64_t offset = align_down(highest_end(draft->copy, gap, &request) - request.size, request.alignment);
    return churn_phase_move_to(draft, range, gap, offset);
}

bool churn_slide_up(plan_draft *draft, block_holes holes) {
    const churn_space *space = draft->copy;
    if (gap_size(node_at(space, holes.widest)) < range_size(space, holes.largest_range)) return false;
    for (space_range id = holes.widest; id != holes.first; id = node_at(space, id)->prev)
        if (!may_move(space, id)) return false;

    space_range id = holes.widest;
    while (id != holes.first && draft->phases_ended < MAX_PHASES / 2) {
        space_range gap = id;
        while (id != holes.first && move_to_end_of_gap(draft, id, gap))
            id = node_at(space, id)->prev;
        if (id == gap) break;
        churn_phase_end(draft);
    }
    return id != holes.widest;
}

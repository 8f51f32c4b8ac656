// Joins the holes within each block into one, wherever in the block that is cheapest.
//
// It works in rounds. A round makes a few chosen moves in each block that has several holes, and then slides
// the rest together (slide.c). The first round fills holes with ranges of the same block, which leaves less
// to slide. Later rounds deal with the range that was too large to slide or to move away.
#include "planner/phase.h"
#include "planner/strategies.h"

enum {
    MAX_ROUNDS = 12,
    MAX_ROUNDS_WITHOUT_GAIN = 3, // in a row
    // A block is tight if its holes hold fewer than so many of its largest range. Moving ranges into them
    // could then use up the only one that this range fits.
    TIGHT_RANGES = 3,
};

// Empty blocks count for nothing here.
typedef struct {
    uint64_t block_bytes;
    size_t extra_holes; // other than the first of each block
    double gap_squares; // the sum of the squares of the gaps' sizes, which grows as gaps join
    uint64_t largest_gap;
} fragmentation;

static fragmentation fragmentation_of(const churn_space *space) {
    fragmentation result = {0};
    for (space_block block = 0; block < space->blocks.count; block++) {
        space_range head = head_of(space, block);
        if (!head || is_empty_block(node_at(space, head))) continue;
        size_t holes = 0;
        for (space_range id = head; id; id = node_at(space, id)->next) {
            uint64_t gap = gap_size(node_at(space, id));
            holes += hole_size(space, id) > 0;
            result.gap_squares += (double)gap * (double)gap;
            result.largest_gap = max_u64(result.largest_gap, gap);
        }
        result.block_bytes += space->blocks.items[block].size;
        result.extra_holes += holes ? holes - 1 : 0;
    }
    return result;
}

// A gain of less than a hundredth is not worth its moves.
static bool less_fragmented(fragmentation a, fragmentation b) {
    if (a.block_bytes != b.block_bytes) return a.block_bytes < b.block_bytes;
    if (a.extra_holes != b.extra_holes) return a.extra_holes < b.extra_holes;
    return a.gap_squares > b.gap_squares * 1.01;
}

// Moves ranges, from `top` down, into gaps lower in the block, until one fits none.
static void move_top_ranges_down(plan_draft *draft, space_range top) {
    churn_space *space = draft->copy;
    for (space_range id = top; node_at(space, id)->prev; id = node_at(space, id)->prev) {
        churn_space_avoid(space, id, true);
        if (may_move(space, id) && !churn_phase_move_away(draft, id)) break;
    }
}

// Every gap is avoided before and after this, so the block's ranges can go only to its own.
static void fill_holes(plan_draft *draft, space_block block, block_holes holes) {
    churn_avoid_span(draft->copy, (plan_span){head_of(draft->copy, block), holes.last}, false);
    // If a window as large as all the holes can be cleared, its ranges fill the others, and nothing need
    // slide.
    bool cleared =
        churn_phase_clear_window(draft, block, (space_request){.size = holes.bytes, .alignment = 1});
    bool tight = holes.bytes < TIGHT_RANGES * range_size(draft->copy, holes.largest_range);
    if (!cleared && !(tight && churn_slide_up(draft, holes))) move_top_ranges_down(draft, holes.last);
    churn_avoid_span(draft->copy, whole_block(draft->copy, block), true);
}

// The range above the first hole stopped the last round's sliding. These remedies are tried in turn.
static void unblock_sliding(plan_draft *draft, space_block block, block_holes holes) {
    churn_space *space = draft->copy;
    space_range stuck = node_at(space, holes.first)->next;
    if (!may_move(space, stuck) || churn_slide_up(draft, holes)) return;
    // Moves the block's largest range elsewhere. Every other one fits the hole that it leaves.
    if (may_move(space, holes.largest_range) && churn_phase_move_away(draft, holes.largest_range)) {
        churn_phase_end(draft);
        holes = churn_holes_of(space, block);
        if (holes.count > 1) churn_slide_up(draft, holes);
        return;
    }
    if (churn_phase_move_away(draft, stuck)) return;
    space_request request = range_request(space, stuck);
    space_range empty_block = churn_space_find_empty(space, request.size);
    if (empty_block)
        churn_phase_move(draft, stuck, empty_block);
    else
        churn_phase_clear_window(draft, block, request);
}

static void make_round(plan_draft *draft, bool first, space_block only, const space_request *room) {
    draft->exact = true;
    churn_space_avoid_all(draft->copy, first);
    for (space_block block = 0; block < draft->blocks.count; block++) {
        if (only != EVERY_BLOCK && block != only) continue;
        block_holes holes = churn_holes_of(draft->copy, block);
        if (holes.count > 1) (first ? fill_holes : unblock_sliding)(draft, block, holes);
    }
    churn_phase_end(draft);
    churn_space_avoid_all(draft->copy, false);
    churn_slide_down(draft, only, room);
}

// A range may have been parked in a block that was empty. That block must end up empty again, so its ranges
// move out, and its gaps are avoided while the draft runs.
static void return_borrowed_blocks(plan_draft *draft) {
    churn_space *space = draft->copy;
    for (space_block block = 0; block < draft->blocks.count; block++) {
        const block_stats *stats = &draft->blocks.items[block];
        if (stats->used || !stats->free) continue;
        plan_span span = whole_block(space, block);
        if (!node_at(space, span.left)->next || !draft_reserve(draft, &draft->cleared, 1)) continue;
        *array_next(&draft->cleared) = span;
        churn_avoid_span(space, span, true);
        for (space_range id = span.left; (id = node_at(space, id)->next);)
            if (may_move(space, id)) churn_phase_move_away(draft, id);
    }
    churn_phase_end(draft);
}

// Whether the draft so far is better than `best`, which it then replaces. Ranges that moved away may have
// gone to the largest gap. Unless a block has been emptied, a gap of that size must be opened again.
static bool improves(plan_draft *draft, fragmentation start, fragmentation *best) {
    fragmentation now = fragmentation_of(draft->copy);
    if (!less_fragmented(now, *best)) return false;
    if (now.block_bytes == start.block_bytes && now.largest_gap < start.largest_gap) {
        if (!churn_draft_reopen_gap(draft, start.largest_gap)) return false;
        now = fragmentation_of(draft->copy);
        if (!less_fragmented(now, *best)) return false;
    }
    *best = now;
    return true;
}

bool churn_draft_join_holes(plan_draft *draft, bool keep_largest_gap) {
    fragmentation start = fragmentation_of(draft->original), best = start;
    if (!start.extra_holes || !churn_draft_restart(draft)) return !start.extra_holes;

    if (!keep_largest_gap) start.largest_gap = 0;
    size_t useful_steps = 0;
    int without_gain = 0;
    for (int round = 0; round < MAX_ROUNDS && without_gain < MAX_ROUNDS_WITHOUT_GAIN && best.extra_holes;
         round++) {
        size_t earlier_steps = draft->steps.count;
        make_round(draft, round == 0, EVERY_BLOCK, NULL);
        return_borrowed_blocks(draft);
        if (draft->out_of_memory || (round && draft->steps.count == earlier_steps)) break;
        without_gain = improves(draft, start, &best) ? 0 : without_gain + 1;
        if (!without_gain) useful_steps = draft->steps.count;
        // A first round that failed may have used up the gap that the remedies of the second need.
        if (round == 0 && without_gain && !churn_draft_restart(draft)) break;
    }
    draft->steps.count = useful_steps;
    return !best.extra_holes;
}

void churn_draft_join_for_room(plan_draft *draft, space_block block, const space_request *room) {
    if (!churn_draft_restart(draft)) return;
    for (int round = 0; round < MAX_ROUNDS && !draft->out_of_memory && !churn_space_fits(draft->copy, room);
         round++) {
        size_t earlier_steps = draft->steps.count;
        make_round(draft, round == 0, block, room);
        if (round && draft->steps.count == earlier_steps) break;
    }
}

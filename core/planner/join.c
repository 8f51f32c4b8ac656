// "full": joins the free space within each block, wherever in the block that is cheapest.
//
// A round makes a few chosen moves in each block that is split, and then sweeps its holes together. The first
// round chooses moves that spare the sweep; later ones dislodge the range that the sweep could not move.
#include "planner/stage.h"

enum {
    MAX_ROUNDS = 12,
    MAX_IDLE_ROUNDS = 3, // in a row, that gain nothing
    // With less free space than so many of its largest range, a block's hops may use up the only wide hole.
    TIGHT_RANGES = 3,
};

typedef struct {
    size_t blocks;   // that are not empty
    size_t splits;   // holes other than the first of each block
    double cohesion; // the squares of all gaps, whose sum grows as they join
} tidiness;

static tidiness tidiness_of(const churn_space *space) {
    tidiness result = {0};
    for (space_block block = 0; block < space->blocks.count; block++)
        result.splits += max_u64(churn_holes_of(space, block).count, 1) - 1;
    for (const space_node *node = space->nodes.items + 1; node < space->nodes.items + space->nodes.count;
         node++) {
        if (!(node->flags & NODE_LIVE) || is_empty_block(node)) continue;
        result.blocks += !node->prev;
        result.cohesion += (double)space_gap(node) * (double)space_gap(node);
    }
    return result;
}

// A slight gain is not worth its moves.
static bool tidier(tidiness a, tidiness b) {
    if (a.blocks != b.blocks) return a.blocks < b.blocks;
    return a.splits != b.splits ? a.splits < b.splits : a.cohesion > b.cohesion * 1.01;
}

// Drops ranges, from `top` down, into gaps lower in the block, until one fits none.
static void settle(plan_stage *stage, space_range top) {
    for (space_range id = top; staged_node(stage, id)->prev; id = staged_node(stage, id)->prev) {
        churn_space_shun(stage->space, id, true);
        if (may_move(stage, id) && !churn_stage_move_away(stage, id)) break;
    }
}

// If the cheapest window as large as all the holes can be cleared, nothing else need move.
static void fill_holes(plan_stage *stage, space_block block, block_holes holes) {
    churn_space *space = stage->space;
    churn_shun_span(space, (plan_span){space->blocks.items[block].head, holes.last}, false);
    bool tight = holes.bytes < TIGHT_RANGES * space_size(space, holes.largest_range);
    if (!churn_stage_clear_window(stage, block, (space_request){.size = holes.bytes, .alignment = 1}) &&
        !(tight && churn_sweep_down(stage, holes)))
        settle(stage, holes.last);
    churn_shun_span(space, whole_block(space, block), true);
}

// Leaves a hole that all the others fit, and takes it down to where the sweep starts.
static bool remove_largest(plan_stage *stage, space_block block, block_holes holes) {
    if (!may_move(stage, holes.largest_range) || !churn_stage_move_away(stage, holes.largest_range))
        return false;
    churn_stage_end(stage);
    holes = churn_holes_of(stage->space, block);
    if (holes.count > 1) churn_sweep_down(stage, holes);
    return true;
}

// Gets the first range that held the sweep up out of its way, or else opens a gap for it.
static void dislodge(plan_stage *stage, space_block block, block_holes holes) {
    space_range id = staged_node(stage, holes.first)->next;
    if (!may_move(stage, id) || churn_sweep_down(stage, holes) || remove_largest(stage, block, holes) ||
        churn_stage_move_away(stage, id))
        return;
    space_request request = space_request_of(stage->space, id);
    space_range spare = churn_space_find_empty(stage->space, request.size);
    if (spare)
        churn_stage_move(stage, id, spare);
    else
        churn_stage_clear_window(stage, block, request);
}

// A block that was empty is only borrowed, so its ranges go back, and the script is kept out of it.
static void return_spares(plan_stage *stage) {
    plan_draft *draft = stage->draft;
    for (space_block block = 0; block < draft->blocks.count; block++) {
        const block_survey *survey = &draft->blocks.items[block];
        if (survey->used || !survey->free) continue;
        plan_span span = whole_block(stage->space, block);
        if (!staged_node(stage, span.left)->next || !draft_reserve(draft, &draft->cleared, 1)) continue;
        *array_next(&draft->cleared) = span;
        churn_shun_span(stage->space, span, true);
        for (space_range id = span.left; (id = staged_node(stage, id)->next);)
            if (may_move(stage, id)) churn_stage_move_away(stage, id);
    }
    churn_stage_end(stage);
}

static void make_round(plan_stage *stage, bool first, space_block only, uint64_t enough) {
    // Holes are filled from their own block.
    churn_space_shun_all(stage->space, first);
    for (space_block block = 0; block < stage->draft->blocks.count; block++) {
        if (only != NO_BLOCK && block != only) continue;
        block_holes holes = churn_holes_of(stage->space, block);
        if (holes.count > 1) (first ? fill_holes : dislodge)(stage, block, holes);
    }
    churn_stage_end(stage);
    churn_space_shun_all(stage->space, false);
    churn_sweep(stage, only, enough);
    if (enough == UINT64_MAX) return_spares(stage);
}

bool churn_draft_joining(plan_draft *draft, space_block only, uint64_t enough) {
    tidiness best = tidiness_of(draft->origin);
    plan_stage stage;
    churn_draft_clear(draft);
    if (!best.splits || !churn_stage_begin(&stage, draft)) return !best.splits;

    size_t useful_steps = 0;
    for (int round = 0, idle = 0; round < MAX_ROUNDS && idle < MAX_IDLE_ROUNDS && best.splits; round++) {
        size_t earlier_steps = draft->steps.count;
        make_round(&stage, round == 0, only, enough);
        if (draft->out_of_memory || (round && draft->steps.count == earlier_steps)) break;
        if (enough != UINT64_MAX && churn_space_largest_free(draft->space) >= enough) break;
        tidiness now = tidiness_of(draft->space);
        idle = tidier(now, best) ? 0 : idle + 1;
        if (!idle) {
            best = now;
            useful_steps = draft->steps.count;
        } else if (round == 0 && enough == UINT64_MAX) {
            // Its hops may have used up the scratch room that the next round needs.
            array_free(&stage.moves);
            if (!churn_stage_begin(&stage, draft)) break;
        }
    }
    // Whoever wants a gap of some size judges the steps by that.
    if (enough == UINT64_MAX) draft->steps.count = useful_steps;
    array_free(&stage.moves);
    return !best.splits;
}

void churn_draft_settling(plan_draft *draft, const bool *chosen) {
    plan_stage stage;
    if (!churn_stage_begin(&stage, draft)) return;
    churn_space *space = draft->space;
    churn_space_shun_all(space, true);
    for (space_block block = 0; block < draft->blocks.count; block++) {
        if (!chosen[block]) continue;
        churn_shun_span(space, whole_block(space, block), false);
        settle(&stage, churn_space_seek(space, space->blocks.items[block].head, UINT64_MAX));
        churn_shun_span(space, whole_block(space, block), true);
    }
    churn_stage_end(&stage);
    if (!tidier(tidiness_of(space), tidiness_of(draft->origin))) churn_draft_clear(draft);
    array_free(&stage.moves);
}

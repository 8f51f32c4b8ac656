#include "planner/stage.h"

block_holes churn_holes_of(const churn_space *space, space_block block) {
    block_holes holes = {0};
    if (!space->blocks.items[block].size) return holes;
    space_range largest_range = 0;
    for (space_range id = space->blocks.items[block].head; id; id = space->nodes.items[id].next) {
        const space_node *node = &space->nodes.items[id];
        if (holes.count && (!largest_range || space_size(space, id) > space_size(space, largest_range)))
            largest_range = id;
        uint64_t bytes = space_gap(node) ? hole_after(space, node) : 0;
        if (!bytes) continue;
        if (!holes.count++) holes.first = holes.widest = id;
        if (space_gap(node) > space_gap(&space->nodes.items[holes.widest])) holes.widest = id;
        holes.largest_range = largest_range;
        holes.last = id;
        holes.bytes += bytes;
    }
    return holes;
}

bool churn_stage_begin(plan_stage *stage, plan_draft *draft) {
    if (!churn_draft_restart(draft)) return false;
    *stage = (plan_stage){.draft = draft, .space = draft->space};
    draft->exact = true;
    return true;
}

space_range churn_stage_move_to(plan_stage *stage, space_range id, space_range host, uint64_t offset) {
    plan_draft *draft = stage->draft;
    space_request request = space_request_of(stage->space, id);
    plan_step *step = draft_reserve(draft, &stage->moves, 1) ? churn_draft_add_step(draft, id) : NULL;
    space_range to = step ? churn_draft_land(draft, step, host, offset, &request) : 0;
    if (!to) return 0;
    staged_node(stage, to)->flags |= NODE_ARRIVING;
    *array_next(&stage->moves) = (plan_move){id, to};
    return to;
}

space_range churn_stage_move(plan_stage *stage, space_range id, space_range host) {
    space_request request = space_request_of(stage->space, id);
    uint64_t start = space_start_after(stage->space, staged_node(stage, host), &request);
    return churn_stage_move_to(stage, id, host, start);
}

static void undo_move(plan_stage *stage) {
    plan_move move = stage->moves.items[--stage->moves.count];
    stage->draft->steps.count--;
    stage->draft->bytes -= space_size(stage->space, move.to);
    staged_node(stage, move.from)->flags |= NODE_CANDIDATE;
    churn_space_give_back(stage->space, move.to);
}

bool churn_stage_move_away(plan_stage *stage, space_range id) {
    space_request request = space_request_of(stage->space, id);
    churn_space_shun(stage->space, id, true);
    space_range host = churn_space_find(stage->space, &request, true);
    if (host) return churn_stage_move(stage, id, host);
    churn_space_shun(stage->space, id, false);
    return false;
}

bool churn_stage_clear_window(plan_stage *stage, space_block block, space_request request) {
    churn_space *space = stage->space;
    window_search search = {
        .request = request, .max_size = request.size - 1, .easy_size = UINT64_MAX, .best.cost = UINT64_MAX};
    churn_window_search_block(space, block, &search);
    plan_span span = search.best.span;
    if (span.left == span.right) return false;

    churn_shun_span(space, span, true);
    // What is left of the last gap, past the window, may take ranges too.
    space_range fence = churn_draft_fence(stage->draft, span.right, staged_node(stage, span.right)->end,
                                          search.best.offset + request.size, request.image);
    if (fence) churn_space_shun(space, fence, false);

    size_t earlier = stage->moves.count;
    bool cleared = true;
    for (space_range id = span.right; cleared && id != span.left; id = staged_node(stage, id)->prev)
        cleared = churn_stage_move_away(stage, id);
    while (!cleared && stage->moves.count > earlier)
        undo_move(stage);
    if (fence) churn_space_give_back(space, fence);
    churn_shun_span(space, span, cleared);
    return cleared;
}

bool churn_stage_end(plan_stage *stage) {
    if (!stage->moves.count) return false;
    stage->draft->steps.items[stage->draft->steps.count - 1].ends_stage = true;
    for (size_t i = 0; i < stage->moves.count; i++) {
        churn_space_give_back(stage->space, stage->moves.items[i].from);
        staged_node(stage, stage->moves.items[i].to)->flags ^= NODE_ARRIVING | NODE_CANDIDATE;
    }
    stage->moves.count = 0;
    stage->ended++;
    return true;
}

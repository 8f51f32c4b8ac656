#include "planner/phase.h"

#include "planner/window.h"

block_holes churn_holes_of(const churn_space *space, space_block block) {
    block_holes holes = {0};
    space_range largest_range = 0;
    for (space_range id = head_of(space, block); id; id = node_at(space, id)->next) {
        if (holes.count && (!largest_range || range_size(space, id) > range_size(space, largest_range)))
            largest_range = id;
        uint64_t bytes = hole_size(space, id);
        if (!bytes) continue;
        if (!holes.count++) holes.first = holes.widest = id;
        if (gap_size(node_at(space, id)) > gap_size(node_at(space, holes.widest))) holes.widest = id;
        holes.largest_range = largest_range;
        holes.last = id;
        holes.bytes += bytes;
    }
    return holes;
}

space_range churn_phase_move_to(plan_draft *draft, space_range range, space_range gap, uint64_t offset) {
    space_request request = range_request(draft->copy, range);
    plan_step *step =
        draft_reserve(draft, &draft->phase_moves, 1) ? churn_draft_add_step(draft, range) : NULL;
    space_range to = step ? churn_draft_take(draft, gap, offset, &request) : 0;
    if (!to) return 0;
    churn_draft_set_destination(draft, step, gap, offset, request.size);
    node_at(draft->copy, to)->flags |= NODE_ARRIVING;
    *array_next(&draft->phase_moves) = (plan_move){range, to};
    return to;
}

space_range churn_phase_move(plan_draft *draft, space_range range, space_range gap) {
    space_request request = range_request(draft->copy, range);
    return churn_phase_move_to(draft, range, gap, lowest_offset(draft->copy, gap, &request));
}

static void undo_move(plan_draft *draft) {
    plan_move move = draft->phase_moves.items[--draft->phase_moves.count];
    draft->steps.count--;
    draft->bytes -= range_size(draft->copy, move.to);
    node_at(draft->copy, move.from)->flags |= NODE_CANDIDATE;
    churn_space_give_back(draft->copy, move.to);
}

bool churn_phase_move_away(plan_draft *draft, space_range range) {
    space_request request = range_request(draft->copy, range);
    churn_space_avoid(draft->copy, range, true);
    space_range gap = churn_space_find(draft->copy, &request, true);
    if (gap) return churn_phase_move(draft, range, gap);
    churn_space_avoid(draft->copy, range, false);
    return false;
}

bool churn_phase_clear_window(plan_draft *draft, space_block block, space_request request) {
    churn_space *space = draft->copy;
    window_search search = new_window_search(request, request.size - 1);
    churn_window_search_block(space, block, &search);
    plan_span span = search.cheapest.span;
    if (span.left == span.right) return false;

    churn_avoid_span(space, span, true);
    // The last gap may reach past the window. A placeholder splits that part off, so that it can take ranges.
    space_range placeholder =
        churn_draft_add_placeholder(draft, span.right, node_at(space, span.right)->gap_start,
                                    search.cheapest.offset + request.size, request.image);
    if (placeholder) churn_space_avoid(space, placeholder, false);

    size_t earlier_moves = draft->phase_moves.count;
    bool cleared = true;
    for (space_range id = span.right; cleared && id != span.left; id = node_at(space, id)->prev)
        cleared = churn_phase_move_away(draft, id);
    while (!cleared && draft->phase_moves.count > earlier_moves)
        undo_move(draft);
    if (placeholder) churn_space_give_back(space, placeholder);
    churn_avoid_span(space, span, cleared);
    return cleared;
}

bool churn_phase_end(plan_draft *draft) {
    if (!draft->phase_moves.count) return false;
    draft->steps.items[draft->steps.count - 1].ends_phase = true;
    for (size_t i = 0; i < draft->phase_moves.count; i++) {
        plan_move move = draft->phase_moves.items[i];
        churn_space_give_back(draft->copy, move.from);
        node_at(draft->copy, move.to)->flags &= (uint8_t)~NODE_ARRIVING;
        node_at(draft->copy, move.to)->flags |= NODE_CANDIDATE;
    }
    draft->phase_moves.count = 0;
    draft->phases_ended++;
    return true;
}

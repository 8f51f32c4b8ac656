// "full": joins the free space within each block.
//
// First the topmost ranges drop into gaps below, which is all that equal sizes need. Then a gap sweeps up
// each block: the ranges above it slide into it, a gapful in each stage. A range that would overlap its old
// place is sent to some other gap instead, which widens the sweeping one.
#include "defrag/plan_internal.h"

enum {
    // A sweep's gap is widened to this share of the way ahead, so that a block takes few passes.
    GAP_SHARE = 8,
    // Where there is no room to widen it, a gap of a few bytes is not worth more passes than this.
    MAX_STAGES = 512,
};

typedef struct {
    space_range at; // the node whose gap sweeps; 0 once it is done
    uint64_t top;   // where the block's last range ended at the start
} sweep;

typedef struct {
    plan_draft *draft;
    ARRAY(plan_move) moves; // of this stage
    ARRAY(sweep) sweeps;
} joining;

static space_node *node_of(const joining *j, space_range id) {
    return &j->draft->space->nodes.items[id];
}

static bool may_move(const joining *j, space_range id) {
    return id && node_of(j, id)->flags & NODE_CANDIDATE;
}

static space_request request_of(const joining *j, space_range id) {
    return space_request_of(j->draft->space, id);
}

// Returns the new range, or 0 without memory.
static space_range move(joining *j, space_range id, space_range host) {
    space_request request = request_of(j, id);
    plan_step *step = draft_reserve(j->draft, &j->moves, 1) ? churn_draft_add_step(j->draft, id) : NULL;
    space_range to = step ? churn_draft_land(j->draft, step, host, &request) : 0;
    if (!to) return 0;
    node_of(j, to)->flags |= NODE_ARRIVING;
    *array_next(&j->moves) = (plan_move){id, to};
    return to;
}

// Moves a range to the best gap that is not shunned, its own excepted.
static bool move_away(joining *j, space_range id) {
    space_request request = request_of(j, id);
    churn_space_shun(j->draft->space, id, true);
    space_range host = churn_space_find(j->draft->space, &request, true);
    if (host) return move(j, id, host);
    churn_space_shun(j->draft->space, id, false);
    return false;
}

// False if the stage had no moves.
static bool end_stage(joining *j) {
    if (!j->moves.count) return false;
    j->draft->steps.items[j->draft->steps.count - 1].ends_stage = true;
    for (size_t i = 0; i < j->moves.count; i++) {
        churn_space_give_back(j->draft->space, j->moves.items[i].from);
        node_of(j, j->moves.items[i].to)->flags ^= NODE_ARRIVING | NODE_CANDIDATE;
    }
    j->moves.count = 0;
    return true;
}

static space_range last_node(const churn_space *space, space_block block) {
    return churn_space_seek(space, space->blocks.items[block].head, UINT64_MAX);
}

// All gaps are shunned before and after.
static void settle(joining *j, space_block block) {
    churn_space *space = j->draft->space;
    churn_shun_span(space, whole_block(space, block), false);
    for (space_range id = last_node(space, block); node_of(j, id)->prev; id = node_of(j, id)->prev) {
        churn_space_shun(space, id, true);
        if (may_move(j, id) && !move_away(j, id)) break;
    }
    churn_shun_span(space, whole_block(space, block), true);
}

static void move_gap(joining *j, sweep *s, space_range to) {
    churn_space_shun(j->draft->space, s->at, false);
    s->at = node_of(j, to)->next ? to : 0;
    if (s->at) churn_space_shun(j->draft->space, to, true);
}

static uint64_t start_in_gap(const joining *j, const sweep *s, const space_request *request) {
    return space_start_after(j->draft->space, node_of(j, s->at), request);
}

// Takes the gap past the ranges that stay where they are.
static void pass_fixed(joining *j, sweep *s) {
    while (s->at) {
        space_range id = node_of(j, s->at)->next;
        if (node_of(j, id)->flags & NODE_ARRIVING) return;
        space_request request = request_of(j, id);
        if (may_move(j, id) && start_in_gap(j, s, &request) < node_of(j, s->at)->limit) return;
        move_gap(j, s, id);
    }
}

static void advance(joining *j, sweep *s) {
    churn_space *space = j->draft->space;
    if (s->at && !node_of(j, s->at)->next) move_gap(j, s, s->at);
    pass_fixed(j, s);
    if (!s->at) return;

    space_range id = node_of(j, s->at)->next;
    for (; may_move(j, id); id = node_of(j, id)->next) {
        space_request request = request_of(j, id);
        if (!space_ends_in_gap(space, node_of(j, s->at), start_in_gap(j, s, &request), &request)) break;
        space_range to = move(j, id, s->at);
        if (!to) return;
        churn_space_shun(space, id, true);
        move_gap(j, s, to);
    }

    for (; may_move(j, id); id = node_of(j, id)->next) {
        space_request request = request_of(j, id);
        uint64_t offset = space_offset(space, id), ahead = max_u64(s->top, offset) - offset;
        uint64_t needed = start_in_gap(j, s, &request) + max_u64(request.size, ahead / GAP_SHARE);
        if (needed <= offset || !move_away(j, id)) break;
    }
}

static void sweep_all(joining *j, uint64_t enough) {
    for (int stages = 0; j->sweeps.count && stages < MAX_STAGES && !j->draft->out_of_memory;) {
        if (enough != UINT64_MAX && churn_space_largest_free(j->draft->space) >= enough) return;
        for (size_t i = 0; i < j->sweeps.count; i++)
            advance(j, &j->sweeps.items[i]);
        bool moved = end_stage(j);
        stages += moved;

        size_t active = 0;
        for (size_t i = 0; i < j->sweeps.count; i++) {
            sweep s = j->sweeps.items[i];
            // No other sweep is going to open a gap for the range that holds this one up.
            if (s.at && !moved) move_gap(j, &s, node_of(j, s.at)->next);
            if (s.at) j->sweeps.items[active++] = s;
        }
        j->sweeps.count = active;
    }
}

typedef struct {
    size_t strays;   // gaps between ranges that alignment does not ask for
    double cohesion; // the squares of all gaps, whose sum grows as they join
} tidiness;

static tidiness tidiness_of(const churn_space *space) {
    tidiness result = {0};
    for (space_range id = 1; id < space->nodes.count; id++) {
        const space_node *node = &space->nodes.items[id];
        if (!(node->flags & NODE_LIVE) || !space_gap(node)) continue;
        result.cohesion += (double)space_gap(node) * (double)space_gap(node);
        if (!node->next) continue;
        space_request next = space_request_of(space, node->next);
        result.strays += space_start_after(space, node, &next) < node->limit;
    }
    return result;
}

static bool begin(joining *j, plan_draft *draft) {
    *j = (joining){.draft = draft};
    if (!churn_draft_restart(draft)) return false;
    draft->exact = true;
    churn_space_shun_all(draft->space, true);
    return true;
}

// True if no stray gap is left.
static bool finish(joining *j) {
    churn_space_shun_all(j->draft->space, false);
    tidiness before = tidiness_of(j->draft->origin), after = tidiness_of(j->draft->space);
    // The margin is for rounding.
    if (after.strays >= before.strays && after.cohesion < before.cohesion * 1.001)
        churn_draft_clear(j->draft);
    array_free(&j->moves);
    array_free(&j->sweeps);
    return !after.strays;
}

void churn_draft_settling(plan_draft *draft, const bool *chosen) {
    joining j;
    if (!begin(&j, draft)) return;
    for (space_block block = 0; block < draft->blocks.count; block++)
        if (chosen[block]) settle(&j, block);
    end_stage(&j);
    finish(&j);
}

bool churn_draft_joining(plan_draft *draft, space_block only, uint64_t enough) {
    joining j;
    if (!begin(&j, draft)) return false;
    churn_space *space = draft->space;
    for (space_block block = 0; block < draft->blocks.count; block++) {
        const block_survey *survey = &draft->blocks.items[block];
        if (!survey->used || !survey->free || (only != NO_BLOCK && block != only)) continue;
        if (!draft_reserve(draft, &j.sweeps, 1)) break;
        settle(&j, block);
        array_next(&j.sweeps)->at = space->blocks.items[block].head;
    }
    end_stage(&j);

    churn_space_shun_all(space, false);
    for (size_t i = 0; i < j.sweeps.count; i++) {
        sweep *s = &j.sweeps.items[i];
        s->top = node_of(&j, last_node(space, node_of(&j, s->at)->block))->end;
        move_gap(&j, s, s->at);
    }
    sweep_all(&j, enough);
    return finish(&j);
}

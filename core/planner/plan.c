// Carries drafts out on the real space, which the script changes between any two calls.
//
// A stage's steps are swept in order. One whose destination is taken is put off to the next sweep, since an
// old place comes free only when its pass ends. A sweep that achieves nothing shows that the script took the
// place.
#include "planner/internal.h"

enum {
    // A draft takes linear time, so a fixed number of them keeps planning linear, and ends it under any
    // churn.
    MAX_DRAFTS = 16,
    MAX_ROOM_DRAFTS = 64,
};

struct churn_plan {
    churn_space *space;
    plan_goal goal;
    plan_draft draft;
    plan_history history;
    plan_landmarks landmarks;
    // Steps [stage, put_off) wait for the next sweep, and [cursor, sweep_end) are yet to come in this one.
    size_t stage, put_off, cursor, sweep_end, stage_end;
    size_t open_moves;
    space_block_total blocks_at_start;
    uint64_t room_cost;
    unsigned drafts_left;
    bool progressed;  // in this sweep
    bool improvising; // this sweep takes any gap for a step that is blocked
    bool spoilt;      // this draft has not gone as planned
    bool declined;    // in this pass
    bool shunning, done;
};

typedef struct {
    space_range from, host;
    uint64_t offset;
    space_request request;
} ready_move;

static space_node *node_of(const churn_plan *plan, space_range id) {
    return &plan->space->nodes.items[id];
}

static void set_candidate(churn_plan *plan, space_range id, bool candidate) {
    space_node *node = node_of(plan, id);
    node->flags &= (uint8_t)~NODE_CANDIDATE;
    node->flags |= (candidate && node->flags & NODE_MOVABLE) * NODE_CANDIDATE;
}

static void drop_draft(churn_plan *plan) {
    churn_draft_clear(&plan->draft);
    plan->stage = plan->put_off = plan->cursor = plan->sweep_end = plan->stage_end = 0;
    if (plan->shunning) churn_space_shun_all(plan->space, false);
    plan->shunning = false;
}

static space_block_total still_to_empty(const churn_plan *plan) {
    space_block_total in_use = churn_space_usage(plan->space).in_use, all = plan->blocks_at_start;
    return (space_block_total){max_u64(in_use.count + plan->goal.empty.count, all.count) - all.count,
                               max_u64(in_use.bytes + plan->goal.empty.bytes, all.bytes) - all.bytes};
}

static bool target_met(const churn_plan *plan) {
    if (plan->goal.strategy == PLAN_ROOM) return churn_space_fits(plan->space, &plan->goal.room);
    if (plan->goal.strategy != PLAN_EMPTY_BLOCKS) return false;
    space_block_total missing = still_to_empty(plan);
    return !missing.count && !missing.bytes;
}

bool churn_plan_reached(const churn_plan *plan) {
    return plan->goal.strategy >= PLAN_ROOM ? target_met(plan) : plan->done;
}

// False if the host is out of memory; it can be tried again.
static bool make_draft(churn_plan *plan) {
    plan_draft *draft = &plan->draft;
    drop_draft(plan);
    bool reached = target_met(plan);
    plan->room_cost = reached ? 0 : UINT64_MAX;
    draft->out_of_memory = false;
    plan_history history = plan->history;
    history.tidy &= !plan->spoilt;
    if (!reached && plan->drafts_left && churn_draft_survey(draft)) {
        if (plan->goal.strategy == PLAN_ROOM)
            plan->room_cost = churn_draft_room(draft, &plan->goal.room);
        else if (plan->goal.strategy == PLAN_EMPTY_BLOCKS)
            churn_draft_emptying_enough(draft, still_to_empty(plan));
        else
            churn_draft_strategy(draft, &plan->goal, &history);
    }
    churn_space_destroy(draft->space);
    draft->space = NULL;
    if (draft->out_of_memory ||
        (draft->steps.count && !churn_landmarks_build(&plan->landmarks, plan->space, draft->blocks.items))) {
        churn_draft_clear(draft);
        plan->spoilt = true;
        return false;
    }

    for (size_t i = 0; i < draft->cleared.count; i++)
        churn_shun_span(plan->space, draft->cleared.items[i], true);
    plan->history = history;
    plan->shunning = draft->cleared.count;
    plan->done = !draft->steps.count;
    plan->drafts_left -= !plan->done;
    plan->spoilt = false;
    return true;
}

churn_plan *churn_plan_create(churn_space *space, const plan_goal *goal) {
    churn_plan *plan = malloc(sizeof *plan);
    if (!plan) return NULL;
    *plan = (churn_plan){.space = space,
                         .goal = *goal,
                         .draft.origin = space,
                         .drafts_left = goal->strategy == PLAN_ROOM ? MAX_ROOM_DRAFTS : MAX_DRAFTS};
    space_usage usage = churn_space_usage(space);
    plan->blocks_at_start =
        (space_block_total){usage.in_use.count + usage.empty.count, usage.in_use.bytes + usage.empty.bytes};
    for (space_range id = 1; id < space->nodes.count; id++)
        set_candidate(plan, id, !goal->max_size || space_size(space, id) <= goal->max_size);
    if (make_draft(plan)) return plan;
    churn_plan_destroy(plan);
    return NULL;
}

void churn_plan_destroy(churn_plan *plan) {
    if (!plan) return;
    drop_draft(plan);
    churn_draft_free(&plan->draft);
    churn_landmarks_free(&plan->landmarks);
    free(plan);
}

static bool is_source(const churn_plan *plan, const plan_step *step, space_range id) {
    const space_node *node = id < plan->space->nodes.count ? node_of(plan, id) : node_of(plan, 0);
    return node->flags & NODE_LIVE && node->prev && node->block == step->from_block &&
           space_offset(plan->space, id) == step->from_offset;
}

// 0 if the step has lost its range.
static space_range find_source(churn_plan *plan, const plan_step *step) {
    space_range id = step->range;
    if (!is_source(plan, step, id)) {
        id = churn_landmarks_find(&plan->landmarks, plan->space, step->from_block, step->from_offset);
        if (!is_source(plan, step, id)) return 0;
    }
    if (node_of(plan, id)->flags & NODE_CANDIDATE) return id;
    plan->spoilt = true;
    return 0;
}

static bool find_destination(churn_plan *plan, const plan_step *step, ready_move *move) {
    churn_space *space = plan->space;
    move->offset = step->to_offset;
    move->host = churn_landmarks_find(&plan->landmarks, space, step->to_block, move->offset);
    const space_node *host = node_of(plan, move->host);
    if (move->host && !(move->offset & (move->request.alignment - 1)) &&
        move->offset >= space_start_after(space, host, &move->request) &&
        space_ends_in_gap(space, host, move->offset, &move->request))
        return true;
    if (!plan->improvising) return false;

    plan->spoilt = true;
    move->host = plan->draft.exact ? 0 : churn_space_find(space, &move->request, true);
    move->offset = space_start_after(space, node_of(plan, move->host), &move->request);
    return move->host;
}

// Destinations are scattered, so in a large space each step would wait for memory several times in a row.
// GCC drops a call that only prefetches, unless it is inlined.
static inline __attribute__((always_inline)) void prefetch_ahead(const churn_plan *plan) {
    enum { STRIDE = 4 };
    if (plan->sweep_end - plan->cursor <= 3 * STRIDE) return;
    const plan_step *near = &plan->draft.steps.items[plan->cursor + STRIDE], *middle = near + STRIDE,
                    *far = middle + STRIDE;
    __builtin_prefetch(landmark_at(&plan->landmarks, far->to_block, far->to_offset));
    __builtin_prefetch(node_of(plan, *landmark_at(&plan->landmarks, middle->to_block, middle->to_offset)));
    const space_node *mark = node_of(plan, *landmark_at(&plan->landmarks, near->to_block, near->to_offset));
    __builtin_prefetch(node_of(plan, mark->prev));
    __builtin_prefetch(node_of(plan, mark->next));
    if (middle->range < plan->space->nodes.count) __builtin_prefetch(node_of(plan, middle->range));
}

// Leaves the cursor on the sweep's next step that can be made now.
static bool find_ready(churn_plan *plan, ready_move *move) {
    plan_step *steps = plan->draft.steps.items;
    for (; plan->cursor < plan->sweep_end; plan->cursor++) {
        const plan_step *step = &steps[plan->cursor];
        move->from = find_source(plan, step);
        if (!move->from) continue;
        move->request = space_request_of(plan->space, move->from);
        if (find_destination(plan, step, move)) return true;
        if (!plan->improvising) steps[plan->put_off++] = *step;
    }
    return false;
}

// False if the draft has no steps left.
static bool next_sweep(churn_plan *plan) {
    const plan_draft *draft = &plan->draft;
    if (plan->put_off > plan->stage) {
        plan->sweep_end = plan->put_off;
        plan->improvising = !plan->progressed;
    } else {
        if (plan->stage_end == draft->steps.count) return false;
        plan->stage = plan->stage_end++;
        while (plan->stage_end < draft->steps.count && !draft->steps.items[plan->stage_end - 1].ends_stage)
            plan->stage_end++;
        plan->sweep_end = plan->stage_end;
        plan->improvising = false;
    }
    plan->cursor = plan->put_off = plan->stage;
    plan->progressed = false;
    return true;
}

static plan_answer look_ahead(churn_plan *plan, ready_move *move) {
    while (!plan->done) {
        if (find_ready(plan, move)) return PLAN_MOVE;
        if (plan->open_moves) return PLAN_PASS_FULL;
        if (next_sweep(plan)) continue;
        // These two get there in several drafts even if nothing interferes.
        bool more = plan->spoilt || plan->goal.strategy == PLAN_ROOM || plan->goal.strategy == PLAN_FULL;
        plan->done = !more;
        if (more && !make_draft(plan)) return PLAN_NO_MEMORY;
    }
    drop_draft(plan);
    return PLAN_DONE;
}

plan_answer churn_plan_next(churn_plan *plan, uint64_t bytes_left, plan_move *move) {
    ready_move ready;
    plan_answer answer = look_ahead(plan, &ready);
    if (answer != PLAN_MOVE) return answer;
    if (ready.request.size > bytes_left) return PLAN_PASS_FULL;
    if (!churn_space_prepare(plan->space)) return PLAN_NO_MEMORY;

    *move = (plan_move){ready.from, churn_space_split(plan->space, ready.host, ready.offset, &ready.request)};
    set_candidate(plan, ready.from, false);
    prefetch_ahead(plan);
    plan->cursor++;
    plan->open_moves++;
    plan->progressed = true;
    return PLAN_MOVE;
}

void churn_plan_retract(churn_plan *plan, plan_move move) {
    plan->open_moves--;
    set_candidate(plan, move.from, true);
    // All open moves are of this sweep, and each has left a slot behind the cursor.
    plan->draft.steps.items[--plan->cursor] = (plan_step){.from_offset = space_offset(plan->space, move.from),
                                                          .to_offset = space_offset(plan->space, move.to),
                                                          .from_block = node_of(plan, move.from)->block,
                                                          .to_block = node_of(plan, move.to)->block,
                                                          .range = move.from};
}

void churn_plan_decline(churn_plan *plan, plan_move move) {
    (void)move;
    plan->open_moves--;
    plan->spoilt = plan->declined = true;
}

void churn_plan_complete(churn_plan *plan, plan_move move) {
    plan->open_moves--;
    set_candidate(plan, move.to, node_of(plan, move.from)->flags & NODE_MOVABLE);
}

bool churn_plan_end_pass(churn_plan *plan) {
    // A range that stays in what is being cleared makes the other moves out of it pointless. Half the drafts
    // are saved for mending what is left at the end.
    bool pointless = plan->shunning && (plan->declined || plan->space->intruded);
    plan->spoilt |= pointless;
    pointless &= plan->drafts_left > MAX_DRAFTS / 2;
    plan->declined = false;
    // The script may have freed the room itself.
    if ((pointless || target_met(plan)) && !make_draft(plan)) return false;
    ready_move ready;
    return look_ahead(plan, &ready) == PLAN_DONE;
}

uint64_t churn_plan_room_cost(const churn_plan *plan) {
    return plan->room_cost;
}

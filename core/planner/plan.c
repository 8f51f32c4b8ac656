// Carries drafts out on the real space, which the script changes between any two calls.
//
// The steps of a phase are scanned in order. One whose destination is taken is put off to the next scan,
// since an old place comes free only when its pass ends. If a whole scan achieves nothing, it is the script
// that took those places: the next scan puts each range in any gap that fits, and a new draft follows this
// one.
#include "planner/goal.h"

enum {
    // A draft takes linear time, so a fixed number of them keeps planning linear, and ends it however often
    // the script spoils a draft.
    MAX_DRAFTS = 16,
    MAX_ROOM_DRAFTS = 64,
};

struct churn_plan {
    churn_space *space;
    goal_progress progress;
    plan_draft draft;
    unsigned drafts_left;
    uint64_t largest_gap; // for PLAN_ROOM: the space's largest when the draft was made
    // Indexes into the draft's steps, in this order. Those from `phase_start` to `put_off_end` wait for the
    // next scan, and those from `cursor` to `scan_end` are yet to come in this one.
    size_t phase_start, put_off_end, cursor, scan_end, phase_end;
    size_t open_moves;       // handed out in this pass, and not yet ended
    bool scan_moved;         // this scan has made a move
    bool scan_takes_any_gap; // this scan takes any gap for a step whose destination is taken
    bool diverged;           // this draft has not gone as planned
    bool declined;           // a move of this pass was declined
    bool done;
};

typedef struct {
    space_range from, gap;
    uint64_t offset;
    space_request request;
} ready_move;

static void set_candidate(churn_plan *plan, space_range id, bool candidate) {
    space_node *node = node_at(plan->space, id);
    node->flags &= (uint8_t)~NODE_CANDIDATE;
    if (candidate && node->flags & NODE_MOVABLE) node->flags |= NODE_CANDIDATE;
}

static void drop_draft(churn_plan *plan) {
    churn_draft_clear(&plan->draft);
    plan->phase_start = plan->put_off_end = plan->cursor = plan->scan_end = plan->phase_end = 0;
    if (plan->space->has_avoided_gaps) churn_space_avoid_all(plan->space, false);
}

// False if the host is out of memory; it can be tried again.
static bool make_draft(churn_plan *plan) {
    plan_draft *draft = &plan->draft;
    drop_draft(plan);
    draft->out_of_memory = false;
    goal_progress progress = plan->progress;
    progress.joined &= !plan->diverged;
    if (plan->drafts_left && !churn_goal_target_met(&progress, plan->space) &&
        churn_draft_measure_blocks(draft))
        churn_goal_draft(&progress, draft);
    churn_space_destroy(draft->copy);
    draft->copy = NULL;
    plan->diverged = draft->out_of_memory;
    if (draft->out_of_memory) {
        churn_draft_clear(draft);
        return false;
    }

    plan->progress = progress;
    plan->done = !draft->steps.count;
    if (plan->done) return true;
    plan->drafts_left--;
    if (progress.goal.strategy == PLAN_ROOM) plan->largest_gap = churn_space_largest_gap(plan->space);
    for (size_t i = 0; i < draft->cleared.count; i++)
        churn_avoid_span(plan->space, draft->cleared.items[i], true);
    return true;
}

churn_plan *churn_plan_create(churn_space *space, const plan_goal *goal) {
    churn_plan *plan = malloc(sizeof *plan);
    if (!plan) return NULL;
    *plan = (churn_plan){.space = space,
                         .progress = churn_goal_start(space, goal),
                         .draft.original = space,
                         .drafts_left = goal->strategy == PLAN_ROOM ? MAX_ROOM_DRAFTS : MAX_DRAFTS};
    for (space_range id = 1; id < space->nodes.count; id++)
        set_candidate(plan, id, !goal->max_size || range_size(space, id) <= goal->max_size);
    if (make_draft(plan)) return plan;
    churn_plan_destroy(plan);
    return NULL;
}

void churn_plan_destroy(churn_plan *plan) {
    if (!plan) return;
    drop_draft(plan);
    churn_draft_free(&plan->draft);
    free(plan);
}

// 0 if the block has been removed.
static space_range node_at_place(churn_space *space, space_block block, uint64_t offset, space_range guess) {
    return space->blocks.items[block].size ? churn_space_node_at_offset(space, block, offset, guess) : 0;
}

// 0 if the step's range has been given back or pinned, or another lies in its place.
static space_range find_source(churn_plan *plan, const plan_step *step) {
    churn_space *space = plan->space;
    space_range id = node_at_place(space, step->from_block, step->from_offset, step->range);
    if (!id || !node_at(space, id)->prev || range_offset(space, id) != step->from_offset) return 0;
    if (node_at(space, id)->flags & NODE_CANDIDATE) return id;
    plan->diverged = true;
    return 0;
}

static bool find_destination(churn_plan *plan, const plan_step *step, ready_move *move) {
    churn_space *space = plan->space;
    const space_request *request = &move->request;
    move->offset = step->to_offset;
    move->gap = node_at_place(space, step->to_block, move->offset, step->near_gap);
    if (move->gap && move->offset % request->alignment == 0 &&
        move->offset >= lowest_offset(space, move->gap, request) &&
        move->offset + request->size <= highest_end(space, move->gap, request))
        return true;
    if (!plan->scan_takes_any_gap) return false;

    plan->diverged = true;
    move->gap = plan->draft.exact ? 0 : churn_space_find(space, request, true);
    move->offset = lowest_offset(space, move->gap, request);
    return move->gap;
}

// Leaves the cursor on the scan's next step that can be made now. Steps whose range is gone are dropped, and
// those whose destination is taken are kept for the next scan.
static bool find_ready_step(churn_plan *plan, ready_move *move) {
    plan_step *steps = plan->draft.steps.items;
    for (; plan->cursor < plan->scan_end; plan->cursor++) {
        const plan_step *step = &steps[plan->cursor];
        move->from = find_source(plan, step);
        if (!move->from) continue;
        move->request = range_request(plan->space, move->from);
        if (find_destination(plan, step, move)) return true;
        if (!plan->scan_takes_any_gap) steps[plan->put_off_end++] = *step;
    }
    return false;
}

// Goes back to the steps that were put off, or on to the next phase. False if the draft has no steps left.
static bool start_next_scan(churn_plan *plan) {
    const plan_draft *draft = &plan->draft;
    if (plan->put_off_end > plan->phase_start) {
        plan->scan_end = plan->put_off_end;
        plan->scan_takes_any_gap = !plan->scan_moved;
    } else {
        if (plan->phase_end == draft->steps.count) return false;
        plan->phase_start = plan->phase_end++;
        while (plan->phase_end < draft->steps.count && !draft->steps.items[plan->phase_end - 1].ends_phase)
            plan->phase_end++;
        plan->scan_end = plan->phase_end;
        plan->scan_takes_any_gap = false;
    }
    plan->cursor = plan->put_off_end = plan->phase_start;
    plan->scan_moved = false;
    return true;
}

// Finds the next move without making it.
static plan_answer look_ahead(churn_plan *plan, ready_move *move) {
    const plan_goal *goal = &plan->progress.goal;
    while (!plan->done) {
        if (find_ready_step(plan, move)) return PLAN_MOVE;
        if (plan->open_moves) return PLAN_PASS_FULL;
        if (start_next_scan(plan)) continue;
        // A target is checked again, and PLAN_FULL empties blocks in one draft and joins holes in the next.
        plan->done = !plan->diverged && !has_target(goal) && goal->strategy != PLAN_FULL;
        if (!plan->done && !make_draft(plan)) return PLAN_NO_MEMORY;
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

    *move = (plan_move){ready.from,
                        churn_space_take_in_gap(plan->space, ready.gap, ready.offset, &ready.request)};
    set_candidate(plan, ready.from, false);
    plan->cursor++;
    plan->open_moves++;
    plan->scan_moved = true;
    return PLAN_MOVE;
}

void churn_plan_retract(churn_plan *plan, plan_move move) {
    const churn_space *space = plan->space;
    plan->open_moves--;
    set_candidate(plan, move.from, true);
    // The step is written back just before the cursor. There is room, since every open move is of this scan
    // and the cursor has passed its step.
    plan->draft.steps.items[--plan->cursor] = (plan_step){.from_offset = range_offset(space, move.from),
                                                          .to_offset = range_offset(space, move.to),
                                                          .from_block = node_at(space, move.from)->block,
                                                          .to_block = node_at(space, move.to)->block,
                                                          .range = move.from};
}

void churn_plan_decline(churn_plan *plan, plan_move move) {
    (void)move;
    plan->open_moves--;
    plan->diverged = plan->declined = true;
}

void churn_plan_complete(churn_plan *plan, plan_move move) {
    plan->open_moves--;
    set_candidate(plan, move.to, node_at(plan->space, move.from)->flags & NODE_MOVABLE);
}

// The script may have freed the room itself, and the rest of the draft is then needless. But a draft whose
// moves have made the largest gap smaller must go on, since a plan may not end with it smaller.
static bool room_fits_already(churn_plan *plan) {
    return plan->progress.goal.strategy == PLAN_ROOM && churn_goal_target_met(&plan->progress, plan->space) &&
           churn_space_largest_gap(plan->space) >= plan->largest_gap;
}

bool churn_plan_end_pass(churn_plan *plan) {
    // A range that stays in what is being cleared makes the other moves out of it pointless, so a new draft
    // is made at once. The last MAX_DRAFTS / 2 drafts are not spent on that, but saved for when a draft has
    // run out of steps.
    bool pointless = plan->space->has_avoided_gaps && (plan->declined || plan->space->took_avoided_gap);
    plan->diverged |= pointless;
    plan->declined = false;
    bool draft_now = (pointless && plan->drafts_left > MAX_DRAFTS / 2) || room_fits_already(plan);
    if (draft_now && !make_draft(plan)) return false;
    ready_move ready;
    return look_ahead(plan, &ready) == PLAN_DONE;
}

bool churn_plan_reached(const churn_plan *plan) {
    return has_target(&plan->progress.goal) ? churn_goal_target_met(&plan->progress, plan->space)
                                            : plan->done;
}

// What the planner's files share.
//
// A strategy tries its moves on a copy of the space and writes them down as a draft. plan.c carries the draft
// out on the real space, and asks for another if the script's churn has spoilt it.
#ifndef CHURN_PLANNER_INTERNAL_H
#define CHURN_PLANNER_INTERNAL_H

#include "placement/space_internal.h"
#include "planner/plan.h"

#define NO_BLOCK UINT32_MAX
#define ROOM_ALIGNMENT ((uint64_t)64 << 10) // what large textures ask for

// A range is known by its place, since its number changes with each move.
typedef struct {
    uint64_t from_offset, to_offset;
    space_block from_block, to_block;
    space_range range; // its number when the draft was made, to save a search
    bool ends_stage; // within a stage no two steps share a range or a byte of destination, so any order will
                     // do
} plan_step;

// The ranges that follow `left`, up to `right`, and the gaps around them. A `right` of 0 is the block's end.
typedef struct {
    space_range left, right;
} plan_span;

typedef struct {
    uint64_t used, free;
    uint64_t padding; // the part of `free` that no range could use
    uint32_t nodes;
    bool pinned; // it holds a range that the plan may not move
} block_survey;

typedef struct {
    churn_space *origin; // left as it is
    churn_space *space;  // the copy
    ARRAY(block_survey) blocks;
    ARRAY(plan_step) steps;
    ARRAY(plan_span) cleared; // where the script should not allocate meanwhile
    uint64_t bytes;           // of all steps
    bool exact;               // a step is worth making only to the very place planned
    bool out_of_memory;       // stays set, so that a strategy need only stop early
} plan_draft;

// ---- draft.c ----

#define draft_reserve(draft, array, extra) (array_reserve(array, extra) || !((draft)->out_of_memory = true))

// Measures the origin's blocks, for a draft with no steps.
bool churn_draft_survey(plan_draft *draft);
void churn_draft_clear(plan_draft *draft);
// Drops all steps and copies the origin afresh.
bool churn_draft_restart(plan_draft *draft);
// Exchanges the steps, and what goes with them, to keep the best of several tries.
void churn_draft_swap_steps(plan_draft *a, plan_draft *b);
void churn_draft_free(plan_draft *draft);
// Writes down that this range of the copy will move, and keeps it from being chosen again. NULL without
// memory.
plan_step *churn_draft_add_step(plan_draft *draft, space_range range);
// Takes bytes of the host's gap in the copy. 0 without memory.
space_range churn_draft_take(plan_draft *draft, space_range host, uint64_t offset,
                             const space_request *request);
// As churn_draft_take(), only to keep others out. 0 too if there is no host or no such bytes.
space_range churn_draft_fence(plan_draft *draft, space_range host, uint64_t start, uint64_t end, bool image);
// Gives the step a place in the host's gap. 0 without memory.
space_range churn_draft_land(plan_draft *draft, plan_step *step, space_range host, uint64_t offset,
                             const space_request *request);
void churn_shun_span(churn_space *space, plan_span span, bool shunned);

static inline plan_span whole_block(const churn_space *space, space_block block) {
    return (plan_span){.left = space->blocks.items[block].head};
}

// ---- window.c: runs of ranges whose eviction would make a request fit ----

typedef struct {
    plan_span span; // `left` is 0 while none is found
    uint64_t offset, cost;
} plan_window;

typedef struct {
    space_request request;
    uint64_t max_size;  // a larger range is not evicted
    uint64_t easy_size; // a larger range will have to evict others in turn, so it costs more
    uint64_t visits;    // counts the ranges looked at
    plan_window best;   // start its cost at the most that is worth paying
} window_search;

void churn_window_search_block(const churn_space *space, space_block block, window_search *search);
// Only the windows that hold this node's gap.
void churn_window_search_around(const churn_space *space, space_range anchor, window_search *search);

// ---- rehome.c: new places for a set of ranges, largest first ----

enum { ORDER_BITS = 5 }; // sizes within 3% count as equal, which saves a sort

typedef struct {
    space_request request;
    uint32_t next;        // in its bin, plus one
    space_range overhang; // holds what a window did not need of its old place
    space_block cause;    // the block for whose sake it moves
} homeless_range;

// Start it zeroed but for the first four fields, on a draft that has no steps yet.
typedef struct {
    plan_draft *draft;
    bool may_evict, may_use_empty;
    const bool *given_up;         // by block, or NULL: ranges with such a cause are passed over
    ARRAY(homeless_range) ranges; // one for each step
    ARRAY(space_range) set_aside; // gaps that are of no use until the ranges get smaller
    uint64_t visits;
    uint32_t top_bin, bins[64 << ORDER_BITS];
} plan_rehoming;

void churn_rehome_add(plan_rehoming *rehoming, space_range range, space_block cause);
// Puts the request in the window, and adds the ranges that were there.
void churn_rehome_evict(plan_rehoming *rehoming, const plan_window *window, const space_request *request,
                        space_block cause);
// Places ranges until one finds no place, and returns that one; NULL once all are placed.
const homeless_range *churn_rehome(plan_rehoming *rehoming);
void churn_rehome_free(plan_rehoming *rehoming);

// ---- The strategies. Each starts from a surveyed draft, and leaves no steps if it can gain nothing. ----

// What a plan's earlier drafts did.
typedef struct {
    unsigned joinings;
    bool emptied;
    bool tidy; // the last joining left one hole in each block, so any others are the script's doing
} plan_history;

void churn_draft_strategy(plan_draft *draft, const plan_goal *goal, plan_history *history);
void churn_draft_emptying(plan_draft *draft, bool cheap_only);
void churn_draft_emptying_enough(plan_draft *draft, space_block_total wanted);
// Joins the free space within one block, or within each, until a gap of `enough` bytes is open. True if that
// leaves no block with more than one hole.
bool churn_draft_joining(plan_draft *draft, space_block only, uint64_t enough);
// Moves ranges from the top of each chosen block to gaps lower in it.
void churn_draft_settling(plan_draft *draft, const bool *chosen);
// Clears one window of this size. False if it found none that it could.
bool churn_draft_window(plan_draft *draft, const space_request *room, unsigned tries);
// The bytes that opening the room takes, or UINT64_MAX. The steps may be only the first part of the way.
uint64_t churn_draft_room(plan_draft *draft, const space_request *room);

// ---- landmarks.c: from an offset to its node, in about constant time under any churn ----

typedef struct {
    uint32_t first, count; // cells
    uint8_t shift;
} landmark_block;

typedef struct {
    ARRAY(landmark_block) blocks;
    ARRAY(space_range) cells; // a node that reached into the cell when last seen
} plan_landmarks;

static inline space_range *landmark_at(const plan_landmarks *landmarks, space_block block, uint64_t offset) {
    const landmark_block *grid = &landmarks->blocks.items[block];
    return &landmarks->cells.items[grid->first + min_u64(offset >> grid->shift, grid->count - 1)];
}

bool churn_landmarks_build(plan_landmarks *landmarks, const churn_space *space, const block_survey *surveys);
void churn_landmarks_free(plan_landmarks *landmarks);
// As churn_space_seek(), in one of the blocks that it was built with; 0 if that block is gone.
space_range churn_landmarks_find(plan_landmarks *landmarks, const churn_space *space, space_block block,
                                 uint64_t offset);

#endif

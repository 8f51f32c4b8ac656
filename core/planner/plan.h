// Move planning for one pool. It works on a space's offsets alone and knows nothing of Vulkan.
//
// A *plan* lasts for one job. A strategy tries its moves on a copy of the space, and writes them down as a
// *draft* (draft.h): a list of *steps*, one for each move, grouped in *phases* that run one after another.
// Within a phase no range moves twice and no two destinations overlap. A step whose destination is the old
// place of another step waits until that one's pass has ended; otherwise their order is free. So a pass's
// limits change how many passes a draft takes, but not where things end up. goal.c picks the strategy:
//
//   empty.c   empties the emptiest blocks into the gaps of the others
//   room.c    opens one gap, by clearing the *window* that holds the fewest bytes (window.h)
//   join.c    joins the *holes* (gaps that are more than padding) within each block, by sliding ranges
//             together phase by phase (slide.c)
//
// The first two find new places for their ranges with relocate.h. plan.c then hands the steps out as moves.
// Between its calls the script may allocate, free and pin ranges, and add and remove blocks. So that it
// interferes less, the gaps that a draft is clearing are *avoided*: new ranges go there only if they fit
// nowhere else. If the script spoils the draft all the same, plan.c makes a new one, a limited number of
// times.
//
// A plan moves only what was movable when it was made, never adds a block, and ends whatever the script does
// meanwhile. Its choices depend on nothing but the calls that were made on the space. If it runs to its end
// undisturbed, it either empties a block or leaves the largest gap no smaller.
//
// A recording holds the passes of its jobs and what the script did after each move. So the moves must stay
// the same from one release to the next, even where a rule gains little.
#ifndef CHURN_PLANNER_PLAN_H
#define CHURN_PLANNER_PLAN_H

#include "placement/space.h"

typedef struct churn_plan churn_plan;

typedef enum {
    PLAN_BALANCED,     // empties as many blocks as it can; if none, opens one large gap where all are small
    PLAN_FAST,         // empties blocks that are at most 3/4 full, into gaps that exist already
    PLAN_FULL,         // empties as many as it can, then joins the free space within each block
    PLAN_ROOM,         // makes `room` fit in the blocks that there are
    PLAN_EMPTY_BLOCKS, // empties just enough blocks to reach `empty`
} plan_strategy;

// PLAN_ROOM and PLAN_EMPTY_BLOCKS move as little as they can, and nothing if they find no way to their goal.
typedef struct {
    plan_strategy strategy;
    uint64_t max_size;  // a larger range stays put; 0 is no limit
    space_request room; // its size, alignment and kind
    // At least this many blocks, and this many bytes of blocks. Those that are empty at the start count, and
    // so do those that are removed while the plan lasts.
    space_block_total empty;
} plan_goal;

typedef struct {
    space_range from, to; // both taken, with the same request, until the pass ends
} plan_move;

typedef enum { PLAN_MOVE, PLAN_PASS_FULL, PLAN_DONE, PLAN_NO_MEMORY } plan_answer;

// NULL if the host is out of memory. A space has one plan at a time, and outlives it.
churn_plan *churn_plan_create(churn_space *space, const plan_goal *goal);
void churn_plan_destroy(churn_plan *plan);

// The next move of this pass, of at most `bytes_left`. PLAN_PASS_FULL means that the next move is too large,
// or must wait for this pass to end. It is never the answer to a pass's first call, if `bytes_left` is at
// least `max_size`.
plan_answer churn_plan_next(churn_plan *plan, uint64_t bytes_left, plan_move *move);

// Each move of a pass ends in one of three ways. The caller then gives back the range that is not kept.
// The move did not start, and will be offered again. Retract moves in the reverse of their order.
void churn_plan_retract(churn_plan *plan, plan_move move);
// The range stays where it is for the rest of the plan.
void churn_plan_decline(churn_plan *plan, plan_move move);
// The contents are now in `to`.
void churn_plan_complete(churn_plan *plan, plan_move move);

// Call once every move of the pass has ended. True if nothing is left to move.
bool churn_plan_end_pass(churn_plan *plan);
// PLAN_ROOM: whether `room` fits now. PLAN_EMPTY_BLOCKS: whether enough is empty now. Otherwise: whether
// nothing is left to move.
bool churn_plan_reached(const churn_plan *plan);

typedef struct {
    bool reached; // as churn_plan_reached() at the end
    uint64_t moves, bytes_moved;
} plan_outcome;

// Is told when a move of a dry run leaves a block empty. It may remove empty blocks from that space.
typedef struct {
    void (*emptied)(void *context, churn_space *space, space_block block);
    void *context;
} plan_listener;

// A dry run. Returns a new space, as this one would be after the whole plan if nothing else changed it.
// Blocks keep their numbers, and the emptied ones are still there unless `listener`, which may be NULL, has
// removed them. The caller destroys it. NULL if the host is out of memory.
churn_space *churn_plan_rehearse(const churn_space *space, const plan_goal *goal,
                                 const plan_listener *listener, plan_outcome *outcome);

#endif

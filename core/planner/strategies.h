// The ways to fill a draft. Each starts from a draft whose blocks are measured, and leaves no steps if it can
// gain nothing.
#ifndef CHURN_PLANNER_STRATEGIES_H
#define CHURN_PLANNER_STRATEGIES_H

#include "planner/draft.h"

// ---- empty.c ----

// Empties as many blocks as it can. `cheap_only`: only those at most three quarters full, and no range of
// another block is displaced to make room.
void churn_draft_empty_most(plan_draft *draft, bool cheap_only);
// Empties at least this much, or nothing.
void churn_draft_empty_enough(plan_draft *draft, space_block_total wanted);

// ---- room.c ----

// Makes a request fit that does not fit yet.
void churn_draft_room(plan_draft *draft, const space_request *room);
// Opens one large gap, if there is much free space and all of it is in small pieces.
void churn_draft_large_gap(plan_draft *draft);
// For a draft whose copy shows all its steps made: adds a phase that opens a gap of this size, and updates
// the copy. False if it finds no way.
bool churn_draft_reopen_gap(plan_draft *draft, uint64_t size);

// ---- join.c ----

#define EVERY_BLOCK UINT32_MAX

// Joins the holes within each block. True if that leaves no block with more than one. With
// `keep_largest_gap`, the pool's largest gap may not end up smaller, unless a block is emptied.
bool churn_draft_join_holes(plan_draft *draft, bool keep_largest_gap);
// Joins the holes within one block, or EVERY_BLOCK, until the room fits or nothing more can be done. It keeps
// its steps whatever they gain, and the copy shows them made.
void churn_draft_join_for_room(plan_draft *draft, space_block block, const space_request *room);

#endif

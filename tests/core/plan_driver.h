// Drives plans as a job does, with churn between the passes, and checks every move.
#ifndef TESTS_PLAN_DRIVER_H
#define TESTS_PLAN_DRIVER_H

#include "base/array.h"
#include "base/math.h"
#include "churn.h"
#include "planner/plan.h"
#include "space_check.h"

#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

enum { MAX_BLOCKS = 256 };

typedef struct {
    space_range range; // 0 once freed
    bool may_move, in_pass, released;
    unsigned moves;
} item;

typedef struct {
    churn_space *space;
    uint64_t granularity, block_size;
    uint64_t block_sizes[MAX_BLOCKS]; // 0 if absent
    ARRAY(item) items;                // by owner
    churn_rng rng;
    // How a job is run, and what it did.
    bool (*refused)(void); // tells whether the host has just refused memory; NULL if it never does
    uint64_t max_moves, max_bytes;
    bool keeps_empty_blocks;
    unsigned churn, decline_one_in, retract_one_in;
    uint64_t passes, moves, bytes;
} pool;

static inline pool new_pool(uint64_t seed, uint64_t block_size, uint64_t granularity) {
    return (pool){churn_space_create(granularity), granularity, block_size, .rng = {seed}};
}

static inline void free_pool(pool *p) {
    churn_space_destroy(p->space);
    array_free(&p->items);
}

static inline uint64_t below(pool *p, uint64_t bound) {
    return churn_rng_upto(&p->rng, bound - 1);
}

static inline bool one_in(pool *p, unsigned n) {
    return n && !below(p, n);
}

static inline space_block add_block(pool *p, uint64_t size) {
    assert_true(churn_space_prepare_block(p->space, size));
    space_block block = churn_space_add_block(p->space, size);
    assert_in_range(block, 0, MAX_BLOCKS - 1);
    p->block_sizes[block] = size;
    return block;
}

static inline size_t add(pool *p, space_request request) {
    request.owner = (uint32_t)p->items.count;
    assert_true(churn_space_prepare(p->space));
    space_range range = churn_space_take(p->space, &request);
    if (!range) {
        add_block(p, p->block_size);
        range = churn_space_take(p->space, &request);
    }
    assert_true(range && array_push(&p->items, (item){.range = range}));
    return request.owner;
}

static inline size_t add_sized(pool *p, uint64_t size) {
    return add(p, (space_request){.size = size, .alignment = 256, .movable = true});
}

static inline void add_random(pool *p, unsigned pin_one_in) {
    uint64_t size = 1 + below(p, p->block_size >> (4 + below(p, 6)));
    add(p, (space_request){.size = size,
                           .alignment = (uint64_t)1 << below(p, 9),
                           .image = p->granularity > 1 && below(p, 2),
                           .movable = !one_in(p, pin_one_in)});
}

static inline void release(pool *p, size_t index) {
    assert(p->items.items && index < p->items.count);
    item *it = &p->items.items[index];
    it->released = true;
    if (!it->range || it->in_pass) return;
    churn_space_give_back(p->space, it->range);
    it->range = 0;
}

static inline void remove_empty_blocks(pool *p) {
    for (space_block block = 0; block < MAX_BLOCKS; block++) {
        if (!p->block_sizes[block] || churn_space_next(p->space, block, 0)) continue;
        churn_space_remove_block(p->space, block);
        p->block_sizes[block] = 0;
    }
}

static inline pool random_pool(uint64_t seed, uint64_t granularity, unsigned pin_one_in) {
    pool p = new_pool(seed, MIB, granularity);
    uint64_t count = 100 + below(&p, 900), kept = 25 + below(&p, 50);
    for (uint64_t i = 0; i < count; i++)
        add_random(&p, pin_one_in);
    for (size_t i = 0; i < count; i++)
        if (below(&p, 100) >= kept) release(&p, i);
    remove_empty_blocks(&p);
    return p;
}

typedef struct {
    uint64_t blocks, used;
    uint64_t splits; // gaps that are more than alignment asks for, other than the first of each block
} layout;

// Also checks alignment and granularity.
static inline layout measure(const pool *p) {
    layout result = {0};
    assert_true(churn_space_consistent(p->space));
    for (space_block block = 0; block < MAX_BLOCKS; block++) {
        if (!p->block_sizes[block]) continue;
        result.blocks++;
        space_place last = {.request.alignment = 1};
        uint64_t holes = 0;
        for (space_range id = 0; (id = churn_space_next(p->space, block, id));) {
            space_place place = churn_space_place(p->space, id);
            uint64_t start = last.offset + last.request.size;
            if (last.request.image != place.request.image) start = align_up(start, p->granularity);
            assert_true(place.offset >= start && place.offset % place.request.alignment == 0);
            holes += place.offset > align_up(start, place.request.alignment);
            result.used += place.request.size;
            last = place;
        }
        holes += p->block_sizes[block] - (last.offset + last.request.size) >= last.request.alignment;
        result.splits += holes ? holes - 1 : 0;
    }
    return result;
}

static inline void churn(pool *p) {
    for (unsigned i = 0; i < p->churn; i++) {
        add_random(p, 0);
        release(p, p->items.count - 1 - below(p, one_in(p, 2) ? min_u64(p->items.count, 8) : p->items.count));
        item *it = &p->items.items[below(p, p->items.count)];
        if (!it->range || it->in_pass || !one_in(p, 16)) continue;
        churn_space_pin(p->space, it->range);
        it->may_move = false;
    }
}

static inline item *item_of(const pool *p, plan_move move) {
    return &p->items.items[churn_space_place(p->space, move.from).request.owner];
}

static inline uint64_t check_move(pool *p, plan_move move) {
    space_request from = churn_space_place(p->space, move.from).request;
    space_request to = churn_space_place(p->space, move.to).request;
    assert_true(from.size == to.size && from.alignment == to.alignment && from.owner == to.owner);
    assert_true(from.image == to.image && to.movable);
    item *it = item_of(p, move);
    assert_int_equal(it->range, move.from);
    assert_true(it->may_move && !it->in_pass);
    it->in_pass = true;
    return from.size;
}

static inline void end_move(pool *p, churn_plan *plan, plan_move move, bool retracted) {
    item *it = item_of(p, move);
    if (retracted) {
        churn_plan_retract(plan, move);
    } else if (one_in(p, p->decline_one_in)) {
        churn_plan_decline(plan, move);
        it->may_move = false;
    } else {
        churn_plan_complete(plan, move);
        it->range = move.to;
        it->moves++;
        p->moves++;
        p->bytes += churn_space_place(p->space, move.to).request.size;
    }
    churn_space_give_back(p->space, it->range == move.to ? move.from : move.to);
    it->in_pass = false;
    if (it->released) release(p, (size_t)(it - p->items.items));
}

static inline bool run_pass(pool *p, churn_plan *plan) {
    static struct {
        plan_move items[1 << 16];
        size_t count;
    } moves;
    bool failed = false;
    uint64_t bytes_left = p->max_bytes ? p->max_bytes : UINT64_MAX;
    for (plan_move move; !p->max_moves || moves.count < p->max_moves;) {
        plan_answer answer = churn_plan_next(plan, bytes_left, &move);
        assert_true(answer != PLAN_NO_MEMORY || (p->refused && p->refused()));
        assert_true(answer != PLAN_PASS_FULL || moves.count);
        failed = answer == PLAN_NO_MEMORY;
        if (answer != PLAN_MOVE) break;
        uint64_t size = check_move(p, move);
        assert_true(size <= bytes_left && moves.count < COUNT_OF(moves.items));
        moves.items[moves.count++] = move;
        bytes_left -= size;
    }
    churn(p);
    if (one_in(p, 8)) measure(p);
    bool retracted = failed || one_in(p, p->retract_one_in);
    while (moves.count)
        end_move(p, plan, moves.items[--moves.count], retracted);
    if (retracted) return false;
    if (!p->keeps_empty_blocks) remove_empty_blocks(p);
    return churn_plan_end_pass(plan);
}

// A `room` above 0 takes the place of the strategy.
static inline plan_goal goal_of(plan_strategy strategy, uint64_t room) {
    return (plan_goal){room ? PLAN_ROOM : strategy, .room = {.size = room, .alignment = 1}};
}

static inline churn_plan *start(pool *p, plan_goal goal) {
    for (item *it = p->items.items; it < p->items.items + p->items.count; it++) {
        space_request request =
            it->range ? churn_space_place(p->space, it->range).request : (space_request){0};
        it->may_move = request.movable && (!p->max_bytes || request.size <= p->max_bytes);
    }
    goal.max_size = p->max_bytes;
    churn_plan *plan = churn_plan_create(p->space, &goal);
    if (!plan && p->refused && p->refused()) plan = churn_plan_create(p->space, &goal);
    assert_non_null(plan);
    return plan;
}

// Returns whether the plan reached its goal.
static inline bool run_goal(pool *p, plan_goal goal) {
    churn_plan *plan = start(p, goal);
    p->moves = p->bytes = 0;
    for (p->passes = 1; !run_pass(p, plan); p->passes++) {
        assert_true(p->passes < 50000);
        churn(p);
    }
    bool reached = churn_plan_reached(plan);
    churn_plan_destroy(plan);
    measure(p);
    return reached;
}

static inline bool run(pool *p, plan_strategy strategy, uint64_t room) {
    return run_goal(p, goal_of(strategy, room));
}

static inline plan_outcome rehearse(const pool *p, plan_goal goal) {
    plan_outcome outcome;
    goal.max_size = p->max_bytes;
    churn_space *after = churn_plan_rehearse(p->space, &goal, NULL, &outcome);
    assert_true(after && churn_space_consistent(after));
    churn_space_destroy(after);
    return outcome;
}

#endif

// Move planning, driven as a job drives it, with every move checked.
#include "base/array.h"
#include "base/math.h"
#include "defrag/plan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define KIB CHURN_KIB
#define MIB CHURN_MIB

enum { MAX_BLOCKS = 256 };

typedef struct {
    space_range range; // 0 once freed
    bool may_move, in_pass, released;
    unsigned moves;
} item;

typedef struct {
    churn_space *space;
    uint64_t granularity, block_size;
    bool has_block[MAX_BLOCKS];
    ARRAY(item) items; // by owner
    churn_rng rng;
    // How a job is run, and what it did.
    uint64_t max_moves, max_bytes;
    unsigned churn, decline_one_in, retract_one_in;
    uint64_t passes, moves, bytes;
} pool;

static pool new_pool(uint64_t seed, uint64_t block_size, uint64_t granularity) {
    return (pool){churn_space_create(granularity), granularity, block_size, .rng = {seed}};
}

static void free_pool(pool *p) {
    churn_space_destroy(p->space);
    array_free(&p->items);
}

static uint64_t below(pool *p, uint64_t bound) {
    return churn_rng_upto(&p->rng, bound - 1);
}

static bool one_in(pool *p, unsigned n) {
    return n && !below(p, n);
}

static size_t add(pool *p, space_request request) {
    request.owner = (uint32_t)p->items.count;
    assert_true(churn_space_prepare(p->space));
    space_range range = churn_space_take(p->space, &request);
    if (!range) {
        space_block block = churn_space_add_block(p->space, p->block_size);
        assert_in_range(block, 0, MAX_BLOCKS - 1);
        p->has_block[block] = true;
        range = churn_space_take(p->space, &request);
    }
    assert_true(range && array_push(&p->items, (item){.range = range}));
    return request.owner;
}

static size_t add_sized(pool *p, uint64_t size) {
    return add(p, (space_request){.size = size, .alignment = 256, .movable = true});
}

static void add_random(pool *p, unsigned pin_one_in) {
    uint64_t size = 1 + below(p, p->block_size >> (4 + below(p, 6)));
    add(p, (space_request){.size = size,
                           .alignment = (uint64_t)1 << below(p, 9),
                           .image = p->granularity > 1 && below(p, 2),
                           .movable = !one_in(p, pin_one_in)});
}

static void release(pool *p, size_t index) {
    item *it = &p->items.items[index];
    it->released = true;
    if (!it->range || it->in_pass) return;
    churn_space_give_back(p->space, it->range);
    it->range = 0;
}

static void remove_empty_blocks(pool *p) {
    for (space_block block = 0; block < MAX_BLOCKS; block++) {
        if (!p->has_block[block] || churn_space_next(p->space, block, 0)) continue;
        churn_space_remove_block(p->space, block);
        p->has_block[block] = false;
    }
}

static pool random_pool(uint64_t seed, uint64_t granularity, unsigned pin_one_in) {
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
    uint64_t gaps; // between ranges, and more than alignment asks for
} layout;

// Also checks alignment and granularity.
static layout measure(const pool *p) {
    layout result = {0};
    assert_true(churn_space_consistent(p->space));
    for (space_block block = 0; block < MAX_BLOCKS; block++) {
        if (!p->has_block[block]) continue;
        result.blocks++;
        space_place last = {0};
        for (space_range id = 0; (id = churn_space_next(p->space, block, id));) {
            space_place place = churn_space_place(p->space, id);
            uint64_t start = last.offset + last.request.size;
            if (last.request.image != place.request.image) start = align_up(start, p->granularity);
            assert_true(place.offset >= start && place.offset % place.request.alignment == 0);
            result.gaps += place.offset > align_up(start, place.request.alignment);
            result.used += place.request.size;
            last = place;
        }
    }
    return result;
}

static void churn(pool *p) {
    for (unsigned i = 0; i < p->churn; i++) {
        add_random(p, 0);
        release(p, p->items.count - 1 - below(p, one_in(p, 2) ? min_u64(p->items.count, 8) : p->items.count));
        item *it = &p->items.items[below(p, p->items.count)];
        if (!it->range || it->in_pass || !one_in(p, 16)) continue;
        churn_space_pin(p->space, it->range);
        it->may_move = false;
    }
}

static item *item_of(const pool *p, plan_move move) {
    return &p->items.items[churn_space_place(p->space, move.from).request.owner];
}

static uint64_t check_move(pool *p, plan_move move) {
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

static void end_move(pool *p, churn_plan *plan, plan_move move, bool retracted) {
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

static bool run_pass(pool *p, churn_plan *plan) {
    ARRAY(plan_move) moves = {0};
    uint64_t bytes_left = p->max_bytes ? p->max_bytes : UINT64_MAX;
    for (plan_move move; !p->max_moves || moves.count < p->max_moves;) {
        plan_answer answer = churn_plan_next(plan, bytes_left, &move);
        assert_true(answer != PLAN_NO_MEMORY && (answer != PLAN_PASS_FULL || moves.count));
        if (answer != PLAN_MOVE) break;
        uint64_t size = check_move(p, move);
        assert_true(size <= bytes_left && array_push(&moves, move));
        bytes_left -= size;
    }
    churn(p);
    if (one_in(p, 8)) measure(p);
    bool retracted = one_in(p, p->retract_one_in);
    while (moves.count)
        end_move(p, plan, moves.items[--moves.count], retracted);
    array_free(&moves);
    if (retracted) return false;
    remove_empty_blocks(p);
    return churn_plan_end_pass(plan);
}

// Returns what the plan said at the start that the room would cost.
static uint64_t run(pool *p, churn_strategy strategy, uint64_t room) {
    for (item *it = p->items.items; it < p->items.items + p->items.count; it++) {
        space_request request =
            it->range ? churn_space_place(p->space, it->range).request : (space_request){0};
        it->may_move = request.movable && (!p->max_bytes || request.size <= p->max_bytes);
    }
    churn_plan *plan = churn_plan_create(p->space, &(plan_goal){strategy, room, p->max_bytes});
    assert_non_null(plan);
    uint64_t cost = churn_plan_room_cost(plan);
    p->moves = p->bytes = 0;
    for (p->passes = 1; !run_pass(p, plan); p->passes++) {
        assert_true(p->passes < 50000);
        churn(p);
    }
    churn_plan_destroy(plan);
    measure(p);
    return cost;
}

static void keeps_its_promises_under_any_treatment(void **state) {
    (void)state;
    uint64_t moves = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        pool p = random_pool(seed, seed % 3 ? 1 : 1024, seed % 5 ? 0 : 100);
        p.max_moves = below(&p, 2) * (1 + below(&p, 20));
        p.max_bytes = below(&p, 2) * (8 + below(&p, 100)) * KIB;
        p.churn = (unsigned)(below(&p, 2) * below(&p, 4));
        p.decline_one_in = (unsigned)(below(&p, 2) * below(&p, 50));
        p.retract_one_in = (unsigned)below(&p, 2) * 5;
        run(&p, (churn_strategy)(seed % 4 % 3), seed % 4 == 3 ? 1 + below(&p, MIB) : 0);
        moves += p.moves;
        free_pool(&p);
    }
    assert_true(moves > 10000);
}

static void balanced_comes_near_the_fewest_blocks(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        pool p = random_pool(seed, 1, 0);
        p.max_moves = seed % 2 * 10;
        layout before = measure(&p);
        run(&p, CHURN_BALANCED, 0);
        assert_true(measure(&p).blocks <= divide_up(before.used + before.used / 40, MIB));
        assert_true(p.bytes <= before.used);
        free_pool(&p);
    }
}

static void fast_moves_only_what_frees_a_block(void **state) {
    (void)state;
    uint64_t freed = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        pool p = random_pool(seed, 1, seed % 2 * 200);
        uint64_t blocks = measure(&p).blocks;
        run(&p, CHURN_FAST, 0);
        blocks -= measure(&p).blocks;
        assert_true(p.bytes <= blocks * MIB * 3 / 4 && p.passes == 1);
        freed += blocks;
        free_pool(&p);
    }
    assert_true(freed > 100);
}

static void full_leaves_no_gap_where_there_is_space_to_work(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        pool p = random_pool(seed, seed % 2 ? 1 : 1024, 0);
        run(&p, CHURN_FULL, 0);
        layout after = measure(&p);
        if (after.blocks * MIB - after.used > MIB / 4) assert_int_equal(after.gaps, 0);
        free_pool(&p);
    }
}

static uint64_t cheapest_window(const pool *p, uint64_t size) {
    uint64_t cheapest = UINT64_MAX;
    for (space_block block = 0; block < MAX_BLOCKS; block++) {
        uint64_t start = 0;
        for (space_range first = 0; p->has_block[block] && start + size <= p->block_size;) {
            uint64_t cost = 0;
            for (space_range id = first;
                 cost != UINT64_MAX && (id = churn_space_next(p->space, block, id));) {
                space_place place = churn_space_place(p->space, id);
                if (place.offset >= start + size) break;
                cost = place.request.movable ? cost + place.request.size : UINT64_MAX;
            }
            cheapest = min_u64(cheapest, cost);
            if (!(first = churn_space_next(p->space, block, first))) break;
            space_place place = churn_space_place(p->space, first);
            start = place.offset + place.request.size;
        }
    }
    return cheapest;
}

static void room_costs_about_the_cheapest_window(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        pool p = random_pool(seed, seed % 2 ? 1 : 1024, seed % 3 ? 0 : 100);
        uint64_t room = (32 + below(&p, 300)) * KIB, cheapest = cheapest_window(&p, room);
        layout before = measure(&p);
        uint64_t cost = run(&p, CHURN_BALANCED, room);
        assert_int_equal(cost != UINT64_MAX, churn_space_largest_free(p.space) >= room);
        if (cheapest != UINT64_MAX && before.blocks * MIB - before.used > 4 * room) {
            assert_true(p.bytes <= cheapest + cheapest / 4);
            assert_int_equal(cost, p.bytes);
        }
        free_pool(&p);
    }
}

// One 16 MiB block with every other 64 KiB free.
static pool striped_pool(void) {
    pool p = new_pool(1, 16 * MIB, 1);
    for (size_t i = 0; i < 256; i++)
        add_sized(&p, 64 * KIB);
    for (size_t i = 0; i < 256; i += 2)
        release(&p, i);
    return p;
}

static void balanced_gathers_shattered_space(void **state) {
    (void)state;
    pool p = striped_pool();
    run(&p, CHURN_BALANCED, 0);
    assert_int_equal(churn_space_largest_free(p.space), 8 * MIB);
    assert_int_equal(p.bytes, 4 * MIB);
    run(&p, CHURN_BALANCED, 0);
    assert_int_equal(p.moves, 0);
    free_pool(&p);
}

static void room_opens_while_the_script_allocates(void **state) {
    (void)state;
    pool p = striped_pool();
    churn_plan *plan = churn_plan_create(p.space, &(plan_goal){.room = 2 * MIB});
    for (size_t i = 0; i < p.items.count; i++)
        p.items.items[i].may_move = true;
    p.max_moves = 1;
    do {
        add_sized(&p, 64 * KIB);
        add_sized(&p, 10 * KIB);
    } while (!run_pass(&p, plan));
    assert_true(churn_space_largest_free(p.space) >= 2 * MIB);
    assert_int_equal(p.bytes, MIB);
    churn_plan_destroy(plan);
    free_pool(&p);
}

static void room_joins_gaps_too_small_for_any_range(void **state) {
    (void)state;
    pool p = new_pool(1, 20 * KIB, 1);
    const uint64_t sizes[] = {1, 1, 1, 2, 1, 3, 1, 4, 1, 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        add_sized(&p, sizes[i] * KIB);
    for (size_t i = 0; i < COUNT_OF(sizes); i += 2)
        release(&p, i);
    assert_int_equal(run(&p, CHURN_BALANCED, 6 * KIB), UINT64_MAX);
    assert_int_equal(p.moves, 0);
    run(&p, CHURN_BALANCED, 5 * KIB);
    assert_int_equal(churn_space_largest_free(p.space), 5 * KIB);
    free_pool(&p);
}

static void sparse_blocks_become_one(void **state) {
    (void)state;
    for (churn_strategy strategy = CHURN_BALANCED; strategy < CHURN_ALL; strategy++) {
        pool p = new_pool(1, 64 * MIB, 1);
        for (size_t i = 0; i < 192; i++)
            add_sized(&p, MIB);
        for (size_t i = 0; i < 192; i++)
            if (i % 64) release(&p, i);
        run(&p, strategy, 0);
        assert_int_equal(measure(&p).blocks, 1);
        assert_int_equal(p.moves, 2);
        free_pool(&p);
    }
}

static void small_ranges_move_past_those_above_the_limit(void **state) {
    (void)state;
    const churn_strategy strategies[] = {CHURN_BALANCED, CHURN_FULL};
    for (size_t s = 0; s < COUNT_OF(strategies); s++) {
        pool p = new_pool(1, 64 * MIB, 1);
        for (size_t i = 0; i < 220; i++)
            add_sized(&p, i % 11 ? 64 * KIB : 2 * MIB);
        for (size_t i = 0; i < 220; i++)
            if (i % 11 % 2) release(&p, i);
        p.max_bytes = MIB;
        run(&p, strategies[s], 0);
        assert_true(p.moves >= 50 && p.passes >= 3);
        free_pool(&p);
    }
}

static void a_range_never_slides_onto_itself(void **state) {
    (void)state;
    pool p = new_pool(1, 4 * MIB, 1);
    size_t first = add_sized(&p, MIB);
    add_sized(&p, 2 * MIB);
    release(&p, first);
    run(&p, CHURN_FULL, 0);
    assert_int_equal(p.moves, 0);
    free_pool(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_its_promises_under_any_treatment),
        cmocka_unit_test(balanced_comes_near_the_fewest_blocks),
        cmocka_unit_test(fast_moves_only_what_frees_a_block),
        cmocka_unit_test(full_leaves_no_gap_where_there_is_space_to_work),
        cmocka_unit_test(room_costs_about_the_cheapest_window),
        cmocka_unit_test(balanced_gathers_shattered_space),
        cmocka_unit_test(room_opens_while_the_script_allocates),
        cmocka_unit_test(room_joins_gaps_too_small_for_any_range),
        cmocka_unit_test(sparse_blocks_become_one),
        cmocka_unit_test(small_ranges_move_past_those_above_the_limit),
        cmocka_unit_test(a_range_never_slides_onto_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Move planning: its promises on seeded layouts, and the cases that other allocators got wrong.
#include "plan_driver.h"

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
        run(&p, (plan_strategy)(seed % 4 % 3), seed % 4 == 3 ? 1 + below(&p, MIB) : 0);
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
        run(&p, PLAN_BALANCED, 0);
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
        run(&p, PLAN_FAST, 0);
        blocks -= measure(&p).blocks;
        assert_true(p.bytes <= blocks * MIB * 3 / 4 && p.passes == 1);
        freed += blocks;
        free_pool(&p);
    }
    assert_true(freed > 100);
}

static uint64_t cheapest_window(const pool *p, uint64_t size) {
    uint64_t cheapest = UINT64_MAX;
    for (space_block block = 0; block < MAX_BLOCKS; block++) {
        uint64_t start = 0;
        for (space_range first = 0; p->block_sizes[block] && start + size <= p->block_size;) {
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
        plan_goal goal = goal_of(PLAN_ROOM, room);
        uint64_t cost = rehearse(&p, goal).bytes_moved;
        bool reached = run_goal(&p, goal);
        assert_int_equal(reached, churn_space_fits(p.space, &goal.room));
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
    run(&p, PLAN_BALANCED, 0);
    assert_int_equal(churn_space_largest_gap(p.space), 8 * MIB);
    assert_int_equal(p.bytes, 4 * MIB);
    run(&p, PLAN_BALANCED, 0);
    assert_int_equal(p.moves, 0);
    free_pool(&p);
}

static void room_opens_while_the_script_allocates(void **state) {
    (void)state;
    pool p = striped_pool();
    churn_plan *plan = start(&p, goal_of(PLAN_BALANCED, 2 * MIB));
    p.max_moves = 1;
    do {
        add_sized(&p, 64 * KIB);
        add_sized(&p, 10 * KIB);
    } while (!run_pass(&p, plan));
    assert_true(churn_space_largest_gap(p.space) >= 2 * MIB);
    assert_int_equal(p.bytes, MIB);
    churn_plan_destroy(plan);
    free_pool(&p);
}

// The short-lived ranges may use up the free bytes before the room is open. Nothing else may stop it.
static void room_under_churn_is_reached_if_the_free_bytes_allow(void **state) {
    (void)state;
    enum { SLOTS = 64 };
    unsigned reached = 0, starved = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        pool p = new_pool(seed, MIB, 1);
        uint64_t size = MIB / SLOTS, room = (4 + below(&p, 20)) * size, lifetime = 1 + below(&p, 20);
        for (size_t i = 0; i < SLOTS; i++)
            add_sized(&p, size);
        for (size_t i = 0; i < SLOTS; i += 2)
            release(&p, i + below(&p, 2));
        p.max_moves = 1;
        churn_plan *plan = start(&p, goal_of(PLAN_BALANCED, room));
        do {
            for (int frame = 0; frame < 2; frame++) {
                size_t newest = add_sized(&p, size);
                if (newest >= SLOTS + lifetime) release(&p, newest - lifetime);
            }
            assert_true(++p.passes < 1000);
        } while (!run_pass(&p, plan));
        bool open = churn_space_largest_gap(p.space) >= room;
        assert_int_equal(open, MIB - measure(&p).used >= room);
        ++*(open ? &reached : &starved);
        churn_plan_destroy(plan);
        free_pool(&p);
    }
    assert_true(reached > 100 && starved > 10);
}

static void room_joins_gaps_too_small_for_any_range(void **state) {
    (void)state;
    pool p = new_pool(1, 20 * KIB, 1);
    const uint64_t sizes[] = {1, 1, 1, 2, 1, 3, 1, 4, 1, 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        add_sized(&p, sizes[i] * KIB);
    for (size_t i = 0; i < COUNT_OF(sizes); i += 2)
        release(&p, i);
    assert_false(run(&p, PLAN_BALANCED, 6 * KIB));
    assert_int_equal(p.moves, 0);
    run(&p, PLAN_BALANCED, 5 * KIB);
    assert_int_equal(churn_space_largest_gap(p.space), 5 * KIB);
    free_pool(&p);
}

static void sparse_blocks_become_one(void **state) {
    (void)state;
    for (plan_strategy strategy = PLAN_BALANCED; strategy <= PLAN_FULL; strategy++) {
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

// Padding is free space, but no range here could use it.
static void balanced_allows_for_padding(void **state) {
    (void)state;
    pool p = new_pool(1, 64 * KIB, 1);
    for (size_t i = 0; i < 40 * 256; i++)
        add_sized(&p, 100);
    for (size_t i = 0; i < p.items.count; i += 4)
        release(&p, i);
    run(&p, PLAN_BALANCED, 0);
    assert_int_equal(measure(&p).blocks, 30);
    assert_int_equal(p.moves, 10 * 192);
    free_pool(&p);
}

static void a_range_that_fits_no_gap_displaces_or_stays(void **state) {
    (void)state;
    for (plan_strategy strategy = PLAN_BALANCED; strategy <= PLAN_FAST; strategy++) {
        // The emptiest block holds 6 GiB in one piece; the others have 1 GiB ranges, pinned in the first two.
        pool p = new_pool(1, 16 * GIB, 1);
        for (size_t i = 0; i < 48; i++)
            add(&p, (space_request){.size = GIB, .alignment = 1, .movable = i >= 32});
        add_sized(&p, 6 * GIB);
        for (size_t i = 0; i < 48; i++)
            if (i < 32 ? i % 4 == 0 : i >= 32 + 11) release(&p, i);
        run(&p, strategy, 0);
        assert_int_equal(measure(&p).blocks, 3);
        assert_int_equal(p.bytes, (strategy == PLAN_FAST ? 11 : 6 + 1) * GIB);
        free_pool(&p);
    }
}

static void a_declined_move_costs_no_block_that_another_can_free(void **state) {
    (void)state;
    pool p = new_pool(1, MIB, 1);
    for (size_t i = 0; i < 32; i++)
        add_sized(&p, 64 * KIB);
    for (size_t i = 0; i < 32; i++)
        if (i % 16 >= (i < 16 ? 6 : 4)) release(&p, i);
    churn_plan *plan = start(&p, goal_of(PLAN_BALANCED, 0));
    p.max_moves = p.decline_one_in = 1;
    assert_false(run_pass(&p, plan));
    p.max_moves = p.decline_one_in = 0;
    assert_true(run_pass(&p, plan));
    assert_int_equal(measure(&p).blocks, 1);
    assert_int_equal(p.moves, 6);
    churn_plan_destroy(plan);
    free_pool(&p);
}

static void small_ranges_move_past_those_above_the_limit(void **state) {
    (void)state;
    const plan_strategy strategies[] = {PLAN_BALANCED, PLAN_FULL};
    for (size_t s = 0; s < COUNT_OF(strategies); s++) {
        pool p = new_pool(1, 64 * MIB, 1);
        for (size_t i = 0; i < 220; i++)
            add_sized(&p, i % 11 ? 64 * KIB : 2 * MIB);
        for (size_t i = 0; i < 220; i++)
            if (i % 11 % 2) release(&p, i);
        p.max_bytes = MIB;
        run(&p, strategies[s], 0);
        // No block can be freed, so only joining has anything to gain.
        assert_true(strategies[s] == PLAN_FULL ? p.moves >= 50 && p.passes >= 3 : !p.moves);
        free_pool(&p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_its_promises_under_any_treatment),
        cmocka_unit_test(balanced_comes_near_the_fewest_blocks),
        cmocka_unit_test(fast_moves_only_what_frees_a_block),
        cmocka_unit_test(room_costs_about_the_cheapest_window),
        cmocka_unit_test(balanced_gathers_shattered_space),
        cmocka_unit_test(room_opens_while_the_script_allocates),
        cmocka_unit_test(room_under_churn_is_reached_if_the_free_bytes_allow),
        cmocka_unit_test(room_joins_gaps_too_small_for_any_range),
        cmocka_unit_test(sparse_blocks_become_one),
        cmocka_unit_test(balanced_allows_for_padding),
        cmocka_unit_test(a_range_that_fits_no_gap_displaces_or_stays),
        cmocka_unit_test(a_declined_move_costs_no_block_that_another_can_free),
        cmocka_unit_test(small_ranges_move_past_those_above_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// What every plan promises, on seeded layouts and under any limits.
#include "plan_driver.h"

enum { SEEDS = 3000 };

// A few ranges in a few blocks, nearly full or nearly empty. With so little to choose from, plans meet every
// corner. Some pools have blocks of two sizes, pinned ranges, or an empty block.
static pool awkward_pool(uint64_t seed) {
    pool p = new_pool(seed, MIB, seed % 2 ? 1 : 4 * KIB);
    uint64_t count = 4 + below(&p, 60), largest = (uint64_t)32 * KIB << below(&p, 5),
             kept = 30 + below(&p, 65);
    uint64_t unit = below(&p, 2) ? 16 * KIB : 1;
    unsigned pin_one_in = (unsigned)below(&p, 2) * 10, resize_one_in = (unsigned)below(&p, 2) * 8;
    for (uint64_t i = 0; i < count; i++) {
        if (one_in(&p, resize_one_in)) p.block_size = MIB >> below(&p, 2);
        space_request request = {.size = align_up(1 + below(&p, largest), unit)};
        request.alignment = (uint64_t)1 << below(&p, 17);
        request.image = below(&p, 2);
        request.movable = !one_in(&p, pin_one_in);
        add(&p, request);
    }
    for (size_t i = 0; i < count; i++)
        if (below(&p, 100) >= kept) release(&p, i);
    remove_empty_blocks(&p);
    if (one_in(&p, 5)) add_block(&p, MIB >> below(&p, 3));

    p.keeps_empty_blocks = true;
    p.max_moves = below(&p, 2) * (1 + below(&p, 4));
    p.max_bytes = one_in(&p, 3) ? 1 + below(&p, largest) : 0;
    return p;
}

// Half are about the size of the largest gap, where alignment and kind decide whether they fit.
static plan_goal any_room(pool *p) {
    uint64_t largest = churn_space_largest_gap(p->space);
    space_request room = {.size = 1 + (below(p, 2) ? below(p, MIB) : largest - below(p, largest / 16 + 1))};
    room.alignment = (uint64_t)1 << below(p, 19);
    room.image = below(p, 2);
    return (plan_goal){PLAN_ROOM, .room = room};
}

static plan_goal any_goal(pool *p, plan_strategy strategy) {
    if (strategy == PLAN_ROOM) return any_room(p);
    plan_goal goal = {strategy, .empty.count = below(p, 3)};
    goal.empty.bytes = below(p, 2 * MIB);
    return goal;
}

static void a_plan_that_empties_no_block_keeps_the_largest_gap(void **state) {
    (void)state;
    unsigned moved_in_place[PLAN_EMPTY_BLOCKS + 1] = {0};
    for (plan_strategy strategy = PLAN_BALANCED; strategy <= PLAN_EMPTY_BLOCKS; strategy++) {
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            pool p = awkward_pool(seed);
            uint64_t largest = churn_space_largest_gap(p.space),
                     in_use = churn_space_usage(p.space).in_use.bytes;
            run_goal(&p, any_goal(&p, strategy));
            uint64_t in_use_after = churn_space_usage(p.space).in_use.bytes;
            assert_true(in_use_after <= in_use || strategy == PLAN_ROOM);
            if (in_use_after >= in_use) {
                assert_true(churn_space_largest_gap(p.space) >= largest);
                moved_in_place[strategy] += p.moves > 0;
            }
            free_pool(&p);
        }
    }
    assert_true(moved_in_place[PLAN_FULL] > SEEDS / 4 && moved_in_place[PLAN_ROOM] > SEEDS / 10);
    assert_int_equal(moved_in_place[PLAN_FAST] + moved_in_place[PLAN_EMPTY_BLOCKS], 0);
}

static bool can_take(pool *p, const space_request *request) {
    assert_true(churn_space_prepare(p->space));
    return churn_space_take(p->space, request);
}

static void a_room_is_reached_exactly_if_its_request_then_fits(void **state) {
    (void)state;
    unsigned opened = 0, only_aligned = 0, refused = 0;
    for (uint64_t seed = 0; seed < 2 * SEEDS; seed++) {
        pool p = awkward_pool(seed);
        bool undisturbed = seed < SEEDS;
        p.churn = undisturbed ? 0 : (unsigned)below(&p, 3);
        p.decline_one_in = undisturbed ? 0 : (unsigned)below(&p, 10);
        plan_goal goal = any_room(&p);
        bool fitted = churn_space_fits(p.space, &goal.room);
        bool large_enough = churn_space_largest_gap(p.space) >= goal.room.size;
        bool reached = run_goal(&p, goal);
        assert_int_equal(reached, can_take(&p, &goal.room));
        if (undisturbed) assert_int_equal(p.moves > 0, reached && !fitted);
        opened += reached && !fitted;
        only_aligned += reached && !fitted && large_enough;
        refused += !reached;
        free_pool(&p);
    }
    assert_true(opened > SEEDS / 4 && only_aligned > SEEDS / 20 && refused > SEEDS / 4);
}

// Were the ranges to go just past the room, the largest gap would shrink to the room's size.
static void a_badly_aligned_gap_moves_whole(void **state) {
    (void)state;
    pool p = new_pool(1, MIB, 1);
    add(&p, (space_request){.size = 4, .alignment = 1, .movable = true});
    add(&p, (space_request){.size = 300 * KIB, .alignment = 4, .movable = true});
    assert_true(run_goal(&p, (plan_goal){PLAN_ROOM, .room = {.size = 600 * KIB, .alignment = 512 * KIB}}));
    assert_int_equal(churn_space_largest_gap(p.space), 724 * KIB - 4);
    free_pool(&p);
}

static void blocks_are_emptied_only_as_far_as_asked(void **state) {
    (void)state;
    unsigned emptied = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        pool p = awkward_pool(seed);
        plan_goal goal = any_goal(&p, PLAN_EMPTY_BLOCKS);
        space_block_total before = churn_space_usage(p.space).empty;
        bool reached = run_goal(&p, goal);
        space_block_total after = churn_space_usage(p.space).empty;
        assert_int_equal(reached, after.count >= goal.empty.count && after.bytes >= goal.empty.bytes);
        assert_int_equal(p.moves > 0,
                         reached && (before.count < goal.empty.count || before.bytes < goal.empty.bytes));
        if (p.moves) assert_true(after.count == goal.empty.count || after.bytes < goal.empty.bytes + MIB);
        emptied += p.moves > 0;
        free_pool(&p);
    }
    assert_true(emptied > SEEDS / 10);
}

static void the_cheapest_blocks_are_emptied_and_count_once_removed(void **state) {
    (void)state;
    static const uint64_t kept[] = {9, 2, 5, 1, 3, 7};
    pool p = new_pool(1, MIB, 1);
    for (size_t i = 0; i < 16 * COUNT_OF(kept); i++)
        add_sized(&p, 64 * KIB);
    for (size_t i = 0; i < p.items.count; i++)
        if (i % 16 >= kept[i / 16]) release(&p, i);
    p.max_moves = 1;
    assert_true(run_goal(&p, (plan_goal){PLAN_EMPTY_BLOCKS, .empty.bytes = MIB + 1}));
    assert_int_equal(p.moves, 1 + 2);
    assert_int_equal(measure(&p).blocks, 4);
    free_pool(&p);
}

static void a_block_that_cannot_be_emptied_gives_way_to_the_next(void **state) {
    (void)state;
    // The emptiest block holds one range. It can go only to the other small block, whose own ranges then go
    // to the large ones.
    pool p = new_pool(1, MIB, 1);
    for (size_t i = 0; i < 32; i++)
        add(&p, (space_request){.size = 64 * KIB, .alignment = 1});
    p.block_size = 256 * KIB;
    for (size_t i = 0; i < 4; i++)
        add_sized(&p, 64 * KIB);
    add_sized(&p, 128 * KIB);
    for (size_t i = 0; i < 32; i += 2)
        release(&p, i);
    assert_true(run_goal(&p, (plan_goal){PLAN_EMPTY_BLOCKS, .empty.count = 1}));
    assert_int_equal(measure(&p).blocks, 3);
    assert_int_equal(p.bytes, 256 * KIB);
    free_pool(&p);
}

static void a_rehearsal_foretells_the_plan_and_changes_nothing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        pool p = awkward_pool(seed), twin = awkward_pool(seed);
        plan_goal goal = any_goal(&p, (plan_strategy)(seed % (PLAN_EMPTY_BLOCKS + 1)));
        plan_outcome outcome = rehearse(&p, goal);
        assert_int_equal(run_goal(&p, goal), outcome.reached);
        // Passes of a few moves can end a room plan early, and change the ties of later drafts.
        if (!p.max_moves && !p.max_bytes && goal.strategy != PLAN_FULL)
            assert_true(p.moves == outcome.moves && p.bytes == outcome.bytes_moved);

        run_goal(&twin, goal);
        for (size_t i = 0; i < p.items.count; i++)
            assert_int_equal(p.items.items[i].range, twin.items.items[i].range);
        assert_int_equal(p.bytes, twin.bytes);
        free_pool(&p);
        free_pool(&twin);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_that_empties_no_block_keeps_the_largest_gap),
        cmocka_unit_test(a_room_is_reached_exactly_if_its_request_then_fits),
        cmocka_unit_test(a_badly_aligned_gap_moves_whole),
        cmocka_unit_test(blocks_are_emptied_only_as_far_as_asked),
        cmocka_unit_test(the_cheapest_blocks_are_emptied_and_count_once_removed),
        cmocka_unit_test(a_block_that_cannot_be_emptied_gives_way_to_the_next),
        cmocka_unit_test(a_rehearsal_foretells_the_plan_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// "full": one hole in each block, for few bytes moved.
#include "plan_driver.h"

// One block of these sizes in KiB, up to a 0. A negative one is a hole.
static pool laid_out(const int *sizes) {
    uint64_t total = 0;
    for (const int *size = sizes; *size; size++)
        total += (uint64_t)abs(*size) * KIB;
    pool p = new_pool(1, total, 1);
    for (const int *size = sizes; *size; size++)
        add_sized(&p, (uint64_t)abs(*size) * KIB);
    for (size_t i = 0; sizes[i]; i++)
        if (sizes[i] < 0) release(&p, i);
    return p;
}

static void known_layouts_cost_what_they_should(void **state) {
    (void)state;
    static const struct {
        int sizes[10];
        uint64_t kib_moved, splits;
    } cases[] = {
        // Already one piece.
        {{64, -128, 64, 64}, 0, 0},
        {{-512, 64, 64}, 0, 0},
        // The hole ends up wherever that is cheapest.
        {{48, 152, 128, -104, 112, -480}, 112, 0},
        {{-64, 80, 56, -824}, 136, 0},
        {{-400, 16, 300, 292, -16}, 16, 0},
        {{-24, 16, -8, 900, 8, 8}, 16, 0},
        // A hop, and one for which a smaller range must make way.
        {{-8, 100, 50, 100, 90, -310}, 440, 0},
        {{20, -90, 100, -60}, 140, 0},
        // The 128 must not hop into the only hole that the 152 fits.
        {{-8, 128, 56, 152, 120, -160}, 456, 0},
        // No room to hop: a range never slides onto itself.
        {{-1024, 2048, -1024}, 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pool p = laid_out(cases[i].sizes);
        run(&p, PLAN_FULL, 0);
        assert_int_equal(measure(&p).splits, cases[i].splits);
        assert_in_range(p.bytes, 0, cases[i].kib_moved * KIB);
        free_pool(&p);
    }
}

static void an_empty_block_is_borrowed_and_left_empty(void **state) {
    (void)state;
    pool p = laid_out((const int[]){-64, 200, 100, -32, 300, -16, 0});
    add_block(&p, p.block_size);
    run(&p, PLAN_FULL, 0);
    layout after = measure(&p);
    assert_int_equal(after.blocks, 1);
    assert_int_equal(after.splits, 0);
    free_pool(&p);
}

// The 128 must not hop into the other block's hole, which the 152 needs.
static void another_blocks_hole_is_kept_for_the_largest_range(void **state) {
    (void)state;
    pool p = laid_out((const int[]){200, -8, 128, 152, -8, 144, 0});
    add_sized(&p, 432 * KIB);
    run(&p, PLAN_FULL, 0);
    assert_int_equal(measure(&p).splits, 0);
    free_pool(&p);
}

static uint64_t largest_range(const pool *p) {
    uint64_t largest = 0;
    for (const item *it = p->items.items; it < p->items.items + p->items.count; it++)
        if (it->range) largest = max_u64(largest, churn_space_place(p->space, it->range).request.size);
    return largest;
}

// Returns whether there was surely room to hop: a hole that any range fits.
static bool check_joining(pool *p) {
    layout before = measure(p);
    bool roomy = before.blocks == 1 && churn_space_largest_gap(p->space) >= largest_range(p);
    run(p, PLAN_FULL, 0);
    assert_true(p->bytes <= 3 * before.used);
    roomy |= churn_space_largest_gap(p->space) >= largest_range(p);
    if (roomy) assert_int_equal(measure(p).splits, 0);
    run(p, PLAN_FULL, 0);
    assert_int_equal(p->moves, 0);
    free_pool(p);
    return roomy;
}

static void a_few_large_ranges_are_joined_once_and_for_all(void **state) {
    (void)state;
    unsigned roomy = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        pool p = new_pool(seed, MIB, 1);
        p.max_moves = seed % 3;
        size_t count = 3 + below(&p, seed % 2 ? 12 : 80);
        for (size_t i = 0; i < count; i++)
            add_sized(&p, (1 + below(&p, 20)) * 8 * KIB);
        for (size_t i = 1; i < count; i++)
            if (one_in(&p, 2)) release(&p, i - 1);
        remove_empty_blocks(&p);
        roomy += check_joining(&p);
    }
    assert_true(roomy > 1500);
}

static void mixed_sizes_and_alignments_are_joined_once_and_for_all(void **state) {
    (void)state;
    unsigned roomy = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        pool p = random_pool(seed, seed % 2 ? 1 : 1024, 0);
        roomy += check_joining(&p);
    }
    assert_true(roomy > 150);
}

static void a_second_run_moves_nothing_around_pinned_ranges(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        pool p = random_pool(seed, seed % 2 ? 1 : 1024, 30);
        run(&p, PLAN_FULL, 0);
        assert_true(p.moves);
        run(&p, PLAN_FULL, 0);
        assert_int_equal(p.moves, 0);
        free_pool(&p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_layouts_cost_what_they_should),
        cmocka_unit_test(an_empty_block_is_borrowed_and_left_empty),
        cmocka_unit_test(another_blocks_hole_is_kept_for_the_largest_range),
        cmocka_unit_test(a_few_large_ranges_are_joined_once_and_for_all),
        cmocka_unit_test(mixed_sizes_and_alignments_are_joined_once_and_for_all),
        cmocka_unit_test(a_second_run_moves_nothing_around_pinned_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

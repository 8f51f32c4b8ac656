// A stored recording holds its jobs' passes and what the script did after each move, so it relies on the
// moves. These hashes are of the passes and places that release 0.1.0 gave.
#include "plan_driver.h"

static pool thinned_pool(uint64_t seed, uint64_t granularity) {
    pool p = new_pool(seed, MIB, granularity);
    uint64_t count = 8 + below(&p, 200), largest = 8 * KIB << below(&p, 7), kept = 30 + below(&p, 68);
    unsigned pin_one_in = (unsigned)below(&p, 2) * 30;
    for (uint64_t i = 0; i < count; i++) {
        space_request request = {.size = 1 + below(&p, largest)};
        request.alignment = (uint64_t)1 << below(&p, 12);
        request.image = below(&p, 2);
        request.movable = !one_in(&p, pin_one_in);
        add(&p, request);
    }
    for (size_t i = 0; i < count; i++)
        if (below(&p, 100) >= kept) release(&p, i);
    remove_empty_blocks(&p);
    p.max_moves = below(&p, 2) * 20;
    return p;
}

static uint64_t hash_of_result(const pool *p) {
    uint64_t hash = p->passes;
    for (size_t i = 0; i < p->items.count; i++) {
        if (!p->items.items[i].range) continue;
        space_place place = churn_space_place(p->space, p->items.items[i].range);
        hash = (hash * 1000003 + place.block) * 1000003 + place.offset;
    }
    return hash;
}

static void emptying_under_churn_is_unchanged(void **state) {
    (void)state;
    uint64_t hash = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        pool p = thinned_pool(seed, seed % 2 ? 1 : 1024);
        p.churn = (unsigned)below(&p, 3);
        p.decline_one_in = one_in(&p, 4) ? 20 : 0;
        run(&p, seed % 3 ? PLAN_BALANCED : PLAN_FAST, 0);
        hash = hash * 31 + hash_of_result(&p);
        free_pool(&p);
    }
    assert_int_equal(hash, 0x93127eaafc15cc9a);
}

static void a_room_without_granularity_is_unchanged(void **state) {
    (void)state;
    uint64_t hash = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        pool p = thinned_pool(seed, 1);
        run(&p, PLAN_BALANCED, 1 + below(&p, MIB));
        hash = hash * 31 + hash_of_result(&p);
        free_pool(&p);
    }
    assert_int_equal(hash, 0xf8282a57921dda6c);
}

// Where no block can be emptied, that release could shrink the largest gap.
static void joining_after_emptying_is_unchanged(void **state) {
    (void)state;
    uint64_t hash = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        pool p = thinned_pool(seed, seed % 2 ? 1 : 1024), probe = thinned_pool(seed, p.granularity);
        uint64_t blocks = measure(&p).blocks;
        run(&probe, PLAN_BALANCED, 0);
        if (measure(&probe).blocks < blocks) run(&p, PLAN_FULL, 0);
        free_pool(&probe);
        hash = hash * 31 + hash_of_result(&p);
        free_pool(&p);
    }
    assert_int_equal(hash, 0x69f4fa04a22ae0b0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(emptying_under_churn_is_unchanged),
        cmocka_unit_test(a_room_without_granularity_is_unchanged),
        cmocka_unit_test(joining_after_emptying_is_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

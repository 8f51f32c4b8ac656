// Placement and planning when the host refuses memory: each allocation fails in turn.
#include "plan_driver.h"

static long countdown = -1; // allocations until one fails
static bool refusal_unclaimed;

static bool refuse(void) {
    if (countdown-- != 0) return false;
    return refusal_unclaimed = true;
}

static bool claim_refusal(void) {
    bool refused = refusal_unclaimed;
    refusal_unclaimed = false;
    return refused;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size),
    *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size) {
    return refuse() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return refuse() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return refuse() ? NULL : __real_realloc(old, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// Returns a sum of the offsets that it was given.
static uint64_t fill_a_space(void) {
    churn_space *space = churn_space_create(1);
    if (!space && claim_refusal()) space = churn_space_create(1);
    uint64_t size = 1000 * 512;
    assert_true(churn_space_prepare_block(space, size) ||
                (claim_refusal() && churn_space_prepare_block(space, size)));
    churn_space_add_block(space, size);
    uint64_t sum = 0;
    for (uint64_t i = 0; i < 2000; i++) {
        assert_true(churn_space_prepare(space) || (claim_refusal() && churn_space_prepare(space)));
        space_request request = {.size = 100, .alignment = i < 1000 ? 512 : 256};
        sum += i * churn_space_place(space, churn_space_take(space, &request)).offset;
        sum += churn_space_largest_gap(space);
    }
    assert_true(churn_space_consistent(space));
    churn_space_destroy(space);
    return sum;
}

static void placement_gives_the_same_offsets(void **state) {
    (void)state;
    uint64_t expected = fill_a_space();
    for (long n = 0;; n++) {
        countdown = n;
        assert_int_equal(fill_a_space(), expected);
        if (countdown >= 0) break;
    }
    countdown = -1;
}

// False once the run needs no more than `n` allocations.
static bool plan_with_failure(uint64_t seed, plan_strategy strategy, uint64_t room, long n, layout *result) {
    pool p = random_pool(seed, 1024, 0);
    p.refused = claim_refusal;
    countdown = n;
    run(&p, strategy, room);
    bool failed = countdown < 0;
    countdown = -1;
    assert_true(churn_space_largest_gap(p.space) >= room);
    *result = measure(&p);
    free_pool(&p);
    return failed;
}

static void plans_reach_the_same_goal(void **state) {
    (void)state;
    int failures = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        plan_strategy strategy = (plan_strategy)(seed % 4 % 3);
        uint64_t room = seed % 4 == 3 ? 600 * KIB : 0;
        layout expected, result;
        plan_with_failure(seed, strategy, room, -1, &expected);
        for (long n = 0; plan_with_failure(seed, strategy, room, n, &result); n++, failures++) {
            assert_int_equal(result.blocks, expected.blocks);
            assert_int_equal(result.used, expected.used);
        }
    }
    assert_true(failures > 100);
}

static void a_rehearsal_is_whole_or_absent(void **state) {
    (void)state;
    const plan_goal goals[] = {
        goal_of(PLAN_FULL, 0), goal_of(PLAN_ROOM, 600 * KIB), {PLAN_EMPTY_BLOCKS, .empty.count = 1}};
    pool p = random_pool(4, 1024, 0);
    for (size_t i = 0; i < COUNT_OF(goals); i++) {
        plan_outcome expected = rehearse(&p, goals[i]), outcome;
        assert_true(expected.reached && expected.moves);
        for (long n = 0; n == 0 || countdown < 0; n++) {
            countdown = n;
            churn_space *after = churn_plan_rehearse(p.space, &goals[i], NULL, &outcome);
            assert_true(claim_refusal() || after);
            if (after) assert_true(outcome.reached && outcome.bytes_moved == expected.bytes_moved);
            churn_space_destroy(after);
        }
        countdown = -1;
    }
    free_pool(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placement_gives_the_same_offsets),
        cmocka_unit_test(plans_reach_the_same_goal),
        cmocka_unit_test(a_rehearsal_is_whole_or_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

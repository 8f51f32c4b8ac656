// Stored recordings rely on where the allocator puts things. These hashes are of the places that release
// 0.1.0 gave under seeded churn, so a change that alters one breaks those recordings.
#include "base/array.h"
#include "churn.h"
#include "placement/space.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { SLOTS = 3000, STEPS = 60000, MAX_BLOCKS = 24 };

typedef struct {
    churn_space *space;
    churn_rng rng;
    unsigned size_bits; // a range has up to 2^this bytes
    uint64_t hash;
    size_t blocks;
    space_range slots[SLOTS];
} churn_run;

static uint64_t below(churn_run *run, uint64_t bound) {
    return churn_rng_upto(&run->rng, bound - 1);
}

static space_range take_or_add_block(churn_run *run, const space_request *request) {
    uint64_t block_size = (2 + below(run, 30)) << run->size_bits;
    assert_true(churn_space_prepare_block(run->space, block_size));
    space_range range = churn_space_take(run->space, request);
    if (range || run->blocks == MAX_BLOCKS) return range;
    run->blocks++;
    space_block block = churn_space_add_block(run->space, block_size);
    return below(run, 2) ? churn_space_take(run->space, request)
                         : churn_space_take_at(run->space, block, below(run, 1000), request);
}

static void allocate(churn_run *run, space_range *slot) {
    space_request request = {.size = 1 + below(run, (uint64_t)2 << below(run, run->size_bits))};
    request.alignment = (uint64_t)1 << below(run, run->size_bits - 2);
    request.image = below(run, 2);
    *slot = take_or_add_block(run, &request);
    space_place place = *slot ? churn_space_place(run->space, *slot) : (space_place){.block = MAX_BLOCKS};
    run->hash = (run->hash * 1000003 + place.block) * 1000003 + place.offset;
}

static void release(churn_run *run, space_range *slot) {
    space_block block = churn_space_place(run->space, *slot).block;
    churn_space_give_back(run->space, *slot);
    *slot = 0;
    if (churn_space_next(run->space, block, 0) || below(run, 2)) return;
    churn_space_remove_block(run->space, block);
    run->blocks--;
}

static void places_are_those_of_the_first_release(void **state) {
    (void)state;
    static const struct {
        uint64_t granularity;
        unsigned size_bits;
        uint64_t hash;
    } cases[] = {
        {1, 10, 0x69a2a04efd63e664},     {64, 10, 0xc1c83b0d7b9945b8},   {1, 16, 0xdc04552702d3a9a9},
        {1024, 16, 0xf15f7cda41adadb5},  {1, 22, 0xf7348a4967ce9f4b},    {1024, 22, 0x26a8aca527493a19},
        {65536, 22, 0xce91d5109f5c08c7}, {4096, 34, 0xfc8546b25a497d18},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        churn_run run = {churn_space_create(cases[i].granularity), {i}, .size_bits = cases[i].size_bits};
        for (int step = 0; step < STEPS; step++) {
            // The space fills up, and drains, three times.
            bool filling = step % (STEPS / 3) < STEPS / 8;
            space_range *slot = &run.slots[below(&run, SLOTS)];
            if (*slot) release(&run, slot);
            if (filling || !below(&run, 50)) allocate(&run, slot);
        }
        assert_int_equal(run.hash, cases[i].hash);
        churn_space_destroy(run.space);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(places_are_those_of_the_first_release)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

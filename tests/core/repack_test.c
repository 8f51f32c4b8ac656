// The repacking, against known answers and against a layout that is really made.
#include "base/array.h"
#include "base/math.h"
#include "churn.h"
#include "placement/repack.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { MAX_BLOCKS = 12, MAX_ITEMS = 40 };

static repack_result repack(repack_input input, bool *left_empty) {
    repack_result result;
    assert_true(churn_repack(&input, &result, left_empty));
    return result;
}

static void known_sets_leave_what_they_should(void **state) {
    (void)state;
    static const struct {
        uint64_t blocks[3], granularity;
        repack_item items[2];
        bool fits;
        uint64_t empty_bytes;
    } cases[] = {
        {{1024, 1024, 1024}, 1, {{600, 1, 2, false}, {424, 1, 2, false}}, true, 1024},
        // Enough bytes, but no block takes two.
        {{1024, 1024, 1024}, 1, {{600, 1, 4, false}, {1, 1, 0, false}}, false, 0},
        // Alignment counts, but for a range that has a block to itself.
        {{1024, 1024, 1024}, 1, {{100, 256, 5, false}, {1, 1, 0, false}}, true, 1024},
        {{1000, 512, 512}, 1, {{1000, 256, 1, false}, {1, 1, 0, false}}, true, 1024},
        // An image and a buffer share a block only if it has two pages.
        {{1024, 1024, 1024}, 512, {{16, 16, 9, true}, {16, 16, 9, false}}, true, 2048},
        {{1024, 1024, 1024}, 1024, {{16, 16, 9, true}, {16, 16, 9, false}}, true, 1024},
        // The smallest block that will do is the one that stays.
        {{64, 4096, 1024}, 1, {{100, 1, 3, false}, {1, 1, 0, false}}, true, 4096 + 64},
        // A count costs no time.
        {{1ULL << 40, 1ULL << 40, 1ULL << 40},
         1,
         {{16, 16, 1ULL << 36, false}, {1, 1, 1, false}},
         true,
         1ULL << 40},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        repack_result result = repack(
            (repack_input){cases[i].blocks, 3, cases[i].items, 2, .granularity = cases[i].granularity}, NULL);
        assert_int_equal(result.fits, cases[i].fits);
        assert_int_equal(result.empty.bytes, cases[i].empty_bytes);
    }
}

static void one_more_request_is_packed_with_the_rest(void **state) {
    (void)state;
    space_request extra = {.size = 700, .alignment = 1};
    repack_input input = {(const uint64_t[]){1000, 1000}, 2, &(repack_item){300, 1, 4, false}, 1, &extra, 1};
    assert_true(repack(input, NULL).fits);
    extra.size++;
    assert_false(repack(input, NULL).fits);
    assert_true(repack((repack_input){0}, NULL).fits);
}

// Sizes are multiples of their alignment and fall with the index, and there is one kind.
static size_t plain_first_fit(uint64_t block_size, const repack_item *items, size_t count) {
    uint64_t used[MAX_ITEMS * 3] = {0};
    size_t blocks = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t n = 0; n < items[i].count; n++) {
            size_t block = 0;
            while (used[block] + items[i].size > block_size)
                block++;
            used[block] += items[i].size;
            blocks = max_u64(blocks, block + 1);
        }
    }
    return blocks;
}

static void agrees_with_plain_first_fit_decreasing(void **state) {
    (void)state;
    unsigned fitted = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        churn_rng rng = {seed};
        uint64_t blocks[MAX_BLOCKS], size = 600;
        for (size_t i = 0; i < MAX_BLOCKS; i++)
            blocks[i] = 1000;
        repack_item items[MAX_ITEMS];
        size_t count = 0;
        for (uint64_t step; count < MAX_ITEMS && (step = 1 + churn_rng_upto(&rng, 50)) < size; size -= step)
            items[count++] = (repack_item){size, 1, churn_rng_upto(&rng, 3), false};

        bool left_empty[MAX_BLOCKS];
        repack_result result = repack((repack_input){blocks, MAX_BLOCKS, items, count, NULL, 1}, left_empty);
        size_t needed = plain_first_fit(1000, items, count), empty = 0;
        for (size_t i = 0; i < MAX_BLOCKS; i++)
            empty += left_empty[i];
        assert_int_equal(result.fits, needed <= MAX_BLOCKS);
        assert_int_equal(empty, result.fits ? MAX_BLOCKS - needed : 0);
        assert_int_equal(result.empty.count, empty);
        fitted += result.fits;
    }
    assert_in_range(fitted, 100, 400);
}

static void padding_takes_smaller_ranges(void **state) {
    (void)state;
    const repack_item items[] = {{4, 1, 1, false}, {300, 4, 1, false}, {600, 512, 1, false}};
    repack_input input = {(const uint64_t[]){1024}, 1, items, 3, NULL, 1};
    assert_true(repack(input, NULL).fits);

    // Largest first, the 600 would leave no offset for this one.
    input = (repack_input){input.block_sizes,
                           1,
                           &(repack_item){600, 1, 1, false},
                           1,
                           &(space_request){.size = 300, .alignment = 512},
                           1};
    assert_true(repack(input, NULL).fits);
}

// The lowest end of any legal layout in one block, by trying every order.
static uint64_t lowest_end(const repack_item *items, size_t count, unsigned placed, uint64_t end,
                           bool last_is_image, uint64_t page) {
    uint64_t lowest = placed + 1 == 1U << count ? end : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (placed >> i & 1) continue;
        uint64_t start =
            align_up(items[i].image == last_is_image ? end : align_up(end, page), items[i].alignment);
        lowest = min_u64(
            lowest, lowest_end(items, count, placed | 1U << i, start + items[i].size, items[i].image, page));
    }
    return lowest;
}

static void what_fits_can_be_laid_out(void **state) {
    (void)state;
    unsigned possible = 0, found = 0;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        churn_rng rng = {seed};
        repack_item items[MAX_ITEMS];
        size_t count = 1 + churn_rng_upto(&rng, 4);
        for (size_t i = 0; i < count; i++) {
            items[i] = (repack_item){.size = 1 + churn_rng_upto(&rng, 999), .count = 1};
            items[i].alignment = 1U << churn_rng_upto(&rng, 11);
            items[i].image = churn_rng_upto(&rng, 1);
        }
        uint64_t page = 1U << churn_rng_upto(&rng, 9), needed = lowest_end(items, count, 0, 0, false, page);
        space_request extra = {items[0].size, items[0].alignment, .image = items[0].image};
        uint64_t block = 0;
        repack_input input = {&block, 1, items + 1, count - 1, &extra, page};
        for (block = needed - 1; block + 64 > needed && block; block--)
            assert_false(repack(input, NULL).fits);

        block = 2048;
        possible += needed <= block;
        found += repack(input, NULL).fits;
    }
    assert_in_range(found, possible * 9 / 10, possible);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_sets_leave_what_they_should),
        cmocka_unit_test(one_more_request_is_packed_with_the_rest),
        cmocka_unit_test(agrees_with_plain_first_fit_decreasing),
        cmocka_unit_test(padding_takes_smaller_ranges),
        cmocka_unit_test(what_fits_can_be_laid_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

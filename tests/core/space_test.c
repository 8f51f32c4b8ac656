// Placement against a plain model: a list of ranges that every question scans.
#include "base/math.h"
#include "churn.h"
#include "placement/space.h"
#include "space_check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MAX_BLOCKS = 6, MAX_RANGES = 400 };

typedef struct {
    space_range id;
    uint64_t offset;
    space_request request;
} model_range;

typedef struct {
    uint64_t size; // 0 if absent
    space_block id;
    size_t count;
    model_range ranges[MAX_RANGES]; // by offset
} model_block;

typedef struct {
    churn_space *space;
    churn_rng rng;
    uint64_t granularity, unit;
    model_block blocks[MAX_BLOCKS];
} model;

static uint64_t below(model *m, uint64_t bound) {
    return churn_rng_upto(&m->rng, bound - 1);
}

static uint64_t end_of(const model_range *range) {
    return range->offset + range->request.size;
}

static uint64_t gap_start(const model_block *block, size_t gap) {
    return gap ? end_of(&block->ranges[gap - 1]) : 0;
}

static uint64_t gap_end(const model_block *block, size_t gap) {
    return gap < block->count ? block->ranges[gap].offset : block->size;
}

// The lowest legal offset in the gap before range `gap`, or UINT64_MAX.
static uint64_t lowest_fit(const model *m, const model_block *block, size_t gap,
                           const space_request *request) {
    uint64_t start = gap_start(block, gap), end = gap_end(block, gap);
    if (gap && block->ranges[gap - 1].request.image != request->image)
        start = align_up(start, m->granularity);
    if (gap < block->count && block->ranges[gap].request.image != request->image)
        end = align_down(end, m->granularity);
    start = align_up(start, request->alignment);
    return start + request->size <= end ? start : UINT64_MAX;
}

static bool model_fits(const model *m, const space_request *request, bool in_empty_blocks) {
    for (const model_block *block = m->blocks; block < m->blocks + MAX_BLOCKS; block++)
        for (size_t gap = 0; gap <= block->count && (block->count || in_empty_blocks); gap++)
            if (lowest_fit(m, block, gap, request) != UINT64_MAX) return true;
    return false;
}

static uint64_t model_largest(const model *m) {
    uint64_t largest = 0;
    for (const model_block *block = m->blocks; block < m->blocks + MAX_BLOCKS; block++)
        for (size_t gap = 0; gap <= block->count; gap++)
            largest = max_u64(largest, gap_end(block, gap) - gap_start(block, gap));
    return largest;
}

static size_t gap_at(const model_block *block, uint64_t offset) {
    size_t gap = 0;
    while (gap < block->count && block->ranges[gap].offset <= offset)
        gap++;
    return gap;
}

static void model_insert(model *m, model_block *block, model_range range) {
    if (block->count == MAX_RANGES) {
        churn_space_give_back(m->space, range.id);
        return;
    }
    size_t gap = gap_at(block, range.offset);
    for (size_t i = block->count++; i > gap; i--)
        block->ranges[i] = block->ranges[i - 1];
    block->ranges[gap] = range;
}

static space_request any_request(model *m) {
    uint64_t size = below(m, 8) ? (1 + below(m, (uint64_t)1 << below(m, 10))) * m->unit : model_largest(m);
    return (space_request){.size = max_u64(size, 1),
                           .alignment = m->unit << below(m, 9),
                           .owner = (uint32_t)below(m, UINT32_MAX),
                           .image = below(m, 2),
                           .movable = below(m, 2)};
}

static void take_anywhere(model *m) {
    space_request request = any_request(m);
    assert_int_equal(churn_space_fits(m->space, &request), model_fits(m, &request, true));
    space_range id = churn_space_take(m->space, &request);
    assert_int_equal(id != 0, model_fits(m, &request, true));
    if (!id) return;

    space_place place = churn_space_place(m->space, id);
    model_block *block = m->blocks;
    while (!block->size || block->id != place.block)
        block++;
    assert_int_equal(place.offset, lowest_fit(m, block, gap_at(block, place.offset), &request));
    assert_true(block->count || !model_fits(m, &request, false));
    model_insert(m, block, (model_range){id, place.offset, request});
}

static void take_at(model *m, model_block *block) {
    space_request request = any_request(m);
    uint64_t offset = below(m, block->size + 2);
    size_t gap = gap_at(block, offset);
    space_range id = churn_space_take_at(m->space, block->id, offset, &request);
    assert_int_equal(id != 0,
                     offset >= gap_start(block, gap) && offset + request.size <= gap_end(block, gap));
    if (id) model_insert(m, block, (model_range){id, offset, request});
}

static void give_back(model *m, model_block *block) {
    size_t index = below(m, block->count--);
    churn_space_give_back(m->space, block->ranges[index].id);
    for (; index < block->count; index++)
        block->ranges[index] = block->ranges[index + 1];
}

static void assert_same_ranges(const model *m, const model_block *block) {
    space_range id = 0;
    for (const model_range *range = block->ranges; range < block->ranges + block->count; range++) {
        id = churn_space_next(m->space, block->id, id);
        assert_int_equal(id, range->id);
        space_place place = churn_space_place(m->space, id);
        assert_int_equal(place.offset, range->offset);
        assert_int_equal(place.request.size, range->request.size);
        assert_int_equal(place.request.alignment, range->request.alignment);
        assert_int_equal(place.request.owner, range->request.owner);
        assert_int_equal(place.request.image, range->request.image);
        assert_int_equal(place.request.movable, range->request.movable);
    }
    assert_int_equal(churn_space_next(m->space, block->id, id), 0);
}

static void random_step(model *m, bool filling) {
    model_block *block = &m->blocks[below(m, MAX_BLOCKS)];
    assert_true(churn_space_prepare(m->space));
    if (!block->size) {
        block->size = (1000 + below(m, 20000)) * m->unit;
        assert_true(churn_space_prepare_block(m->space, block->size));
        block->id = churn_space_add_block(m->space, block->size);
    } else if (below(m, 10) < (filling ? 7 : 1)) {
        below(m, 8) ? take_anywhere(m) : take_at(m, block);
    } else if (block->count) {
        give_back(m, block);
    } else if (!below(m, 4)) {
        churn_space_remove_block(m->space, block->id);
        block->size = 0;
    }
    if (block->size && !below(m, 16)) assert_same_ranges(m, block);
}

static void agrees_with_the_model(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 24; seed++) {
        model *m = calloc(1, sizeof *m);
        assert_non_null(m);
        m->rng.state = seed;
        m->unit = seed % 4 ? 1 : CHURN_MIB; // blocks of up to 20 GiB
        m->granularity = m->unit << seed % 3 * 4;
        m->space = churn_space_create(m->granularity);
        for (int step = 0; step < 6000; step++) {
            random_step(m, step % 3000 < 2000);
            if (!below(m, 4)) assert_int_equal(churn_space_largest_gap(m->space), model_largest(m));
            if (!below(m, 64)) assert_true(churn_space_consistent(m->space));
        }
        churn_space_destroy(m->space);
        free(m);
    }
}

static space_range take(churn_space *space, uint64_t size, uint64_t alignment, bool image) {
    assert_true(churn_space_prepare(space));
    return churn_space_take(space, &(space_request){.size = size, .alignment = alignment, .image = image});
}

static churn_space *one_block(uint64_t granularity, uint64_t size) {
    churn_space *space = churn_space_create(granularity);
    assert_true(space && churn_space_prepare_block(space, size));
    assert_int_equal(churn_space_add_block(space, size), 0);
    return space;
}

static void place_buffer(churn_space *space, uint64_t offset, uint64_t size) {
    assert_true(churn_space_prepare(space));
    assert_true(churn_space_take_at(space, 0, offset, &(space_request){.size = size, .alignment = 1}));
}

static void granularity_counts_on_both_sides(void **state) {
    (void)state;
    churn_space *space = one_block(1024, 4096);
    place_buffer(space, 0, 512);
    place_buffer(space, 1536, 512);
    assert_int_equal(churn_space_place(space, take(space, 256, 256, true)).offset, 2048);
    assert_int_equal(churn_space_place(space, take(space, 1024, 1, false)).offset, 512);
    churn_space_destroy(space);
}

// A search that scanned would take minutes here.
static void finds_the_few_gaps_that_align(void **state) {
    (void)state;
    enum { GAPS = 200000, STRIDE = 512, ALIGNED_EVERY = 8 };
    churn_space *space = one_block(1, (uint64_t)GAPS * STRIDE);
    for (uint64_t i = 0; i < GAPS; i++) {
        uint64_t lead = i % ALIGNED_EVERY ? 64 : 256;
        place_buffer(space, i * STRIDE, lead);
        place_buffer(space, i * STRIDE + lead + 128, STRIDE - lead - 128);
    }
    for (int i = 0; i < GAPS; i++) {
        assert_int_equal(take(space, 128, 256, false) != 0, i < GAPS / ALIGNED_EVERY);
        assert_int_equal(churn_space_largest_gap(space), 128);
    }
    assert_true(churn_space_consistent(space));
    churn_space_destroy(space);
}

// A walk from the last offset would take minutes here.
static void offsets_may_come_in_any_order(void **state) {
    (void)state;
    enum { SLOTS = 1 << 18, STRIDE = 100003, SIZE = 256 };
    churn_space *space = one_block(1, (uint64_t)SLOTS * SIZE);
    for (uint64_t i = 0; i < SLOTS; i++)
        place_buffer(space, i * STRIDE % SLOTS * SIZE, SIZE);
    assert_int_equal(churn_space_largest_gap(space), 0);
    assert_true(churn_space_consistent(space));
    for (space_range range; (range = churn_space_next(space, 0, 0));)
        churn_space_give_back(space, range);
    assert_true(churn_space_consistent(space));
    assert_int_equal(churn_space_usage(space).empty.bytes, SLOTS * SIZE);
    churn_space_destroy(space);
}

static void asking_changes_no_choice(void **state) {
    (void)state;
    enum { LIVE = 500 };
    churn_space *asked = one_block(64, 100000), *left_alone = one_block(64, 100000);
    space_range live[LIVE] = {0};
    churn_rng rng = {7};
    for (int step = 0; step < 20000; step++) {
        space_range *range = &live[churn_rng_upto(&rng, LIVE - 1)];
        if (*range) {
            churn_space_give_back(asked, *range);
            churn_space_give_back(left_alone, *range);
        }
        uint64_t size = 1 + churn_rng_upto(&rng, 400), alignment = (uint64_t)1 << churn_rng_upto(&rng, 9);
        churn_space_largest_gap(asked);
        churn_space_fits(asked, &(space_request){.size = 1 + size / 2, .alignment = 512});
        *range = take(asked, size, alignment, step % 2);
        assert_int_equal(take(left_alone, size, alignment, step % 2), *range);
        if (*range)
            assert_int_equal(churn_space_place(asked, *range).offset,
                             churn_space_place(left_alone, *range).offset);
    }
    churn_space_destroy(asked);
    churn_space_destroy(left_alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_model),         cmocka_unit_test(granularity_counts_on_both_sides),
        cmocka_unit_test(finds_the_few_gaps_that_align), cmocka_unit_test(offsets_may_come_in_any_order),
        cmocka_unit_test(asking_changes_no_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

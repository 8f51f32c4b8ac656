// The ledger, with no allocator and no device, against a map that has one counter for each byte.
#include "base/math.h"
#include "ledger/conflict.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { COHERENT_TYPE, NON_COHERENT_TYPE, HOST_TYPE };
enum { BLOCK_SIZE = 1024, GRANULARITY = 64, ATOM = 16, MOST_RANGES = 48 };

static const churn_profile profile = {
    .heap_count = 2,
    .type_count = 3,
    .heaps = {{8 * BLOCK_SIZE, true}, {CHURN_GIB, false}},
    .types = {{0, CHURN_DEVICE_LOCAL},
              {0, CHURN_DEVICE_LOCAL | CHURN_HOST_VISIBLE},
              {1, CHURN_HOST_VISIBLE | CHURN_HOST_COHERENT}},
    .granularity = GRANULARITY,
    .atom = ATOM,
    .max_allocations = 10,
    .max_allocation_size = 64 * CHURN_MIB,
    .image_alignment = 1,
};

typedef struct {
    churn_fault_sink sink;
    churn_ledger ledger;
} fixture;

static const object_label label = {.kind = CHURN_ALLOCATION};

static int set_up(void **state) {
    fixture *made = *state = calloc(1, sizeof *made);
    churn_ledger_init(&made->ledger, &made->sink, &profile, (block_driver){0});
    return 0;
}

static int tear_down(void **state) {
    fixture *made = *state;
    churn_ledger_free(&made->ledger);
    churn_fault_sink_free(&made->sink);
    free(made);
    return 0;
}

static churn_ledger *ledger_of(void **state) {
    return &((fixture *)*state)->ledger;
}

// NULL if it is refused.
static ledger_block *add_block(churn_ledger *ledger, uint32_t type, uint64_t size) {
    ledger_block *block = NULL;
    churn_ledger_add_block(ledger, churn_ledger_type_pool(ledger, type),
                           &(vkchurn_block){.size = size, .memory_type = type}, &block);
    return block;
}

static ledger_range range_at(ledger_block *block, uint64_t offset, uint64_t size) {
    return (ledger_range){.node = {.offset = offset, .end = offset + size},
                          .block = block,
                          .holder.label = &label,
                          .alignment = 1};
}

static ledger_range *place(churn_ledger *ledger, ledger_range wanted, bool aliasing) {
    ledger_range *range = churn_ledger_add_range(ledger, &wanted, aliasing);
    assert_non_null(range);
    churn_ledger_commit_range(ledger, range);
    return range;
}

static churn_memory_stats stats_of(churn_ledger *ledger) {
    churn_memory_stats stats;
    churn_get_memory_stats(ledger, CHURN_ALL_STATS, &stats);
    return stats;
}

typedef struct {
    ledger_range *ranges[MOST_RANGES];
    size_t count;
    uint8_t holders[BLOCK_SIZE];
} byte_map;

static bool share_a_page(const ledger_range *a, const ledger_range *b, uint64_t page) {
    return a->node.offset / page <= (b->node.end - 1) / page &&
           b->node.offset / page <= (a->node.end - 1) / page;
}

// A mask of every cause that the range gives, by comparing it with each other one.
static unsigned causes_by_brute_force(const byte_map *map, const ledger_range *wanted,
                                      const placement_rules *rules) {
    if (wanted->node.end > BLOCK_SIZE) return 1U << CHURN_CAUSE_OUT_OF_BOUNDS;
    if (wanted->node.offset % wanted->alignment) return 1U << CHURN_CAUSE_MISALIGNED;
    unsigned causes = 0;
    for (size_t i = 0; i < map->count; i++) {
        const ledger_range *other = map->ranges[i];
        if (share_a_page(wanted, other, 1)) {
            if (!rules->aliasing) return 1U << CHURN_CAUSE_OVERLAP;
            continue;
        }
        if (other->image != wanted->image && share_a_page(wanted, other, rules->granularity))
            causes |= 1U << CHURN_CAUSE_GRANULARITY;
        if (share_a_page(wanted, other, rules->atom)) causes |= 1U << CHURN_CAUSE_ATOM;
    }
    return causes ? causes : 1U << CHURN_NO_CAUSE;
}

static void mark(byte_map *map, const ledger_range *range, int change) {
    for (uint64_t at = range->node.offset; at < range->node.end; at++)
        map->holders[at] = (uint8_t)(map->holders[at] + change);
}

static void assert_stats_match(churn_ledger *ledger, const byte_map *map, uint64_t *peak) {
    uint64_t used = 0, gap = 0, largest_gap = 0;
    for (size_t at = 0; at < BLOCK_SIZE; at++) {
        used += map->holders[at] != 0;
        gap = map->holders[at] ? 0 : gap + 1;
        largest_gap = max_u64(largest_gap, gap);
    }
    *peak = max_u64(*peak, used);
    churn_usage_stats total = stats_of(ledger).total;
    assert_int_equal(total.used, used);
    assert_int_equal(total.peak_used, *peak);
    assert_int_equal(total.largest_free, largest_gap);
    assert_int_equal(total.allocations, map->count);
}

static void churn_one_block(churn_ledger *ledger, uint32_t type, bool aliasing) {
    ledger_block *block = add_block(ledger, type, BLOCK_SIZE);
    placement_rules rules = churn_rules_of_block(ledger, block);
    rules.aliasing = aliasing;
    byte_map map = {0};
    churn_rng rng = {type};
    uint64_t peak = 0;
    unsigned causes_seen = 0;
    for (int step = 0; step < 20000; step++) {
        if (map.count == MOST_RANGES || (map.count && churn_rng_upto(&rng, 9) < 2)) {
            size_t index = churn_rng_upto(&rng, map.count - 1);
            mark(&map, map.ranges[index], -1);
            churn_ledger_free_range(ledger, map.ranges[index]);
            map.ranges[index] = map.ranges[--map.count];
        } else {
            ledger_range wanted = range_at(block, churn_rng_upto(&rng, BLOCK_SIZE),
                                           1 + churn_rng_upto(&rng, step % 7 ? 30 : 300));
            wanted.alignment = 1 + (step % 5 == 0);
            wanted.image = churn_rng_upto(&rng, 1);
            churn_cause cause = churn_find_conflict(&block->ranges, &wanted, &rules).cause;
            assert_true(causes_by_brute_force(&map, &wanted, &rules) >> cause & 1);
            causes_seen |= 1U << cause;
            if (!cause) mark(&map, map.ranges[map.count++] = place(ledger, wanted, aliasing), 1);
        }
        assert_stats_match(ledger, &map, &peak);
    }
    assert_true(churn_ledger_check(ledger));
    assert_true(causes_seen >> CHURN_CAUSE_GRANULARITY & 1);
    assert_int_equal(causes_seen >> CHURN_CAUSE_OVERLAP & 1, !aliasing);
    assert_int_equal(causes_seen >> CHURN_CAUSE_ATOM & 1, type == NON_COHERENT_TYPE);
}

static void checks_and_counts_coherent_memory(void **state) {
    churn_one_block(ledger_of(state), COHERENT_TYPE, false);
}

static void checks_and_counts_non_coherent_memory(void **state) {
    churn_one_block(ledger_of(state), NON_COHERENT_TYPE, false);
}

static void counts_aliased_bytes_once(void **state) {
    churn_one_block(ledger_of(state), COHERENT_TYPE, true);
}

static block_limit refusal_of(churn_ledger *ledger, uint32_t type, uint64_t size) {
    return add_block(ledger, type, size) ? LIMIT_NONE : ledger->last_refusal.limit;
}

static void says_which_limit_refuses_a_block(void **state) {
    churn_ledger *ledger = ledger_of(state);
    assert_int_equal(refusal_of(ledger, COHERENT_TYPE, 8 * BLOCK_SIZE + 1), LIMIT_SIZE);
    assert_int_equal(refusal_of(ledger, HOST_TYPE, 64 * CHURN_MIB + 1), LIMIT_SIZE);
    assert_true(churn_set_budget(ledger, 0, BLOCK_SIZE));
    assert_int_equal(refusal_of(ledger, COHERENT_TYPE, BLOCK_SIZE), LIMIT_NONE);
    assert_int_equal(refusal_of(ledger, NON_COHERENT_TYPE, 1), LIMIT_BUDGET);
    churn_fail_next(ledger, 2);
    assert_int_equal(refusal_of(ledger, HOST_TYPE, 1), LIMIT_NONE);
    assert_int_equal(refusal_of(ledger, HOST_TYPE, 1), LIMIT_FAIL_NEXT);
    churn_ledger_type_pool(ledger, COHERENT_TYPE)->desc.max_blocks = 1;
    assert_int_equal(refusal_of(ledger, COHERENT_TYPE, 1), LIMIT_MAX_BLOCKS);
    for (int i = 0; i < 8; i++)
        assert_int_equal(refusal_of(ledger, HOST_TYPE, 1), LIMIT_NONE);
    assert_int_equal(refusal_of(ledger, HOST_TYPE, 1), LIMIT_COUNT);

    churn_memory_stats stats = stats_of(ledger);
    assert_int_equal(stats.heaps[0].refused, 3);
    assert_int_equal(stats.heaps[1].refused, 3);
    assert_int_equal(stats.total.refused, 6);
    assert_int_equal(stats.total.driver_allocations, 10);
}

static void reclaims_only_what_a_packing_could(void **state) {
    churn_ledger *ledger = ledger_of(state);
    ledger_range *ranges[6];
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        ranges[i] = place(ledger, range_at(add_block(ledger, COHERENT_TYPE, BLOCK_SIZE), 100, 600), false);
    // More than two blocks' worth is free, but no block takes two of these.
    assert_int_equal(stats_of(ledger).total.reclaimable, 0);
    for (size_t i = 0; i < 3; i++) {
        ledger_block *block = ranges[i]->block;
        churn_ledger_free_range(ledger, ranges[i]);
        place(ledger, range_at(block, 0, 400), false);
    }
    churn_memory_stats stats = stats_of(ledger);
    assert_int_equal(stats.heaps[0].reclaimable, 3 * BLOCK_SIZE);
    assert_int_equal(stats.heaps[1].reclaimable, 0);
    assert_true(stats.total.waste == (6.0 * BLOCK_SIZE - 3000) / (6.0 * BLOCK_SIZE));
}

static void a_move_holds_both_places_but_is_one_allocation(void **state) {
    churn_ledger *ledger = ledger_of(state);
    ledger_range *from = place(ledger, range_at(add_block(ledger, COHERENT_TYPE, BLOCK_SIZE), 0, 100), false);
    ledger_range wanted = range_at(add_block(ledger, HOST_TYPE, BLOCK_SIZE), 0, 100);
    wanted.is_destination = true;
    ledger_range *to = churn_ledger_add_range(ledger, &wanted, false);
    churn_ledger_begin_move(ledger, from, to);
    assert_int_equal(stats_of(ledger).total.used, 200);
    assert_int_equal(stats_of(ledger).total.allocations, 1);

    churn_ledger_end_move(ledger, from, to);
    churn_memory_stats stats = stats_of(ledger);
    assert_int_equal(stats.heaps[0].allocations, 0);
    assert_int_equal(stats.heaps[1].allocations, 1);
    assert_int_equal(stats.total.peak_used, 200);
    assert_int_equal(stats.bytes_moved, 100);
    assert_true(churn_ledger_check(ledger));
}

static void count_event(void *context, const churn_event *event) {
    *(int *)context += event->type == CHURN_EVENT_BLOCK_ADDED;
}

static void tells_each_listener_until_it_stops(void **state) {
    churn_ledger *ledger = ledger_of(state);
    int heard[3] = {0};
    churn_listener listeners[3];
    for (int i = 0; i < 3; i++) {
        listeners[i] = (churn_listener){.hear = count_event, .context = &heard[i]};
        churn_listen(ledger, &listeners[i]);
    }
    static const int leaving[] = {1, 2, 0};
    for (int i = 0; i < 3; i++) {
        assert_non_null(add_block(ledger, 0, 64));
        churn_stop_listening(ledger, &listeners[leaving[i]]);
    }
    assert_non_null(add_block(ledger, 0, 64));
    assert_memory_equal(heard, ((int[]){3, 1, 2}), sizeof heard);
}

#define LEDGER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        LEDGER_TEST(checks_and_counts_coherent_memory),
        LEDGER_TEST(checks_and_counts_non_coherent_memory),
        LEDGER_TEST(counts_aliased_bytes_once),
        LEDGER_TEST(says_which_limit_refuses_a_block),
        LEDGER_TEST(reclaims_only_what_a_packing_could),
        LEDGER_TEST(a_move_holds_both_places_but_is_one_allocation),
        LEDGER_TEST(tells_each_listener_until_it_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The profile's rules and the built-in allocator, on a ledger alone: no Vulkan and no device.
#include "allocator/allocator.h"
#include "builtin/api.h"
#include "profile/check.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { VRAM, HOST, CACHED_HOST, BAR };
enum { BLOCK_SIZE = 1 << 16, SLOTS = 300 };

static const churn_profile card = {
    .heap_count = 3,
    .type_count = 4,
    .heaps = {{16 * BLOCK_SIZE, true}, {CHURN_GIB, false}, {2 * BLOCK_SIZE, true}},
    .types = {[VRAM] = {0, CHURN_DEVICE_LOCAL},
              [HOST] = {1, CHURN_HOST_VISIBLE | CHURN_HOST_COHERENT},
              [CACHED_HOST] = {1, CHURN_HOST_VISIBLE | CHURN_HOST_CACHED},
              [BAR] = {2, CHURN_DEVICE_LOCAL | CHURN_HOST_VISIBLE | CHURN_HOST_COHERENT}},
    .granularity = 1024,
    .atom = 128,
    .max_allocations = 4096,
    .max_allocation_size = CHURN_GIB,
    .image_alignment = 1,
};

static const object_label label = {.kind = CHURN_ALLOCATION};

static void ranks_types_by_purpose(void **state) {
    (void)state;
    static const type_ranking expected[VKCHURN_PURPOSES] = {
        [VKCHURN_FOR_GPU] = {2, {VRAM, BAR}},
        [VKCHURN_FOR_UPLOAD] = {3, {HOST, CACHED_HOST, BAR}},
        [VKCHURN_FOR_GPU_UPLOAD] = {1, {BAR}},
        [VKCHURN_FOR_READBACK] = {3, {CACHED_HOST, HOST, BAR}},
        [VKCHURN_FOR_EVICTION] = {2, {HOST, CACHED_HOST}},
    };
    for (vkchurn_purpose purpose = 0; purpose < VKCHURN_PURPOSES; purpose++) {
        type_ranking ranking = churn_rank_types(&card, purpose);
        assert_memory_equal(&ranking, &expected[purpose], sizeof ranking);
    }
}

static void completes_a_profile_or_refuses_it(void **state) {
    (void)state;
    churn_profile completed;
    churn_fault fault;
    assert_true(churn_complete_profile(&(churn_profile){.granularity = 4096}, &card, &completed, &fault));
    assert_int_equal(completed.granularity, 4096);
    assert_int_equal(completed.atom, card.atom);
    assert_false(churn_complete_profile(&(churn_profile){.atom = 48}, &card, &completed, &fault));
    assert_int_equal(fault.code, CHURN_INVALID_ARGUMENT);
}

static void run_job(churn_allocator *allocator, const vkchurn_job *job, ledger_range **slots) {
    ledger_moves moves = {0};
    assert_true(churn_allocator_begin_job(allocator, job));
    do {
        assert_true(churn_allocator_plan(allocator, job, &moves));
        for (size_t i = 0; i < moves.count; i++) {
            ledger_move move = moves.items[i];
            slots[move.from->holder.handle] = move.to;
            churn_ledger_begin_move(allocator->ledger, move.from, move.to);
            churn_allocator_end_move(allocator, move, VKCHURN_MOVED);
        }
    } while (!churn_allocator_end_pass(allocator, !moves.count));
    churn_allocator_end_job(allocator, job);
    array_free(&moves);
}

static memory_request random_request(churn_rng *rng, size_t slot) {
    vkchurn_purpose purpose =
        churn_rng_upto(rng, 3) ? VKCHURN_FOR_GPU : (vkchurn_purpose)churn_rng_upto(rng, 3);
    return (memory_request){.size = 1 + churn_rng_upto(rng, (uint64_t)BLOCK_SIZE >> churn_rng_upto(rng, 8)),
                            .alignment = (uint64_t)1 << churn_rng_upto(rng, 10),
                            .image = purpose == VKCHURN_FOR_GPU && churn_rng_upto(rng, 1),
                            .purpose = purpose,
                            .holder = {.label = &label, .handle = slot}};
}

// The ledger checks every answer, so a wrong one shows as a fault that is not out_of_memory.
static void places_and_moves_rightly_under_churn(void **state) {
    (void)state;
    churn_fault_sink sink = {0};
    churn_ledger ledger;
    churn_allocator allocator;
    churn_ledger_init(&ledger, &sink, &card, (block_driver){0});
    churn_allocator_desc desc = {&churn_builtin_allocator, "builtin", .options.block_size = BLOCK_SIZE};
    assert_true(churn_allocator_open(&allocator, &ledger, &desc, NULL));
    ledger_range *slots[SLOTS] = {0};
    churn_rng rng = {1};
    for (int step = 1; step <= 8000; step++) {
        size_t slot = churn_rng_upto(&rng, SLOTS - 1);
        if (slots[slot]) {
            churn_allocator_free(&allocator, slots[slot]);
            slots[slot] = NULL;
        } else {
            memory_request request = random_request(&rng, slot);
            slots[slot] = churn_allocator_place(&allocator, &request);
            assert_true(slots[slot] || sink.fault.code == CHURN_OUT_OF_MEMORY);
        }
        if (step % 200) continue;
        vkchurn_job job = {.strategy = (vkchurn_strategy)churn_rng_upto(&rng, VKCHURN_FULL),
                           .max_moves = 5,
                           .max_bytes = BLOCK_SIZE};
        run_job(&allocator, &job, slots);
        assert_true(churn_ledger_check(&ledger));
    }
    assert_true(ledger.stats.moves > 0 && ledger.stats.total.refused > 0);
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (slots[slot]) churn_allocator_free(&allocator, slots[slot]);
    assert_true(churn_allocator_close(&allocator));
    churn_ledger_free(&ledger);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_types_by_purpose),
        cmocka_unit_test(completes_a_profile_or_refuses_it),
        cmocka_unit_test(places_and_moves_rightly_under_churn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "allocator/explain.h"

#include "base/math.h"
#include "ledger/repacking.h"

typedef struct {
    churn_allocator *allocator;
    churn_ledger *ledger;
    churn_fault_sink *sink;
    memory_request request;
    block_refusal refusal;
    ledger_pool *pool; // where there was no room
    uint64_t size;     // the request's, in whole atoms
    churn_cause cause;
    churn_cure cure;
    bool fits_repacked; // in the pool's own blocks; otherwise it would need a new one
    uint64_t sizes[8];  // all that the message may print
} diagnosis;

static bool has_enough_free(const diagnosis *found) {
    const churn_usage_stats *stats = &found->pool->stats;
    return !found->request.dedicated && stats->reserved - stats->used >= found->size;
}

// This and the next are false if the host is out of memory.
static bool try_repacked_pool(diagnosis *found) {
    if (!has_enough_free(found)) return true;
    space_request extra = {
        .size = found->size, .alignment = found->request.alignment, .image = found->request.image};
    repack_result result;
    if (!churn_repack_pool(found->ledger, found->pool, &extra, &result)) return false;
    found->fits_repacked = result.fits;
    return true;
}

// What a pool gives back when it is repacked, or at best: if no byte were lost between its ranges.
typedef enum { FIRST_FIT_DECREASING, AT_BEST } packing_kind;

// Whether repacking every pool would give back enough blocks for the one that was refused.
static bool try_repacked_blocks(const diagnosis *found, packing_kind packing, bool *helps) {
    const churn_ledger *ledger = found->ledger;
    block_limit limit = found->refusal.limit;
    *helps = false;
    if (limit != LIMIT_BUDGET && limit != LIMIT_COUNT && limit != LIMIT_MAX_BLOCKS) return true;
    freed_blocks freed = {0};
    for (size_t i = 0; !*helps && i < ledger->pools.count; i++) {
        const ledger_pool *pool = ledger->pools.items[i];
        if (!pool || !churn_could_empty_a_block(pool)) continue;
        repack_result result = {.empty = {.count = 1, .bytes = pool->stats.reserved - pool->stats.used}};
        if (packing == FIRST_FIT_DECREASING && !churn_repack_pool(ledger, pool, NULL, &result)) return false;
        freed.blocks += result.empty.count;
        if (pool == found->pool) freed.blocks_in_pool += result.empty.count;
        if (pool->memory_heap == found->pool->memory_heap) freed.bytes_on_heap += result.empty.bytes;
        *helps = !churn_ledger_limit_on(ledger, found->pool, found->refusal.size, freed);
    }
    return true;
}

static uint64_t largest_block(const diagnosis *found) {
    const churn_profile *profile = &found->ledger->profile;
    return min_u64(profile->max_allocation_size, profile->heaps[found->pool->memory_heap].size);
}

static bool outgrows_its_pool(const diagnosis *found) {
    uint64_t block_size = found->pool->desc.block_size;
    return found->request.pool && !found->request.dedicated && block_size && found->size > block_size;
}

// Rehearses a job for `room`, a plain one and a "full" one. A hole takes fewer moves to open than blocks take
// to empty, so the first is preferred where a hole will do. The last moves the most.
static churn_cure find_cure(const diagnosis *found, bool hole_first) {
    churn_allocator *allocator = found->allocator;
    const memory_request *request = &found->request;
    // A bind of several pages is rehearsed as a whole, once it has given back the pages that it had taken.
    if (allocator->job_running || request->rest_of_bind) return (churn_cure){0};
    vkchurn_request sent = churn_allocator_request(allocator, request), room = sent;
    room.dedicated = false;
    churn_cure for_room = {.found = true,
                           .room = sent.size,
                           .alignment = sent.alignment,
                           .image = sent.image,
                           .pool = request->pool ? request->pool->handle : 0};
    churn_cure plain = {.found = true}, full = {.found = true, .full = true};
    const churn_cure candidates[] = {hole_first ? for_room : plain, hole_first ? plain : for_room, full};
    for (const churn_cure *cure = candidates; cure < candidates + COUNT_OF(candidates); cure++) {
        if (cure->room && request->purpose != VKCHURN_FOR_GPU) continue;
        vkchurn_job job = {.strategy = cure->full ? VKCHURN_FULL : VKCHURN_BALANCED,
                           .pool = cure->room ? sent.pool : 0,
                           .room = cure->room ? &room : NULL,
                           .max_moves = UINT64_MAX,
                           .max_bytes = UINT64_MAX};
        if (churn_allocator_rehearse(allocator, &job, *request)) return *cure;
    }
    return (churn_cure){0};
}

// Whether the later pages of a bind could follow this one, if no byte were lost between ranges.
static bool leaves_room_for_rest_of_bind(const diagnosis *found) {
    const ledger_pool *pool = found->pool;
    uint64_t rest = found->request.rest_of_bind;
    if (found->refusal.limit == LIMIT_MAX_BLOCKS) return fits(pool->stats.used, rest, pool->stats.reserved);
    return !rest || fits(found->ledger->stats.heaps[pool->memory_heap].used, rest,
                         churn_ledger_capacity(found->ledger, pool->memory_heap));
}

static bool diagnose(churn_allocator *allocator, const refused_request *refused, diagnosis *found) {
    churn_ledger *ledger = allocator->ledger;
    *found = (diagnosis){allocator, ledger, allocator->sink, .request = refused->request,
                         .refusal = refused->refusal};
    found->pool = pool_by_number(ledger, found->refusal.pool);
    if (!found->pool) found->pool = found->request.pool;
    if (!found->pool)
        found->pool = churn_ledger_type_pool(
            ledger, churn_allocator_request(allocator, &found->request).memory_types[0]);
    if (!found->pool) return false;

    found->size = found->request.size;
    if (found->size <= CHURN_MAX_SIZE && found->request.holder.label)
        found->size = align_up(found->size, atom_of(&ledger->profile, found->pool->desc.memory_type));
    found->cause = CHURN_TOO_LARGE;
    if (found->refusal.limit == LIMIT_SIZE || found->size > largest_block(found) || outgrows_its_pool(found))
        return true;

    found->cause = found->refusal.limit == LIMIT_COUNT ? CHURN_ALLOCATION_COUNT : CHURN_EXHAUSTED;
    if (!leaves_room_for_rest_of_bind(found)) return true;

    bool frees_enough = false, might_free_enough = false;
    if (!try_repacked_pool(found) || !try_repacked_blocks(found, AT_BEST, &might_free_enough) ||
        (!found->fits_repacked && !try_repacked_blocks(found, FIRST_FIT_DECREASING, &frees_enough)))
        return NO_MEMORY(allocator);
    // The planner now and then finds a packing that first-fit decreasing does not.
    if (might_free_enough || has_enough_free(found)) found->cure = find_cure(found, !frees_enough);
    found->fits_repacked |= found->cure.found && !frees_enough && has_enough_free(found);
    if (found->fits_repacked || frees_enough || found->cure.found) found->cause = CHURN_FRAGMENTED;
    return true;
}

static phrase size_text(const diagnosis *found, uint64_t bytes) {
    return churn_size_phrase_among(bytes, found->sizes, COUNT_OF(found->sizes));
}

static phrase cure_in_lua(const churn_cure *cure) {
    if (cure->full) return churn_phrase("dev:defragment{ strategy = \"full\" }:run()");
    if (!cure->room) return churn_phrase("dev:defragment():run()");
    phrase alignment =
        cure->alignment > 1 ? churn_phrase(", alignment = %" PRIu64, cure->alignment) : (phrase){""};
    return churn_phrase("dev:defragment{ room = %" PRIu64 "%s%s%s }:run()", cure->room, alignment.text,
                        cure->image ? ", kind = \"image\"" : "", cure->pool ? ", pool = pool" : "");
}

// What no job can move or free, in the blocks whose repacking would make room.
typedef struct {
    const ledger_block *empty_block, *kept_block; // the second is kept by the script, not the allocator
    const object_label *pinned, *mapped;
} obstacles;

static void find_obstacles_in(ledger_block *block, obstacles *seen) {
    if (block->dedicated) return;
    const ledger_block **empty = block->dictated ? &seen->kept_block : &seen->empty_block;
    if (!block->range_count && !*empty) *empty = block;
    bool mapped = residency_of(block->pool->desc.purpose) != CHURN_GPU;
    FOR_EACH_RANGE_NODE(node, &block->ranges, 0, block->size) {
        const range_holder *holder = &range_of(node)->holder;
        if (mapped && !seen->mapped) seen->mapped = holder->label;
        if (!mapped && holder->pinned && !seen->pinned) seen->pinned = holder->label;
    }
}

static obstacles find_obstacles(const diagnosis *found) {
    obstacles seen = {0};
    for (size_t i = 0; i < found->ledger->pools.count; i++) {
        const ledger_pool *pool = found->ledger->pools.items[i];
        if (!pool || (found->fits_repacked ? pool != found->pool : !churn_could_empty_a_block(pool)))
            continue;
        if (found->refusal.limit != LIMIT_COUNT && pool->memory_heap != found->pool->memory_heap) continue;
        for (size_t block = 0; block < pool->blocks.count; block++)
            find_obstacles_in(pool->blocks.items[block], &seen);
    }
    return seen;
}

static void advise_where_no_job_helps(const diagnosis *found) {
    obstacles seen = find_obstacles(found);
    ADD_TO_FAULT(found, ", and the planner finds no moves that make room. ");
    if (seen.kept_block && !found->fits_repacked) {
        ADD_TO_FAULT(found, "Block %u is empty, but kept: free it with dev:remove_block.",
                     block_id(seen.kept_block));
    } else if (seen.pinned) {
        ADD_TO_FAULT(found,
                     "Some allocations cannot move, such as %s: let them (see movable = false), or give "
                     "long-lived resources a pool of their own.",
                     churn_label(found->sink, seen.pinned).text);
    } else if (seen.mapped) {
        ADD_TO_FAULT(
            found, "Mapped memory does not move, such as %s: give long-lived resources a pool of their own.",
            churn_label(found->sink, seen.mapped).text);
    } else {
        ADD_TO_FAULT(found, "A move needs a free place beside the old one, and the blocks are too full for "
                            "that: release something, or run a job before they fill up.");
    }
}

// Whether the pool's largest hole would hold the request wherever that hole starts, and whatever lies beside
// it.
static bool surely_fits_a_hole(const diagnosis *found, uint64_t largest_free) {
    uint64_t padding = found->request.alignment + 2 * found->ledger->profile.granularity;
    return !found->request.dedicated && largest_free >= found->size + padding;
}

// True if it is the allocator's own choice that leaves no room, and not where things lie.
static bool blame_allocator(const diagnosis *found, const churn_fault *fault) {
    if (fault->cure.found) return false;
    if (surely_fits_a_hole(found, fault->largest_free)) {
        ADD_TO_FAULT(found, " The request fits in that hole, but the allocator did not put it there.");
        return true;
    }
    const ledger_block *empty = found->fits_repacked ? NULL : find_obstacles(found).empty_block;
    if (empty)
        ADD_TO_FAULT(found, " Block %u is empty, but the allocator has not freed it.", block_id(empty));
    return empty;
}

static void advise_on_fragmentation(const diagnosis *found, const churn_fault *fault) {
    if (!found->fits_repacked) {
        ADD_TO_FAULT(found, " Enough is free for a new block, but it lies in blocks that are partly used");
    } else {
        ADD_TO_FAULT(found, " Enough is free, but not in one piece");
    }
    if (fault->cure.found) {
        ADD_TO_FAULT(found, ": try %s, after which it fits.", cure_in_lua(&fault->cure).text);
    } else if (found->allocator->job_running) {
        ADD_TO_FAULT(found, ". A job is running, and holds both places of what it moves: let it end first.");
    } else if (found->request.rest_of_bind) {
        ADD_TO_FAULT(found, ".");
    } else if (residency_of(found->pool->desc.purpose) != CHURN_GPU) {
        ADD_TO_FAULT(found,
                     ", and mapped memory does not move: give long-lived resources a pool of their own.");
    } else if (found->allocator->functions->rehearse) {
        advise_where_no_job_helps(found);
    } else {
        ADD_TO_FAULT(found, ". Keep long-lived resources in blocks of their own.");
    }
}

static void advise_on_size(const diagnosis *found) {
    uint64_t limit = largest_block(found);
    if (found->size <= limit && outgrows_its_pool(found)) {
        ADD_TO_FAULT(found, " It is larger than the pool's blocks: raise block_size above %s.",
                     size_text(found, found->pool->desc.block_size).text);
    } else {
        bool by_heap = limit < found->ledger->profile.max_allocation_size;
        ADD_TO_FAULT(found, " One block there holds at most %s (%s): %s.", size_text(found, limit).text,
                     by_heap ? "the size of the heap" : "max_allocation_size",
                     found->size > limit ? "split the request" : "lower the pool's block_size");
    }
}

static phrase how_to_set_budget(const diagnosis *found) {
    uint32_t heap = found->pool->memory_heap, roles = churn_heap_roles(&found->ledger->profile, heap);
    if (found->ledger->has_no_script) return (phrase){""};
    if (!roles) return churn_phrase(" with dev:set_budget(%u, bytes)", heap);
    return churn_phrase(" with dev:set_budget(\"%s\", bytes)", churn_role_names[__builtin_ctz(roles)]);
}

// A fragmented pool needed a new block too, so the limit is named in either case, but only advised on when no
// repacking would do.
static void name_limit(const diagnosis *found, bool advise) {
    const ledger_pool *pool = found->pool;
    bool could_spill = found->request.purpose == VKCHURN_FOR_GPU && found->request.holder.label &&
                       found->request.holder.label->kind != CHURN_HEAP &&
                       found->allocator->types_for[VKCHURN_FOR_EVICTION].count;
    phrase advice = {""};
    switch (found->refusal.limit) {
    case LIMIT_MAX_BLOCKS:
        ADD_TO_FAULT(found, " The pool has its max_blocks, %u", pool->desc.max_blocks);
        advice = churn_phrase(": raise that, or release something in it");
        break;
    case LIMIT_BUDGET:
        ADD_TO_FAULT(found, " A new block of %s would go over the budget",
                     size_text(found, found->refusal.size).text);
        advice = churn_phrase(". Release something");
        if (found->ledger->stats.budgets[pool->memory_heap] <
            found->ledger->profile.heaps[pool->memory_heap].size)
            advice = churn_phrase("%s, or raise the budget%s", advice.text, how_to_set_budget(found).text);
        if (could_spill)
            advice = churn_phrase("%s; or allow host memory with spill = true, or evict with dev:migrate",
                                  advice.text);
        if (pool->mirrored && found->request.purpose == VKCHURN_FOR_GPU_UPLOAD)
            advice = churn_phrase("%s; or fall back to host memory when mappable device memory is full",
                                  advice.text);
        break;
    case LIMIT_COUNT:
        ADD_TO_FAULT(found, " All %" PRIu64 " driver allocations (max_allocations) are taken",
                     found->ledger->profile.max_allocations);
        advice = churn_phrase(": use fewer dedicated resources, or larger blocks");
        break;
    case LIMIT_FAIL_NEXT:
        ADD_TO_FAULT(found, " The budget allows a new block, but %s",
                     found->ledger->has_no_script ? "it was refused on purpose" : "dev:fail_next refused it");
        break;
    case LIMIT_DRIVER:
        ADD_TO_FAULT(found, " The budget allows a new block, but the driver refused it");
        break;
    default: ADD_TO_FAULT(found, " The allocator gave up, though no block was refused");
    }
    ADD_TO_FAULT(found, "%s.", advise ? advice.text : "");
}

static phrase name_request(const diagnosis *found) {
    const object_label *label = found->request.holder.label;
    if (!label) return churn_phrase("a block");
    return label->name ? churn_label(found->sink, label)
                       : churn_phrase("a new %s", churn_kind_names[label->kind]);
}

static phrase name_pool(const diagnosis *found) {
    // A program has blocks and memory types, and knows nothing of a script's pools.
    if (found->pool->mirrored) return churn_phrase("memory type %u", found->pool->desc.memory_type);
    if (found->pool->label) return churn_label(found->sink, found->pool->label);
    return churn_phrase("the \"%s\" pool", churn_residency_names[residency_of(found->pool->desc.purpose)]);
}

static void write_fault(diagnosis *found) {
    churn_ledger *ledger = found->ledger;
    uint32_t heap = found->pool->memory_heap;
    churn_usage_stats stats = churn_ledger_pool_stats(ledger, found->pool, CHURN_QUICK_STATS);
    uint64_t budget = churn_ledger_capacity(ledger, heap), reserved = ledger->stats.heaps[heap].reserved;
    const uint64_t sizes[COUNT_OF(found->sizes)] = {found->size,
                                                    budget,
                                                    reserved,
                                                    stats.free,
                                                    stats.largest_free,
                                                    found->refusal.size,
                                                    largest_block(found),
                                                    found->pool->desc.block_size};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        found->sizes[i] = sizes[i];

    (void)FAIL(
        found, CHURN_OUT_OF_MEMORY,
        "no room for %s of %s (%s). Memory heap %u has a budget of %s, with %s in blocks; %s has %s free, "
        "and its largest hole is %s.",
        name_request(found).text, size_text(found, found->size).text, churn_cause_names[found->cause], heap,
        size_text(found, budget).text, size_text(found, reserved).text, name_pool(found).text,
        size_text(found, stats.free).text, size_text(found, stats.largest_free).text);
    if (found->request.holder.label) churn_blame(found->sink, found->request.holder.label);
    churn_fault *fault = &found->sink->fault;
    fault->cause = found->cause;
    fault->requested = found->size;
    fault->free = stats.free;
    fault->largest_free = stats.largest_free;
    fault->memory_heap = heap;
    fault->pool = found->pool->number;
    fault->cure = found->cure;

    if (found->cause == CHURN_TOO_LARGE) {
        advise_on_size(found);
        return;
    }
    if (found->pool->retired_bytes) {
        ADD_TO_FAULT(
            found,
            " %s more is retired, and is freed once the GPU is known to be done: dev:wait_idle() would "
            "free it now.",
            churn_size_phrase(found->pool->retired_bytes).text);
    }
    if (stats.largest_free >= found->size && !surely_fits_a_hole(found, stats.largest_free) &&
        !found->request.dedicated && found->refusal.limit) {
        ADD_TO_FAULT(found,
                     " That hole is large enough, but not once the request is aligned and kept off its "
                     "neighbours' pages%s.",
                     found->request.rest_of_bind ? "" : ": lower its alignment if you can");
    }
    name_limit(found, found->cause != CHURN_FRAGMENTED);
    if (found->cause == CHURN_FRAGMENTED && !blame_allocator(found, fault))
        advise_on_fragmentation(found, fault);
}

void churn_explain_no_room(churn_allocator *allocator, const refused_request *attempts, size_t count) {
    const memory_request *first = &attempts[0].request;
    if (first->purpose == VKCHURN_FOR_GPU && first->holder.label && first->size <= CHURN_MAX_SIZE)
        allocator->last_refused = (refused_terms){first->size, first->alignment, first->image,
                                                  first->pool ? first->pool->handle : 0};
    diagnosis found;
    size_t tried = 0;
    do {
        if (!diagnose(allocator, &attempts[tried++], &found)) return;
    } while (tried < count && found.cause != CHURN_FRAGMENTED);

    if (churn_allocator_healthy(allocator)) write_fault(&found);
}

void churn_advise_job_for_call(churn_allocator *allocator, room_test test, void *context) {
    for (int full = 0; full <= 1 && !allocator->job_running; full++) {
        vkchurn_job job = {.strategy = full ? VKCHURN_FULL : VKCHURN_BALANCED,
                           .max_moves = UINT64_MAX,
                           .max_bytes = UINT64_MAX};
        if (!churn_allocator_rehearse_call(allocator, &job, test, context)) continue;
        churn_cure *cure = &allocator->sink->fault.cure;
        *cure = (churn_cure){.found = true, .full = full};
        ADD_TO_FAULT(allocator, " Try %s, after which all of it fits.", cure_in_lua(cure).text);
        return;
    }
}

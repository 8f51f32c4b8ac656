// The message of an out_of_memory fault: what was asked, what there is, and what would help.
#include "base/math.h"
#include "device/device.h"
#include "memory/place.h"

static void advise_on_exhaustion(churn_device *dev, const pool *target, uint64_t size) {
    bool could_spill = target->purpose == (purpose)CHURN_GPU &&
                       churn_choose_type(&dev->memory.profile, PURPOSE_SPILLED, UINT32_MAX) >= 0;
    churn_fault *fault = &dev->fault;
    if (target->max_blocks && target->block_count >= target->max_blocks) {
        churn_add_to_fault(fault, "The pool has its max_blocks, %u: raise that, or release something in it.",
                           target->max_blocks);
    } else if (churn_heap_left(dev, target->memory_heap, true) >=
               (target->owner ? target->block_size : size)) {
        churn_add_to_fault(fault,
                           "The budget allows a new block, but the driver or dev:fail_next refused it.");
    } else {
        churn_add_to_fault(fault, "Release something, or raise the budget with dev:set_budget(%u, bytes)%s.",
                           target->memory_heap,
                           could_spill ? "; or allow host memory with spill = true, or evict with dev:migrate"
                                       : "");
    }
}

static void advise(churn_device *dev, const pool *target, uint64_t size) {
    churn_fault *fault = &dev->fault;
    const churn_profile *profile = &dev->memory.profile;
    uint64_t limit = min_u64(profile->max_allocation_size, profile->heaps[target->memory_heap].size);
    bool curable = fault->cause == CHURN_FRAGMENTED && churn_pool_residency(target) == CHURN_GPU;
    if (target->retired && fault->cause != CHURN_TOO_LARGE)
        churn_add_to_fault(fault,
                           "%s more is retired, and is freed once the GPU is known to be done: "
                           "dev:wait_idle() would free it now. ",
                           churn_size_phrase(target->retired).text);
    if (curable && size > target->block_size) {
        churn_add_to_fault(fault, "Enough is free, but it needs a block of its own: try "
                                  "dev:defragment():run(), which frees blocks.");
    } else if (fault->cause == CHURN_FRAGMENTED && fault->largest_free >= size) {
        churn_add_to_fault(fault,
                           "A hole is large enough, but not once the request is aligned and kept off its "
                           "neighbours' pages: lower its alignment, or make room for the padding too.");
    } else if (curable) {
        churn_add_to_fault(fault,
                           "Enough is free, but not in one piece: try dev:defragment{ room = %" PRIu64
                           "%s }:run(), which can move all but what says movable = false.",
                           size, target->owner ? ", pool = pool" : "");
    } else if (fault->cause == CHURN_FRAGMENTED) {
        churn_add_to_fault(fault, "Enough is free, but not in one piece, and mapped memory never moves: give "
                                  "long-lived resources a pool of their own.");
    } else if (fault->cause == CHURN_ALLOCATION_COUNT) {
        churn_add_to_fault(fault,
                           "All %" PRIu64
                           " driver allocations are taken: use fewer dedicated resources, or larger blocks.",
                           profile->max_allocations);
    } else if (fault->cause == CHURN_EXHAUSTED) {
        advise_on_exhaustion(dev, target, size);
    } else if (size <= limit && size > target->block_size) {
        churn_add_to_fault(fault, "It is larger than the pool's blocks: raise block_size above %s.",
                           churn_size_phrase(target->block_size).text);
    } else {
        churn_add_to_fault(fault, "One block there holds at most %s: %s.", churn_size_phrase(limit).text,
                           size > limit ? "split the request" : "lower the pool's block_size");
    }
}

void churn_explain_no_room(churn_device *dev, const object *owner, pool *target, uint64_t size,
                           bool dedicated) {
    const memory_state *memory = &dev->memory;
    uint64_t free_bytes = target->reserved - target->used, largest = churn_space_largest_free(target->space);
    churn_cause cause = dev->fault.cause;
    if (cause != CHURN_TOO_LARGE && !dedicated && free_bytes >= size) cause = CHURN_FRAGMENTED;

    uint32_t heap = target->memory_heap;
    (void)FAIL(
        dev, CHURN_OUT_OF_MEMORY,
        "no room for %s of %s (%s). Memory heap %u has a budget of %s, with %s in blocks; %s has %s free, "
        "and its largest hole is %s. ",
        !owner        ? "a block"
        : owner->name ? churn_label(dev, owner).text
                      : churn_phrase("a new %s", churn_kind_names[owner->kind]).text,
        churn_size_phrase(size).text, churn_cause_names[cause], heap,
        churn_size_phrase(memory->budgets[heap]).text, churn_size_phrase(memory->reserved[heap]).text,
        target->owner
            ? churn_label(dev, target->owner).text
            : churn_phrase("the \"%s\" pool", churn_residency_names[churn_pool_residency(target)]).text,
        churn_size_phrase(free_bytes).text, churn_size_phrase(largest).text);
    if (owner) churn_blame(dev, owner);
    dev->fault.cause = cause;
    dev->fault.requested = size;
    dev->fault.free = free_bytes;
    dev->fault.largest_free = largest;
    dev->fault.memory_heap = heap;
    dev->fault.pool = target->index + 1;
    advise(dev, target, size);
}

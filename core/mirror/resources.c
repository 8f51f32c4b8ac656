// The buffers and images that an application binds.
#include "base/math.h"
#include "ledger/conflict.h"
#include "mirror/mirror.h"

// ---- In the recording ----

static churn_call call_for(const mirrored_resource *resource) {
    const ledger_range *range = resource->range;
    return (churn_call){.type = range->image ? CHURN_CALL_IMAGE : CHURN_CALL_BUFFER,
                        .id = resource->slot + 1,
                        .block = block_id(range->block),
                        .offset = range->node.offset,
                        .size = range_size(range),
                        .alignment = range->alignment,
                        .dedicated = resource->prefers_dedicated,
                        .name = resource->name.given,
                        .site = resource->name.site_label};
}

// A scenario's allocations cannot overlap, so an alias is recorded only once its bytes are free.
static void record_unless_aliased(churn_mirror *mirror, mirrored_resource *resource) {
    const range_node *own = &resource->range->node;
    range_tree *neighbours = &resource->range->block->ranges;
    if (!mirror->recording) return;
    if (neighbours->has_overlaps) {
        FOR_EACH_RANGE_NODE(other, neighbours, own->offset, own->end) {
            if (resource_of(other)->call) return;
        }
    }
    churn_call call = call_for(resource);
    resource->call = record_call(mirror, &call);
}

// ---- In the ledger ----

static void discard(mirrored_resource *resource) {
    if (resource->process) churn_map_remove(&resource->process->resources, resource->key);
    free(resource->name.given);
    free(resource);
}

static bool reserve_slot(churn_mirror *mirror) {
    if (mirror->unused_slots.count) return true;
    // Giving a slot back cannot fail, since the list has room for all.
    if (!array_reserve(&mirror->slots, 1) || !array_reserve(&mirror->unused_slots, mirror->slots.count + 1))
        return NO_MEMORY(mirror);
    *array_next(&mirror->unused_slots) = (uint32_t)mirror->slots.count;
    *array_next(&mirror->slots) = NULL;
    return true;
}

// It discards the resource on failure.
static bool place(churn_mirror *mirror, mirrored_resource *resource, ledger_range wanted, bool overlaps) {
    if (reserve_slot(mirror)) {
        resource->slot = mirror->unused_slots.items[mirror->unused_slots.count - 1];
        wanted.holder.handle = CHURN_MIRRORED_HANDLE | resource->slot;
        resource->range = churn_ledger_add_range(mirror->ledger, &wanted, overlaps);
    }
    if (!resource->range) {
        discard(resource);
        return false;
    }
    mirror->unused_slots.count--;
    mirror->slots.items[resource->slot] = resource;
    churn_ledger_commit_range(mirror->ledger, resource->range);
    record_unless_aliased(mirror, resource);
    churn_mirror_count_grant(mirror);
    resource->grant = mirror->grants;
    mirror->totals.aliases += overlaps;
    if (mirror->ledger->stats.total.used > mirror->peak_used) {
        mirror->peak_used = mirror->ledger->stats.total.used;
        mirror->peak_grant = resource->grant;
        churn_mirrored_list_clear(&mirror->gone_since_peak);
    }
    return true;
}

void churn_mirror_destroy(churn_mirror *mirror, mirrored_resource *resource) {
    range_tree *neighbours = &resource->range->block->ranges;
    uint64_t offset = resource->range->node.offset, end = resource->range->node.end;
    if (resource->grant <= mirror->peak_grant)
        churn_mirrored_list_add(&mirror->gone_since_peak, &resource->name,
                                committed_bytes(resource->range->block, end - offset));
    churn_ledger_free_range(mirror->ledger, resource->range);
    mirror->slots.items[resource->slot] = NULL;
    *array_next(&mirror->unused_slots) = resource->slot;

    if (resource->call)
        record_call(mirror, &(churn_call){.type = CHURN_CALL_DESTROY, .id = resource->slot + 1});
    if (resource->call && neighbours->has_overlaps) {
        FOR_EACH_RANGE_NODE(alias, neighbours, offset, end) record_unless_aliased(mirror, resource_of(alias));
    }
    discard(resource);
}

bool churn_mirror_rename(churn_mirror *mirror, mirrored_resource *resource) {
    if (!churn_mirror_set_name(mirror, &resource->name)) return false;
    if (!resource->call) return true;
    churn_call call = call_for(resource);
    replace_call(mirror, resource->call, &call);
    return true;
}

// ---- Containers ----
//
// DXVK and vkd3d-proton bind one buffer over each block, and then place images within it. Such a buffer takes
// no bytes of its own. One that stays alone in its block is an ordinary resource.

static bool spans_its_block(const ledger_range *range) {
    return range->holder.label->kind == CHURN_BUFFER && range_size(range) == range->block->size;
}

bool churn_mirror_decide(churn_mirror *mirror) {
    mirrored_resource *resource = mirror->undecided.resource;
    mirror->undecided.resource = NULL;
    return !resource || place(mirror, resource, mirror->undecided.range, false);
}

// Call it before anything else is bound in the block.
static void remove_container(churn_mirror *mirror, mirrored_block *mirrored) {
    ledger_block *block = mirrored->block;
    if (mirror->undecided.resource) {
        discard(mirror->undecided.resource);
        mirror->undecided.resource = NULL;
        mirrored->has_container = true;
        mirror->totals.containers++;
    } else if (block->range_count == 1 && spans_its_block(range_of(block->ranges.root))) {
        mirrored_resource *container = resource_of(block->ranges.root);
        replace_call(mirror, container->call, &(churn_call){.type = CHURN_CALL_NONE});
        container->call = 0;
        container->grant = UINT64_MAX; // It is not one of the users at the peak.
        churn_mirror_destroy(mirror, container);
        mirrored->has_container = true;
        mirror->totals.containers++;
    }
}

// ---- Checks ----

static bool check_place(churn_mirror *mirror, const ledger_range *wanted, uint32_t memory_types,
                        bool *overlaps) {
    ledger_block *block = wanted->block;
    // Vulkan lets resources share an atom, and whether that does harm depends on the flushes.
    placement_rules rules = churn_rules_of_block(mirror->ledger, block);
    rules.atom = 1;
    placement_conflict conflict = memory_types >> block->memory_type & 1
                                      ? churn_find_conflict(&block->ranges, wanted, &rules)
                                      : (placement_conflict){CHURN_CAUSE_MEMORY_TYPE, NULL};
    // Overlaps are legal but rare, and the ledger is quicker when it knows that there is none.
    *overlaps = rules.aliasing = conflict.cause == CHURN_CAUSE_OVERLAP;
    if (*overlaps) conflict = churn_find_conflict(&block->ranges, wanted, &rules);
    if (conflict.cause) churn_fail_placement(mirror->ledger, "the application", wanted, conflict);
    return !conflict.cause;
}

bool churn_mirror_bind(churn_mirror *mirror, mirrored_process *process, mirrored_block *block,
                       const message *heard) {
    const resource_needs *needs = &heard->needs;
    if (!needs->size || !is_power_of_two(needs->alignment)) return true;
    mirrored_resource *resource = malloc(sizeof *resource);
    if (!resource || !churn_map_insert(&process->resources, heard->resource, resource)) {
        free(resource);
        return NO_MEMORY(mirror);
    }
    *resource = (mirrored_resource){
        .key = heard->resource,
        .process = process,
        .bound_to = block,
        .name = churn_name_of_site(process, needs->site, needs->is_image ? CHURN_TEXTURE : CHURN_BUFFER),
        .prefers_dedicated = needs->prefers_dedicated};
    ledger_range wanted = {.node = {.offset = heard->offset, .end = heard->offset + needs->size},
                           .block = block->block,
                           .holder.label = &resource->name.shown,
                           .alignment = needs->alignment,
                           .image = needs->is_optimal};
    bool overlaps;
    if (!churn_mirror_set_name(mirror, &resource->name) ||
        !check_place(mirror, &wanted, needs->memory_types, &overlaps)) {
        discard(resource);
        return false;
    }

    bool spans = spans_its_block(&wanted);
    bool has_company = block->block->range_count || block->has_container || mirror->undecided.resource;
    if (!spans) {
        remove_container(mirror, block);
        return place(mirror, resource, wanted, overlaps);
    }
    if (has_company) {
        mirror->totals.containers++;
        discard(resource);
    } else {
        mirror->undecided.resource = resource;
        mirror->undecided.range = wanted;
    }
    return true;
}

bool churn_mirror_unflushed(churn_mirror *mirror, mirrored_block *block, const mirrored_resource *destroyed,
                            const message *heard) {
    const mirrored_resource *holder = destroyed;
    FOR_EACH_RANGE_NODE(node, &block->block->ranges, heard->offset, heard->offset + heard->needs.size) {
        if (destroyed && resource_of(node) != destroyed) return true;
        if (!holder) holder = resource_of(node);
    }
    uint64_t start = holder ? min_u64(holder->range->node.offset, heard->offset) : 0;
    phrase where = holder ? churn_phrase("%s, in block %u,", NAME_OF(mirror, &holder->name.shown),
                                         block_id(block->block))
                          : churn_phrase("block %u", block_id(block->block));
    (void)FAIL(mirror, CHURN_MISSING_FLUSH,
               "the application wrote to %s near byte %" PRIu64
               ", and did not flush that before %s. Memory type %u "
               "is not host-coherent, so the GPU sees a write only after vkFlushMappedMemoryRanges",
               where.text, heard->offset - start, mirror->text, block->block->memory_type);
    if (holder) churn_blame(mirror->sink, &holder->name.shown);
    return false;
}

bool churn_mirror_split_atom(churn_mirror *mirror, const mirrored_block *block, const message *heard) {
    return FAIL(mirror, CHURN_INVALID_ARGUMENT,
                "the application gave %s %" PRIu64 " bytes at offset %" PRIu64
                " of block %u. The range must start on "
                "a multiple of nonCoherentAtomSize, %" PRIu64 ", and end on one or at the block's end",
                mirror->text, heard->needs.size, heard->offset, block_id(block->block),
                mirror->ledger->profile.atom);
}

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
                        .traits = resource->prefers_dedicated ? CHURN_CALL_DEDICATED : 0,
                        .family = resource->family ? resource->family->number : 0,
                        .name = resource->name.given,
                        .site = resource->name.site_label};
}

// Names the resources whose bytes a new one shares. One that lies within another is left out, since the
// recording has already said that those two share theirs.
static void record_aliases(churn_mirror *mirror, const ledger_range *wanted) {
    uint64_t begin = wanted->node.offset, end = wanted->node.end;
    for (range_node *other;
         begin < end && (other = churn_range_tree_next(&wanted->block->ranges, NULL, begin, end));) {
        record_call(mirror, &(churn_call){.type = CHURN_CALL_ALIAS, .id = resource_of(other)->slot + 1});
        begin = other->end;
    }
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

bool churn_mirror_place(churn_mirror *mirror, mirrored_resource *resource, const ledger_range *wanted,
                        bool overlaps) {
    if (!reserve_slot(mirror)) return false;
    if (overlaps) churn_mirror_fix_block(mirror, resource->bound_to);
    if (overlaps && mirror->recording) record_aliases(mirror, wanted);
    resource->slot = mirror->unused_slots.items[mirror->unused_slots.count - 1];
    ledger_range range = *wanted;
    range.holder.handle = CHURN_MIRRORED_HANDLE | resource->slot;
    resource->range = churn_ledger_add_range(mirror->ledger, &range, overlaps);
    if (!resource->range) return false;
    mirror->unused_slots.count--;
    mirror->slots.items[resource->slot] = resource;
    churn_ledger_commit_range(mirror->ledger, resource->range);
    churn_call call = call_for(resource);
    resource->call = record_call(mirror, &call);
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

void churn_mirror_unplace(churn_mirror *mirror, mirrored_resource *resource) {
    if (resource->grant <= mirror->peak_grant)
        churn_mirrored_list_add(&mirror->gone_since_peak, &resource->name,
                                committed_bytes(resource->range->block, range_size(resource->range)));
    churn_mirror_gather_signs(mirror, resource);
    churn_ledger_free_range(mirror->ledger, resource->range);
    mirror->slots.items[resource->slot] = NULL;
    *array_next(&mirror->unused_slots) = resource->slot;
    record_call(mirror, &(churn_call){.type = CHURN_CALL_DESTROY, .id = resource->slot + 1});
    resource->range = NULL;
    resource->call = 0;
}

void churn_mirror_destroy(churn_mirror *mirror, mirrored_resource *resource) {
    mirrored_block *block = resource->bound_to;
    if (resource->range) churn_mirror_unplace(mirror, resource);
    if (resource->as_spanning.key) {
        churn_tree_remove(&block->spanning_buffers, &resource->as_spanning);
    } else if (--block->other_resources == 0 && block->spanning_buffers && resource->process) {
        resource->process->has_lone_container = true;
    }
    discard(resource);
}

bool churn_mirror_rename(churn_mirror *mirror, mirrored_resource *resource) {
    if (!churn_mirror_set_name(mirror, &resource->name)) return false;
    if (resource->family) churn_mirror_find_family(mirror, resource);
    if (!resource->call) return true;
    churn_call call = call_for(resource);
    replace_call(mirror, resource->call, &call);
    return true;
}

// ---- Checks ----

static placement_conflict check_place(churn_mirror *mirror, const mirrored_resource *resource,
                                      const ledger_range *wanted, uint32_t memory_types, bool *overlaps) {
    ledger_block *block = wanted->block;
    // Vulkan lets resources share an atom, and whether that does harm depends on the flushes.
    placement_rules rules = churn_rules_of_block(mirror->ledger, block);
    rules.atom = 1;
    // Only a buffer and an image can conflict on a page, and a search for them may pass thousands of aliases.
    // What a capture or a replay tells has happened, and is not judged.
    bool has_other_kind = wanted->image ? resource->bound_to->has_buffers : resource->bound_to->has_images;
    if ((!has_other_kind && !resource->bound_to->payload) || resource->process == &mirror->told)
        rules.granularity = 1;
    placement_conflict conflict = memory_types >> block->memory_type & 1
                                      ? churn_find_conflict(&block->ranges, wanted, &rules)
                                      : (placement_conflict){CHURN_CAUSE_MEMORY_TYPE, NULL};
    // Overlaps are legal but rare, and the ledger is quicker when it knows that there is none.
    *overlaps = rules.aliasing = conflict.cause == CHURN_CAUSE_OVERLAP;
    if (*overlaps) conflict = churn_find_conflict(&block->ranges, wanted, &rules);
    if (conflict.cause) churn_fail_placement(mirror->ledger, "the application", wanted, conflict);
    return conflict;
}

// The ledger holds only ranges that are aligned and lie within their block. False if nothing of this one
// does.
static bool make_placeable(ledger_range *wanted, bool *overlaps) {
    uint64_t offset = wanted->node.offset, block_size = wanted->block->size;
    if (offset >= block_size) return false;
    wanted->node.end = offset + min_u64(range_size(wanted), block_size - offset);
    while (offset % wanted->alignment)
        wanted->alignment /= 2;
    *overlaps = churn_range_tree_next(&wanted->block->ranges, NULL, offset, wanted->node.end) != NULL;
    return true;
}

static churn_news give_up(mirrored_resource *resource, churn_news news) {
    discard(resource);
    return news;
}

churn_news churn_mirror_bind(churn_mirror *mirror, mirrored_process *process, mirrored_block *block,
                             const message *heard) {
    const resource_needs *needs = &heard->needs;
    if (!heard->resource || !needs->size || !is_power_of_two(needs->alignment)) return CHURN_HEARD_NOTHING;
    mirrored_resource *resource = malloc(sizeof *resource);
    if (!resource || !churn_map_insert(&process->resources, heard->resource, resource)) {
        free(resource);
        churn_no_memory(mirror->sink);
        return CHURN_HEARD_FAULT;
    }
    *resource = (mirrored_resource){
        .key = heard->resource,
        .process = process,
        .bound_to = block,
        .name = churn_name_of_site(process, needs->site, needs->is_image ? CHURN_TEXTURE : CHURN_BUFFER),
        .alignment = needs->alignment,
        .prefers_dedicated = needs->prefers_dedicated};
    ledger_range wanted = {.node = {.offset = heard->offset, .end = heard->offset + needs->size},
                           .block = block->block,
                           .holder.label = &resource->name.shown,
                           .alignment = needs->alignment,
                           .image = needs->is_optimal};
    bool spans = !needs->is_image && !heard->offset && needs->size == block->block->size, overlaps;
    if (!spans) churn_mirror_make_containers(mirror, block);
    if (!churn_mirror_set_name(mirror, &resource->name)) return give_up(resource, CHURN_HEARD_FAULT);

    placement_conflict conflict = check_place(mirror, resource, &wanted, needs->memory_types, &overlaps);
    if (conflict.cause) {
        if (process == &mirror->told) return give_up(resource, CHURN_HEARD_FAULT);
        mirror->finding =
            (churn_finding){.name = *mirror->text ? mirror->text : NULL,
                            .neighbour = conflict.other ? conflict.other->holder.label->name : NULL,
                            .made_at = churn_call_site(process, needs->site)};
        if (!make_placeable(&wanted, &overlaps)) return give_up(resource, CHURN_HEARD_FINDING);
    }
    // No allocator would repeat a wrong place in a replay, or leave an unseen bind alone.
    if (conflict.cause || heard->type == MESSAGE_UNSEEN_BIND) churn_mirror_fix_block(mirror, block);
    churn_mirror_note_bind(mirror, resource, needs);
    if (!spans && !churn_mirror_place(mirror, resource, &wanted, overlaps))
        return give_up(resource, CHURN_HEARD_FAULT);
    *(wanted.image ? &block->has_images : &block->has_buffers) = true;
    block->other_resources += !spans;
    resource->as_spanning.key = spans ? resource->key : 0;
    if (spans && !churn_mirror_add_spanning(mirror, resource)) return CHURN_HEARD_FAULT;
    return conflict.cause ? CHURN_HEARD_FINDING : CHURN_HEARD_NOTHING;
}

void churn_mirror_split_atom(churn_mirror *mirror, const mirrored_block *block, const message *heard) {
    // The range is put down to the first resource in it, or else to the block.
    range_node *first = churn_range_tree_next(&block->block->ranges, NULL, heard->offset,
                                              heard->offset + max_u64(heard->needs.size, 1));
    const mirrored_name *name = first ? &resource_of(first)->name : &block->name;
    mirror->finding = (churn_finding){
        .name = name->given, .call = mirror->text, .made_at = {name->site_label, name->shown.site}};
    (void)FAIL(mirror, CHURN_INVALID_ARGUMENT,
               "the application gave %s %" PRIu64 " bytes at offset %" PRIu64
               " of block %u. The range must start on "
               "a multiple of nonCoherentAtomSize, %" PRIu64 ", and end on one or at the block's end",
               mirror->text, heard->needs.size, heard->offset, block_id(block->block),
               mirror->ledger->profile.atom);
    if (name->shown.name) churn_blame(mirror->sink, &name->shown);
}

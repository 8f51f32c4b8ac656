#include "resource/heap.h"

#include "base/math.h"
#include "ledger/conflict.h"

// An allocator need not put a heap at the start of a block. No driver aligns a resource to more than this.
#define HEAP_ALIGNMENT (64 * CHURN_KIB)

static uint64_t page_size(const churn_resources *resources) {
    return max_u64(resources->ledger->profile.granularity, resources->gpu->info.memory.granularity);
}

bool churn_create_heap(churn_resources *resources, const churn_heap_desc *desc, churn_handle *out) {
    if (!desc->size) return FAIL(resources, CHURN_INVALID_ARGUMENT, "a heap needs a size above 0");
    churn_place_desc place = {
        .name = desc->name, .residency = desc->residency, .dedicated = true, .pinned = true};
    object *made = churn_object_prepare_placed(resources, CHURN_HEAP, &place, desc->residency);
    if (!made) return false;
    heap_detail *heap = malloc(sizeof *heap);
    if (!heap) return NO_MEMORY(resources);
    *heap = (heap_detail){
        .size = desc->size, .aliasing = desc->aliasing, .aliases.granularity = page_size(resources)};
    memory_needs needs = {.size = desc->size, .alignment = HEAP_ALIGNMENT};
    if (!churn_place_object(resources, made, &place, &needs)) {
        free(heap);
        return false;
    }
    if (heap->aliasing) churn_ledger_set_aliases(made->range, &heap->placed);
    *out = churn_object_commit(resources, made, &heap->detail);
    churn_ledger_commit_range(resources->ledger, made->range);
    return true;
}

// The script chose the offset, so the fault is its own and not bad_placement.
static bool check_place(churn_resources *resources, const object *container, const ledger_range *wanted,
                        uint64_t size) {
    heap_detail *heap = (heap_detail *)container->detail;
    const object_label *label = wanted->holder.label;
    uint64_t offset = wanted->node.offset;
    uint64_t page = page_size(resources);
    placement_rules rules = {
        .capacity = heap->size, .granularity = page, .atom = 1, .aliasing = heap->aliasing};
    placement_conflict found = churn_find_conflict(&heap->placed, wanted, &rules);
    if (found.cause == CHURN_CAUSE_OUT_OF_BOUNDS) {
        return FAIL_ON(resources, label, CHURN_OUT_OF_BOUNDS,
                       "%" PRIu64 " bytes at offset %" PRIu64 " do not fit %s, of %" PRIu64 " bytes", size,
                       offset, NAME_OF(resources, &container->label), heap->size);
    }
    if (found.cause == CHURN_CAUSE_MISALIGNED) {
        return FAIL_ON(resources, label, CHURN_MISALIGNED,
                       "offset %" PRIu64 " is not a multiple of %" PRIu64
                       ", the alignment that dev:requirements gives",
                       offset, wanted->alignment);
    }
    const ledger_range *other = found.other;
    if (!other) return true;
    if (found.cause == CHURN_CAUSE_OVERLAP) {
        bool live = holder_of(&resources->objects, other)->state == OBJECT_LIVE;
        return FAIL_ON(resources, label, CHURN_OVERLAP,
                       "bytes %" PRIu64 " to %" PRIu64 " of the heap overlap %s, which %s bytes %" PRIu64
                       " to %" PRIu64 ". Resources may overlap only in a dev:heap { aliasing = true }",
                       offset, wanted->node.end - 1, NAME_OF(resources, other->holder.label),
                       live ? "holds" : "is retired but still holds", other->node.offset,
                       other->node.end - 1);
    }
    return FAIL_ON(resources, label, CHURN_MISALIGNED,
                   "at offset %" PRIu64 " it would share a page of %" PRIu64
                   " bytes (bufferImageGranularity) with %s, at "
                   "%" PRIu64 " to %" PRIu64 "; a buffer and a texture must not",
                   offset, page, NAME_OF(resources, other->holder.label), other->node.offset,
                   other->node.end - 1);
}

bool churn_heap_add(churn_resources *resources, object *container, resource *res, uint64_t offset,
                    const memory_needs *needs) {
    ledger_range wanted = {
        .node = {.offset = offset, .end = offset + needs->size},
        .holder = {&res->object->label, handle_of(res->object), needs->usage, .pinned = true},
        .block = container->range->block,
        .alignment = needs->alignment,
        .image = needs->image};
    if (!check_place(resources, container, &wanted, needs->size)) return false;
    res->place_in_heap = malloc(sizeof wanted);
    if (!res->place_in_heap) return NO_MEMORY(resources);
    *res->place_in_heap = wanted;
    res->heap = container;
    range_tree *placed = &((heap_detail *)container->detail)->placed;
    bool overlaps = churn_range_tree_next(placed, NULL, wanted.node.offset, wanted.node.end);
    churn_range_tree_insert(placed, &res->place_in_heap->node, overlaps);
    return true;
}

bool churn_heap_start_alias(churn_resources *resources, resource *res) {
    heap_detail *heap = (heap_detail *)res->heap->detail;
    if (!heap->aliasing) return true;
    const range_node *place = &res->place_in_heap->node;
    if (!churn_alias_join(&heap->aliases, &res->history, handle_of(res->object),
                          (byte_range){place->offset, place->end}))
        return NO_MEMORY(resources);
    if (res->history.alias->status.replaced_by) return true;
    bool over_retired = churn_range_tree_next(&heap->placed, NULL, place->offset, place->end) != place ||
                        churn_range_tree_next(&heap->placed, place, place->offset, place->end);
    journal *changes = &resources->changes;
    churn_journal_commit(changes);
    command_context now = {.known = resources->clock->known.on, .changes = changes};
    if (churn_alias_activate(&res->history, &now, over_retired ? &(span_value){0} : NULL)) return true;
    churn_journal_undo(changes);
    return NO_MEMORY(resources);
}

void churn_report_alias(churn_resources *resources, const resource *res, churn_event_type event) {
    if (res->history.alias)
        EMIT(resources->ledger, .type = event,
             .range = churn_describe_alias(res->heap->range, res->place_in_heap));
}

bool churn_is_inactive(const churn_resources *resources, churn_handle handle) {
    const object *found = object_lookup(&resources->objects, handle);
    return found && as_resource(found) && is_inactive(&as_resource(found)->history);
}

void churn_heap_remove(churn_resources *resources, resource *res) {
    churn_alias_leave(&res->history, resources->clock->known.on, &resources->changes);
    churn_range_tree_remove(&((heap_detail *)res->heap->detail)->placed, &res->place_in_heap->node);
    free(res->place_in_heap);
    res->place_in_heap = NULL;
    res->heap = NULL;
}

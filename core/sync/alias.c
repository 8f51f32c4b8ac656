#include "sync/alias.h"

#include <string.h>

bool churn_alias_join(alias_heap *heap, history *subject, churn_handle resource, byte_range place) {
    alias_state *alias = malloc(sizeof *alias);
    if (!alias) return false;
    *alias = (alias_state){.place = {.offset = place.begin, .end = place.end},
                           .heap = heap,
                           .subject = subject,
                           .resource = resource,
                           .is_live = true};
    range_node *under = churn_range_tree_next(&heap->live, NULL, place.begin, place.end);
    if (under) alias->status.replaced_by = CONTAINER_OF(under, alias_state, place)->resource;
    churn_range_tree_insert(&heap->live, &alias->place, true);
    subject->alias = alias;
    return true;
}

void churn_alias_end(history *subject) {
    alias_state *alias = subject->alias;
    if (!alias || !alias->is_live) return;
    churn_range_tree_remove(&alias->heap->live, &alias->place);
    alias->is_live = false;
}

void churn_alias_heap_free(alias_heap *heap) {
    churn_history_free(&heap->buffers);
    churn_stack_free(&heap->textures);
    churn_stack_free(&heap->margins);
    churn_span_map_free(&heap->contents);
    churn_span_map_free(&heap->active);
}

static byte_range place_of(const alias_state *alias) {
    return (byte_range){alias->place.offset, alias->place.end};
}

byte_range churn_bytes_in_heap(const history *subject, byte_range range) {
    byte_range place = place_of(subject->alias);
    if (subject->subresources) return place;
    return (byte_range){place.begin + range.begin, place.begin + range.end};
}

static byte_range pages_of(const alias_state *alias) {
    uint64_t page = alias->heap->granularity;
    return (byte_range){align_down(alias->place.offset, page), align_up(alias->place.end, page)};
}

// ---- While a resource is active ----

static void check_write_in_stack(const history *subject, byte_range range, access_stack stack,
                                 const command_context *now, write_order order, conflict *found) {
    uint64_t start = subject->alias->place.offset;
    byte_range in_heap = churn_bytes_in_heap(subject, range);
    FOR_EACH_LAYER(layer, stack) {
        FOR_EACH_SPAN(each, &layer->accesses, in_heap) {
            byte_range shared = clip_span(each, in_heap);
            byte_range own =
                subject->subresources ? range : (byte_range){shared.begin - start, shared.end - start};
            churn_check_write_after(&each->value, own, now, order, found);
        }
    }
}

void churn_check_write_in_heap(const history *subject, byte_range range, const command_context *now,
                               write_order order, conflict *found) {
    if (!subject->alias) return;
    const alias_heap *heap = subject->alias->heap;
    FOR_EACH_SPAN(unwritten, &subject->alias->unwritten, range) {
        byte_range written = clip_span(unwritten, range);
        check_write_in_stack(subject, written, heap->textures, now, order, found);
        if (!subject->subresources) {
            check_write_in_stack(subject, written, heap->margins, now, order, found);
            continue;
        }
        uint64_t reported = found->earlier.command_number;
        churn_check_write(&heap->buffers, pages_of(subject->alias), now, order, found);
        if (found->earlier.command_number != reported) found->bytes = written;
    }
}

static bool apply_barrier_to_stack(access_stack stack, byte_range bytes, const command_context *now,
                                   const dependency *barrier) {
    FOR_EACH_LAYER(layer, stack) {
        if (!churn_apply_barrier_to_map(&layer->accesses, bytes, now, barrier)) return false;
    }
    return true;
}

bool churn_apply_barrier_in_heap(const history *subject, byte_range range, const command_context *now,
                                 const dependency *barrier) {
    if (!subject->alias || !subject->alias->unwritten.root) return true;
    alias_heap *heap = subject->alias->heap;
    byte_range in_heap = churn_bytes_in_heap(subject, range), pages = pages_of(subject->alias);
    if (!subject->subresources) {
        return apply_barrier_to_stack(heap->textures, in_heap, now, barrier) &&
               apply_barrier_to_stack(heap->margins, in_heap, now, barrier);
    }
    // Nobody knows which bytes a barrier on part of a texture covers.
    if (range.end - range.begin < subject->size) return true;
    return apply_barrier_to_stack(heap->textures, in_heap, now, barrier) &&
           apply_barrier_to_stack(heap->margins, pages, now, barrier) &&
           churn_apply_barrier_to_map(&heap->buffers.writes, pages, now, barrier);
}

bool churn_note_write_in_heap(const history *subject, journal *changes, byte_range range, access_type type) {
    alias_state *alias = subject->alias;
    if (!alias) return true;
    span_map *contents = &alias->heap->contents;
    byte_range in_heap = churn_bytes_in_heap(subject, range);
    if (!erase_spans(changes, &alias->unwritten, range)) return false;
    if (subject->subresources) return erase_spans(changes, contents, pages_of(alias));
    if (type == ACCESS_RELEASE) return erase_spans(changes, contents, in_heap);
    if (type != ACCESS_ACQUIRE) return churn_assign_span(changes, contents, in_heap, &(span_value){0});
    for (byte_range defined = {0}; next_gap(&subject->undefined, range, &defined);) {
        if (!churn_assign_span(changes, contents, churn_bytes_in_heap(subject, defined),
                               &(span_value){.resource = alias->resource}))
            return false;
    }
    return true;
}

// ---- When it goes inactive ----

// A texture has been checked against the textures that it overlaps, but not against those beside it.
static bool erase_margins_of_overlapped(const alias_state *texture, span_map *margins, journal *changes) {
    uint64_t page = texture->heap->granularity;
    byte_range rest = pages_of(texture);
    for (const span *each; rest.begin < rest.end && (each = first_span(margins, rest));) {
        byte_range margin = {each->node.key, each->end};
        bool ends_before = margin.begin % page && margin.begin <= texture->place.offset;
        bool starts_after = margin.end % page && margin.end >= texture->place.end;
        if (!ends_before && !starts_after && !erase_spans(changes, margins, margin)) return false;
        rest.begin = margin.end;
    }
    return true;
}

// Where the resource has written, that write was ordered after what others had left in the heap. So those
// accesses can go: whatever is ordered after the resource's own is ordered after them too.
static bool erase_overwritten(const alias_state *alias, journal *changes) {
    const history *subject = alias->subject;
    alias_heap *heap = alias->heap;
    if (subject->subresources && alias->unwritten.root) return true;
    for (byte_range written = {0}; next_gap(&alias->unwritten, all_bytes(subject), &written);) {
        byte_range in_heap = churn_bytes_in_heap(subject, written);
        if (!churn_stack_erase(changes, &heap->textures, in_heap) ||
            !erase_spans(changes, &heap->buffers.writes, in_heap) ||
            !churn_erase_reads_and_barriers(&heap->buffers, changes, in_heap))
            return false;
        FOR_EACH_LAYER(layer, heap->margins) {
            bool erased = subject->subresources
                              ? erase_margins_of_overlapped(alias, &layer->accesses, changes)
                              : erase_spans(changes, &layer->accesses, in_heap);
            if (!erased) return false;
        }
    }
    return true;
}

static bool erase_finished(access_stack stack, byte_range range, const uint64_t *known, journal *changes) {
    FOR_EACH_LAYER(layer, stack) {
        byte_range rest = range;
        for (const span *each; (each = first_span(&layer->accesses, rest));) {
            byte_range bytes = {each->node.key, each->end};
            if (has_finished(&each->value.access, known) && !erase_spans(changes, &layer->accesses, bytes))
                return false;
            rest.begin = bytes.end;
        }
    }
    return true;
}

static bool leave_in_heap(const alias_state *texture, const span_map *accesses, const uint64_t *known,
                          journal *changes) {
    alias_heap *heap = texture->heap;
    byte_range all = all_bytes(texture->subject), pages = pages_of(texture);
    byte_range in_heap = churn_bytes_in_heap(texture->subject, all);
    FOR_EACH_SPAN(each, accesses, all) {
        span_value access = each->value;
        if (has_finished(&access.access, known)) continue;
        access.resource = texture->resource;
        access.was_read = !is_read(access.access.type) &&
                          !churn_next_unread(texture->subject, clip_span(each, all), &(byte_range){0});
        if (!churn_stack_add(changes, &heap->textures, in_heap, &access) ||
            !churn_stack_add(changes, &heap->margins, (byte_range){pages.begin, in_heap.begin}, &access) ||
            !churn_stack_add(changes, &heap->margins, (byte_range){in_heap.end, pages.end}, &access))
            return false;
    }
    return true;
}

// The layouts and the owners of a texture go with its contents.
static bool deactivate_texture(const alias_state *alias, const uint64_t *known, journal *changes) {
    history *texture = alias->subject;
    FOR_EACH_LAYER(reads, texture->reads) {
        if (!leave_in_heap(alias, &reads->accesses, known, changes)) return false;
    }
    FOR_EACH_LAYER(layer, texture->earlier_changes) {
        if (!leave_in_heap(alias, &layer->accesses, known, changes)) return false;
    }
    subresource_table *table = texture->subresources;
    if (!leave_in_heap(alias, &texture->writes, known, changes) ||
        !churn_journal_save(changes, table->layouts, table->count))
        return false;
    memset(table->layouts, CHURN_LAYOUT_UNDEFINED, table->count);
    return churn_stack_erase(changes, &texture->earlier_changes, all_bytes(texture)) &&
           churn_stack_erase(changes, &texture->followed, all_bytes(texture)) &&
           erase_spans(changes, &texture->owners, all_bytes(texture));
}

// A buffer keeps its owners. But no acquire may follow a release once the memory may have been written.
static bool deactivate_buffer(const alias_state *alias, const uint64_t *known, journal *changes) {
    history *buffer = alias->subject;
    byte_range rest = all_bytes(buffer);
    for (const span *owned; (owned = first_span(&buffer->owners, rest));) {
        byte_range bytes = clip_span(owned, rest);
        rest.begin = bytes.end;
        if (owned->value.owner.released_to != NO_QUEUE && !erase_spans(changes, &buffer->owners, bytes))
            return false;
    }
    return churn_copy_accesses(&alias->heap->buffers, alias->place.offset, buffer, all_bytes(buffer),
                               alias->resource, known, changes);
}

static bool deactivate(alias_state *alias, const uint64_t *known, journal *changes) {
    history *subject = alias->subject;
    if (!erase_overwritten(alias, changes) ||
        !erase_finished(alias->heap->textures, pages_of(alias), known, changes) ||
        !erase_finished(alias->heap->margins, pages_of(alias), known, changes) ||
        !(subject->subresources ? deactivate_texture : deactivate_buffer)(alias, known, changes) ||
        !erase_spans(changes, &subject->writes, all_bytes(subject)) ||
        !churn_erase_reads_and_barriers(subject, changes, all_bytes(subject)) ||
        !erase_spans(changes, &alias->heap->active, place_of(alias)) ||
        !churn_journal_save(changes, &alias->status, sizeof alias->status))
        return false;
    alias->status.active = false;
    return true;
}

void churn_alias_leave(history *subject, const uint64_t *known, journal *changes) {
    alias_state *alias = subject->alias;
    if (!alias) return;
    // Freeing must not fail. Without the memory for this, the heap keeps what it had when the resource became
    // active.
    churn_journal_commit(changes);
    if (alias->status.active && !deactivate(alias, known, changes)) {
        churn_journal_undo(changes);
        churn_delete_span(&alias->heap->active, first_span(&alias->heap->active, place_of(alias)));
    }
    churn_alias_end(subject);
    churn_span_map_free(&alias->unwritten);
    free(alias);
    subject->alias = NULL;
}

// ---- When it becomes active ----

static bool take_over_from_buffers(const alias_state *alias, const command_context *now) {
    history *buffer = alias->subject;
    uint64_t start = alias->place.offset;
    byte_range in_heap = churn_bytes_in_heap(buffer, all_bytes(buffer));
    FOR_EACH_SPAN(each, &alias->heap->contents, in_heap) {
        if (each->value.resource && each->value.resource != alias->resource) continue;
        byte_range bytes = clip_span(each, in_heap);
        if (!erase_spans(now->changes, &buffer->undefined,
                         (byte_range){bytes.begin - start, bytes.end - start}))
            return false;
    }
    return churn_copy_accesses(buffer, 0, &alias->heap->buffers, in_heap, 0, now->known, now->changes);
}

bool churn_alias_activate(history *subject, const command_context *now, const span_value *undefined) {
    alias_state *alias = subject->alias;
    journal *changes = now->changes;
    span_map *active = &alias->heap->active;
    for (const span *each; (each = first_span(active, place_of(alias)));) {
        alias_state *other = each->value.active;
        if (!deactivate(other, now->known, changes)) return false;
        other->status.replaced_by = alias->resource;
        other->status.replaced_at = now->access;
        other->status.replaced_at.type = ACCESS_ALIAS;
    }
    if (!churn_journal_save(changes, &alias->status, sizeof alias->status)) return false;
    alias->status.active = true;
    return churn_assign_span(changes, active, place_of(alias), &(span_value){.active = alias}) &&
           churn_assign_span(changes, &alias->unwritten, all_bytes(subject), &(span_value){0}) &&
           (!undefined || churn_assign_span(changes, &subject->undefined, all_bytes(subject), undefined)) &&
           (subject->subresources || take_over_from_buffers(alias, now));
}

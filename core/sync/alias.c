#include "sync/alias.h"

#include <string.h>

bool churn_alias_join(alias_heap *heap, history *subject, churn_handle resource, byte_range place) {
    alias_state *alias = malloc(sizeof *alias);
    if (!alias) return false;
    *alias = (alias_state){.place = {.offset = place.begin, .end = place.end},
                           .heap = heap,
                           .subject = subject,
                           .resource = resource};
    churn_range_tree_insert(&heap->members, &alias->place, true);
    subject->alias = alias;
    return true;
}

void churn_alias_leave(history *subject) {
    alias_state *alias = subject->alias;
    if (!alias) return;
    churn_range_tree_remove(&alias->heap->members, &alias->place);
    churn_span_map_free(&alias->unwritten);
    free(alias);
    subject->alias = NULL;
}

void churn_alias_heap_free(alias_heap *heap) {
    for (access_layer *layer; (layer = heap->layers);) {
        heap->layers = layer->next;
        churn_span_map_free(&layer->accesses);
        free(layer);
    }
}

byte_range churn_bytes_in_heap(const history *subject, byte_range range) {
    const range_node *place = &subject->alias->place;
    if (subject->subresources) return (byte_range){place->offset, place->end};
    return (byte_range){place->offset + range.begin, place->offset + range.end};
}

// The resource's own bytes that an access in the heap races with, out of `written`. Empty if there are none.
static byte_range raced_bytes(const history *subject, byte_range written, const span *earlier) {
    bool is_texture = subject->subresources;
    uint64_t page = is_texture == earlier->value.of_texture ? 1 : subject->alias->heap->granularity;
    byte_range in_heap = churn_bytes_in_heap(subject, written);
    uint64_t begin = max_u64(align_down(earlier->node.key, page), in_heap.begin);
    uint64_t end = min_u64(align_up(earlier->end, page), in_heap.end);
    if (begin >= end) return (byte_range){0};
    uint64_t start = subject->alias->place.offset;
    return is_texture ? written : (byte_range){begin - start, end - start};
}

void churn_check_write_in_heap(const history *subject, byte_range range, const command_context *now,
                               write_order order, conflict *found) {
    if (!subject->alias) return;
    const alias_heap *heap = subject->alias->heap;
    FOR_EACH_SPAN(unwritten, &subject->alias->unwritten, range) {
        byte_range written = clip_span(unwritten, range), pages = churn_bytes_in_heap(subject, written);
        pages =
            (byte_range){align_down(pages.begin, heap->granularity), align_up(pages.end, heap->granularity)};
        for (const access_layer *layer = heap->layers; layer; layer = layer->next) {
            FOR_EACH_SPAN(each, &layer->accesses, pages) {
                byte_range bytes = raced_bytes(subject, written, each);
                if (bytes.end) churn_check_write_after(&each->value, bytes, now, order, found);
            }
        }
    }
}

bool churn_apply_barrier_in_heap(const history *subject, byte_range range, const command_context *now,
                                 const dependency *barrier) {
    if (!subject->alias || !subject->alias->unwritten.root) return true;
    bool covers_known_bytes = !subject->subresources || range.end - range.begin == subject->size;
    for (access_layer *layer = subject->alias->heap->layers; covers_known_bytes && layer; layer = layer->next)
        if (!churn_apply_barrier_to_map(&layer->accesses, churn_bytes_in_heap(subject, range), now, barrier))
            return false;
    return true;
}

// Whether all that is ordered after `later` is also ordered after `earlier`, if both are to the same bytes.
static bool stands_for(const span_value *later, const span_value *earlier) {
    const write_state *own = &later->write, *other = &earlier->write;
    return later->access.queue == earlier->access.queue && later->access.type == earlier->access.type &&
           later->access.command_number >= earlier->access.command_number &&
           later->was_read == earlier->was_read && later->of_texture == earlier->of_texture &&
           !(own->visible_to & ~other->visible_to) && !(own->available_stages & ~other->available_stages) &&
           (!own->available_stages || own->as_of >= other->as_of);
}

// Each row of each tile of a texture is an access to all of its memory. If every one were kept, the layers
// would take quadratic time to search.
static bool leave_in_heap(const alias_state *alias, byte_range bytes, span_value access, journal *changes) {
    byte_range in_heap = churn_bytes_in_heap(alias->subject, bytes);
    access.resource = alias->resource;
    access.of_texture = alias->subject->subresources;
    access_layer **link = &alias->heap->layers;
    for (const span *there; *link && (there = first_span(&(*link)->accesses, in_heap));
         link = &(*link)->next) {
        if (there->node.key != in_heap.begin || there->end != in_heap.end) continue;
        if (stands_for(&there->value, &access)) return true;
        if (stands_for(&access, &there->value)) break;
    }
    if (!*link) *link = calloc(1, sizeof **link);
    return *link && churn_assign_span(changes, &(*link)->accesses, in_heap, &access);
}

// Where the resource has written, that write was ordered after what others had left in the heap. So those
// accesses can go: whatever is ordered after the resource's own is ordered after them too.
static bool erase_overwritten(const alias_state *alias, journal *changes) {
    const history *subject = alias->subject;
    if (subject->subresources && alias->unwritten.root) return true;
    for (byte_range written = {0}; next_gap(&alias->unwritten, all_bytes(subject), &written);)
        for (access_layer *layer = alias->heap->layers; layer; layer = layer->next)
            if (!erase_spans(changes, &layer->accesses, churn_bytes_in_heap(subject, written))) return false;
    return true;
}

static bool erase_finished(const alias_state *alias, const fence_values *known, journal *changes) {
    for (access_layer *layer = alias->heap->layers; layer; layer = layer->next) {
        byte_range rest = {alias->place.offset, alias->place.end};
        for (const span *each; (each = first_span(&layer->accesses, rest));) {
            byte_range bytes = {each->node.key, each->end};
            if (has_finished(&each->value.access, known) && !erase_spans(changes, &layer->accesses, bytes))
                return false;
            rest.begin = bytes.end;
        }
    }
    return true;
}

static bool move_accesses_to_heap(const alias_state *alias, const fence_values *known, journal *changes) {
    history *subject = alias->subject;
    byte_range all = all_bytes(subject);
    FOR_EACH_BIT(map, subject->read_maps_used) {
        FOR_EACH_SPAN(read, &subject->reads[map], all) {
            if (!has_finished(&read->value.access, known) &&
                !leave_in_heap(alias, clip_span(read, all), read->value, changes))
                return false;
        }
    }
    FOR_EACH_SPAN(each, &subject->writes, all) {
        if (has_finished(&each->value.access, known)) continue;
        byte_range bytes = clip_span(each, all);
        span_value write = each->value;
        uint64_t unread_bytes = 0;
        for (byte_range part = {0}; churn_next_unread(subject, bytes, &part);
             unread_bytes += part.end - part.begin)
            if (!leave_in_heap(alias, part, write, changes)) return false;
        write.was_read = true;
        if (unread_bytes < bytes.end - bytes.begin && !leave_in_heap(alias, bytes, write, changes))
            return false;
    }
    return true;
}

static bool clear_history(history *subject, journal *changes) {
    span_map *maps[] = {&subject->writes, &subject->unflushed, &subject->not_invalidated, &subject->owners};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        if (!erase_spans(changes, maps[i], all_bytes(subject))) return false;
    subresource_table *table = subject->subresources;
    if (table && !churn_journal_save(changes, table->layouts, table->count)) return false;
    if (table) memset(table->layouts, CHURN_LAYOUT_UNDEFINED, table->count);
    return churn_erase_reads_and_barriers(subject, changes, all_bytes(subject));
}

static bool set_active(alias_state *alias, bool active, journal *changes) {
    if (!churn_journal_save(changes, &alias->active, sizeof alias->active)) return false;
    alias->active = active;
    return true;
}

static bool deactivate(alias_state *alias, churn_handle successor, const command_context *now) {
    journal *changes = now->changes;
    if (!erase_overwritten(alias, changes) || !erase_finished(alias, now->known, changes) ||
        !move_accesses_to_heap(alias, now->known, changes) || !clear_history(alias->subject, changes) ||
        !churn_journal_save(changes, &alias->replaced_by, sizeof alias->replaced_by) ||
        !churn_journal_save(changes, &alias->replaced_at, sizeof alias->replaced_at))
        return false;
    alias->replaced_by = successor;
    alias->replaced_at = now->access;
    alias->replaced_at.type = ACCESS_ALIAS;
    return set_active(alias, false, changes);
}

bool churn_alias_activate(history *subject, const command_context *now) {
    alias_state *alias = subject->alias;
    FOR_EACH_OVERLAPPING(place, alias) {
        if (alias_at(place)->active && !deactivate(alias_at(place), alias->resource, now)) return false;
    }
    return set_active(alias, true, now->changes) &&
           churn_assign_span(now->changes, &alias->unwritten, all_bytes(subject), &(span_value){0});
}

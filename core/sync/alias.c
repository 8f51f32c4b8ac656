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

static byte_range pages_of(const alias_state *alias) {
    uint64_t page = alias->heap->granularity;
    return (byte_range){align_down(alias->place.offset, page), align_up(alias->place.end, page)};
}

// Where in a layer to look for the accesses that share memory with this range.
static byte_range bytes_in_layer(const history *subject, byte_range range, const access_layer *layer) {
    bool by_pages = subject->subresources && layer->kind != OF_TEXTURES;
    return by_pages ? pages_of(subject->alias) : churn_bytes_in_heap(subject, range);
}

void churn_check_write_in_heap(const history *subject, byte_range range, const command_context *now,
                               write_order order, conflict *found) {
    if (!subject->alias) return;
    bool is_texture = subject->subresources;
    uint64_t start = subject->alias->place.offset;
    FOR_EACH_SPAN(unwritten, &subject->alias->unwritten, range) {
        byte_range written = clip_span(unwritten, range);
        for (const access_layer *layer = subject->alias->heap->layers; layer; layer = layer->next) {
            if (is_texture && layer->kind == OF_TEXTURE_MARGINS) continue;
            byte_range in_heap = bytes_in_layer(subject, written, layer);
            FOR_EACH_SPAN(each, &layer->accesses, in_heap) {
                byte_range shared = clip_span(each, in_heap);
                byte_range own =
                    is_texture ? written : (byte_range){shared.begin - start, shared.end - start};
                churn_check_write_after(&each->value, own, now, order, found);
            }
        }
    }
}

bool churn_apply_barrier_in_heap(const history *subject, byte_range range, const command_context *now,
                                 const dependency *barrier) {
    if (!subject->alias || !subject->alias->unwritten.root) return true;
    bool covers_known_bytes = !subject->subresources || range.end - range.begin == subject->size;
    for (access_layer *layer = subject->alias->heap->layers; covers_known_bytes && layer; layer = layer->next)
        if (!churn_apply_barrier_to_map(&layer->accesses, bytes_in_layer(subject, range, layer), now,
                                        barrier))
            return false;
    return true;
}

// Whether all that is ordered after `later` is also ordered after `earlier`, if both are to the same bytes.
static bool stands_for(const span_value *later, const span_value *earlier) {
    const write_state *own = &later->write, *other = &earlier->write;
    return later->access.queue == earlier->access.queue && later->access.type == earlier->access.type &&
           later->access.command_number >= earlier->access.command_number &&
           later->was_read == earlier->was_read && !(own->visible_to & ~other->visible_to) &&
           !(own->available_stages & ~other->available_stages) &&
           (!own->available_stages || own->as_of >= other->as_of);
}

// Each row of each tile of a texture is an access to all of its memory. If every one were kept, the layers
// would take quadratic time to search.
static bool add_to_layers(alias_heap *heap, layer_kind kind, byte_range bytes, const span_value *access,
                          journal *changes) {
    if (bytes.begin == bytes.end) return true;
    access_layer **link = &heap->layers;
    for (; *link; link = &(*link)->next) {
        if ((*link)->kind != kind) continue;
        const span *there = first_span(&(*link)->accesses, bytes);
        if (!there) break;
        if (there->node.key != bytes.begin || there->end != bytes.end) continue;
        if (stands_for(&there->value, access)) return true;
        if (stands_for(access, &there->value)) break;
    }
    if (!*link && !(*link = calloc(1, sizeof **link))) return false;
    (*link)->kind = kind;
    return churn_assign_span(changes, &(*link)->accesses, bytes, access);
}

static bool leave_in_heap(const alias_state *alias, byte_range bytes, span_value access, journal *changes) {
    alias_heap *heap = alias->heap;
    byte_range in_heap = churn_bytes_in_heap(alias->subject, bytes), pages = pages_of(alias);
    access.resource = alias->resource;
    if (!alias->subject->subresources) return add_to_layers(heap, OF_BUFFERS, in_heap, &access, changes);
    byte_range before = {pages.begin, in_heap.begin}, after = {in_heap.end, pages.end};
    return add_to_layers(heap, OF_TEXTURES, in_heap, &access, changes) &&
           add_to_layers(heap, OF_TEXTURE_MARGINS, before, &access, changes) &&
           add_to_layers(heap, OF_TEXTURE_MARGINS, after, &access, changes);
}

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
    if (subject->subresources && alias->unwritten.root) return true;
    for (byte_range written = {0}; next_gap(&alias->unwritten, all_bytes(subject), &written);) {
        for (access_layer *layer = alias->heap->layers; layer; layer = layer->next) {
            bool erased = subject->subresources && layer->kind == OF_TEXTURE_MARGINS
                              ? erase_margins_of_overlapped(alias, &layer->accesses, changes)
                              : erase_spans(changes, &layer->accesses, churn_bytes_in_heap(subject, written));
            if (!erased) return false;
        }
    }
    return true;
}

static bool erase_finished(const alias_state *alias, const fence_values *known, journal *changes) {
    for (access_layer *layer = alias->heap->layers; layer; layer = layer->next) {
        byte_range rest = pages_of(alias);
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

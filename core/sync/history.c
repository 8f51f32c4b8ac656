#include "sync/history.h"

static bool add_subresources(history *texture, const uint64_t *mip_sizes, uint32_t mips, uint32_t layers) {
    uint32_t count = mips * layers;
    subresource_table *table = calloc(1, sizeof *table + 2 * (size_t)count);
    if (!table) return false;
    table->layers = layers;
    table->count = count;
    table->layouts_before_release = table->layouts + count;
    for (uint32_t mip = 0; mip < mips; mip++)
        table->mip_offsets[mip + 1] = table->mip_offsets[mip] + mip_sizes[mip] * layers;
    texture->subresources = table;
    return true;
}

bool churn_history_init(history *subject, const history_desc *desc, journal *changes) {
    *subject = (history){
        .label = desc->label, .size = desc->size, .mapped = desc->mapped, .exclusive = desc->exclusive};
    churn_journal_commit(changes);
    return (!desc->mips || add_subresources(subject, desc->mip_sizes, desc->mips, desc->layers)) &&
           (!desc->undefined ||
            churn_assign_span(changes, &subject->undefined, all_bytes(subject), &(span_value){0}));
}

void churn_history_set_atoms(history *buffer, uint64_t atom, uint64_t offset_in_memory, bool needs_flushes) {
    buffer->atom = atom;
    buffer->offset_in_atom = offset_in_memory % atom;
    buffer->needs_flushes = needs_flushes;
}

void churn_history_free(history *subject) {
    span_map *maps[] = {&subject->writes, &subject->undefined, &subject->unflushed, &subject->not_invalidated,
                        &subject->owners};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        churn_span_map_free(maps[i]);
    churn_stack_free(&subject->reads);
    for (int i = 0; subject->remembered && i < REMEMBERED_BARRIERS; i++)
        churn_span_map_free(&subject->remembered[i].applied);
    churn_stack_free(&subject->earlier_changes);
    churn_stack_free(&subject->followed);
    free(subject->remembered);
    free(subject->subresources);
}

static uint64_t layer_size(const subresource_table *table, uint32_t mip) {
    return (table->mip_offsets[mip + 1] - table->mip_offsets[mip]) / table->layers;
}

static uint64_t subresource_offset(const subresource_table *table, uint32_t subresource) {
    uint32_t mip = subresource / table->layers, layer = subresource % table->layers;
    return table->mip_offsets[mip] + (layer ? layer * layer_size(table, mip) : 0);
}

byte_range churn_subresource_bytes(const subresource_table *table, subresource_range range) {
    return (byte_range){subresource_offset(table, range.begin), subresource_offset(table, range.end)};
}

static uint32_t subresource_at(const subresource_table *table, uint64_t byte) {
    uint32_t mip = 0;
    while (table->mip_offsets[mip + 1] <= byte)
        mip++;
    return mip * table->layers + (uint32_t)((byte - table->mip_offsets[mip]) / layer_size(table, mip));
}

subresource_range churn_subresources_at(const subresource_table *table, byte_range bytes) {
    return (subresource_range){subresource_at(table, bytes.begin), subresource_at(table, bytes.end - 1) + 1};
}

void churn_keep_layouts_for_acquire(history *subject, byte_range bytes) {
    subresource_table *table = subject->subresources;
    subresource_range range = table ? churn_subresources_at(table, bytes) : (subresource_range){0};
    for (uint32_t i = range.begin; i < range.end; i++)
        table->layouts_before_release[i] = table->layouts[i];
}

bool churn_next_layout_run(const uint8_t *layouts, subresource_range range, subresource_range *run) {
    run->begin = run->end = run->end ? run->end : range.begin;
    while (run->end < range.end && layouts[run->end] == layouts[run->begin])
        run->end++;
    return run->begin < run->end;
}

bool churn_next_unread(const history *subject, byte_range range, byte_range *part) {
    for (range.begin = max_u64(range.begin, part->end); range.begin < range.end;) {
        *part = range;
        FOR_EACH_LAYER(reads, subject->reads) {
            const span *read = first_span(&reads->accesses, *part);
            if (!read) continue;
            if (read->node.key <= part->begin) range.begin = read->end;
            part->end = read->node.key;
        }
        if (part->begin < part->end) return true;
    }
    return false;
}

bool churn_erase_reads_and_barriers(history *subject, journal *changes, byte_range range) {
    if (!churn_stack_erase(changes, &subject->reads, range)) return false;
    for (int i = 0; subject->remembered && i < REMEMBERED_BARRIERS; i++)
        if (!erase_spans(changes, &subject->remembered[i].applied, range)) return false;
    return true;
}

// The CPU needs a barrier to read a write even once that has finished, so a mapped buffer keeps it until
// then.
static bool still_matters(const history *subject, const span_value *value, const uint64_t *finished) {
    return !has_finished(&value->access, finished) ||
           (subject->mapped && !is_read(value->access.type) && !is_visible_to_host(&value->write, finished));
}

static bool erase_finished_in(history *subject, journal *changes, span_map *map, byte_range range,
                              const uint64_t *finished) {
    for (const span *each; (each = first_span(map, range));) {
        byte_range bytes = clip_span(each, range);
        if (!still_matters(subject, &each->value, finished) && !erase_spans(changes, map, bytes))
            return false;
        range.begin = bytes.end;
    }
    return true;
}

bool churn_erase_finished(history *subject, journal *changes, byte_range range, const uint64_t *finished) {
    FOR_EACH_LAYER(reads, subject->reads) {
        if (!erase_finished_in(subject, changes, &reads->accesses, range, finished)) return false;
    }
    FOR_EACH_LAYER(layer, subject->earlier_changes) {
        if (!erase_finished_in(subject, changes, &layer->accesses, range, finished)) return false;
    }
    FOR_EACH_LAYER(layer, subject->followed) {
        if (!erase_finished_in(subject, changes, &layer->accesses, range, finished)) return false;
    }
    return erase_finished_in(subject, changes, &subject->writes, range, finished);
}

typedef struct {
    byte_range range;
    uint64_t at;
    churn_handle resource;
    journal *changes;
} map_copy;

// With `known`, it leaves out the accesses that no longer matter to `subject`.
static bool copy_map(const map_copy *copy, span_map *to, const span_map *from, const history *subject,
                     const uint64_t *known) {
    uint64_t shift = copy->at - copy->range.begin;
    if (!erase_spans(copy->changes, to, (byte_range){copy->at, copy->range.end + shift})) return false;
    FOR_EACH_SPAN(each, from, copy->range) {
        if (known && !still_matters(subject, &each->value, known)) continue;
        byte_range bytes = clip_span(each, copy->range);
        span_value value = each->value;
        if (!value.resource) value.resource = copy->resource;
        if (!churn_assign_span(copy->changes, to, (byte_range){bytes.begin + shift, bytes.end + shift},
                               &value))
            return false;
    }
    return true;
}

bool churn_copy_accesses(history *to, uint64_t at, const history *from, byte_range range,
                         churn_handle resource, const uint64_t *known, journal *changes) {
    const map_copy copy = {range, at, resource, changes};
    to->mapped |= from->mapped;
    if (!churn_stack_erase(changes, &to->reads, (byte_range){at, at + range.end - range.begin})) return false;
    FOR_EACH_LAYER(reads, from->reads) {
        span_map *same_kind = churn_stack_map(&to->reads, reads->key);
        if (!same_kind || !copy_map(&copy, same_kind, &reads->accesses, to, known)) return false;
    }
    return copy_map(&copy, &to->writes, &from->writes, to, known) &&
           copy_map(&copy, &to->unflushed, &from->unflushed, to, NULL) &&
           copy_map(&copy, &to->not_invalidated, &from->not_invalidated, to, NULL);
}

static void prune_map(history *subject, span_map *map, const uint64_t *known) {
    byte_range rest = all_bytes(subject);
    for (span *each; (each = first_span(map, rest));) {
        rest.begin = each->end;
        if (still_matters(subject, &each->value, known)) {
            subject->spans_after_pruning++;
        } else {
            churn_delete_span(map, each);
        }
    }
}

void churn_history_prune(history *subject, const uint64_t *known) {
    enum { LEAST_BETWEEN_PRUNINGS = 256 };
    if (subject->spans_added < subject->spans_after_pruning + LEAST_BETWEEN_PRUNINGS) return;
    subject->spans_added = subject->spans_after_pruning = 0;
    prune_map(subject, &subject->writes, known);
    FOR_EACH_LAYER(reads, subject->reads) prune_map(subject, &reads->accesses, known);
}

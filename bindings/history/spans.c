#include "spans.h"

#include <stdio.h>
#include <string.h>

// In bytes of a report. With the live ranges and the plots on top, one stays well under 20 MB.
enum { BUDGET = 10 << 20, RANGE_WEIGHT = 24, BLOCK_WEIGHT = 200, MAX_NAME = 96 };

// Cuts a long name between two UTF-8 characters.
static size_t kept_length(const char *name) {
    size_t length = name ? strnlen(name, MAX_NAME) : 0;
    while (length && ((unsigned char)name[length] & 0xc0) == 0x80)
        length--;
    return length;
}

bool spans_add_range(span_store *store, const churn_range_info *range, unsigned flags, span_life life) {
    size_t length = kept_length(range->name);
    if (!array_reserve(&store->ranges, 1) || !array_reserve(&store->names, length)) return false;
    *array_next(&store->ranges) = (range_span){
        .life = life,
        .offset = range->offset,
        .size = range->size,
        .site = range->site,
        .block = range->block,
        .flags = (uint8_t)flags,
        .name_length = (uint8_t)length,
    };
    if (length) memcpy(store->names.items + store->names.count, range->name, length);
    store->names.count += length;
    return true;
}

bool spans_add_block(span_store *store, const churn_block_info *block, uint64_t now) {
    block_span span = {.life.born = now, .info = *block, .custom_pool = block->pool_name};
    span.info.pool_name = NULL;
    if (block->pool_name) snprintf(span.pool_name, sizeof span.pool_name, "%s", block->pool_name);
    return array_push(&store->blocks, span);
}

static int compare_block(const void *key, const void *item) {
    uint32_t id = *(const uint32_t *)key, other = ((const block_span *)item)->info.id;
    return (id > other) - (id < other);
}

void spans_end_block(span_store *store, uint32_t id, uint64_t now) {
    if (!store->blocks.count) return;
    block_span *span = bsearch(&id, store->blocks.items, store->blocks.count, sizeof *span, compare_block);
    if (!span) return;
    span->life.died = now;
    store->dead_blocks++;
}

static void drop_unseen_ranges(span_store *store) {
    size_t kept = 0, name_from = 0, name_to = 0;
    for (size_t i = 0; i < store->ranges.count; i++) {
        range_span span = store->ranges.items[i];
        if (span_is_seen(span.life, store->stride)) {
            store->ranges.items[kept++] = span;
            if (span.name_length)
                memmove(store->names.items + name_to, store->names.items + name_from, span.name_length);
            name_to += span.name_length;
        }
        name_from += span.name_length;
    }
    store->ranges.count = kept;
    store->names.count = name_to;
}

static void drop_unseen_blocks(span_store *store) {
    size_t kept = 0;
    for (size_t i = 0; i < store->blocks.count; i++)
        if (span_is_seen(store->blocks.items[i].life, store->stride))
            store->blocks.items[kept++] = store->blocks.items[i];
    store->dead_blocks -= store->blocks.count - kept;
    store->blocks.count = kept;
}

void spans_drop_unseen(span_store *store) {
    drop_unseen_ranges(store);
    drop_unseen_blocks(store);
}

static size_t weight(const span_store *store) {
    return store->ranges.count * RANGE_WEIGHT + store->names.count + store->dead_blocks * BLOCK_WEIGHT;
}

void spans_keep_in_budget(span_store *store) {
    if (weight(store) <= BUDGET) return;
    spans_drop_unseen(store);
    // Thinning to well below the budget spreads the cost of these walks over many additions.
    while (weight(store) > BUDGET - BUDGET / 4) {
        store->stride *= 2;
        spans_drop_unseen(store);
    }
}

void spans_free(span_store *store) {
    array_free(&store->ranges);
    array_free(&store->names);
    array_free(&store->blocks);
}

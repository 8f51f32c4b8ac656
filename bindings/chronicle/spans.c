#include "spans.h"

#include <string.h>

// Estimates, in bytes of a report. With the live ranges and the plots on top, it stays well under 20 MB.
enum { BUDGET = 10 << 20, BYTES_PER_RANGE = 24, BYTES_PER_BLOCK = 200 };

size_t spans_copy_name(char *out, size_t capacity, const char *name) {
    static const unsigned char ellipsis[] = {0xe2, 0x80, 0xa6};
    size_t length = name ? strlen(name) : 0, marked = length > capacity ? sizeof ellipsis : 0;
    if (!length) return 0;
    size_t skipped = marked ? length - (capacity - marked) : 0;
    while (skipped && ((unsigned char)name[skipped] & 0xc0) == 0x80)
        skipped++;
    memcpy(out, ellipsis, marked);
    memcpy(out + marked, name + skipped, length - skipped);
    return marked + length - skipped;
}

range_span spans_describe_range(const churn_range_info *range, unsigned flags, lifetime life) {
    range_span span = {
        .life = life,
        .offset = range->offset,
        .size = range->size,
        .site = range->site,
        .block = range->block,
        .flags = (uint8_t)flags,
    };
    span.name_length = (uint8_t)spans_copy_name(span.name, sizeof span.name, range->name);
    return span;
}

bool spans_add_range(span_store *store, const churn_range_info *range, unsigned flags, lifetime life) {
    range_span span = spans_describe_range(range, flags, life);
    store->name_bytes += span.name_length;
    return array_push(&store->ranges, span);
}

bool spans_add_block(span_store *store, const churn_block_info *block, uint64_t now) {
    block_span span = {.life.born = now, .info = *block, .custom_pool = block->pool_name};
    span.info.pool_name = NULL;
    spans_copy_name(span.pool_name, sizeof span.pool_name - 1, block->pool_name);
    return array_push(&store->blocks, span);
}

static int compare_block(const void *key, const void *item) {
    uint32_t id = *(const uint32_t *)key, other = ((const block_span *)item)->info.id;
    return (id > other) - (id < other);
}

block_span *spans_find_block(const span_store *store, uint32_t id) {
    return bsearch(&id, store->blocks.items, store->blocks.count, sizeof(block_span), compare_block);
}

void spans_drop_hidden(span_store *store, const sample_store *samples) {
    size_t kept = 0;
    for (size_t i = 0; i < store->ranges.count; i++) {
        if (samples_map_shows(samples, store->ranges.items[i].life))
            store->ranges.items[kept++] = store->ranges.items[i];
        else
            store->name_bytes -= store->ranges.items[i].name_length;
    }
    store->ranges.count = kept;

    kept = 0;
    for (size_t i = 0; i < store->blocks.count; i++)
        if (samples_map_shows(samples, store->blocks.items[i].life))
            store->blocks.items[kept++] = store->blocks.items[i];
    store->freed_blocks -= store->blocks.count - kept;
    store->blocks.count = kept;
}

static size_t report_bytes(const span_store *store) {
    return store->ranges.count * BYTES_PER_RANGE + store->name_bytes + store->freed_blocks * BYTES_PER_BLOCK;
}

void spans_keep_in_budget(span_store *store, sample_store *samples) {
    if (report_bytes(store) <= BUDGET) return;
    spans_drop_hidden(store, samples);
    // Going well below the budget means that many spans are added before the next of these walks.
    while (report_bytes(store) > BUDGET - BUDGET / 4) {
        samples_thin_map(samples);
        spans_drop_hidden(store, samples);
    }
}

void spans_free(span_store *store) {
    array_free(&store->ranges);
    array_free(&store->blocks);
}

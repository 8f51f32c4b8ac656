#include "strays.h"

#include "compare.h"
#include "report.h"

// A block's places are compared at each submission that uses the block, so only its latest are watched, and
// only their first bytes.
enum { MAX_VACATED = 16, MAX_VACATED_BYTES = 16 << 10 };

static byte_range tail_of(const resource_record *resource) {
    uint64_t end = range_of_plane(resource->planes).end;
    return (byte_range){end, end + resource->watch.tail_size};
}

void watch_tail(resource_record *resource) {
    block_record *block = resource->planes[0].block;
    if (resource->is_opaque || !is_watched(block)) return;
    byte_range tail = tail_of(resource);
    tail.end = min_u64(tail.begin + TAIL_BYTES, block->size);
    if (!has_bytes(tail)) return;
    const range_node *next = churn_range_tree_next(&block->bound, NULL, tail.begin, tail.end);
    if (next) tail.end = next->offset;
    if (!has_bytes(tail) || gpu_may_write(block, tail)) return;
    resource->watch.tail_size = (uint8_t)size_of(tail);
    memcpy(resource->watch.tail, peek(&block->watch.view, tail) + tail.begin, size_of(tail));
}

static bool report_if_found(race_kind kind, block_record *block, const resource_record *resource,
                            cpu_write found) {
    if (!has_bytes(found.range)) return false;
    begin_report(kind, resource, bytes_written(block, found, UINT64_MAX));
    send_report();
    return true;
}

void check_tail(resource_record *resource) {
    block_record *block = resource->planes[0].block;
    if (!resource->watch.tail_size || !block || !is_watched(block)) return;
    cpu_write found = find_cpu_write(block, tail_of(resource), resource->watch.tail);
    if (report_if_found(RACE_PAST_END, block, resource, found)) resource->watch.tail_size = 0;
}

static void forget_place(block_record *block, size_t index) {
    vacated_place *place = &block->watch.vacated.items[index];
    release_resource(place->resource);
    free_snapshot(&place->contents);
    memmove(place, place + 1, (--block->watch.vacated.count - index) * sizeof *place);
}

void watch_vacated(block_record *block, resource_record *resource) {
    if (resource->is_opaque || !is_watched(block)) return;
    byte_range bytes = range_of_plane(resource->planes);
    bytes = overlap(bytes, (byte_range){0, min_u64(bytes.begin + MAX_VACATED_BYTES, block->size)});
    if (!has_bytes(bytes) || churn_range_tree_next(&block->bound, NULL, bytes.begin, bytes.end) ||
        gpu_may_write(block, bytes))
        return;
    if (block->watch.vacated.count == MAX_VACATED) forget_place(block, 0);
    resource->watch.references++;
    append(&block->watch.vacated,
           (vacated_place){resource, take_snapshot(block, copy_of_ranges(ONLY(bytes)))});
}

void check_vacated(block_record *block) {
    for (size_t i = block->watch.vacated.count; is_watched(block) && i--;) {
        const vacated_place *place = &block->watch.vacated.items[i];
        cpu_write found = find_write_since(block, &place->contents, 0);
        if (report_if_found(RACE_WHERE_IT_WAS, block, place->resource, found)) forget_place(block, i);
    }
}

void stop_watching_free_bytes(block_record *block, byte_range range) {
    for (size_t i = block->watch.vacated.count; i--;)
        if (meets(&block->watch.vacated.items[i].contents.ranges, range)) forget_place(block, i);
    if (!is_watched(block)) return;
    FOR_EACH_RANGE_NODE(node, &block->bound, range.begin - min_u64(range.begin, TAIL_BYTES), range.end) {
        resource_record *neighbour = resource_at(node);
        byte_range tail = tail_of(neighbour);
        if (has_bytes(overlap(tail, range)))
            neighbour->watch.tail_size = (uint8_t)size_of((byte_range){tail.begin, range.begin});
    }
}

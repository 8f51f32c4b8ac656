#include "compare.h"

static uint64_t held_bytes;

snapshot take_snapshot(block_record *block, range_set ranges) {
    uint64_t size = count_bytes(&ranges, ALL_BYTES);
    if (!size) return (snapshot){.ranges = ranges};
    snapshot copy = {ranges, malloc(size)};
    need(copy.bytes);
    held_bytes += size;
    char *next = copy.bytes;
    FOR_EACH(const byte_range, each, ranges)
        next = mempcpy(next, peek(&block->watch.view, *each) + each->begin, size_of(*each));
    return copy;
}

void update_snapshot(block_record *block, snapshot *copy, const range_set *changed) {
    range_set renewed = common_ranges(&copy->ranges, changed);
    const byte_range *holder = copy->ranges.items;
    char *bytes = copy->bytes;
    FOR_EACH(const byte_range, each, renewed) {
        for (; holder->end < each->end; holder++)
            bytes += size_of(*holder);
        memcpy(bytes + (each->begin - holder->begin), peek(&block->watch.view, *each) + each->begin,
               size_of(*each));
    }
    array_free(&renewed);
}

void free_snapshot(snapshot *copy) {
    held_bytes -= count_bytes(&copy->ranges, ALL_BYTES);
    array_free(&copy->ranges);
    free(copy->bytes);
    copy->bytes = NULL;
}

uint64_t bytes_in_snapshots(void) {
    return held_bytes;
}

const char *copy_of_byte(const snapshot *copy, uint64_t offset) {
    if (!has_bytes(range_at(&copy->ranges, offset))) return NULL;
    return copy->bytes + count_bytes(&copy->ranges, (byte_range){0, offset});
}

// Gives `size` if there is none.
static uint64_t first_difference(const char *a, const char *b, uint64_t size) {
    enum { STRETCH = 1024 };
    for (uint64_t start = 0; start < size; start += STRETCH) {
        uint64_t end = min_u64(start + STRETCH, size);
        if (memcmp(a + start, b + start, end - start) == 0) continue;
        for (uint64_t i = start; i < end; i++)
            if (a[i] != b[i]) return i;
    }
    return size;
}

cpu_write find_cpu_write(block_record *block, byte_range range, const char *old) {
    const char *memory = peek(&block->watch.view, range);
    for (uint64_t at = range.begin; at < range.end;) {
        at += first_difference(memory + at, old + (at - range.begin), range.end - at);
        if (at == range.end) break;
        uint64_t excused_until = end_of_gpu_writes(block, at);
        if (!excused_until) return (cpu_write){{at, range.end}, old + (at - range.begin)};
        at = excused_until;
    }
    return (cpu_write){0};
}

cpu_write find_write_since(block_record *block, const snapshot *copy, uint64_t from) {
    const char *old = copy->bytes;
    FOR_EACH(const byte_range, each, copy->ranges) {
        byte_range rest = overlap(*each, (byte_range){from, UINT64_MAX});
        old += size_of(*each);
        if (!has_bytes(rest)) continue;
        cpu_write found = find_cpu_write(block, rest, old - size_of(rest));
        if (has_bytes(found.range)) return found;
    }
    return (cpu_write){0};
}

byte_range bytes_written(block_record *block, cpu_write found, uint64_t limit) {
    enum { LONGEST_GAP = 64 };
    byte_range compared = overlap(found.range, (byte_range){0, limit});
    const char *memory = peek(&block->watch.view, compared) + compared.begin;
    uint64_t size = 1;
    for (uint64_t i = 1; i < size_of(compared) && i < size + LONGEST_GAP; i++)
        if (memory[i] != found.old[i]) size = i + 1;
    return (byte_range){compared.begin, compared.begin + size};
}

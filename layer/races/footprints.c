#include "footprints.h"

// A work's rows and indices are followed one by one up to this many. Any further ones count as possible.
enum { MAX_ROWS = 1 << 20 };

// Goes through a work's accesses in order.
typedef struct {
    uint64_t rows_left;
    const work_access *indices; // the latest
    enum { UNREAD, READ, UNREADABLE } state;
    range_set vertices; // that those indices name
} walk;

static bool take_rows(walk *through, uint64_t count) {
    if (count > through->rows_left) return false;
    through->rows_left -= count;
    return true;
}

// ---- Indices ----

static uint32_t index_at(const char *indices, uint64_t place, uint32_t size) {
    return size == 4   ? ((const uint32_t *)indices)[place]
           : size == 2 ? ((const uint16_t *)indices)[place]
                       : ((const uint8_t *)indices)[place];
}

// A mesh names each vertex several times and in no order, so its vertices are first marked in a bitmap. The
// highest index may restart a strip, and is left out.
static void gather_vertices(range_set *out, const char *indices, uint64_t count, uint32_t size) {
    uint32_t restart = UINT32_MAX >> (32 - 8 * size);
    uint64_t lowest = UINT32_MAX, highest = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t index = index_at(indices, i, size);
        if (index == restart) continue;
        lowest = min_u64(lowest, index);
        highest = max_u64(highest, index);
    }
    bool is_dense = count > 16 && highest - lowest < 8 * count;
    uint64_t span = is_dense ? highest - lowest + 1 : 0;
    bool *is_named = is_dense ? need_zeroed(span) : NULL;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t index = index_at(indices, i, size);
        if (index == restart) continue;
        if (index - lowest < span) {
            is_named[index - lowest] = true;
        } else {
            gather_range(out, (byte_range){index, index + 1});
        }
    }
    for (uint64_t i = 0; i < span; i++)
        if (is_named[i]) gather_range(out, (byte_range){lowest + i, lowest + i + 1});
    free(is_named);
    sort_ranges(out);
}

static bool read_indices(walk *through) {
    if (through->state != UNREAD) return through->state == READ;
    through->state = UNREADABLE;
    const work_access *indices = through->indices;
    block_record *block = indices && indices->footprint ? indices->footprint->block : NULL;
    if (!block || !is_watched(block)) return false;
    byte_range bytes = span_of(indices);
    uint64_t count = size_of(bytes) / indices->step.stride;
    if (gpu_may_write(block, bytes) || !take_rows(through, count)) return false;
    through->vertices.count = 0;
    gather_vertices(&through->vertices, peek(&block->watch.view, bytes) + bytes.begin, count,
                    indices->step.stride);
    through->state = READ;
    return true;
}

// ---- Rows ----

static bool gather_rows(walk *through, const work_access *access, byte_range rows, range_set *out) {
    if (size_of(rows) == 1 || access->step.stride <= access->step.size) {
        byte_range first = row_of(access, rows.begin), last = row_of(access, rows.end - 1);
        if (has_bytes(first))
            gather_range(out, (byte_range){first.begin, has_bytes(last) ? last.end : span_of(access).end});
        return true;
    }
    if (!take_rows(through, size_of(rows))) return false;
    for (uint64_t row = rows.begin; row < rows.end; row++)
        gather_range(out, row_of(access, row));
    return true;
}

// False if the bytes of the access are not certain after all.
static bool gather_certain(walk *through, const work_access *access, range_set *out) {
    if (access->step.certainty != CERTAIN_BYTES) return false;
    if (access->step.kind != STEP_BY_INDEX)
        return !access->step.count || gather_rows(through, access, (byte_range){0, access->step.count}, out);
    if (!is_watched(access->footprint->block) || !read_indices(through)) return false;
    bool is_whole = true;
    FOR_EACH(const byte_range, rows, through->vertices)
        is_whole &= gather_rows(through, access, *rows, out);
    return is_whole;
}

// Whether the access has bytes in a block, and is not released.
static bool step_to(walk *through, const work *pending, const work_access *access) {
    if (access->step.kind == STEP_INDICES) {
        through->indices = access;
        through->state = UNREAD;
    }
    return access >= pending->accesses.items + pending->released && access->footprint &&
           access->footprint->block;
}

void measure_footprints(work *pending) {
    walk through = {.rows_left = MAX_ROWS};
    FOR_EACH(const work_access, access, pending->accesses) {
        if (!step_to(&through, pending, access)) continue;
        footprint *place = access->footprint;
        if (!gather_certain(&through, access, access->step.writes ? &place->writes : &place->reads) &&
            !access->step.writes)
            gather_range(&place->possible_reads, span_of(access));
    }
    array_free(&through.vertices);
    FOR_EACH_POINTER(footprint, each, pending->footprints) {
        sort_ranges(&each->reads);
        sort_ranges(&each->writes);
        sort_ranges(&each->possible_reads);
    }
}

// The program may have overwritten a draw's indices too. Then the first access whose span has the byte is
// named.
found_access find_access(const footprint *place, uint64_t offset, access_class wanted) {
    found_access found = {0};
    walk through = {.rows_left = MAX_ROWS};
    range_set bytes = {0};
    FOR_EACH(const work_access, access, place->work->accesses) {
        if (!step_to(&through, place->work, access) || access->footprint != place ||
            access->step.writes != (wanted == CERTAIN_WRITE) ||
            (wanted != ANY_READ && access->step.certainty != CERTAIN_BYTES))
            continue;
        byte_range span = span_of(access);
        if (offset < span.begin || offset >= span.end) continue;
        if (!found.access) found = (found_access){access, span};
        bytes.count = 0;
        if (wanted == ANY_READ) break;
        gather_certain(&through, access, &bytes);
        sort_ranges(&bytes);
        if (!has_bytes(range_at(&bytes, offset))) continue;
        found = (found_access){access, range_at(&bytes, offset)};
        break;
    }
    array_free(&bytes);
    array_free(&through.vertices);
    return found;
}

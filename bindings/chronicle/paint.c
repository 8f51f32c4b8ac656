#include "paint.h"

#include "base/math.h"

// A range of fewer cells would be lost behind its own outline.
enum { MIN_OUTLINED_WIDTH = 5 };

static uint64_t first_cell(const cell_row *row, uint64_t offset) {
    return offset * row->width / row->size;
}

static uint64_t last_cell(const cell_row *row, uint64_t end) {
    return (end * row->width - 1) / row->size;
}

static uint64_t cell_offset(const cell_row *row, uint64_t index) {
    return divide_up(index * row->size, row->width);
}

static void fill_cell(cell_row *row, uint64_t index, uint64_t bytes, uint64_t capacity, unsigned flags) {
    cell *target = &row->cells[index];
    if (index != row->latest_cell) row->latest_bytes = row->latest_largest_part = 0;
    row->latest_cell = index;
    row->latest_bytes += bytes;
    if (bytes >= row->latest_largest_part) target->main_flags = (uint8_t)flags;
    row->latest_largest_part = max_u64(row->latest_largest_part, bytes);
    bool full = row->latest_bytes >= capacity;
    target->fill = (uint8_t)(full ? CELL_FULL : 1 + row->latest_bytes * (CELL_FULL - 1) / capacity);
}

// Fills the bytes from `start` to `end`, which no earlier range has covered.
static void fill_cells(cell_row *row, uint64_t start, uint64_t end, unsigned flags) {
    for (uint64_t index = first_cell(row, start); index <= last_cell(row, end); index++) {
        uint64_t from = cell_offset(row, index), to = cell_offset(row, index + 1);
        uint64_t part_start = max_u64(from, start), part_end = min_u64(to, end);
        fill_cell(row, index, part_end > part_start ? part_end - part_start : 0, to - from, flags);
    }
}

static void mark_cells(cell_row *row, uint64_t offset, uint64_t end, unsigned flags) {
    uint64_t first = first_cell(row, offset), last = last_cell(row, end);
    bool aliased = !(flags & SPAN_HEAP) && offset < row->resource_end;
    for (uint64_t index = first; index <= last; index++) {
        cell *target = &row->cells[index];
        target->all_flags |= (uint8_t)flags;
        // A resource is drawn over the heap that it is placed in.
        if (target->main_flags & SPAN_HEAP) target->main_flags = (uint8_t)flags;
        if (aliased && index <= last_cell(row, row->resource_end)) target->marks |= CELL_ALIASED;
    }
    if (last - first + 1 < MIN_OUTLINED_WIDTH) return;
    row->cells[first].marks |= CELL_RANGE_START;
    row->cells[last].marks |= CELL_RANGE_END;
}

void paint_range(cell_row *row, uint64_t offset, uint64_t size, unsigned flags) {
    uint64_t end = offset + size;
    if (!row->width) return;
    mark_cells(row, offset, end, flags);
    if (end > row->covered) fill_cells(row, max_u64(offset, row->covered), end, flags);
    row->covered = max_u64(row->covered, end);
    if (!(flags & SPAN_HEAP)) row->resource_end = max_u64(row->resource_end, end);
}

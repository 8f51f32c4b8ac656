#include "garbage.h"

#include "../races/watch.h"

enum { WORD = sizeof(uint64_t) };

uint64_t garbage_at(uint64_t offset) {
    uint64_t mixed = (offset / WORD + link_driver()->seed + 1) * 0x9E3779B97F4A7C15U;
    return (mixed ^ mixed >> 29) | 0x7C017C017C017C01U;
}

static bool may_fill(const block_record *block) {
    enum { ZERO_INITIALIZE_BIT = 8 };
    return block && block->watch.view.driver_pointer && !block->watch.is_shared &&
           !(block->allocate_flags & ZERO_INITIALIZE_BIT);
}

// The bytes of the range that no resource holds, other than through `own`.
static range_set free_bytes(block_record *block, byte_range range, const plane_record *own) {
    range_set bytes = copy_of_ranges(ONLY(range)), held = {0};
    FOR_EACH_RANGE_NODE(node, &block->bound, range.begin, range.end) {
        if (!own || node != &own->in_block) gather_range(&held, (byte_range){node->offset, node->end});
    }
    remove_ranges(&bytes, &held);
    array_free(&held);
    return bytes;
}

static void write_garbage(char *memory, byte_range range) {
    for (uint64_t at = range.begin, size; at < range.end; at += size) {
        uint64_t word = garbage_at(at);
        size = min_u64(WORD - at % WORD, range.end - at);
        if (size == WORD) {
            memcpy(memory + at, &word, WORD);
        } else {
            memcpy(memory + at, (const char *)&word + at % WORD, size);
        }
    }
}

// A word that is no longer the garbage was written by the program, and stays.
static void clear_garbage(char *memory, byte_range range) {
    for (uint64_t at = align_up(range.begin, WORD); at + WORD <= range.end; at += WORD) {
        uint64_t word = garbage_at(at);
        if (memcmp(memory + at, &word, WORD) == 0) memset(memory + at, 0, WORD);
    }
}

// It frees the set.
static void rewrite(block_record *block, range_set bytes, void (*write)(char *, byte_range)) {
    FOR_EACH(const byte_range, each, bytes)
        write(poke(&block->watch.view), *each);
    note_layer_write(block, &bytes);
    array_free(&bytes);
}

void fill_new_block(block_record *block) {
    block_view *view = &block->watch.view;
    if (link_driver()->fill == FILL_NOTHING || !may_fill(block) || view->is_zeroed) return;
    memset(view->driver_pointer, 0, block->real_size);
    view->is_zeroed = true;
}

void fill_at_first_map(block_record *block) {
    if (is_dirty() && may_fill(block))
        rewrite(block, free_bytes(block, (byte_range){0, block->real_size}, NULL), write_garbage);
}

void fill_at_bind(block_record *block, resource_record *resource, byte_range range) {
    range.end = min_u64(range.end, block->real_size);
    if (!is_dirty() || !may_fill(block) || !has_bytes(range)) return;
    bool gets_garbage = is_chosen(resource, 0);
    if (gets_garbage) expose(resource, EXPOSED_TO_GARBAGE, (submission_id){0});
    if (gets_garbage != block->watch.is_mapped)
        rewrite(block, free_bytes(block, range, NULL), gets_garbage ? write_garbage : clear_garbage);
}

void spoil_resource(const resource_record *resource) {
    for (const plane_record *plane = resource->planes; plane < resource->planes + resource->plane_count;
         plane++) {
        if (!may_fill(plane->block)) continue;
        byte_range range = overlap(range_of_plane(plane), (byte_range){0, plane->block->real_size});
        rewrite(plane->block, free_bytes(plane->block, range, plane), write_garbage);
    }
}

#include "garbage.h"

#include "../races/watch.h"

enum { WORD = sizeof(uint64_t) };

// Garbage in a live resource counts as submission 0, and what it leaves as 1, so a search can tell them
// apart.
enum { AFTER_ITS_END = 1 };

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

static void write_garbage(block_record *block, char *memory, byte_range range) {
    (void)block;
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

// The layer tells garbage from what the program wrote in pieces of 4 bytes, or less at the ends of a range.
#define FOR_EACH_PIECE(at, size, range)                                                                      \
    for (uint64_t at = (range).begin, size; ((size) = min_u64(4 - (at) % 4, (range).end - (at)));            \
         (at) += (size))

static bool is_garbage(const char *memory, uint64_t at, uint64_t size) {
    uint64_t word = garbage_at(at);
    return memcmp(memory + at, (const char *)&word + at % WORD, size) == 0;
}

// A piece that is no longer the garbage was written by the program, and stays.
static void clear_garbage(block_record *block, char *memory, byte_range range) {
    static const char zeros[WORD];
    FOR_EACH_PIECE(at, size, range) {
        if (is_garbage(memory, at, size)) memcpy(memory + at, block->left ? block->left + at : zeros, size);
    }
}

static void spoil_what_was_left(block_record *block, char *memory, byte_range range) {
    FOR_EACH_PIECE(at, size, range) {
        if (memcmp(memory + at, block->left + at, size) == 0)
            write_garbage(block, memory, (byte_range){at, at + size});
    }
}

static void remember_left(block_record *block, const range_set *bytes) {
    const char *memory = poke(&block->watch.view);
    if (!block->left) block->left = need_zeroed(block->real_size);
    FOR_EACH(const byte_range, each, *bytes) {
        FOR_EACH_PIECE(at, size, *each) {
            if (!is_garbage(memory, at, size)) memcpy(block->left + at, memory + at, size);
        }
    }
}

// It frees the set.
static void rewrite(block_record *block, range_set bytes, void (*write)(block_record *, char *, byte_range)) {
    FOR_EACH(const byte_range, each, bytes)
        write(block, poke(&block->watch.view), *each);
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
    if (gets_garbage && !block->watch.is_mapped) {
        rewrite(block, free_bytes(block, range, NULL), write_garbage);
    } else if (gets_garbage) {
        rewrite(block, common_ranges(&block->unspoiled, ONLY(range)), spoil_what_was_left);
    } else if (block->watch.is_mapped || block->left) {
        rewrite(block, free_bytes(block, range, NULL), clear_garbage);
    }
    remove_ranges(&block->unspoiled, ONLY(range));
}

static range_set bytes_of_its_own(const plane_record *plane) {
    byte_range range = overlap(range_of_plane(plane), (byte_range){0, plane->block->real_size});
    return free_bytes(plane->block, range, plane);
}

void spoil_resource(const resource_record *resource) {
    for (const plane_record *plane = resource->planes; plane < resource->planes + resource->plane_count;
         plane++) {
        if (may_fill(plane->block)) rewrite(plane->block, bytes_of_its_own(plane), write_garbage);
    }
}

void fill_at_end(resource_record *resource) {
    if (!is_dirty() || !(resource->is_addressed || is_watched(resource->planes[0].block))) return;
    bool is_spared = resource->is_addressed && !is_chosen(resource, AFTER_ITS_END);
    for (const plane_record *plane = resource->planes; plane < resource->planes + resource->plane_count;
         plane++) {
        if (!link_driver()->is_searching || !may_fill(plane->block)) continue;
        range_set bytes = bytes_of_its_own(plane);
        remember_left(plane->block, &bytes);
        if (is_spared) add_ranges(&plane->block->unspoiled, &bytes);
        array_free(&bytes);
    }
    if (is_spared) return;
    if (resource->is_addressed)
        expose(resource, EXPOSED_AFTER_ITS_END, (submission_id){.number = AFTER_ITS_END});
    spoil_resource(resource);
}

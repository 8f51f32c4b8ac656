// Each block is cut into equal cells, each of which remembers a node. The space knows nothing of them, so one
// is checked before it is trusted.
#include "planner/internal.h"

#include <string.h>

enum { RANGES_FOR_EACH_CELL = 2 };

bool churn_landmarks_build(plan_landmarks *landmarks, const churn_space *space, const block_survey *surveys) {
    landmarks->blocks.count = landmarks->cells.count = 0;
    if (!array_reserve(&landmarks->blocks, space->blocks.count)) return false;
    landmark_block *blocks = landmarks->blocks.items;
    size_t cells = 1; // the first takes the spare nodes
    for (size_t i = 0; i < space->blocks.count; i++) {
        uint64_t size = space->blocks.items[i].size;
        uint64_t cell_size = size / (surveys[i].nodes / RANGES_FOR_EACH_CELL + 1);
        uint8_t shift = (uint8_t)(63 - __builtin_clzll(cell_size | 1));
        blocks[i] = (landmark_block){(uint32_t)cells, (uint32_t)(size >> shift) + 1, shift};
        cells += blocks[i].count;
    }
    if (!array_reserve(&landmarks->cells, cells)) return false;
    memset(landmarks->cells.items, 0, cells * sizeof *landmarks->cells.items);
    for (space_range id = 1; id < space->nodes.count; id++) {
        const space_node *node = &space->nodes.items[id];
        const landmark_block *block = &blocks[node->block];
        uint64_t live = -(uint64_t)(node->flags & NODE_LIVE ? 1 : 0);
        landmarks->cells.items[(block->first + (node->end >> block->shift)) & live] = id;
    }
    return true;
}

void churn_landmarks_free(plan_landmarks *landmarks) {
    array_free(&landmarks->blocks);
    array_free(&landmarks->cells);
}

space_range churn_landmarks_find(plan_landmarks *landmarks, const churn_space *space, space_block block,
                                 uint64_t offset) {
    if (!space->blocks.items[block].size) return 0;
    const landmark_block *grid = &landmarks->blocks.items[block];
    space_range *cells = &landmarks->cells.items[grid->first], near = space->blocks.items[block].head;
    uint64_t target = (uint64_t)(landmark_at(landmarks, block, offset) - cells);
    for (uint64_t cell = target + 1; cell--;) {
        const space_node *node = &space->nodes.items[cells[cell]];
        // One that a search left here may have ended well before the cell, but not after the next.
        if (node->flags & NODE_LIVE && node->block == block && node->end >> grid->shift <= cell + 1 &&
            (node->limit >> grid->shift) + 1 >= cell) {
            near = cells[cell];
            break;
        }
        cells[cell] = 0;
    }
    space_range found = churn_space_seek(space, near, offset);
    const space_node *node = &space->nodes.items[found];
    cells[target] = node->end >> grid->shift <= target + 1 ? found : node->prev;
    return found;
}

// DXVK and vkd3d-proton bind one buffer over each block, and then place images within it. Such a buffer is a
// *container*, and takes no bytes of its own.
//
// A buffer that spans its block and is alone there is an ordinary resource, so that no memory in use is
// hidden. That is decided a little late, or each block would look full just before its first image and after
// its last: for a new buffer at the next message, and for a container that was left alone at the next frame
// or block.
#include "mirror/mirror.h"

#define FOR_EACH_NODE(each, tree)                                                                            \
    for (tree_node *each = churn_tree_above(tree, 0); each; (each) = churn_tree_above(tree, (each)->key))

static mirrored_resource *buffer_of(tree_node *node) {
    return CONTAINER_OF(node, mirrored_resource, as_spanning);
}

static bool place_buffer(churn_mirror *mirror, mirrored_resource *buffer) {
    ledger_block *block = buffer->bound_to->block;
    ledger_range wanted = {.node.end = block->size,
                           .block = block,
                           .holder.label = &buffer->name.shown,
                           .alignment = buffer->alignment};
    return buffer->range || churn_mirror_place(mirror, buffer, &wanted, block->range_count > 0);
}

bool churn_mirror_decide(churn_mirror *mirror) {
    mirrored_resource *buffer = mirror->undecided;
    mirror->undecided = NULL;
    return !buffer || place_buffer(mirror, buffer);
}

bool churn_mirror_add_spanning(churn_mirror *mirror, mirrored_resource *buffer) {
    mirrored_block *block = buffer->bound_to;
    churn_tree_insert(&block->spanning_buffers, &buffer->as_spanning);
    if (block->other_resources) {
        mirror->totals.containers++;
        return true;
    }
    bool succeeded = churn_mirror_decide(mirror);
    mirror->undecided = buffer;
    return succeeded;
}

void churn_mirror_make_containers(churn_mirror *mirror, const mirrored_block *block) {
    if (block->other_resources) return;
    FOR_EACH_NODE(node, block->spanning_buffers) {
        mirrored_resource *buffer = buffer_of(node);
        mirror->totals.containers += buffer->range || buffer == mirror->undecided;
        if (buffer->range) churn_mirror_unplace(mirror, buffer);
    }
    mirror->undecided = NULL;
}

bool churn_mirror_place_lone_containers(churn_mirror *mirror, mirrored_process *process) {
    if (!process->has_lone_container) return true;
    process->has_lone_container = false;
    FOR_EACH_NODE(by_key, process->blocks) {
        const mirrored_block *block = CONTAINER_OF(by_key, mirrored_block, by_key);
        if (block->other_resources) continue;
        FOR_EACH_NODE(node, block->spanning_buffers) {
            if (!place_buffer(mirror, buffer_of(node))) return false;
        }
    }
    return true;
}

void churn_mirror_destroy_containers(churn_mirror *mirror, mirrored_block *block) {
    uint64_t key = 0;
    for (tree_node *next; (next = churn_tree_above(block->spanning_buffers, key));) {
        key = next->key;
        if (!buffer_of(next)->range) churn_mirror_destroy(mirror, buffer_of(next));
    }
}

#include "objects.h"

tree_node *layer_instances, *layer_devices;
static _Atomic uint64_t removals;

void add_record(tree_node **tree, tree_node *record) {
    layer_lock();
    churn_tree_insert(tree, record);
    layer_unlock();
}

void remove_record(tree_node **tree, tree_node *record) {
    layer_lock();
    churn_tree_remove(tree, record);
    removals++;
    layer_unlock();
}

static tree_node *find_dispatchable(tree_node *const *tree, const void *handle) {
    layer_lock();
    tree_node *found = churn_tree_find(*tree, dispatch_key(handle));
    layer_unlock();
    return found;
}

// Each record starts with its tree node, so the casts below are valid, for NULL too.

instance_record *instance_of(const void *handle) {
    return (instance_record *)find_dispatchable(&layer_instances, handle);
}

// Every hook calls this first. To avoid the lock, each thread caches the last device that it found, until any
// record is removed.
device_record *device_of(const void *handle) {
    static _Thread_local struct {
        uint64_t key, removals;
        device_record *device;
    } last;
    if (last.key == dispatch_key(handle) && last.removals == removals) return last.device;
    last.removals = removals;
    last.key = dispatch_key(handle);
    return last.device = (device_record *)find_dispatchable(&layer_devices, handle);
}

void post_note(const char *note) {
    layer_lock();
    link_post((message){.type = MESSAGE_NOTE}, note);
    layer_unlock();
}

block_record *find_block(const device_record *device, VkDeviceMemory memory) {
    return (block_record *)churn_tree_find(device->blocks, (uint64_t)memory);
}

resource_record *find_resource(const device_record *device, bool is_image, uint64_t handle) {
    return table_find(is_image ? &device->images : &device->buffers, handle);
}

uint64_t take_keys(uint64_t count) {
    static uint64_t last;
    last += count;
    return last - count + 1;
}

// Recording the commands that use a pipeline: reading and writing through a set, and rendering.
#include "commands/list.h"
#include "commands/transfer.h"
#include "gpu/pattern.h"
#include "resource/set.h"

static const descriptor_set *find_set(churn_list *list, churn_handle handle, size_t *uses) {
    churn_resources *resources = list->resources;
    const object *found =
        churn_list_check_open(list) ? churn_find(resources, handle, KIND_BIT(CHURN_SET)) : NULL;
    if (!found) return NULL;
    if (list->queue == CHURN_TRANSFER) {
        (void)FAIL(resources, CHURN_UNSUPPORTED,
                   "dev.transfer runs no shaders; use dev.compute or dev.graphics");
        return NULL;
    }
    const descriptor_set *set = (const descriptor_set *)found->detail;
    *uses = 0;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        if (!churn_find_resource(resources, entry->resource) ||
            (entry->view && !churn_find(resources, entry->view, KIND_BIT(CHURN_VIEW))))
            return NULL;
        *uses += entry->mips ? entry->mips : 1;
    }
    return set;
}

static void use_entry(churn_list *list, const set_entry *entry, uint8_t access) {
    const resource *res = entry_resource(&list->resources->objects, entry);
    churn_region range = entry_range(entry);
    if (!is_texture(res) && !range.size) return;
    use *first = churn_list_use_region(list, res, &range, access);
    first->fills = access == CHURN_SHADER_WRITE && churn_is_whole(res, &range);
    for (use *each = first;
         entry->role == CHURN_STORAGE && each < list->recorded.uses.items + list->recorded.uses.count; each++)
        each->layouts = LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
}

bool churn_cmd_read(churn_list *list, churn_handle handle, churn_result **out) {
    size_t uses;
    const descriptor_set *set = find_set(list, handle, &uses);
    *out = set && churn_list_reserve(list, 1, uses, 0)
               ? churn_result_of_values(&list->pool->results, set->count, 0)
               : NULL;
    if (!*out) return false;
    churn_list_add(list, OP_READ, handle)->result = *out;
    (*out)->references++;
    for (size_t i = 0; i < set->count; i++) {
        const set_entry *entry = &set->entries[i];
        (*out)->values[i] = entry->mips ? 0 : churn_checksum_start(entry->size);
        use_entry(list, entry, CHURN_SHADER_READ);
    }
    return true;
}

static bool check_writable(churn_resources *resources, const descriptor_set *set) {
    bool any = false;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        const resource *res = entry_resource(&resources->objects, entry);
        if (entry->role != CHURN_STORAGE) continue;
        any = true;
        if (is_texture(res) && (res->shape.samples > 1 || is_depth_stencil(entry->format) ||
                                !churn_format_can(resources, churn_raw_format(entry->format),
                                                  VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, 0))) {
            return FAIL_ON(resources, &res->object->label, CHURN_UNSUPPORTED,
                           "a shader cannot write the pattern into %s; use cmd:fill",
                           NAME_OF(resources, &res->object->label));
        }
    }
    return any || churn_require_usage(resources, entry_resource(&resources->objects, set->entries),
                                      CHURN_STORAGE, "cmd:write");
}

// Two entries that write the same bytes would race within the one command.
static bool check_disjoint(churn_list *list, const command *cmd) {
    if (cmd->use_count < 2) return true;
    extent *extents = malloc(cmd->use_count * sizeof *extents);
    if (!extents) return NO_MEMORY(list->resources);
    for (uint32_t i = 0; i < cmd->use_count; i++) {
        const use *each = &list->recorded.uses.items[cmd->first_use + i];
        extents[i] = (extent){each->handle, each->begin, each->end, true};
    }
    const extent *collision = churn_find_collision(extents, cmd->use_count);
    const object *twice = collision ? live_object(&list->resources->objects, collision->handle) : NULL;
    free(extents);
    return !twice || FAIL_ON(list->resources, &twice->label, CHURN_OVERLAP,
                             "two entries of this set write the same part of %s",
                             NAME_OF(list->resources, &twice->label));
}

bool churn_cmd_write(churn_list *list, churn_handle handle, uint64_t seed) {
    size_t uses;
    const descriptor_set *set = find_set(list, handle, &uses);
    if (!set || !check_writable(list->resources, set) || !churn_list_reserve(list, 1, uses, 0)) return false;
    command *cmd = churn_list_add(list, OP_WRITE, handle);
    cmd->seed = seed;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++)
        if (entry->role == CHURN_STORAGE) use_entry(list, entry, CHURN_SHADER_WRITE);
    if (check_disjoint(list, cmd)) return true;
    list->recorded.uses.count = cmd->first_use;
    list->recorded.commands.count--;
    return false;
}

bool churn_cmd_render(churn_list *list, churn_handle handle, const churn_region *region,
                      const double clear[4]) {
    churn_resources *resources = list->resources;
    const object *found =
        churn_list_check_open(list) ? churn_find(resources, handle, KIND_BIT(CHURN_TEXTURE)) : NULL;
    if (!found) return false;
    const resource *res = as_resource(found);
    bool depth = is_depth_stencil(res->shape.format);
    if (list->queue != CHURN_GRAPHICS) return FAIL(resources, CHURN_UNSUPPORTED, "only dev.graphics renders");
    if (!churn_require_usage(resources, res, depth ? CHURN_DEPTH_ATTACHMENT : CHURN_COLOR_ATTACHMENT,
                             "cmd:render"))
        return false;
    if (res->shape.type == VK_IMAGE_TYPE_3D)
        return FAIL_ON(resources, &found->label, CHURN_UNSUPPORTED, "a 3D texture cannot be an attachment");
    if (clear && res->shape.format->depth_bits && !(clear[0] >= 0 && clear[0] <= 1))
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "depth is cleared to a value from 0 to 1, not %g",
                    clear[0]);

    churn_region box;
    if (!churn_resolve_box(resources, res, region, &box) || !churn_list_reserve(list, 1, 1, 1)) return false;
    command *cmd = churn_list_add(list, OP_RENDER, handle);
    churn_list_add_region(list, &box);
    cmd->clear.given = clear;
    for (int i = 0; clear && i < 4; i++)
        cmd->clear.values[i] = clear[i];
    churn_list_use_region(list, res, &box, CHURN_ATTACHMENT);
    return true;
}

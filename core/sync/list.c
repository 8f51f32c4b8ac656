#include "device/device.h"

churn_list *churn_list_begin(churn_device *dev, churn_queue queue) {
    churn_list *list = malloc(sizeof *list);
    if (!list) {
        churn_no_memory(dev);
        return NULL;
    }
    *list = (churn_list){.dev = dev, .queue = queue, .next = dev->lists};
    if (dev->lists) dev->lists->previous = list;
    dev->lists = list;
    return list;
}

#define SWAP_ITEMS(a, b, type)                                                                               \
    do {                                                                                                     \
        type *items = (a).items;                                                                             \
        size_t capacity = (a).capacity;                                                                      \
        (a).items = (b).items, (a).capacity = (b).capacity;                                                  \
        (b).items = items, (b).capacity = capacity;                                                          \
    } while (0)

// The device keeps the largest arrays for the next list, which then neither grows nor touches new pages.
static void swap_arrays(churn_list *list) {
    churn_list *spare = &list->dev->spare_list;
    SWAP_ITEMS(list->commands, spare->commands, command);
    SWAP_ITEMS(list->uses, spare->uses, use);
    SWAP_ITEMS(list->regions, spare->regions, churn_region);
}

static void free_arrays(churn_list *list) {
    array_free(&list->commands);
    array_free(&list->uses);
    array_free(&list->regions);
    array_free(&list->chunks);
}

void churn_list_clear(churn_list *list) {
    for (size_t i = 0; i < list->commands.count; i++)
        churn_result_release(list->commands.items[i].result);
    churn_staging_release(list->dev, &list->chunks);
    if (list->commands.capacity > list->dev->spare_list.commands.capacity) swap_arrays(list);
    free_arrays(list);
}

void churn_lists_free(churn_device *dev) {
    for (churn_list *list = dev->lists, *next; list; list = next) {
        next = list->next;
        churn_list_discard(list);
    }
    free_arrays(&dev->spare_list);
}

void churn_list_discard(churn_list *list) {
    if (!list) return;
    churn_list_clear(list);
    *(list->previous ? &list->previous->next : &list->dev->lists) = list->next;
    if (list->next) list->next->previous = list->previous;
    free(list);
}

bool churn_list_check_open(churn_list *list) {
    return !list->submitted ||
           FAIL(list->dev, CHURN_INVALID_STATE,
                "this list was submitted at %s; start another with dev.%s:commands()",
                churn_where(list->dev, list->submitted_at).text, churn_queue_names[list->queue]);
}

resource *churn_operand(churn_list *list, churn_handle handle) {
    return churn_list_check_open(list) ? churn_find_resource(list->dev, handle) : NULL;
}

bool churn_list_reserve(churn_list *list, size_t commands, size_t uses, size_t regions) {
    if (!list->commands.capacity) swap_arrays(list);
    return (list->uses.count + uses < UINT32_MAX && array_reserve(&list->commands, commands) &&
            array_reserve(&list->uses, uses) && array_reserve(&list->regions, regions)) ||
           NO_MEMORY(list->dev);
}

command *churn_list_add(churn_list *list, opcode op, churn_handle handle) {
    command *added = array_next(&list->commands);
    *added = (command){.op = op,
                       .first_use = (uint32_t)list->uses.count,
                       .region = (uint32_t)list->regions.count,
                       .site = list->dev->site,
                       .object = handle};
    return added;
}

void churn_list_add_region(churn_list *list, const churn_region *region) {
    *array_next(&list->regions) = *region;
}

static uint8_t layouts_for(uint8_t access) {
    churn_layout best = access == CHURN_TRANSFER_READ    ? CHURN_LAYOUT_TRANSFER_SRC
                        : access == CHURN_TRANSFER_WRITE ? CHURN_LAYOUT_TRANSFER_DST
                        : access == CHURN_SHADER_READ    ? CHURN_LAYOUT_SHADER_READ
                        : access == CHURN_ATTACHMENT     ? CHURN_LAYOUT_ATTACHMENT
                                                         : CHURN_LAYOUT_GENERAL;
    return (uint8_t)(LAYOUT_BIT(best) | LAYOUT_BIT(CHURN_LAYOUT_GENERAL));
}

use *churn_list_use(churn_list *list, churn_handle handle, uint64_t begin, uint64_t end, uint8_t access) {
    list->commands.items[list->commands.count - 1].use_count++;
    use *added = array_next(&list->uses);
    *added =
        (use){.handle = handle, .begin = begin, .end = end, .access = access, .layouts = layouts_for(access)};
    return added;
}

use *churn_list_use_region(churn_list *list, const resource *res, const churn_region *region,
                           uint8_t access) {
    churn_handle handle = handle_of(res->object);
    if (!is_texture(res))
        return churn_list_use(list, handle, region->offset, region->offset + region->size, access);

    uint64_t layers = res->shape.layers, begin = region->mip * layers + region->layer;
    if (region->layers == layers)
        return churn_list_use(list, handle, begin, begin + region->mips * layers, access);
    use *first = list->uses.items + list->uses.count;
    for (uint32_t mip = 0; mip < region->mips; mip++, begin += layers)
        churn_list_use(list, handle, begin, begin + region->layers, access);
    return first;
}

bool churn_cmd_track(churn_list *list, churn_handle handle) {
    if (!churn_list_check_open(list) || !churn_find_to_end(list->dev, handle) ||
        !churn_list_reserve(list, 1, 0, 0))
        return false;
    churn_list_add(list, OP_TRACK, handle);
    return true;
}

static bool check_new_layout(churn_device *dev, const resource *res, churn_layout layout) {
    if (!is_texture(res))
        return FAIL_ON(dev, res->object, CHURN_INVALID_ARGUMENT, "%s has no layout",
                       churn_label(dev, res->object).text);
    switch (layout) {
    case CHURN_LAYOUT_UNDEFINED:
        return FAIL(dev, CHURN_INVALID_ARGUMENT,
                    "a texture starts in the layout \"undefined\", and cannot go back to it");
    case CHURN_LAYOUT_SHADER_READ:
        return churn_require_usage(dev, res, CHURN_SAMPLED, "the layout \"shader_read\"");
    case CHURN_LAYOUT_ATTACHMENT:
        return churn_require_usage(
            dev, res, is_depth_stencil(res->shape.format) ? CHURN_DEPTH_ATTACHMENT : CHURN_COLOR_ATTACHMENT,
            "the layout \"attachment\"");
    default: return true;
    }
}

bool churn_settle_barrier(churn_device *dev, const resource *res, const churn_barrier_desc *desc,
                          churn_region *range) {
    return churn_settle_range(dev, res, &desc->region, range) &&
           (!desc->layout_given || check_new_layout(dev, res, desc->layout));
}

bool churn_cmd_barrier(churn_list *list, churn_handle handle, const churn_barrier_desc *desc) {
    const resource *res = churn_operand(list, handle);
    churn_region range;
    if (!res || !churn_settle_barrier(list->dev, res, desc, &range) ||
        !churn_list_reserve(list, 1, 1 + range.mips, 0))
        return false;
    command *cmd = churn_list_add(list, OP_BARRIER, handle);
    cmd->from = (uint8_t)desc->from;
    cmd->to = (uint8_t)desc->to;
    cmd->layout = (uint8_t)desc->layout;
    cmd->layout_given = desc->layout_given;
    churn_list_use_region(list, res, &range, 0);
    return true;
}

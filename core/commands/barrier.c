// Recording the script's barriers: on a resource, on all memory, and before an alias is used.
#include "base/map.h"
#include "commands/list.h"

static bool check_stages(churn_resources *resources, churn_queue queue, churn_scope given, const char *side) {
    uint32_t lacking = given.stages & ~churn_queue_stages(queue);
    if (lacking)
        return FAIL(resources, CHURN_UNSUPPORTED, "%s_stages: dev.%s has no stage \"%s\"", side,
                    churn_queue_names[queue], churn_stage_names[__builtin_ctz(lacking)]);
    FOR_EACH_BIT(access, given.stages && !(given.stages & CHURN_STAGE_ALL) ? given.accesses : 0) {
        uint32_t able = churn_stages_of(1U << access);
        if (able & given.stages) continue;
        (void)FAIL(resources, CHURN_INVALID_ARGUMENT,
                   "none of %s_stages can do \"%s\". Leave the stages out, or add", side,
                   churn_access_names[access]);
        FOR_EACH_BIT(stage, able) {
            ADD_TO_FAULT(resources, "%s\"%s\"", able & ((1U << stage) - 1) ? " or " : " ",
                         churn_stage_names[stage]);
        }
        return false;
    }
    return true;
}

// With the stage "all" an access stands for whatever the queue can do of it, which may be nothing.
static bool check_accesses(churn_resources *resources, churn_queue queue, churn_scope given,
                           const char *side) {
    uint32_t lacking = given.stages ? 0 : given.accesses & ~churn_scope_on_queue(given, queue).accesses;
    return !lacking || FAIL(resources, CHURN_UNSUPPORTED,
                            "%s: dev.%s has no stage that can do \"%s\". A barrier orders only its own "
                            "queue, and wait_for orders "
                            "the others, so leave that access out, or write \"none\"",
                            side, churn_queue_names[queue], churn_access_names[__builtin_ctz(lacking)]);
}

static bool resolve_scopes(churn_resources *resources, churn_queue queue, const churn_barrier_desc *desc,
                           barrier_command *out) {
    // Vulkan ignores a release's second scope and an acquire's first.
    churn_scope from = desc->handover == CHURN_ACQUIRE ? (churn_scope){0} : desc->from;
    churn_scope to = desc->handover == CHURN_RELEASE ? (churn_scope){0} : desc->to;
    *out = (barrier_command){churn_scope_on_queue(from, queue),
                             churn_scope_on_queue(to, queue),
                             desc->layout,
                             desc->layout_given,
                             desc->handover,
                             desc->other_queue};
    if (!check_stages(resources, queue, from, "from") || !check_stages(resources, queue, to, "to"))
        return false;
    if (desc->purpose == CHURN_BARRIER_UNUSED) return true;
    // VUID-VkBufferMemoryBarrier2-srcStageMask-03851 and VUID-VkImageMemoryBarrier2-srcStageMask-03854
    if (desc->handover && (out->from.stages | out->to.stages) & CHURN_STAGE_HOST) {
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "half of a handover cannot name the host. Leave \"host_read\" and \"host\" out of it. If "
                    "the CPU is "
                    "to read, give the acquire to_stages = \"all\", and record cmd:barrier(res, \"none\", "
                    "\"host_read\", { from_stages = \"all\" }) after it");
    }
    return check_accesses(resources, queue, from, "from") && check_accesses(resources, queue, to, "to");
}

static bool check_new_layout(churn_resources *resources, const resource *res,
                             const churn_barrier_desc *desc) {
    if (!is_texture(res))
        return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT, "%s has no layout",
                       NAME_OF(resources, &res->object->label));
    switch (desc->layout) {
    case CHURN_LAYOUT_UNDEFINED:
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "a texture starts in the layout \"undefined\", and no barrier takes it back there");
    // A move needs no usage, and an acquire only repeats the layout of its release.
    case CHURN_LAYOUT_TRANSFER_SRC:
        return desc->purpose != CHURN_BARRIER_IN_LIST || desc->handover == CHURN_ACQUIRE ||
               churn_require_usage(resources, res, CHURN_TRANSFER_SRC, "the layout \"transfer_src\"");
    case CHURN_LAYOUT_SHADER_READ:
        return churn_require_usage(resources, res, CHURN_SAMPLED, "the layout \"shader_read\"");
    case CHURN_LAYOUT_DEPTH_READ:
        return churn_require_usage(resources, res, CHURN_DEPTH_ATTACHMENT, "the layout \"depth_read\"");
    case CHURN_LAYOUT_ATTACHMENT:
        return churn_require_usage(resources, res,
                                   is_depth_stencil(res->shape.format) ? CHURN_DEPTH_ATTACHMENT
                                                                       : CHURN_COLOR_ATTACHMENT,
                                   "the layout \"attachment\"");
    default: return true; // for "transfer_dst", see churn_check_transfer_dst_layouts()
    }
}

static bool check_handover(churn_resources *resources, churn_queue queue, const resource *res,
                           const churn_barrier_desc *desc) {
    const char *option = desc->handover == CHURN_RELEASE ? "release_to" : "acquire_from";
    if (!res->history.exclusive) {
        return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                       "%s is for a resource with sharing = \"exclusive\", and every queue may use %s",
                       option, NAME_OF(resources, &res->object->label));
    }
    return desc->other_queue != queue ||
           FAIL(resources, CHURN_INVALID_ARGUMENT,
                "%s names the other queue of a handover, but this list is on dev.%s too", option,
                churn_queue_names[queue]);
}

bool churn_resolve_barrier(churn_resources *resources, churn_queue queue, const resource *res,
                           const churn_barrier_desc *desc, resolved_barrier *out) {
    churn_region subresources = desc->region;
    subresources.width = 0; // a barrier takes whole subresources, whatever box is given
    return churn_resolve_range(resources, res, &subresources, &out->range) &&
           (!desc->layout_given || check_new_layout(resources, res, desc)) &&
           (!desc->handover || check_handover(resources, queue, res, desc)) &&
           resolve_scopes(resources, queue, desc, &out->command);
}

static void add_barrier(churn_list *list, opcode op, const resource *res, const resolved_barrier *resolved) {
    churn_list_add(list, op, handle_of(res->object))->barrier = resolved->command;
    churn_list_use_region(list, res, &resolved->range, 0);
}

bool churn_cmd_barrier(churn_list *list, churn_handle handle, const churn_barrier_desc *desc) {
    const resource *res = churn_operand(list, handle);
    resolved_barrier resolved;
    if (!res || !churn_resolve_barrier(list->resources, list->queue, res, desc, &resolved) ||
        !churn_list_reserve(list, 1, 1 + resolved.range.mips, 0))
        return false;
    add_barrier(list, OP_BARRIER, res, &resolved);
    return true;
}

static resource *lacks_transfer_dst(const churn_list *list, const command *cmd) {
    resource *res = cmd->use_count ? first_use_of(&list->recorded, cmd)->resource : NULL;
    return res && is_texture(res) && !(res->usage & CHURN_TRANSFER_DST) ? res : NULL;
}

static bool changes_to_transfer_dst(const command *cmd) {
    return cmd->op == OP_BARRIER && cmd->barrier.layout_given &&
           cmd->barrier.layout == CHURN_LAYOUT_TRANSFER_DST && cmd->barrier.handover != CHURN_ACQUIRE;
}

// cmd:fill needs no usage, so this can be judged only once the whole list is known.
bool churn_check_transfer_dst_layouts(const churn_list *list) {
    churn_resources *resources = list->resources;
    hash_map filled_later = {0};
    bool valid = true;
    for (size_t i = list->recorded.commands.count; valid && i-- > 0;) {
        const command *cmd = &list->recorded.commands.items[i];
        resource *res =
            cmd->op == OP_FILL || changes_to_transfer_dst(cmd) ? lacks_transfer_dst(list, cmd) : NULL;
        if (!res || churn_map_find(&filled_later, cmd->object)) continue;
        valid =
            cmd->op == OP_FILL
                ? churn_map_insert(&filled_later, cmd->object, res) || NO_MEMORY(resources)
                : churn_require_usage(resources, res, CHURN_TRANSFER_DST,
                                      "the layout \"transfer_dst\", unless a cmd:fill follows in its list,");
        if (!valid) resources->sink->fault.site = cmd->site;
    }
    churn_map_free(&filled_later);
    return valid;
}

bool churn_cmd_memory_barrier(churn_list *list, const churn_barrier_desc *desc) {
    barrier_command resolved;
    if (!churn_list_check_open(list) || !resolve_scopes(list->resources, list->queue, desc, &resolved) ||
        !churn_list_reserve(list, 1, 0, 0))
        return false;
    churn_list_add(list, OP_MEMORY_BARRIER, 0)->barrier = resolved;
    return true;
}

bool churn_cmd_alias(churn_list *list, churn_handle handle, const churn_barrier_desc *desc) {
    churn_resources *resources = list->resources;
    const resource *res = churn_operand(list, handle);
    if (!res) return false;
    if (!res->history.alias) {
        return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                       "cmd:alias takes a resource in a dev:heap { aliasing = true }, and %s is in none",
                       NAME_OF(resources, &res->object->label));
    }
    resolved_barrier resolved;
    if (!churn_resolve_barrier(resources, list->queue, res, desc, &resolved) ||
        !churn_list_reserve(list, 2, 2, 0))
        return false;
    add_barrier(list, OP_ALIAS, res, &resolved);
    if (desc->layout_given) add_barrier(list, OP_BARRIER, res, &resolved);
    return true;
}

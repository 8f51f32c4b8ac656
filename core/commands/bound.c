// Recording cmd:read, cmd:write and cmd:use.
#include "commands/bound.h"

#include "gpu/pattern.h"

#include <string.h>

#define SET_KINDS (KIND_BIT(CHURN_SET) | KIND_BIT(CHURN_TABLE))

// ---- Entries ----

static const object_detail *detail_of_operand(const churn_list *list, const command *cmd) {
    return object_at(&list->resources->objects, churn_slot(cmd->object))->detail;
}

size_t churn_entry_count(const churn_list *list, const command *cmd) {
    if (cmd->bound.kind == CHURN_SET) return ((const descriptor_set *)detail_of_operand(list, cmd))->count;
    return cmd->bound.slot_count;
}

const set_entry *churn_entry_at(const churn_list *list, const command *cmd, size_t index) {
    if (cmd->op == OP_DISPATCH) return &list->entries.items[cmd->bound.first_slot + index];
    const object_detail *operand = detail_of_operand(list, cmd);
    if (cmd->bound.kind == CHURN_SET) return &((const descriptor_set *)operand)->entries[index];
    return &((const descriptor_table *)operand)->slots[slot_at(list, cmd, index)].entry;
}

bool churn_find_entries(churn_list *list, const command *cmd) {
    churn_resources *resources = list->resources;
    if (cmd->op == OP_DISPATCH && cmd->set && !churn_find(resources, cmd->set, EVERY_KIND)) return false;
    const object *operand = churn_find(resources, cmd->object, EVERY_KIND);
    for (size_t i = 0; operand && i < churn_entry_count(list, cmd); i++) {
        const set_entry *entry = churn_entry_at(list, cmd, i);
        if (!entry->resource) {
            return FAIL_ON(
                resources, &operand->label, CHURN_INVALID_STATE,
                "slot %u of %s is empty. Call table:set for it before the list is submitted, or leave it "
                "out of `slots`",
                slot_at(list, cmd, i), NAME_OF(resources, &operand->label));
        }
        if (churn_find_resource(resources, entry->resource) &&
            (!entry->view || churn_find(resources, entry->view, KIND_BIT(CHURN_VIEW))))
            continue;
        if (cmd->bound.kind == CHURN_TABLE) {
            ADD_TO_FAULT(
                resources,
                " through slot %u of %s. Give that slot what replaced it, or leave it out of `slots`",
                slot_at(list, cmd, i), NAME_OF(resources, &operand->label));
        }
        return false;
    }
    return operand;
}

// ---- Uses ----

static bool check_usage(churn_resources *resources, const resource *res, churn_access access) {
    uint32_t by_shaders = CHURN_STORAGE | (is_texture(res) ? CHURN_SAMPLED : CHURN_UNIFORM | CHURN_TEXEL);
    uint32_t usages = access == CHURN_VERTEX_READ     ? CHURN_VERTEX
                      : access == CHURN_INDEX_READ    ? CHURN_INDEX
                      : access == CHURN_INDIRECT_READ ? CHURN_INDIRECT
                      : access == CHURN_DEPTH_READ    ? CHURN_DEPTH_ATTACHMENT
                      : access == CHURN_TRANSFER_READ ? CHURN_TRANSFER_SRC
                                                      : by_shaders;
    if (res->usage & usages) return true;
    const char *name = churn_access_names[__builtin_ctz(access)];
    if (usages & (is_texture(res) ? CHURN_TEXTURE_USAGES : CHURN_BUFFER_USAGES))
        return churn_require_usage(resources, res, usages, name);
    return FAIL_ON(resources, &res->object->label, CHURN_INVALID_ARGUMENT,
                   "%s is an access to a %s, and not to %s", name, is_texture(res) ? "buffer" : "texture",
                   NAME_OF(resources, &res->object->label));
}

static bool check_writable(churn_resources *resources, const resource *res, const set_entry *entry) {
    bool storable = !is_texture(res) || (res->shape.samples == 1 && !is_depth_stencil(entry->format) &&
                                         churn_format_can(resources, churn_raw_format(entry->format),
                                                          VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, 0));
    return storable || FAIL_ON(resources, &res->object->label, CHURN_UNSUPPORTED,
                               "a shader cannot write the pattern into %s; use cmd:fill",
                               NAME_OF(resources, &res->object->label));
}

// A shader reaches a storage image only in the general layout.
static bool add_use(churn_list *list, const command *cmd, const resource *res, const churn_region *range,
                    bool as_storage) {
    churn_access access = cmd->bound.access;
    if (!check_usage(list->resources, res, access) || !churn_list_reserve_uses(list, 1 + range->mips))
        return false;
    if (!is_texture(res) && !range->size) return true;
    use *first = churn_list_use_region(list, res, range, access);
    first->fills = access == CHURN_SHADER_WRITE && churn_is_whole(res, range);
    if (!as_storage || !(access & (CHURN_SHADER_READ | CHURN_SHADER_WRITE))) return true;
    for (use *each = first; each < list->recorded.uses.items + list->recorded.uses.count; each++)
        each->layouts = LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
    return true;
}

// Two entries that write the same bytes would race within the one command.
static bool check_disjoint(churn_list *list, const command *cmd) {
    if (cmd->use_count < 2) return true;
    extent *extents = malloc(cmd->use_count * sizeof *extents);
    if (!extents) return NO_MEMORY(list->resources);
    for (uint32_t i = 0; i < cmd->use_count; i++) {
        const use *each = &list->recorded.uses.items[cmd->first_use + i];
        extents[i] = (extent){each->handle, each->bytes.begin, each->bytes.end, true};
    }
    const extent *collision = churn_find_collision(extents, cmd->use_count);
    const object *twice = collision ? live_object(&list->resources->objects, collision->handle) : NULL;
    free(extents);
    return !twice || FAIL_ON(list->resources, &twice->label, CHURN_OVERLAP,
                             "two entries of this %s write the same part of %s",
                             churn_kind_names[cmd->bound.kind], NAME_OF(list->resources, &twice->label));
}

// cmd:write passes over the entries that are not storage, but it needs one that is.
static bool add_entry_uses(churn_list *list, const command *cmd) {
    churn_resources *resources = list->resources;
    bool writes = cmd->op == OP_WRITE, any_storage = false;
    size_t count = churn_entry_count(list, cmd);
    for (size_t i = 0; i < count; i++) {
        const set_entry *entry = churn_entry_at(list, cmd, i);
        const resource *res = entry_resource(&resources->objects, entry);
        bool as_storage = entry->role == CHURN_STORAGE;
        any_storage |= as_storage;
        if (writes && !as_storage) continue;
        churn_region range = entry_range(entry);
        if ((writes && !check_writable(resources, res, entry)) ||
            !add_use(list, cmd, res, &range, as_storage))
            return false;
        if (cmd->result) cmd->result->values[i] = entry->mips ? 0 : churn_checksum_start(entry->size);
    }
    if (!writes || !count) return true;
    if (any_storage) return check_disjoint(list, cmd);
    return churn_require_usage(resources, entry_resource(&resources->objects, churn_entry_at(list, cmd, 0)),
                               CHURN_STORAGE, "cmd:write");
}

bool churn_add_table_uses(churn_list *list, command *cmd) {
    list->recording = cmd;
    cmd->first_use = (uint32_t)list->recorded.uses.count;
    cmd->use_count = 0;
    bool added = add_entry_uses(list, cmd);
    list->table_uses += cmd->use_count;
    return added;
}

static bool add_resource_use(churn_list *list, const command *cmd, const object *operand,
                             const churn_binding *binding, const churn_region *region) {
    const view *through = operand->label.kind == CHURN_VIEW ? (const view *)operand->detail : NULL;
    const resource *res =
        through ? churn_find_resource(list->resources, through->resource) : as_resource(operand);
    if (!res) return false;
    churn_region range =
        through ? through->range : (churn_region){.offset = binding->offset, .size = binding->size};
    if (!through && !binding->ranged && !churn_resolve_range(list->resources, res, region, &range))
        return false;
    // A draw may read any texel of a subresource, unless the script names its tiles of a sparse one.
    bool keeps_to_box = res->sparse && !through && has_box(region) && range.mips * range.layers == 1;
    range.width = 0;
    if (keeps_to_box && !churn_resolve_box(list->resources, res, region, &range)) return false;
    return add_use(list, cmd, res, &range, !(res->usage & CHURN_SAMPLED));
}

// ---- Recording ----

bool churn_choose_stage(churn_list *list, churn_access access, uint32_t given, churn_pipeline_stage *out) {
    uint32_t able = churn_stages_of(access);
    const char *name = churn_access_names[__builtin_ctz(access)];
    *out = given ? given : able == CHURN_SHADER_STAGES ? CHURN_STAGE_COMPUTE : able;
    const char *stage = churn_stage_names[__builtin_ctz(*out)];
    if (!(able & *out))
        return FAIL(list->resources, CHURN_INVALID_ARGUMENT, "the stage \"%s\" cannot do \"%s\"", stage,
                    name);
    if (churn_queue_stages(list->queue) & *out) return true;
    if (*out == CHURN_STAGE_COMPUTE)
        return FAIL(list->resources, CHURN_UNSUPPORTED,
                    "dev.transfer runs no shaders; use dev.compute or dev.graphics");
    return FAIL(list->resources, CHURN_UNSUPPORTED, "dev.%s has no stage \"%s\"; use dev.graphics",
                churn_queue_names[list->queue], stage);
}

static bool add_slots(churn_list *list, const object *operand, const churn_use_desc *desc,
                      bound_operand *bound) {
    if (operand->label.kind != CHURN_TABLE) {
        return !desc->slots || FAIL_ON(list->resources, &operand->label, CHURN_INVALID_ARGUMENT,
                                       "`slots` is for a descriptor table, and not for %s",
                                       NAME_OF(list->resources, &operand->label));
    }
    const descriptor_table *table = (const descriptor_table *)operand->detail;
    size_t count = desc->slots ? desc->slot_count : table->set_count;
    for (size_t i = 0; desc->slots && i < count; i++)
        if (!churn_check_slot(list->resources, operand, desc->slots[i])) return false;
    if (list->slots.count + count >= UINT32_MAX || !array_reserve(&list->slots, count + 1))
        return NO_MEMORY(list->resources);
    uint32_t *added = list->slots.items + list->slots.count;
    if (desc->slots) {
        memcpy(added, desc->slots, count * sizeof *added);
    } else {
        churn_table_filled_slots(table, added);
    }
    bound->first_slot = (uint32_t)list->slots.count;
    bound->slot_count = (uint32_t)count;
    list->slots.count += count;
    return true;
}

// A table's slots are looked up at submit, so its uses are added only then.
static bool complete_command(churn_list *list, command *cmd, const object *operand,
                             const churn_binding *binding, const churn_use_desc *desc) {
    if (!add_slots(list, operand, desc, &cmd->bound)) return false;
    if (cmd->op == OP_READ) {
        cmd->result = churn_result_of_values(&list->pool->results, churn_entry_count(list, cmd), 0);
        if (!cmd->result) return false;
    }
    if (cmd->bound.kind == CHURN_TABLE) return true;
    if (cmd->bound.kind == CHURN_SET) return churn_find_entries(list, cmd) && add_entry_uses(list, cmd);
    return add_resource_use(list, cmd, operand, binding, &desc->region);
}

static command *record(churn_list *list, opcode op, churn_access access, const churn_binding *binding,
                       const churn_use_desc *desc) {
    uint32_t kinds = op == OP_USE ? SET_KINDS | RESOURCE_KINDS | KIND_BIT(CHURN_VIEW) : SET_KINDS;
    const object *operand =
        churn_list_check_open(list) ? churn_find(list->resources, binding->object, kinds) : NULL;
    churn_pipeline_stage stage;
    if (!operand || !churn_choose_stage(list, access, desc->stage, &stage) ||
        !churn_list_reserve(list, 1, 0, 0))
        return NULL;

    size_t slots_before = list->slots.count;
    command *cmd = churn_list_add(list, op, binding->object);
    cmd->bound = (bound_operand){.kind = operand->label.kind, .access = access, .stage = stage};
    if (complete_command(list, cmd, operand, binding, desc)) return cmd;
    churn_result_release(cmd->result);
    list->slots.count = slots_before;
    list->recorded.uses.count = cmd->first_use;
    list->recorded.commands.count--;
    return NULL;
}

static bool check_can_report(churn_list *list, uint32_t stage) {
    const churn_gpu *gpu = list->resources->gpu;
    const char *lacking = NULL;
    if (stage == CHURN_STAGE_VERTEX && !gpu->features.vertexPipelineStoresAndAtomics)
        lacking = "vertexPipelineStoresAndAtomics";
    if (stage == CHURN_STAGE_FRAGMENT && !gpu->features.fragmentStoresAndAtomics)
        lacking = "fragmentStoresAndAtomics";
    return !lacking ||
           FAIL(list->resources, CHURN_UNSUPPORTED,
                "%s lacks %s, so a shader in that stage cannot report its sums; cmd:use is checked alike",
                gpu->info.name, lacking);
}

bool churn_cmd_read(churn_list *list, churn_handle set_or_table, const churn_use_desc *desc,
                    churn_result **out) {
    const command *cmd =
        check_can_report(list, desc->stage)
            ? record(list, OP_READ, CHURN_SHADER_READ, &(churn_binding){.object = set_or_table}, desc)
            : NULL;
    *out = cmd ? cmd->result : NULL;
    if (cmd) cmd->result->references++;
    return cmd;
}

bool churn_cmd_write(churn_list *list, churn_handle set_or_table, uint64_t seed, const churn_use_desc *desc) {
    command *cmd = record(list, OP_WRITE, CHURN_SHADER_WRITE, &(churn_binding){.object = set_or_table}, desc);
    if (cmd) cmd->seed = seed;
    return cmd;
}

bool churn_cmd_use(churn_list *list, const churn_binding *operand, churn_access access,
                   const churn_use_desc *desc) {
    return record(list, OP_USE, access, operand, desc);
}

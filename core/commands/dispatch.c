// Recording cmd:dispatch. The command's entries are one for each of the shader's bindings, and then one for
// each address that is pushed.
#include "base/math.h"
#include "commands/bound.h"
#include "resource/shader.h"

#include <string.h>

// ---- Push constants ----

// The bit of a push_block's masks for what starts at this byte, or 0 if it has none.
static uint64_t word_bit(const push_block *block, uint64_t offset) {
    return offset < block->size && offset % sizeof(uint32_t) == 0 ? UINT64_C(1) << offset / sizeof(uint32_t)
                                                                  : 0;
}

// An address skips to a multiple of 8 bytes, as GLSL lays it out, unless the block has a member right there.
static uint64_t place_address(const push_block *block, uint64_t offset) {
    return block->member_words & word_bit(block, offset) ? offset : align_up(offset, sizeof(VkDeviceAddress));
}

static bool add_address(churn_list *list, const object *shader, const churn_binding *buffer, uint64_t offset,
                        VkDeviceAddress *out) {
    churn_resources *resources = list->resources;
    const compute_shader *built = shader_of(shader);
    set_entry *entry = array_next(&list->entries);
    if (!churn_resolve_range_of(resources, buffer, entry)) return false;
    const resource *res = entry_resource(&resources->objects, entry);
    const object_label *label = &res->object->label;
    if (is_texture(res))
        return FAIL_ON(resources, label, CHURN_INVALID_ARGUMENT,
                       "push: %s has no address; bind it through the set", NAME_OF(resources, label));
    bool is_pointer = built->push.pointer_words & word_bit(&built->push, offset);
    if (is_pointer && built->address_alignment && entry->offset % built->address_alignment) {
        return FAIL_ON(resources, label, CHURN_MISALIGNED,
                       "push: the view of %s starts at byte %" PRIu64 ", and %s needs addresses that are "
                       "multiples of %u. Move the view, or lower the shader's buffer_reference_align",
                       NAME_OF(resources, label), entry->offset, NAME_OF(resources, &shader->label),
                       built->address_alignment);
    }
    *out = churn_vk_resource_address(resources->gpu, &res->vk) + entry->offset;
    return true;
}

static bool is_all_zeros(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (bytes[i]) return false;
    return true;
}

// Values in the wrong order would crash the driver. A script may have reason to put its own bytes in a
// pointer, or an address in a number, so only both at once are refused.
static bool check_push_order(churn_list *list, const object *shader, uint64_t address_words,
                             const uint8_t *packed) {
    const push_block *block = &shader_of(shader)->push;
    uint64_t misplaced = address_words & ~block->pointer_words,
             missed = block->pointer_words & ~address_words;
    for (size_t offset = 0; misplaced && offset < block->size; offset += sizeof(uint32_t)) {
        if (!(missed & word_bit(block, offset)) || is_all_zeros(packed + offset, sizeof(VkDeviceAddress)))
            continue;
        return FAIL_ON(
            list->resources, &shader->label, CHURN_INVALID_ARGUMENT,
            "push has an address at byte %zu, and %s takes one at byte %zu. Give the values in the order of "
            "its push constants",
            (size_t)__builtin_ctzll(misplaced) * sizeof(uint32_t), NAME_OF(list->resources, &shader->label),
            offset);
    }
    return true;
}

// After the block's end there may be zeros, as a C struct's padding is, and buffers, which are only checked.
static bool pack_push_constants(churn_list *list, const object *shader, const churn_dispatch_desc *desc,
                                uint8_t *out) {
    const push_block *block = &shader_of(shader)->push;
    uint64_t offset = 0, address_words = 0;
    bool has_excess = false;
    for (size_t i = 0; i < desc->push_count; i++) {
        const churn_push_value *value = &desc->push[i];
        const uint8_t *bytes = value->bytes;
        size_t size = value->size;
        VkDeviceAddress address;
        if (value->buffer.object) {
            offset = place_address(block, offset);
            if (!add_address(list, shader, &value->buffer, offset, &address)) return false;
            address_words |= word_bit(block, offset);
            bytes = (const uint8_t *)&address;
            size = sizeof address;
        }
        size_t inside = offset < block->size ? min_u64(size, block->size - offset) : 0;
        if (inside) memcpy(out + offset, bytes, inside);
        has_excess |=
            value->buffer.object ? inside && inside < size : !is_all_zeros(bytes + inside, size - inside);
        offset += size;
    }
    if (!has_excess && (offset >= block->size || !block->is_used))
        return check_push_order(list, shader, address_words, out);
    return FAIL_ON(list->resources, &shader->label, CHURN_INVALID_ARGUMENT,
                   "push has %" PRIu64 " bytes, and %s has %" PRIu64
                   " bytes of push constants. A number is 4 "
                   "bytes and an address 8, and only an address is aligned by itself",
                   offset, NAME_OF(list->resources, &shader->label), block->size);
}

// ---- Uses ----

// What the shader may do to an entry, as a mask of churn_access. To ask for a texture's size counts as a
// read, because its descriptor needs a layout all the same.
static uint32_t accesses_of(const compute_shader *shader, size_t index) {
    if (index >= shader->bindings.count) return CHURN_SHADER_READ | CHURN_SHADER_WRITE;
    const shader_binding *binding = &shader->bindings.items[index];
    bool reads = binding->reads || (!binding->writes && !is_block(&binding->declared));
    return (reads ? CHURN_SHADER_READ : 0) | (binding->writes ? CHURN_SHADER_WRITE : 0);
}

static bool add_block_uses(churn_list *list, const resource *res, const set_entry *entry,
                           const shader_binding *binding, churn_access wanted) {
    if (!churn_list_reserve_uses(list, binding->access_count)) return false;
    for (size_t i = 0; i < binding->access_count; i++) {
        const shader_access *access = &binding->accesses[i];
        if (access->writes != (wanted == CHURN_SHADER_WRITE) || access->offset >= entry->size) continue;
        churn_region bytes = {.offset = entry->offset + access->offset,
                              .size = min_u64(access->size, entry->size - access->offset)};
        use *added = churn_list_use_region(list, res, &bytes, wanted);
        added->inexact = access->certainty != CERTAIN_BYTES;
        added->ignores_contents = access->order >= binding->first_write;
    }
    return true;
}

// Of a texture, or of what an address points to, a shader may touch any part. `binding` is NULL for an
// address.
static bool add_whole_uses(churn_list *list, const resource *res, const set_entry *entry,
                           const shader_binding *binding, churn_access wanted) {
    if (!is_texture(res) && !entry->size) return true;
    if (!churn_list_reserve_uses(list, 1 + entry->mips)) return false;
    churn_region range = entry_range(entry);
    use *first = churn_list_use_region(list, res, &range, wanted);
    const use *end = list->recorded.uses.items + list->recorded.uses.count;
    bool reads_first = false;
    for (size_t i = 0; binding && i < binding->access_count; i++)
        reads_first |= !binding->accesses[i].writes && binding->accesses[i].order < binding->first_write;
    for (use *each = first; each < end; each++) {
        // An address counts as an access to all of its buffer or view.
        each->inexact = binding != NULL;
        // If there is a use for each mip, no single one of them is sure to be read.
        each->ignores_contents = !reads_first || end - first > 1;
        if (entry->role == CHURN_STORAGE) each->layouts = LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
        if (binding && entry->role == CHURN_SAMPLED)
            each->sampled_entry = (uint16_t)(1 + binding->declared.binding);
    }
    return true;
}

static bool add_uses(churn_list *list, const command *cmd, const compute_shader *shader,
                     churn_access wanted) {
    const set_entry *entries = list->entries.items + cmd->bound.first_slot;
    for (size_t i = 0; i < cmd->bound.slot_count; i++) {
        if (!(accesses_of(shader, i) & wanted)) continue;
        const shader_binding *binding = i < shader->bindings.count ? &shader->bindings.items[i] : NULL;
        const resource *res = entry_resource(&list->resources->objects, &entries[i]);
        size_t first = list->recorded.uses.count;
        if (!(binding && !is_texture(res) ? add_block_uses : add_whole_uses)(list, res, &entries[i], binding,
                                                                             wanted))
            return false;
        uint32_t all = 0;
        for (size_t other = 0; other < cmd->bound.slot_count; other++)
            if (entries[other].resource == entries[i].resource) all |= accesses_of(shader, other);
        for (size_t at = first; at < list->recorded.uses.count; at++)
            list->recorded.uses.items[at].read_and_written = all == (CHURN_SHADER_READ | CHURN_SHADER_WRITE);
    }
    return true;
}

// ---- Recording ----

static bool check_groups(churn_resources *resources, const churn_dispatch_desc *desc) {
    const uint32_t *most = resources->gpu->limits.maxComputeWorkGroupCount;
    const char *device = resources->gpu->info.name;
    for (int i = 0; i < 3; i++) {
        if (desc->groups[i] > most[i])
            return FAIL(resources, CHURN_INVALID_ARGUMENT,
                        "groups: %u along %c is more than the %u that %s allows", desc->groups[i], "xyz"[i],
                        most[i], device);
    }
    return true;
}

// The reads come first, so that where the shader also writes, its write is what the history keeps.
static bool complete_command(churn_list *list, command *cmd, const object *shader, const object *set,
                             const churn_dispatch_desc *desc) {
    const compute_shader *built = shader_of(shader);
    size_t word_count = COUNT_OF(desc->groups) + built->push_bytes / sizeof(uint32_t);
    size_t most_entries = built->bindings.count + desc->push_count;
    if (max_u64(list->words.count + word_count, list->entries.count + most_entries) >= UINT32_MAX ||
        !array_reserve(&list->words, word_count) || !array_reserve(&list->entries, most_entries + 1))
        return NO_MEMORY(list->resources);
    for (size_t i = 0; i < built->bindings.count; i++)
        if (!churn_fit_entry(list->resources, shader, &built->bindings.items[i], set,
                             array_next(&list->entries)))
            return false;

    uint32_t *words = memset(list->words.items + list->words.count, 0, word_count * sizeof *words);
    list->words.count += word_count;
    memcpy(words, desc->groups, sizeof desc->groups);
    if (!pack_push_constants(list, shader, desc, (uint8_t *)(words + COUNT_OF(desc->groups)))) return false;
    cmd->bound.slot_count = (uint32_t)list->entries.count - cmd->bound.first_slot;
    return churn_find_entries(list, cmd) && add_uses(list, cmd, built, CHURN_SHADER_READ) &&
           add_uses(list, cmd, built, CHURN_SHADER_WRITE);
}

bool churn_cmd_dispatch(churn_list *list, churn_handle shader_handle, churn_handle set_handle,
                        const churn_dispatch_desc *desc) {
    churn_resources *resources = list->resources;
    const object *shader =
        churn_list_check_open(list) ? churn_find(resources, shader_handle, KIND_BIT(CHURN_SHADER)) : NULL;
    const object *set = shader && set_handle ? churn_find(resources, set_handle, KIND_BIT(CHURN_SET)) : NULL;
    churn_pipeline_stage stage;
    if (!shader || (set_handle && !set) || !churn_choose_stage(list, CHURN_SHADER_READ, 0, &stage) ||
        !check_groups(resources, desc) || !churn_list_reserve(list, 1, 0, 0))
        return false;

    command *cmd = churn_list_add(list, OP_DISPATCH, shader_handle);
    cmd->bound = (bound_operand){.kind = CHURN_SHADER,
                                 .access = CHURN_SHADER_READ,
                                 .stage = stage,
                                 .first_slot = (uint32_t)list->entries.count};
    cmd->set = set_handle;
    cmd->first_word = (uint32_t)list->words.count;
    bool is_complete = complete_command(list, cmd, shader, set, desc);
    // With no groups nothing runs, so there is nothing to check or to encode.
    if (is_complete && desc->groups[0] && desc->groups[1] && desc->groups[2]) return true;
    list->entries.count = cmd->bound.first_slot;
    list->words.count = cmd->first_word;
    list->recorded.uses.count = cmd->first_use;
    list->recorded.commands.count--;
    return is_complete;
}

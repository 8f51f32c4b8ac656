#include "base/math.h"
#include "mirror/mirror.h"

#include <string.h>

churn_names churn_sign_names = {
    "mapped_before_bind", "mapped_after_bind", "unmapped_at_once", "lived_unmapped",
    "chose_mapped",       "chose_unmapped",    "passed_over_room", NULL};

// A recording lists every family. Past the first of these counts new ones have no name, and past the second
// no call site either.
enum { MAX_WITH_NAMES = 200, MAX_WITH_SITES = 400 };

// A bind is compared with only so many other blocks, so that it takes constant time.
enum { MAX_BLOCKS_COMPARED = 64 };

// ---- Finding a resource's family ----

static uint64_t add_to_hash(uint64_t hash, uint64_t value) {
    return (hash ^ value) * 0x100000001b3;
}

static uint64_t add_text_to_hash(uint64_t hash, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        hash = add_to_hash(hash, (unsigned char)text[i]);
    return add_to_hash(hash, length);
}

static uint64_t hash_of(const family_traits *traits) {
    const uint32_t values[] = {traits->usage,    traits->memory_types, traits->memory_type,
                               traits->is_image, traits->is_optimal,   traits->in_mapped_block};
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        hash = add_to_hash(hash, values[i]);
    return hash;
}

static void free_family(resource_family *family) {
    free(family->name);
    free(family->site);
    free(family);
}

// NULL if there are too many, or the host is out of memory. The resource is then replayed as its block is.
static resource_family *add_family(churn_families *families, uint64_t hash, const family_traits *traits) {
    bool has_room = families->all.count < CHURN_MAX_FAMILIES && array_reserve(&families->all, 1);
    resource_family *family = has_room ? malloc(sizeof *family) : NULL;
    if (!family || !churn_map_insert(&families->by_hash, hash, family)) {
        free(family);
        return NULL;
    }
    *array_next(&families->all) = family;
    uint32_t number = (uint32_t)families->all.count;
    *family = (resource_family){.traits = *traits, .number = number, .circle = number};
    return family;
}

void churn_mirror_find_family(churn_mirror *mirror, mirrored_resource *resource) {
    if (!mirror->recording) return;
    churn_families *families = &mirror->families;
    const char *name = resource->name.given, *site = resource->name.site_label;
    // What follows a folder or starts with a digit tells one member from another.
    size_t name_length = name ? strcspn(name, "0123456789/") : 0, site_length = site ? strlen(site) : 0;
    uint64_t plain = hash_of(&resource->traits), with_site = add_text_to_hash(plain, site, site_length);
    uint64_t hash = add_text_to_hash(with_site, name, name_length);
    if (families->all.count >= MAX_WITH_NAMES && !churn_map_find(&families->by_hash, hash)) {
        hash = add_text_to_hash(with_site, NULL, name_length = 0);
        if (families->all.count >= MAX_WITH_SITES && !churn_map_find(&families->by_hash, hash)) {
            hash = plain;
            site_length = 0;
        }
    }
    resource->family = churn_map_find(&families->by_hash, hash);
    if (resource->family) return;
    resource->family = add_family(families, hash, &resource->traits);
    if (resource->family && name_length) resource->family->name = strndup(name, name_length);
    if (resource->family && site_length) resource->family->site = strdup(site);
}

// ---- Signs ----

void churn_mirror_note_attempt(churn_mirror *mirror, mirrored_process *process, const message *heard,
                               bool granted) {
    bool is_retry = heard->needs.size && heard->needs.size == process->waiting.size;
    if (!is_retry && !granted && heard->needs.size) {
        process->waiting.size = heard->needs.size;
        process->waiting.memory_type = heard->memory_type;
        mirror->families.abandoned_types |= 1U << heard->memory_type;
    }
    if (is_retry) mirror->families.fallbacks[process->waiting.memory_type] |= 1U << heard->memory_type;
}

static uint32_t type_asked_for(churn_mirror *mirror, mirrored_process *process, const mirrored_block *block,
                               const resource_needs *needs) {
    uint32_t got = block->block->memory_type, asked = process->waiting.memory_type;
    if (needs->size != process->waiting.size || !(needs->memory_types >> asked & 1)) return got;
    process->waiting.size = 0;
    mirror->families.fallbacks[asked] |= 1U << got;
    mirror->families.abandoned_types &= ~(1U << asked);
    return asked;
}

static void compare_with_other_blocks(churn_mirror *mirror, mirrored_resource *resource, uint64_t size) {
    const mirrored_block *chosen = resource->bound_to;
    bool is_new = !chosen->has_buffers && !chosen->has_images;
    bool may_be_mapped = mirror->families.mapped_types >> chosen->block->memory_type & 1;
    if (!is_new && !may_be_mapped) return;
    uint64_t surely_enough = size + resource->alignment + 2 * mirror->ledger->profile.granularity;
    tree_node *node = churn_tree_above(resource->process->blocks, 0);
    for (int left = MAX_BLOCKS_COMPARED; node && left;
         left--, node = churn_tree_above(resource->process->blocks, node->key)) {
        const mirrored_block *mirrored = CONTAINER_OF(node, mirrored_block, by_key);
        ledger_block *other = mirrored->block;
        if (other == chosen->block || other->pool != chosen->block->pool || !mirrored->is_suballocated)
            continue;
        resource->made_block_again |= is_new && other->size == chosen->block->size;
        if (!is_new && mirrored->is_mapped == resource->traits.in_mapped_block) continue;
        if (churn_range_tree_largest_gap(&other->ranges, other->size) < surely_enough) continue;
        resource->signs |= is_new                ? SIGN_PASSED_OVER_ROOM
                           : mirrored->is_mapped ? SIGN_CHOSE_UNMAPPED
                                                 : SIGN_CHOSE_MAPPED;
    }
}

void churn_mirror_note_bind(churn_mirror *mirror, mirrored_resource *resource, const resource_needs *needs) {
    if (!mirror->recording) return;
    mirrored_block *block = resource->bound_to;
    resource->traits = (family_traits){.usage = needs->usage,
                                       .memory_types = needs->memory_types,
                                       .memory_type = type_asked_for(mirror, resource->process, block, needs),
                                       .is_image = needs->is_image,
                                       .is_optimal = needs->is_optimal,
                                       .in_mapped_block = block->is_mapped};
    resource->signs = !block->is_mapped ? SIGN_LIVED_UNMAPPED : 0;
    if (block->was_mapped_for_next_bind) resource->signs |= SIGN_MAPPED_BEFORE_BIND;
    resource->unmaps_before = block->unmaps;
    resource->process->last_bound = resource->key;
    block->was_mapped_for_next_bind = false;
    block->is_suballocated |= !block->block->dedicated && needs->size < block->block->size;
    if (block->is_suballocated) compare_with_other_blocks(mirror, resource, needs->size);
    churn_mirror_find_family(mirror, resource);
}

void churn_mirror_note_mapping(churn_mirror *mirror, const mirrored_process *process, mirrored_block *block,
                               const message *heard) {
    mirrored_resource *last = churn_map_find(&process->resources, process->last_bound);
    if (last && last->bound_to != block) last = NULL;
    block->is_mapped = heard->type == MESSAGE_MAP;
    block->was_mapped_for_next_bind = block->is_mapped && heard->needs.size;
    if (block->is_mapped) {
        mirror->families.mapped_types |= 1U << block->block->memory_type;
        if (last && !heard->needs.size) last->signs |= SIGN_MAPPED_AFTER_BIND;
    } else {
        block->unmaps++;
        if (last && last->signs & SIGN_MAPPED_AFTER_BIND) last->signs |= SIGN_UNMAPPED_AT_ONCE;
    }
}

// ---- Gathering ----

// Each family leads by way of others to the one whose number the whole circle has.
static resource_family *head_of_circle(const churn_families *families, resource_family *family) {
    while (family->circle != family->number) {
        resource_family *next = families->all.items[family->circle - 1];
        family->circle = next->circle;
        family = next;
    }
    return family;
}

void churn_mirror_gather_signs(churn_mirror *mirror, const mirrored_resource *resource) {
    resource_family *family = resource->family;
    mirrored_block *block = resource->bound_to;
    if (!family) return;
    family->has_members = true;
    family->signs |= resource->signs | (block->unmaps != resource->unmaps_before ? SIGN_LIVED_UNMAPPED : 0);
    if (!block->is_suballocated || block->block->memory_type != family->traits.memory_type) return;

    uint64_t size = block->block->size;
    family->least_block = family->least_block ? min_u64(family->least_block, size) : size;
    family->largest_block = max_u64(family->largest_block, size);
    if (resource->made_block_again) family->repeated_block = max_u64(family->repeated_block, size);
    if (!block->family) block->family = family;
    head_of_circle(&mirror->families, family)->circle =
        head_of_circle(&mirror->families, block->family)->number;
}

const churn_families *churn_families_of_mirror(churn_mirror *mirror) {
    churn_families *families = &mirror->families;
    for (size_t slot = 0; slot < mirror->slots.count; slot++)
        if (mirror->slots.items[slot]) churn_mirror_gather_signs(mirror, mirror->slots.items[slot]);
    for (size_t i = 0; i < families->all.count; i++)
        families->all.items[i]->circle = head_of_circle(families, families->all.items[i])->number;
    return families;
}

void churn_mirror_free_families(churn_mirror *mirror) {
    for (size_t i = 0; i < mirror->families.all.count; i++)
        free_family(mirror->families.all.items[i]);
    array_free(&mirror->families.all);
    churn_map_free(&mirror->families.by_hash);
}

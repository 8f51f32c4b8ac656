// What a recording needs to know of an application's requests, and Vulkan does not say: whether the CPU
// touches a resource, where it would rather have gone, and whether it is kept in blocks of its own.
//
// An allocator maps whole blocks, so a single resource seldom shows any of that. The mirror therefore sorts
// resources into *families*, and gathers *signs* from all the members of each.
// scripts/vkchurn/import/families.lua draws the conclusions.
#ifndef CHURN_MIRROR_FAMILIES_H
#define CHURN_MIRROR_FAMILIES_H

#include "base/array.h"
#include "base/map.h"
#include "profile/api.h"

typedef enum {
    SIGN_MAPPED_BEFORE_BIND = 1 << 0, // its block was mapped while it waited for memory
    SIGN_MAPPED_AFTER_BIND = 1 << 1,  // or just after it had got that
    SIGN_UNMAPPED_AT_ONCE = 1 << 2,   // and was unmapped again before the next bind
    SIGN_LIVED_UNMAPPED = 1 << 3,     // at some time its block was not mapped
    SIGN_CHOSE_MAPPED = 1 << 4,       // it went to a mapped block, though an unmapped one had room
    SIGN_CHOSE_UNMAPPED = 1 << 5,     // the other way round
    SIGN_PASSED_OVER_ROOM = 1 << 6,   // it got a new block, though another had room
} family_sign;
extern churn_names churn_sign_names;

// All members of a family agree in these.
typedef struct {
    uint32_t usage, memory_types;
    uint32_t memory_type; // the one that was asked for first
    bool is_image, is_optimal;
    bool in_mapped_block; // when it was bound
} family_traits;

typedef struct {
    family_traits traits;
    char *name;       // how the members' names start, or NULL
    char *site;       // or NULL
    bool has_members; // all may have left for other families, as they were named
    uint32_t signs;
    // Of the blocks that members did not have to themselves. The third is the largest that was made while
    // another of its size existed. Each is 0 if there was none.
    uint64_t least_block, largest_block, repeated_block;
    uint32_t number; // from 1
    uint32_t circle; // families that have shared blocks, also by way of others, have the same
} resource_family;

typedef struct {
    ARRAY(resource_family *) all;
    hash_map by_hash;
    // For each memory type, those that were tried after a block of it was refused.
    uint32_t fallbacks[CHURN_MAX_TYPES];
    uint32_t abandoned_types; // the last request that was refused a block of such a type got no memory
    uint32_t mapped_types;    // a block of such a type was mapped
    bool reads_budgets;
} churn_families;

#endif

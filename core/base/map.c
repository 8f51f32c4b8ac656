#include "base/map.h"

#include <stdlib.h>

// Multiplying by 2^64 over the golden ratio spreads both addresses and counters.
static size_t home_of(const hash_map *map, uint64_t key) {
    return (size_t)(key * 0x9E3779B97F4A7C15U >> (64 - __builtin_ctzll(map->capacity)));
}

// The key's entry, or the unused one where it would go.
static map_entry *entry_for(const hash_map *map, uint64_t key) {
    size_t index = home_of(map, key);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static bool grow(hash_map *map) {
    size_t capacity = map->capacity ? 2 * map->capacity : 16;
    hash_map grown = {calloc(capacity, sizeof(map_entry)), map->count, capacity};
    if (!grown.entries) return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value) *entry_for(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

bool churn_map_insert(hash_map *map, uint64_t key, void *value) {
    if (2 * map->count >= map->capacity && !grow(map)) return false;
    *entry_for(map, key) = (map_entry){key, value};
    map->count++;
    return true;
}

void *churn_map_find(const hash_map *map, uint64_t key) {
    return map->count ? entry_for(map, key)->value : NULL;
}

void *churn_map_remove(hash_map *map, uint64_t key) {
    void *value = churn_map_find(map, key);
    if (!value) return NULL;
    // A search stops at the first unused entry, so a hole must not be left in the middle of a run. Each later
    // entry of the run moves back into the hole, unless its home lies after the hole.
    size_t mask = map->capacity - 1, hole = (size_t)(entry_for(map, key) - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        if (((next - home_of(map, map->entries[next].key)) & mask) < ((next - hole) & mask)) continue;
        map->entries[hole] = map->entries[next];
        hole = next;
    }
    map->entries[hole] = (map_entry){0};
    map->count--;
    return value;
}

void churn_map_free(hash_map *map) {
    free(map->entries);
    *map = (hash_map){0};
}

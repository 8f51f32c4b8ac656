// A hash table from 64-bit keys to pointers, for lookups that need no order. Among 10,000 entries it is
// several times as fast as the tree, whose every level is a cache miss. A zeroed map is empty.
#ifndef CHURN_BASE_MAP_H
#define CHURN_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    void *value; // NULL where the entry is unused
} map_entry;

typedef struct {
    map_entry *entries;
    size_t count, capacity; // the capacity is 0 or a power of two
} hash_map;

// The key must be new. False if the host is out of memory.
bool churn_map_insert(hash_map *map, uint64_t key, void *value);
// Both give the value, or NULL if the key is not there.
void *churn_map_find(const hash_map *map, uint64_t key);
void *churn_map_remove(hash_map *map, uint64_t key);
void churn_map_free(hash_map *map);

#endif

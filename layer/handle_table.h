// Records by their Vulkan handle, for any thread. Threads that record commands look these up all the time, so
// readers share a lock, and each lock guards only a part of the table. A zeroed table is empty.
//
// Vulkan forbids destroying an object that another thread is using, so a record may be used with no lock.
#ifndef CHURN_LAYER_HANDLE_TABLE_H
#define CHURN_LAYER_HANDLE_TABLE_H

#include "base/map.h"

#include <pthread.h>

enum { TABLE_PARTS = 31 };

typedef struct {
    struct table_part {
        pthread_rwlock_t lock;
        hash_map map;
    } parts[TABLE_PARTS];
} handle_table;

// Frees a record. It takes NULL too.
typedef void record_destructor(void *record);
// For records that own nothing.
void keep_record(void *record);

// A driver may give equal objects one handle. This gives the record that the new one replaces, or NULL.
void *table_add(handle_table *table, uint64_t handle, void *record);
// Both give NULL for a handle that is not there.
void *table_find(const handle_table *table, uint64_t handle);
void *table_remove(handle_table *table, uint64_t handle);
void table_free(handle_table *table, record_destructor *destroy);

// Command buffers and descriptor sets, which end with their pool.
typedef struct {
    handle_table members;
    handle_table pools; // of a hash_map of its members, which the application guards as it does the pool
} pooled_table;

void pool_add(pooled_table *table, uint64_t pool, uint64_t handle, void *record);
void *pool_remove(pooled_table *table, uint64_t pool, uint64_t handle);
void pool_empty(pooled_table *table, uint64_t pool, record_destructor *destroy);
void pooled_table_free(pooled_table *table, record_destructor *destroy);

// Frees a plain map and its records.
void free_records(hash_map *map, record_destructor *destroy);

#endif

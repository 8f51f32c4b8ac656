#include "handle_table.h"

#include "need.h"

// The number of parts is prime, so aligned addresses spread over all of them.
static struct table_part *part_for(handle_table *table, uint64_t handle) {
    return &table->parts[handle % TABLE_PARTS];
}

void *table_add(handle_table *table, uint64_t handle, void *record) {
    struct table_part *part = part_for(table, handle);
    pthread_rwlock_wrlock(&part->lock);
    void *replaced = churn_map_remove(&part->map, handle);
    need(churn_map_insert(&part->map, handle, record));
    pthread_rwlock_unlock(&part->lock);
    return replaced;
}

void *table_find(const handle_table *table, uint64_t handle) {
    struct table_part *part = part_for((handle_table *)table, handle);
    pthread_rwlock_rdlock(&part->lock);
    void *record = churn_map_find(&part->map, handle);
    pthread_rwlock_unlock(&part->lock);
    return record;
}

void *table_remove(handle_table *table, uint64_t handle) {
    struct table_part *part = part_for(table, handle);
    pthread_rwlock_wrlock(&part->lock);
    void *record = churn_map_remove(&part->map, handle);
    pthread_rwlock_unlock(&part->lock);
    return record;
}

void keep_record(void *record) {
    (void)record;
}

void free_records(hash_map *map, record_destructor *destroy) {
    for (size_t i = 0; i < map->capacity; i++)
        destroy(map->entries[i].value);
    churn_map_free(map);
}

void table_free(handle_table *table, record_destructor *destroy) {
    for (size_t i = 0; i < TABLE_PARTS; i++)
        free_records(&table->parts[i].map, destroy);
}

// ---- Pools ----

void pool_add(pooled_table *table, uint64_t pool, uint64_t handle, void *record) {
    hash_map *members = table_find(&table->pools, pool);
    if (!members) table_add(&table->pools, pool, members = need_zeroed(sizeof *members));
    need(churn_map_insert(members, handle, record));
    table_add(&table->members, handle, record);
}

void *pool_remove(pooled_table *table, uint64_t pool, uint64_t handle) {
    hash_map *members = table_find(&table->pools, pool);
    return members && churn_map_remove(members, handle) ? table_remove(&table->members, handle) : NULL;
}

static void free_pool(void *members) {
    if (members) churn_map_free(members);
    free(members);
}

void pool_empty(pooled_table *table, uint64_t pool, record_destructor *destroy) {
    hash_map *members = table_remove(&table->pools, pool);
    for (size_t i = 0; members && i < members->capacity; i++)
        if (members->entries[i].value) destroy(table_remove(&table->members, members->entries[i].key));
    free_pool(members);
}

void pooled_table_free(pooled_table *table, record_destructor *destroy) {
    table_free(&table->members, destroy);
    table_free(&table->pools, free_pool);
}

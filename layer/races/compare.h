// Finding the CPU's writes by comparing a block with a copy. A comparison misses a write of the same value,
// but it never changes a byte. All of this needs the lock, and a block that is watched.
#ifndef CHURN_LAYER_RACES_COMPARE_H
#define CHURN_LAYER_RACES_COMPARE_H

#include "work.h"

// It takes the ranges.
snapshot take_snapshot(block_record *block, range_set ranges);
// Copies again those of its bytes that are in `changed`.
void update_snapshot(block_record *block, snapshot *copy, const range_set *changed);
void free_snapshot(snapshot *copy);
// The bytes that all snapshots hold now.
uint64_t bytes_in_snapshots(void);
// The copy of a byte, or NULL.
const char *copy_of_byte(const snapshot *copy, uint64_t offset);

// A change that no work can have made. `range` runs from its first byte to the end of what was compared with
// `old`, and is empty if there is no change.
typedef struct {
    byte_range range;
    const char *old;
} cpu_write;

// `old` is the copy of the range's first byte.
cpu_write find_cpu_write(block_record *block, byte_range range, const char *old);
// The first one at or after `from`.
cpu_write find_write_since(block_record *block, const snapshot *copy, uint64_t from);
// The bytes of the write, up to `limit` at most. A few equal ones among them do not end it.
byte_range bytes_written(block_record *block, cpu_write found, uint64_t limit);

#endif

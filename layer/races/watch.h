// Watching the bytes of pending work, from when it begins until it is retired. All of this needs the lock,
// and may outdate guards.
#ifndef CHURN_LAYER_RACES_WATCH_H
#define CHURN_LAYER_RACES_WATCH_H

#include "work.h"

// Once the driver has the work, a change to what it may write no longer shows a write of the CPU's.
void check_before_overwritten(const work *next);
void begin_work(work *pending);
// Reports what the CPU has written of the work's bytes, and stops watching its first `count` accesses.
void release_work(work *pending, size_t count);
// The work must be released, and is freed. `heir` is NULL if the work is finished. If it is only too old to
// follow any longer, the heir takes over what it may still write.
void retire_work(work *pending, work *heir);

// The program has mapped the block for the first time.
void watch_block(block_record *block);
// Reports what the CPU has written of all pending work's bytes in the block.
void check_block(block_record *block);
// The layer itself has written these bytes, which must not count as the program's doing.
void note_layer_write(block_record *block, const range_set *written);
// The block is about to be freed.
void detach_footprints(block_record *block);

#endif

// Writes that run past a resource's end, or land where a resource was. A program may also fill memory first
// and bind a resource to it later, so a bind ends the watch on its bytes. All of this needs the lock.
#ifndef CHURN_LAYER_RACES_STRAYS_H
#define CHURN_LAYER_RACES_STRAYS_H

#include "work.h"

// Call it once the resource is bound and its block is watched, whichever comes later.
void watch_tail(resource_record *resource);
void check_tail(resource_record *resource);
// Call it once the resource has left the block.
void watch_vacated(block_record *block, resource_record *resource);
void check_vacated(block_record *block);
// Stops watching bytes that a resource is about to take.
void stop_watching_free_bytes(block_record *block, byte_range range);

#endif

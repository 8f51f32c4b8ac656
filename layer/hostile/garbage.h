// What a hostile driver leaves in memory. It writes through a mapping, and never to a block that is imported,
// can be exported or was zero-initialized. All of this needs the lock.
//
// Memory that the program has not mapped shows only through a resource, so it gets its garbage at the bind.
// Once it is mapped, all its free bytes hold garbage, as the program may write to them before it binds.
#ifndef CHURN_LAYER_HOSTILE_GARBAGE_H
#define CHURN_LAYER_HOSTILE_GARBAGE_H

#include "chosen.h"

// The garbage for the 8 bytes at an offset. Each half is a huge float or a NaN, each quarter is that as a
// half float, and as an index any of them is far out of bounds.
uint64_t garbage_at(uint64_t offset);

void fill_new_block(block_record *block);
void fill_at_first_map(block_record *block);
// Call it before the plane is among the block's.
void fill_at_bind(block_record *block, resource_record *resource, byte_range range);
// Puts garbage in the bytes that the resource shares with no other. Call it while it is still bound.
void spoil_resource(const resource_record *resource);
// Call it as the resource is destroyed or its memory freed, while it is still bound. Work can then reach its
// bytes by a device address, so a buffer that has one leaves garbage only if it is chosen. Either way, the
// next resource there finds garbage if it is chosen itself, and otherwise what this one left.
void fill_at_end(resource_record *resource);

#endif

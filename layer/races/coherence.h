// Missing flushes and invalidates. All of this needs the lock, and does nothing for a coherent block.
//
// Real memory is always coherent, so the program computes what it would on any card where the mistake happens
// to do no harm. Beside it the layer keeps a copy of what was flushed: a byte that differs from that, and
// that the GPU cannot have written, was written and not flushed. And it keeps which bytes are *stale*, as the
// GPU has written them since the last invalidate. guards.c catches a read of those.
#ifndef CHURN_LAYER_RACES_COHERENCE_H
#define CHURN_LAYER_RACES_COHERENCE_H

#include "work.h"

// When the program first maps the block.
void start_cache(block_record *block);
// Reports what was never flushed. `resource` is NULL for the whole block.
void collect_owed_flushes(block_record *block, const resource_record *resource);
void end_cache(block_record *block);

void note_flush(block_record *block, byte_range range);
void note_invalidate(block_record *block, byte_range range);
// A resource has taken these bytes, or has given them up.
void note_taken(block_record *block, byte_range range);
void note_given_up(block_record *block, byte_range range);

// As work begins. `sample` is the part of its possible reads that is looked at.
void check_flushed(const footprint *place, const range_set *sample);
// As it is released, with the bytes that it was certain to write.
void note_stale(block_record *block, const range_set *written);
// As it is retired.
void note_gpu_writes(const footprint *place);

#endif

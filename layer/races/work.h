// *Work* is one VkSubmitInfo with the accesses of its commands, or one VkBindSparseInfo. All of this needs
// the lock.
//
// It is *begun* once nothing that it waits for is still to be submitted. It is *released* once the program
// may know it to be finished, which ends all checks against it. It is *retired* once it is sure to be
// finished, and until then whatever it may write is never taken for a write of the CPU's.
#ifndef CHURN_LAYER_RACES_WORK_H
#define CHURN_LAYER_RACES_WORK_H

#include "../commands/steps.h"
#include "../objects.h"

typedef struct work work;

// What some work does to one mappable block.
typedef struct footprint {
    work *work;
    block_record *block;                       // NULL once that is freed
    range_set reads, writes;                   // the certain ones that are not released
    range_set possible_reads, possible_writes; // `possible_writes` includes the certain ones
    // Reads are watched in one of these two ways.
    snapshot copied;
    range_set guarded;
    snapshot sample; // of the possible reads
} footprint;

typedef struct {
    step step;
    resource_record *resource;
    footprint *footprint; // NULL unless the program can map those bytes, and know what they mean
} work_access;

// What the program knows of a queue.
typedef struct {
    submission_id finished;
    vulkan_call learned_by;
} queue_knowledge;

struct work {
    submission_id id; // its number is 0 if it has no commands
    work_point point;
    ARRAY(work_access) accesses;
    size_t released; // how many of those are
    ARRAY(footprint *) footprints;
    // The events that it waits for and that nothing has set. A 0 stands for a signal that comes from out of
    // sight.
    ARRAY(uint64_t) gates;
    bool has_begun, is_with_driver;
    bool has_unknown_command;
    bool has_waits;                // for semaphores
    ARRAY(struct page_bind) binds; // see pages.h
    bool uses_sparse, has_applied_binds;
    bool takes_addresses[2]; // for reading and for writing, so that such buffers are added only once

    const queue_knowledge *queue;
    // As they were when it was submitted.
    queue_knowledge known_at_submit;
    submission_id oldest_in_flight;
};

// Adds a step that is an access. Other steps are not for this file.
void add_to_work(device_record *device, work *pending, const step *added);
// Call it after the last.
void complete_work(device_record *device, work *pending);
// Makes what the footprint may write a possible write of the heir's too.
void inherit_writes(work *heir, const footprint *place);
void free_work(work *pending);

void release_resource(resource_record *resource);
// Whether pending work may write the byte or, for the second, any of them.
uint64_t end_of_gpu_writes(const block_record *block, uint64_t offset);
bool gpu_may_write(const block_record *block, byte_range range);

// One row of an access, and all from its first byte to its last, as bytes of the block.
byte_range row_of(const work_access *access, uint64_t row);
byte_range span_of(const work_access *access);

static inline past_access remember_access(const work *pending, const work_access *access) {
    return (past_access){access->step.command, access->step.site, pending->id};
}

#endif

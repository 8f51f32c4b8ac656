// What the layer has found of races between an application's CPU and its GPU. The layer writes these down as
// data in the shared page, and the mirror puts them into words.
#ifndef CHURN_MIRROR_RACE_REPORT_H
#define CHURN_MIRROR_RACE_REPORT_H

#include "mirror/crash_report.h"

typedef enum {
    RACE_CPU_WROTE,       // host_hazard: bytes that `work` is certain to touch
    RACE_CPU_READ,        // host_hazard: bytes that `work` is certain to write
    RACE_DESTROYED,       // in_use: a resource that `work` uses
    RACE_FREED,           // in_use: the block of such a resource
    RACE_UNFLUSHED,       // missing_flush: `work` is certain to read the bytes, and has just begun
    RACE_NEVER_FLUSHED,   // missing_flush: `work` could read the bytes, and now their resource or block ends
    RACE_NOT_INVALIDATED, // missing_invalidate: the CPU read bytes that `work` wrote
    RACE_PAST_END,        // stray_write: the bytes lie after the resource's end
    RACE_WHERE_IT_WAS,    // stray_write: the resource was destroyed, and no other has taken its bytes
} race_kind;

// One VkSubmitInfo or VkBindSparseInfo. A process counts those that have command buffers or binds from 1, and
// its frames from 1.
typedef struct {
    uint64_t number; // 0 stands for none
    uint64_t frame;
} submission_id;

// A Vulkan function, and the site that called it. The name is empty if there was no such call.
typedef struct {
    char name[48];
    uint32_t site;
} vulkan_call;

// A submission, or a call by which the application learned that one had finished.
typedef struct {
    uint64_t frame;
    uint64_t submission; // for a wait, the newest that it covers on the queue
    uint32_t queue;      // a process counts its queues from 1, as it first uses them
    vulkan_call wait;    // its name is empty for a submission
} race_event;

enum { MAX_RACE_EVENTS = 32 };

// The mirror may have forgotten the resource by now, so this says all that it needs.
typedef struct {
    char name[256]; // empty unless the application gave one
    uint32_t site;
    bool is_image;
    uint64_t size;
    uint64_t block, block_offset; // the block's key is 0 for a sparse resource
} raced_resource;

typedef struct {
    race_kind kind;
    raced_resource resource;
    uint64_t offset, size; // from the resource's start; the size is 0 for in_use

    // The GPU's side. A stray write has none.
    vulkan_call command;
    bool command_writes;
    submission_id work;

    // The latest submission on that queue that the application knew to be finished, and how it had learned
    // that.
    submission_id known;
    vulkan_call learned_by;

    // The CPU's side. A write that a comparison has found has no stack, and `frame` is then when it was
    // found.
    uint64_t frame;
    uint32_t depth;
    crash_frame stack[MAX_CRASH_FRAMES];

    // For RACE_CPU_WROTE, the first later submission that reads the new bytes, if there is one. The write was
    // made for that. Then `slots` counts the frames from `work` up to it, and `in_flight` those that were
    // unfinished once it was submitted. Where both are in one frame, they count the submissions that read the
    // resource.
    submission_id rewritten_for;
    uint64_t slots, in_flight;

    // What led up to the report, oldest first.
    uint32_t event_count;
    race_event events[MAX_RACE_EVENTS];
} race_report;

// How much one process has had checked.
typedef struct {
    uint64_t submissions;
    uint64_t certain_bytes; // of mapped memory, that were watched while work was certain to touch them
    // Certain bytes that could not be watched: the GPU's writes that fill no whole page, what passed a limit,
    // reads of what a shader may also write, and memory that is imported or exported.
    uint64_t unwatched_bytes;
    uint64_t suspects; // each is a resource that the CPU wrote while one submission could use it
    // Submissions that were not checked to their end.
    uint64_t with_unknown_command, with_shared_signal, never_waited_for;
    char unknown_command[48]; // the first
} race_totals;

#endif

// The hazard rules: whether an access to some bytes is ordered after the earlier accesses to them.
//
// A barrier's `from` is Vulkan's source stages and accesses, and its `to` the destination's. A *handover* is
// a queue family ownership transfer, whose halves are the release and the acquire.
//
// Two accesses conflict if they share a byte and one is a write. A layout change, and each half of a
// handover, counts as a write. The later access is safe if one of these holds:
//
// 1. The earlier one has *finished*: the script has learned so on the host, or has made this queue wait for
//    it. How far the GPU has really got does not count. Nothing else orders two queues.
// 2. The earlier one is a read, and an execution dependency leads from its stage to the later one's. Any
//    barrier gives that, whichever resource it names. Barriers chain where their stages meet.
// 3. The earlier one is a write, which a barrier made available by naming it in `from`, and that barrier or
//    one chained after it made visible by naming the later access in `to`. Both barriers must cover the
//    bytes. If the later access is itself a layout change or a handover, the write need only be available.
//    If the earlier one is, its own barrier has made it available.
// 4. Both are layout changes of one texture on one queue, which run in the order of submission. But a driver
//    may do nothing for either, so this orders nothing else: the later change must itself follow the accesses
//    that the earlier one followed, and what comes after must follow both changes.
//
// The stage ALL_COMMANDS is every operation of every command, and so includes what a barrier writes itself. A
// layout change or a handover therefore needs no stage in `from` after a semaphore wait, which has that
// stage, or after a barrier whose `to` has it.
//
// So each byte keeps its latest write and the reads since (history.h). A read is checked against the write. A
// write is checked against the reads, and against the write only if there are none, since each read already
// came safely after it. A write that also reads, as a render pass that loads does, is checked against both.
//
// The CPU needs rule 1 before it touches the bytes. Before it reads what the GPU wrote, it also needs a
// finished barrier to "host_read".
//
// An access takes logarithmic time for each span (a run of bytes with one history; see spans.h) that it
// visits, and no span is visited often: a write replaces the spans that it visits, and a read or a barrier
// skips the bytes that the same one has covered before.
#ifndef CHURN_SYNC_RULES_H
#define CHURN_SYNC_RULES_H

#include "sync/barrier_log.h"
#include "sync/history.h"

// The command being checked, and what is ordered before it.
typedef struct {
    access_record access;        // its line, queue, fence value and number; `type` is not set
    const uint64_t *finished;    // the progress that is known to the host, or that its queue has waited for
    const uint64_t *known;       // the progress that is known to the host, and so finished for every queue
    const barrier_log *barriers; // of its queue
    journal *changes;
} command_context;

typedef enum { NO_CONFLICT, NEEDS_BARRIER, NEEDS_WAIT } conflict_kind;

// The earlier accesses that an access is not ordered after. The functions below add to it, from zero.
typedef struct {
    conflict_kind kind;
    // The earlier access to report. One that needs a wait is preferred, since no barrier cures that, and
    // among equals the latest.
    access_record earlier;
    churn_handle earlier_resource; // if it was through another resource on the same memory
    byte_range bytes;

    // The first scope and the bytes of one barrier that would order all of them.
    churn_scope from;
    byte_range extent;

    // Earlier writes that are ordered only by way of a read or of another barrier. See `for_validation` in
    // check.h.
    churn_scope indirectly_ordered;

    bool follows_accesses; // it is a layout change with something to keep in the texture's `followed`
} conflict;

// Where to keep the accesses that a layout change of one subresource has to follow.
typedef struct {
    history *texture;
    byte_range bytes;
    const dependency *barrier;
    bool out_of_memory;
} followed_collector;

// What a write is ordered after. A command has what the queue's barriers give its type of access, and a
// layout change has its own barrier's first scope.
typedef struct {
    access_type type;
    const earlier_work *executed, *visible; // earlier reads must be in the first, and writes in the second
    bool also_reads;               // so the earlier write must be visible to it, even after other reads
    bool by_submission;            // it is a layout change that may rely on rule 4
    followed_collector *collector; // or NULL
} write_order;

write_order churn_order_of_command(const command_context *now, access_type type);
write_order churn_order_of_barrier(const dependency *barrier);

void churn_check_read(const history *subject, byte_range range, const command_context *now, access_type type,
                      conflict *found);
void churn_check_write(const history *subject, byte_range range, const command_context *now,
                       write_order order, conflict *found);
// Checks a write against one earlier access, which is to `bytes` of the resource that is written.
void churn_check_write_after(const span_value *earlier, byte_range bytes, const command_context *now,
                             write_order order, conflict *found);

// The `from` that a barrier needs, to be ordered after this access.
churn_scope churn_scope_to_follow(const span_value *earlier);

// These are false if the host is out of memory.
bool churn_record_access(history *subject, byte_range range, const command_context *now, access_type type);
// Records a barrier's own write: a layout change, or half a handover.
bool churn_record_barrier_write(history *subject, byte_range range, const command_context *now,
                                access_type type, const dependency *barrier);
// Call before a layout change that may rely on rule 4 is recorded. It moves the layout changes that the
// barrier does not chain to into `earlier_changes`.
bool churn_keep_unchained_changes(history *texture, byte_range range, const command_context *now,
                                  const dependency *barrier);
// Makes the writes to these bytes that the barrier covers available and visible.
bool churn_apply_barrier(history *subject, byte_range range, const command_context *now,
                         const dependency *barrier);
// The same for any map of accesses.
bool churn_apply_barrier_to_map(span_map *accesses, byte_range range, const command_context *now,
                                const dependency *barrier);

#endif

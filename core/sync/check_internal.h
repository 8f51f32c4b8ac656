// What the parts of the checker share: check.c takes commands, check_barrier.c the script's barriers,
// check_owner.c exclusive resources, and check_pages.c sparse ones. hazards.c chooses which hazard is
// reported.
#ifndef CHURN_SYNC_CHECK_INTERNAL_H
#define CHURN_SYNC_CHECK_INTERNAL_H

#include "sync/alias.h"
#include "sync/check.h"

// One list's check, at one use of one command. The functions that take it are false if the host is out of
// memory.
typedef struct {
    checker *check;
    const check_setup *setup;
    command_context *now;
    const command_sequence *list;
    uint32_t index; // of the command
    const command *command;
    const use *use;
    bool refused;
    dependency to_all_reads; // its second scope is that of an automatic barrier before a read
    bool log_saved;          // the journal has a copy of the queue's barrier_log

    // A group of automatic barriers is issued as one vkCmdPipelineBarrier2. New ones join the latest group if
    // all the accesses that they must follow come before it.
    struct {
        bool open;
        uint32_t before;
        uint64_t command_number;
    } group;
    uint64_t latest_followed; // the last command that the current command's automatic barriers follow
    uint32_t visible_to_host; // automatic barriers show the host the writes of the commands before this index
} list_check;

// ---- hazards.c ----

// For a barrier, it is the write that the barrier may do.
access_type churn_type_of_use(const list_check *at);
// A hazard of the current use.
hazard churn_hazard_here(const list_check *at, churn_code code, const conflict *found);
// Keeps the most serious of the command's hazards.
void churn_refuse(list_check *at, hazard found);
// Refuses the use for a missing wait or barrier, if the conflict has one. In an automatic list, only for a
// wait.
void churn_refuse_conflict(list_check *at, const conflict *found);
// Refuses the use if the map has any of these bytes.
void churn_refuse_spans(list_check *at, churn_code code, const span_map *map, byte_range range);
// False, with the use refused, if its resource is an inactive alias.
bool churn_require_active(list_check *at);

// ---- check_barrier.c ----

// Adds a barrier on the current use, and joins it to the one before if they differ only in extent.
bool churn_add_barrier(list_check *at, barrier added);
// The earlier accesses that a layout change or a handover of these bytes would race with.
conflict churn_check_barrier_write(const list_check *at, byte_range bytes, write_order order);
bool churn_set_layouts(list_check *at, uint8_t *layouts, subresource_range run, churn_layout layout);
// Adds and records a barrier that changes the layout of these subresources, which all have one layout now.
bool churn_change_layout(list_check *at, subresource_range run, churn_layout layout, churn_scope from,
                         churn_scope to);
bool churn_check_script_barrier(list_check *at);

// ---- check_sampled.c ----

// Sets the `layouts` of the uses that the current dispatch samples.
void churn_choose_sampled_layouts(const list_check *at);

// ---- check_owner.c ----

bool churn_check_owner_of_access(list_check *at);
bool churn_check_owner_of_handover(list_check *at);
// Makes the list's queue the owner of these bytes. What it did not own loses its contents.
bool churn_take_without_handover(list_check *at, byte_range bytes);
// Ends each release of any of these bytes without an acquire. All that it released loses its contents and
// layout.
bool churn_abandon_releases(list_check *at, byte_range bytes);

// ---- check_pages.c ----

bool churn_check_bind_command(list_check *at);
void churn_check_pages_of_access(list_check *at);
void churn_check_pages_of_layout_change(list_check *at, subresource_range run);
// For a use by a list that runs at once: the binds of its pages have finished too.
bool churn_finish_binds_of(list_check *at, const use *finished);

#endif

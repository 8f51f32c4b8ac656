// Command lists, and the pool that they come from.
#ifndef CHURN_COMMANDS_LIST_H
#define CHURN_COMMANDS_LIST_H

#include "commands/result.h"
#include "commands/staging.h"
#include "resource/set.h"
#include "resource/sparse.h"

typedef enum {
    LIST_OPEN,
    LIST_REFUSED, // still open, after a submission that failed
    LIST_SUBMITTED,
    LIST_ABANDONED, // discarded with commands that the script never tried to submit; kept to be listed as a
                    // leak
} list_state;

struct churn_list {
    churn_command_pool *pool;
    churn_resources *resources;
    churn_queue queue;
    list_state state;
    churn_site begun_at, submitted_at;
    command_sequence recorded;
    ARRAY(churn_region) regions; // with every count filled in; apart, because most commands have none
    ARRAY(uint32_t) slots;       // that its commands name in tables
    ARRAY(set_entry) entries;    // that its dispatches bind, or push the addresses of
    ARRAY(uint32_t) words;       // for each dispatch, its three counts of groups and then its push constants
    command *recording;          // the command that uses are added to
    size_t table_uses;           // how many of the last uses were added for a submission; see bound.h
    chunk_refs chunks;
    bool stages_at_submit;       // its uploads hold no staging, and are copied there only when it is encoded
    churn_list *previous, *next; // in its pool
};

struct churn_command_pool {
    churn_resources *resources;
    staging staging;
    result_cache results;
    churn_list *oldest, *newest;
    // A list that is never submitted would keep its staging, so only the latest to record an upload holds
    // any.
    churn_list *staging_holder;
};

void churn_command_pool_init(churn_command_pool *pool, churn_resources *resources);
// The GPU must be done with all staging.
void churn_command_pool_free(churn_command_pool *pool);

// One of the core's own lists, which live on the stack and need only churn_list_clear().
static inline churn_list internal_list(churn_command_pool *pool, churn_queue queue) {
    return (churn_list){.pool = pool, .resources = pool->resources, .queue = queue, .stages_at_submit = true};
}

// Frees what a list holds.
void churn_list_clear(churn_list *list);
// One of these follows each try of the script to submit the list.
void churn_list_refused(churn_list *list);
void churn_list_submitted(churn_list *list);
// Makes this list the one that holds staging.
void churn_list_take_staging(churn_list *list);
// Faults if the list was submitted.
bool churn_list_check_open(churn_list *list);
// Faults and gives NULL unless the list is open and the handle is a live buffer or texture.
resource *churn_operand(churn_list *list, churn_handle handle);
// Makes room, so that recording either fails first or succeeds whole.
bool churn_list_reserve(churn_list *list, size_t commands, size_t uses, size_t regions);
bool churn_list_reserve_uses(churn_list *list, size_t uses);
void churn_list_drop_table_uses(churn_list *list);
command *churn_list_add(churn_list *list, opcode op, churn_handle handle);

// These add to the command that is being recorded. `access` is one churn_access, or 0 for a barrier.
void churn_list_add_region(churn_list *list, const churn_region *region);
// A texture's region is a box of texels if it has a width, and else whole subresources. Adds as many uses as
// the region has mips, at most, and gives the first.
use *churn_list_use_region(churn_list *list, const resource *res, const churn_region *region,
                           uint32_t access);
// Adds one use, of a buffer's rows from that offset. The gaps that strides leave are not touched.
void churn_list_use_rows(churn_list *list, const resource *buffer, uint64_t offset, const host_layout *rows,
                         uint32_t access);
// Reserves and adds the uses of a run of pages from churn_find_pages(). They work in any layout.
bool churn_list_use_pages(churn_list *list, const resource *res, page_range run, access_type type);

typedef struct {
    barrier_command command;
    churn_region range;
} resolved_barrier;

bool churn_resolve_barrier(churn_resources *resources, churn_queue queue, const resource *res,
                           const churn_barrier_desc *desc, resolved_barrier *out);
// Faults for a barrier to the layout "transfer_dst" on a texture without that usage. The list's resources
// must have been found.
bool churn_check_transfer_dst_layouts(const churn_list *list);

#endif

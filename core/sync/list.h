// A command list is plain data: what each command does, for the encoder, and what it touches, for the
// checker.
#ifndef CHURN_SYNC_LIST_H
#define CHURN_SYNC_LIST_H

#include "sync/history.h"

typedef struct resource resource;
typedef struct staging_chunk staging_chunk;

typedef enum {
    OP_UPLOAD,
    OP_DOWNLOAD,
    OP_COPY,
    OP_FILL,
    OP_RENDER,
    OP_READ,
    OP_WRITE,
    OP_BARRIER,
    OP_TRACK,
    OP_MOVE,
    OP_SUM,    // an observer's
    OP_VERIFY, // an observer's
} opcode;

// One access to a run of a resource's units.
typedef struct {
    churn_handle handle;
    uint64_t begin, end;
    resource *resource; // this and the next are found at submit
    history *past;
    uint8_t access;  // 0 for a barrier
    uint8_t layouts; // a mask of those that it works in
    bool fills;      // it writes the whole pattern of the command's seed
} use;

typedef struct {
    staging_chunk *chunk;
    uint64_t offset;
} staged;

typedef struct {
    opcode op;
    uint32_t first_use, use_count;
    churn_site site;
    uint8_t from, to; // these four: OP_BARRIER
    uint8_t layout;
    bool layout_given;
    uint32_t region;     // of a transfer, in the list's; a copy's source is the one after
    churn_handle object; // the resource, a copy's destination, or the set
    uint64_t seed;
    churn_result *result;
    union {
        struct {
            staged bytes;
            const void *borrowed; // an immediate call's bytes, staged as they are sent
        } upload;
        bool everything; // OP_DOWNLOAD: every mip, layer and aspect
        struct {
            churn_handle source;
        } copy;
        struct {
            double values[4];
            bool given;
        } clear;
        const struct storage *new_home; // OP_MOVE
        size_t entry;                   // OP_SUM and OP_VERIFY: which of the result's values
    };
} command;

typedef ARRAY(staging_chunk *) chunk_refs;

struct churn_list {
    churn_device *dev;
    churn_queue queue;
    bool submitted;
    churn_site submitted_at;
    ARRAY(command) commands;
    ARRAY(use) uses;
    ARRAY(churn_region) regions; // with every count filled in; apart, because most commands have none
    chunk_refs chunks;
    churn_list *previous, *next; // the device's lists
};

#define LAYOUT_BIT(layout) (1U << (layout))

// Frees what a list holds. The core's own lists live on the stack and need only this.
void churn_list_clear(churn_list *list);
// For a closing device.
void churn_lists_free(churn_device *dev);
// Faults if the list was submitted.
bool churn_list_check_open(churn_list *list);
// Faults and gives NULL unless the list is open and the handle is a live buffer or texture.
resource *churn_operand(churn_list *list, churn_handle handle);
// Makes room, so that recording either fails first or succeeds whole.
bool churn_list_reserve(churn_list *list, size_t commands, size_t uses, size_t regions);
command *churn_list_add(churn_list *list, opcode op, churn_handle handle);
// These add to the last command.
void churn_list_add_region(churn_list *list, const churn_region *region);
use *churn_list_use(churn_list *list, churn_handle handle, uint64_t begin, uint64_t end, uint8_t access);
// Adds as many uses as the region has mips, at most, and gives the first.
use *churn_list_use_region(churn_list *list, const resource *res, const churn_region *region, uint8_t access);
bool churn_settle_barrier(churn_device *dev, const resource *res, const churn_barrier_desc *desc,
                          churn_region *range);

#endif

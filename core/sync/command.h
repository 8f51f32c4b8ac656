// A recorded command is plain data: what it does, for the encoder, and what it touches, for the checker.
#ifndef CHURN_SYNC_COMMAND_H
#define CHURN_SYNC_COMMAND_H

#include "sync/history.h"

typedef struct resource resource;
typedef struct staging_chunk staging_chunk;
typedef struct churn_result churn_result;

typedef enum {
    OP_UPLOAD,
    OP_DOWNLOAD,
    OP_COPY,
    OP_FILL,
    OP_RENDER,
    OP_READ,
    OP_WRITE,
    OP_USE,
    OP_DISPATCH,
    OP_BARRIER,
    OP_MEMORY_BARRIER,
    OP_ALIAS,
    OP_TRACK,
    OP_MOVE,
    OP_BIND,   // or an unbind
    OP_SUM,    // an observer's
    OP_VERIFY, // an observer's
} opcode;

// Rows of bytes with gaps between them, as a box of texels or a strided copy has.
typedef struct {
    uint32_t count, per_slice; // a count of 0 means that there are no gaps
    uint64_t size, stride, slice_stride;
} byte_rows;

// One access of a command to part of a resource. It is not particular to OP_USE, which is cmd:use.
typedef struct {
    churn_handle handle;
    resource *resource; // this and the next are found at submit
    history *history;
    byte_range bytes; // from the first to the last
    byte_rows rows;
    subresource_range subresources; // of a texture
    access_type type;               // ACCESS_BARRIER for a barrier
    uint8_t layouts;                // a LAYOUT_BIT for each layout that it works in
    bool fills;                     // it writes the whole pattern of the command's seed
    bool loads;                     // it is a write that needs the earlier contents
    bool second_aspect;             // it is the stencil of the subresource whose depth is the use before it
    bool already_acquired; // it is an acquire that the core has had to do earlier; see submit/handover.h

    // These are for a dispatch.
    bool inexact;           // the shader touches some of the bytes, and computes which
    bool ignores_contents;  // it is a read of what the shader may have written itself
    bool read_and_written;  // the command both reads and writes the resource, in this use and others
    uint16_t sampled_entry; // the entry of the set, from 1, that it is sampled through; else 0
} use;

#define LAYOUT_BIT(layout) (1U << (layout))
#define SHADER_READ_LAYOUTS                                                                                  \
    (LAYOUT_BIT(CHURN_LAYOUT_GENERAL) | LAYOUT_BIT(CHURN_LAYOUT_SHADER_READ) |                               \
     LAYOUT_BIT(CHURN_LAYOUT_DEPTH_READ))

static inline uint32_t row_count(const use *subject) {
    return subject->rows.count ? subject->rows.count : 1;
}

static inline byte_range row_of(const use *subject, uint32_t row) {
    const byte_rows *rows = &subject->rows;
    if (!rows->count) return subject->bytes;
    uint64_t begin = subject->bytes.begin + row / rows->per_slice * rows->slice_stride +
                     row % rows->per_slice * rows->stride;
    return (byte_range){begin, begin + rows->size};
}

static inline bool uses_every_byte(const use *subject) {
    return !subject->rows.count && subject->bytes.end - subject->bytes.begin == subject->history->size;
}

typedef struct {
    staging_chunk *chunk;
    uint64_t offset;
} staged;

typedef struct {
    churn_scope from, to; // with their stages filled in, and without what the queue lacks
    churn_layout layout;
    bool layout_given;
    churn_handover handover;
    churn_queue other_queue; // of a handover
} barrier_command;

// The operand of OP_READ, OP_WRITE, OP_USE or OP_DISPATCH: what a draw or a dispatch would have bound.
typedef struct {
    churn_kind kind; // CHURN_SET, CHURN_TABLE or CHURN_SHADER; OP_USE also takes a resource or a view
    churn_access access;
    churn_pipeline_stage stage;
    uint32_t first_slot, slot_count; // a table's among the list's `slots`, or a shader's among its `entries`
} bound_operand;

typedef struct {
    opcode op;
    uint32_t first_use, use_count;
    churn_site site;
    uint32_t region;     // an index into the list's `regions`; a copy's source region is the one after
    churn_handle object; // the resource, a copy's destination, or the set, table or shader
    uint64_t seed;
    churn_result *result;
    union {
        struct {
            const void *source; // the caller's bytes
            staged copy;        // of those bytes, if the list holds staging
        } upload;
        struct {
            churn_handle source;
        } copy;
        struct {
            double values[4];
            bool given;
        } clear;
        struct {
            bound_operand bound;
            uint32_t first_word; // of a dispatch, among the list's `words`
            churn_handle set;    // of a dispatch, or 0
        };
        barrier_command barrier;             // OP_BARRIER, OP_MEMORY_BARRIER and OP_ALIAS
        struct vk_resource *destination;     // OP_MOVE
        const struct page_binding *new_page; // OP_MOVE of a sparse resource's page
        size_t entry;                        // OP_SUM and OP_VERIFY: which of the result's values
    };
} command;

typedef struct {
    ARRAY(command) commands;
    ARRAY(use) uses;
} command_sequence;

static inline bool has_bound_operand(const command *cmd) {
    return cmd->op == OP_READ || cmd->op == OP_WRITE || cmd->op == OP_USE || cmd->op == OP_DISPATCH;
}

static inline use *first_use_of(const command_sequence *list, const command *cmd) {
    return &list->uses.items[cmd->first_use];
}

#define FOR_EACH_USE(each, list, cmd)                                                                        \
    for (use *each = (cmd)->use_count ? (list)->uses.items + (cmd)->first_use : NULL;                        \
         (each) && (each) < (list)->uses.items + (cmd)->first_use + (cmd)->use_count; (each)++)

#endif

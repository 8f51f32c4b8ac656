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
        struct vk_resource *destination; // OP_MOVE
        size_t entry;                    // OP_SUM and OP_VERIFY: which of the result's values
    };
} command;

typedef struct {
    ARRAY(command) commands;
    ARRAY(use) uses;
} command_sequence;

#define LAYOUT_BIT(layout) (1U << (layout))

#endif

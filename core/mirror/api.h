// The mirror: what applications allocate and bind in their own processes, kept in a device's ledger.
#ifndef CHURN_MIRROR_API_H
#define CHURN_MIRROR_API_H

#include "ledger/api.h"
#include "mirror/driver_settings.h"
#include "mirror/families.h"
#include "mirror/race_report.h"

typedef struct churn_mirror churn_mirror;

// ---- Channels ----

// Where the processes of one application connect. It lasts until it is closed, or its device is.
typedef struct churn_channel churn_channel;

// The caller removes the socket's file, which is made at `path`. Faults and gives NULL on failure.
churn_channel *churn_channel_open(churn_mirror *mirror, const char *path, bool submits_are_frames,
                                  const driver_settings *driver);
// What its processes still hold stays in the ledger, as it does whenever one ends.
void churn_channel_close(churn_channel *channel);

typedef struct {
    int descriptor;              // it is readable when there is something to serve
    uint64_t using_vulkan;       // the processes that do so now
    uint64_t vanished;           // those whose end the kernel did not explain
    uint64_t instances, devices; // that were ever created
    bool has_timelines;          // a timeline semaphore was
    race_totals checked;         // summed over all its processes, also those that have ended
} churn_channel_info;

churn_channel_info churn_describe_channel(const churn_channel *channel);

typedef enum {
    CHURN_HEARD_NOTHING, // nothing for the script; the ledger may have changed
    CHURN_HEARD_FRAME,
    CHURN_HEARD_REFUSAL, // churn_last_fault() explains it, and churn_last_refusal() says what was asked
    CHURN_HEARD_NOTE,    // churn_last_note()
    CHURN_HEARD_CEILING, // see churn_set_ceilings()
    CHURN_HEARD_CRASH,   // churn_last_crash()
    CHURN_HEARD_LOST,    // a process has gone on using Vulkan after it closed the layer's socket
    CHURN_HEARD_FINDING, // a fault that the program can go on after: churn_last_fault(), churn_last_finding()
    CHURN_HEARD_FAULT,
    CHURN_HEARD_IMAGE,    // churn_last_image_hash()
    CHURN_HEARD_EXPOSURE, // churn_last_exposure()
    CHURN_HEARD_STACK,    // churn_last_stack()
} churn_news;

// Mirrors what the application has done, up to the first thing that the script must know, and never blocks.
// After a refusal or a race, the process is held until the next call. So it is after a frame, if
// `holds_frames` is set; otherwise it runs ahead of the mirror, which saves it a wait in each frame.
churn_news churn_channel_serve(churn_channel *channel, bool holds_frames);

// ---- What the ledger does not tell ----

// A resource, or a block.
typedef struct {
    const char *name; // its own, or else its call site's label
    churn_site site;
    churn_kind kind; // CHURN_ALLOCATION for a block
    uint64_t size;
} churn_mirrored;

typedef struct {
    uint64_t block_size;
    uint32_t memory_type;
    churn_residency residency;
    bool by_limits; // the profile or a budget refused it, and not dev:fail_next or the driver
    bool by_driver;
    // The resource that it was for. If that is not known, this has the block's size and no name.
    uint64_t size, alignment;
    bool image, dedicated;
    const char *name, *site; // or NULL
} churn_refusal;

// A place in an application's code, or a kind and usage where that has no symbols.
typedef struct {
    char *label;      // NULL if the place is not known
    churn_site place; // zero without debug information
} call_site;

// What a fault that the program can go on after is about.
typedef struct {
    const char *name;      // that the application gave the resource, or NULL
    const char *neighbour; // what the reports call another resource that it conflicts with, or NULL
    const char *call;      // the Vulkan function that was given a wrong range, or NULL
    call_site made_at, command_at, learned_at;
    call_site waited_at[MAX_RACE_EVENTS]; // for each of the race's events
    const race_report *race;              // or NULL; its texts end, and its kind and counts are in range
} churn_finding;
extern churn_names churn_race_names;

// A resource that a hostile driver has just been hostile to.
typedef struct {
    uint64_t identity;
    exposure how;
    const char *name; // that the application gave it, or NULL
    call_site made_at;
    bool is_image;
    uint64_t size;
    submission_id work;
} churn_exposure;

// The call stack from which the application is about to ask for a block.
typedef struct {
    uint64_t hash;
    call_site site;
} churn_asking_stack;

const churn_asking_stack *churn_last_stack(const churn_mirror *mirror);
const churn_exposure *churn_last_exposure(const churn_mirror *mirror);
uint64_t churn_last_image_hash(const churn_mirror *mirror);
const churn_finding *churn_last_finding(const churn_mirror *mirror);
const churn_refusal *churn_last_refusal(const churn_mirror *mirror);
const crash_report *churn_last_crash(const churn_mirror *mirror);
const char *churn_last_note(const churn_mirror *mirror);
// Counts the *grants* so far: each block that an application has got, and each resource that it has bound.
uint64_t churn_mirror_grants(const churn_mirror *mirror);

typedef struct {
    uint64_t aliases, containers; // how many binds were such
    uint64_t spilled;             // the bytes of blocks that took the place of one refused in another heap
    // The moment at which the most was reserved and, of several such, the most was used. `calls` is the
    // length that the recording had then.
    struct {
        uint64_t reserved, used, calls;
    } fullest;
} churn_mirror_totals;

const churn_mirror_totals *churn_totals_of_mirror(const churn_mirror *mirror);
// Those of the resources that were bound while there was a recording.
const churn_families *churn_families_of_mirror(churn_mirror *mirror);
// The residency that stands for a block of a memory type with these flags.
churn_residency churn_residency_of_block(uint32_t memory_flags, bool mapped);
// How many of the ledger's allocations are an application's.
uint64_t churn_mirror_allocations(const churn_mirror *mirror);

// The visitor may leave by longjmp.
typedef void churn_mirrored_visitor(void *context, const churn_mirrored *item);
// The resources that were bound when the most memory was in use.
void churn_visit_peak(const churn_mirror *mirror, churn_mirrored_visitor *visit, void *context);
// The resources and the blocks that are live, or that an application left behind.
void churn_visit_unfreed(const churn_mirror *mirror, churn_mirrored_visitor *visit, void *context);

// ---- Recordings ----

// The calls that replay an application's requests, or a script's. They wait in temporary files, so memory
// does not grow with their number.
typedef struct churn_recording churn_recording;

typedef enum {
    CHURN_CALL_BLOCK,  // id, size, memory_type, residency, traits; name, if it is leaked
    CHURN_CALL_FREE,   // id
    CHURN_CALL_BUFFER, // id, block, offset, size, alignment, name, traits, site; see CHURN_CALL_OWN_RESIDENCY
    CHURN_CALL_IMAGE,  // the same
    CHURN_CALL_DESTROY, // id
    CHURN_CALL_FRAMES,  // size is their count
    CHURN_CALL_ALIAS,   // id: the next buffer or image shares bytes with this one
    CHURN_CALL_ABANDON, // id: the block and what is still in it are leaks, though the next calls free them
    CHURN_CALL_LINE,    // name is source text, which is not packed
} churn_call_type;
extern churn_names churn_call_names;

// Stored recordings depend on these values.
typedef enum {
    CHURN_CALL_DEDICATED = 1 << 0,
    CHURN_CALL_FIXED = 1 << 1,  // at some time the block holds aliases, or binds that were not seen
    CHURN_CALL_LEAKED = 1 << 2, // the application never frees the block
    // A script's request has a `residency`, where an application's has a `family`. Its `site` is a file, with
    // a `line`, and its `block` stands for its pool. If it has `memory_types`, `memory_type` is the best.
    CHURN_CALL_OWN_RESIDENCY = 1 << 3,
    CHURN_CALL_PINNED = 1 << 4,
    CHURN_CALL_SPILL = 1 << 5,
    CHURN_CALL_MAPS_BRIEFLY = 1 << 6,
} churn_call_trait;

enum { CHURN_MAX_FAMILIES = UINT16_MAX };

typedef struct {
    churn_call_type type;
    uint32_t id, block, memory_type, traits, line;
    uint32_t family, memory_types;    // each may be 0
    uint64_t offset, size, alignment; // the offset is a multiple of the alignment, a power of two
    churn_residency residency;
    const char *name, *site; // or NULL
} churn_call;

// NULL with errno set on failure.
churn_recording *churn_recording_open(void);
// Gives the recording another owner. It lasts until each owner has closed it.
churn_recording *churn_recording_share(churn_recording *recording);
void churn_recording_close(churn_recording *recording);
// Gives the call's number, from 1. Frames in a row become one call.
uint64_t churn_recording_add(churn_recording *recording, const churn_call *call);
void churn_recording_replace(churn_recording *recording, uint64_t number, const churn_call *call);
uint64_t churn_recording_length(const churn_recording *recording);
// The errno of the first write or read that failed, or 0.
int churn_recording_error(const churn_recording *recording);
// Starts to read the first `length` calls. Nothing can be added or replaced afterwards.
void churn_recording_rewind(churn_recording *recording, uint64_t length);
// Gives a line, or many calls in packed form, and NULL at the end. The text lasts until the next call.
const char *churn_recording_next(churn_recording *recording, bool *is_line);

// From now on, the mirror adds to this recording, and has a share in it. With NULL it stops.
void churn_mirror_record(churn_mirror *mirror, churn_recording *recording);

// Packed calls are printable ASCII with no square brackets. A name or a site is spelt out once, into one of
// these slots, and later calls refer to the slot.
enum { CHURN_TEXT_SLOTS = 1024 };

// It starts zeroed, and reads the texts of one recording in their order.
typedef struct {
    char *slots[CHURN_TEXT_SLOTS];
} churn_unpacker;

typedef enum { CHURN_UNPACKED_CALL, CHURN_UNPACKED_ALL, CHURN_UNPACK_FAILED } churn_unpack_result;

// Reads the call at `*text`, and moves that past it. The call's strings last until the next one is read.
churn_unpack_result churn_unpack(churn_unpacker *unpacker, const char **text, churn_call *call);
void churn_unpacker_free(churn_unpacker *unpacker);

#endif

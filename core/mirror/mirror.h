// The mirror's records. It decides nothing itself: budgets, refusals, checks and stats are the ledger's.
#ifndef CHURN_MIRROR_MIRROR_H
#define CHURN_MIRROR_MIRROR_H

#include "base/host_bound.h"
#include "base/map.h"
#include "ledger/ledger.h"
#include "mirror/tell.h"

// What one process has told the mirror, by its own keys and numbers.
typedef struct {
    tree_node *blocks;
    hash_map resources;
    hash_map sparse;        // see pages.c
    uint64_t page_runs;     // how many were ever made
    ARRAY(call_site) sites; // the mirror owns their labels
    // The first of the requests that were refused since its last block or frame. `size` is 0 if there is
    // none.
    struct {
        uint64_t size, resource_size;
        uint32_t heap;
    } refused;
    // The resource that a block was last refused for, until it is bound. `size` is 0 if there is none.
    struct {
        uint64_t size;
        uint32_t memory_type; // of the first such block
    } waiting;
    uint64_t last_bound;     // the key of the last resource that was bound in this frame, or 0
    bool has_lone_container; // in some block, all else may have gone since the last search
} mirrored_process;

// The name that an application gave, and the label that reports show, which falls back to the call site.
typedef struct {
    object_label shown;
    char *given;      // or NULL
    char *site_label; // or NULL
} mirrored_name;

// One VkDeviceMemory. Those that import the same memory share one block of the ledger.
typedef struct mirrored_block {
    tree_node by_key; // in its process; once that has abandoned it, in the mirror, by the block's id
    ledger_block *block;
    mirrored_name name;
    uint64_t call;                      // its number in the recording
    uint64_t host_bytes;                // what it counts for in the mirror's `host`
    bool mapped;                        // at any time so far
    bool has_buffers, has_images;       // at any time so far
    tree_node *spanning_buffers;        // see containers.c
    uint64_t other_resources;           // how many are bound to it that are no such buffer
    uint64_t payload;                   // see the message's
    struct mirrored_block *next_sharer; // they form a ring; NULL if it is the only one

    // For families.c.
    bool is_mapped, was_mapped_for_next_bind, is_suballocated;
    uint64_t unmaps;
    resource_family *family; // of some resource that it has held, or NULL
} mirrored_block;

// A resource, or one plane of it, that is bound.
typedef struct {
    uint64_t key;
    mirrored_process *process; // NULL once it is abandoned
    mirrored_name name;
    mirrored_block *bound_to;
    ledger_range *range;   // NULL while it is a container
    tree_node as_spanning; // the key is 0 unless it is a buffer that spans its block
    uint64_t alignment;
    uint32_t slot;
    bool prefers_dedicated;
    uint64_t grant; // the mirror's count of grants when it was bound
    uint64_t call;  // its number in the recording

    // For families.c, and only while there is a recording.
    resource_family *family; // or NULL
    family_traits traits;
    uint32_t signs;
    uint64_t unmaps_before; // its block's count when it was bound
    bool made_block_again;  // it got a new block, of a size that another had
} mirrored_resource;

typedef ARRAY(churn_mirrored) mirrored_list; // it owns the names

struct churn_mirror {
    churn_fault_sink *sink;
    churn_ledger *ledger;
    host_bound *host;
    churn_recording *recording;
    ARRAY(churn_channel *) channels;
    mirrored_process told; // the source of churn_mirror_tell()
    ARRAY(char *) site_labels;
    ledger_pool *pools[CHURN_MAX_TYPES];
    hash_map payloads; // a mirrored_block for each payload

    ARRAY(mirrored_resource *) slots; // NULL where one is unused
    ARRAY(uint32_t) unused_slots;
    uint64_t grants;
    churn_mirror_totals totals;
    churn_families families;

    // A buffer that spans its block, until the next message shows whether it is a container.
    mirrored_resource *undecided;

    // What a process or a device left behind stays in the ledger for the script to see, until another block
    // is asked for. Then only the list of leaks remembers it.
    tree_node *abandoned_blocks;
    mirrored_list leaks;

    uint64_t peak_used, peak_grant;
    mirrored_list gone_since_peak;

    churn_refusal refusal;
    crash_report crash;
    churn_exposure exposure;
    uint64_t image_hash;
    churn_asking_stack stack;
    churn_finding finding;
    race_report race;                // the finding's
    char text[MAX_MESSAGE_TEXT + 1]; // of the message that is being mirrored
};

// ---- mirror.c ----

void churn_mirror_init(churn_mirror *mirror, churn_ledger *ledger, host_bound *host);
// Call before the ledger is freed.
void churn_mirror_free(churn_mirror *mirror);
// Call it before each message. It puts in the ledger the buffers that the message shows to be no containers.
bool churn_mirror_prepare(churn_mirror *mirror, mirrored_process *process, const message *heard);
// Takes a message, whose text is in the mirror. `granted` answers a MESSAGE_ALLOCATE.
churn_news churn_mirror_message(churn_mirror *mirror, mirrored_process *process, const message *heard,
                                bool *granted);
mirrored_block *churn_find_mirrored_block(const mirrored_process *process, uint64_t key);
// Is always false, with the fault for a shared page that makes no sense.
bool churn_mirror_fail_overwritten(churn_mirror *mirror);
// Counts a block or a bind, once it is in the ledger and in the recording.
void churn_mirror_count_grant(churn_mirror *mirror);
void churn_mirror_process_ended(churn_mirror *mirror, mirrored_process *process);

// ---- blocks.c ----

churn_news churn_mirror_allocate(churn_mirror *mirror, mirrored_process *process, const message *heard);
// `tree` is the one that holds it.
void churn_mirror_free_block(churn_mirror *mirror, tree_node **tree, mirrored_block *mirrored);
void churn_mirror_abandon_block(churn_mirror *mirror, mirrored_process *process, mirrored_block *mirrored);
// Frees the abandoned blocks, and lists them and what they hold as leaks.
void churn_mirror_drop_abandoned(churn_mirror *mirror);
// No repacking, and no job in a replay, will count on the block from now on.
void churn_mirror_fix_block(churn_mirror *mirror, const mirrored_block *mirrored);
bool churn_mirror_map(churn_mirror *mirror, mirrored_block *mirrored);

// ---- sharing.c ----

// Lets later imports of the payload find this block. False, with a fault, if the host is out of memory.
bool churn_mirror_export(churn_mirror *mirror, mirrored_block *mirrored, uint64_t payload);
// Makes `imported` share the ledger's block of an earlier one with this payload. False if there is none.
bool churn_mirror_import(churn_mirror *mirror, mirrored_block *imported, uint64_t payload);
// Ends the block's part in any sharing. If others still hold its memory, this destroys what was bound to it
// and gives true; the ledger's block must then stay.
bool churn_mirror_unshare(churn_mirror *mirror, mirrored_block *mirrored);

// ---- resources.c ----

// An application may go on after a wrong bind, which is then a finding, and is mirrored as nearly as it can
// be.
churn_news churn_mirror_bind(churn_mirror *mirror, mirrored_process *process, mirrored_block *block,
                             const message *heard);
// These two put a resource in the ledger and the recording, and take it out again.
bool churn_mirror_place(churn_mirror *mirror, mirrored_resource *resource, const ledger_range *wanted,
                        bool overlaps);
void churn_mirror_unplace(churn_mirror *mirror, mirrored_resource *resource);
bool churn_mirror_rename(churn_mirror *mirror, mirrored_resource *resource);
void churn_mirror_destroy(churn_mirror *mirror, mirrored_resource *resource);
// Makes the finding, with the fault invalid_argument, for a flushed range that is not whole atoms.
void churn_mirror_split_atom(churn_mirror *mirror, const mirrored_block *block, const message *heard);

// ---- families.c ----

// These three take a MESSAGE_ALLOCATE, a MESSAGE_MAP or MESSAGE_UNMAP, and a resource that has no place yet.
void churn_mirror_note_attempt(churn_mirror *mirror, mirrored_process *process, const message *heard,
                               bool granted);
void churn_mirror_note_mapping(churn_mirror *mirror, const mirrored_process *process, mirrored_block *block,
                               const message *heard);
void churn_mirror_note_bind(churn_mirror *mirror, mirrored_resource *resource, const resource_needs *needs);
// Call it when a resource has got another name.
void churn_mirror_find_family(churn_mirror *mirror, mirrored_resource *resource);
// Adds what is known of the resource to its family.
void churn_mirror_gather_signs(churn_mirror *mirror, const mirrored_resource *resource);
void churn_mirror_free_families(churn_mirror *mirror);

// ---- pages.c ----

churn_news churn_mirror_bind_pages(churn_mirror *mirror, mirrored_process *process, const message *heard);
// These two do nothing unless the key is a sparse resource's.
bool churn_mirror_rename_pages(churn_mirror *mirror, const mirrored_process *process, uint64_t key);
void churn_mirror_destroy_pages(churn_mirror *mirror, mirrored_process *process, uint64_t key);
// Call it once the process has no blocks.
void churn_mirror_forget_pages(churn_mirror *mirror, mirrored_process *process);
// Makes the finding, with the fault bad_placement, for a MESSAGE_WRONG_PAGES.
void churn_mirror_wrong_pages(churn_mirror *mirror, const mirrored_process *process, const message *heard);

// ---- races.c ----

// Makes the finding and the fault of a report that is still in the shared page.
churn_news churn_mirror_race(churn_mirror *mirror, const mirrored_process *process,
                             const race_report *shared);

// ---- containers.c ----

// Takes a buffer that spans its block, and puts it in the ledger once it proves to be no container.
bool churn_mirror_add_spanning(churn_mirror *mirror, mirrored_resource *buffer);
// Call it before any other resource is placed in the block, which makes containers of such buffers.
void churn_mirror_make_containers(churn_mirror *mirror, const mirrored_block *block);
// Puts the undecided buffer in the ledger as an ordinary one.
bool churn_mirror_decide(churn_mirror *mirror);
// Does the same for the process's containers that have nothing left in them.
bool churn_mirror_place_lone_containers(churn_mirror *mirror, mirrored_process *process);
void churn_mirror_destroy_containers(churn_mirror *mirror, mirrored_block *block);

// ---- names.c ----

// The mirror's text is the given name. False, with a fault, if the host is out of memory.
bool churn_mirror_set_name(churn_mirror *mirror, mirrored_name *name);
call_site churn_call_site(const mirrored_process *process, uint32_t site);
mirrored_name churn_name_of_site(const mirrored_process *process, uint32_t site, churn_kind kind);
bool churn_mirror_add_site(churn_mirror *mirror, mirrored_process *process, uint32_t line);

// ---- lists.c ----

// A list is only for reports, so an item for which the host has no memory is left out.
void churn_mirrored_list_add(mirrored_list *list, const mirrored_name *name, uint64_t size);
void churn_mirrored_list_clear(mirrored_list *list);

static inline mirrored_resource *resource_of(range_node *node) {
    return CONTAINER_OF(range_of(node)->holder.label, mirrored_resource, name.shown);
}

static inline uint64_t record_call(const churn_mirror *mirror, const churn_call *call) {
    return mirror->recording ? churn_recording_add(mirror->recording, call) : 0;
}

static inline void replace_call(const churn_mirror *mirror, uint64_t number, const churn_call *call) {
    if (number && mirror->recording) churn_recording_replace(mirror->recording, number, call);
}

#endif

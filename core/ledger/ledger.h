// The ledger's records. Other layers read them, and change them only through the functions here.
//
// Whatever decides where memory goes (an allocator, an application, a script that dictates a layout) reports
// here. The ledger trusts none of them and shares no data structure with them, so its checks, stats and
// events hold for all alike. It knows nothing of Vulkan.
#ifndef CHURN_LEDGER_LEDGER_H
#define CHURN_LEDGER_LEDGER_H

#include "base/fault.h"
#include "base/tree.h"
#include "ledger/api.h"
#include "ledger/range_tree.h"
#include "ledger/size_classes.h"

typedef struct ledger_block ledger_block;

// What holds a range. The label outlives the range.
typedef struct {
    const object_label *label;
    churn_handle handle;
    uint32_t usage;
    bool pinned;            // no defragmentation may move it
    bool pinned_by_mapping; // and by nothing else, so a job that moves mapped memory may
} range_holder;

// Bytes of a block that something is placed in.
typedef struct {
    range_node node;
    ledger_block *block;
    range_holder holder;
    range_tree *aliases; // of an aliasing heap: its resources' ledger_ranges, with offsets from its start
    uint64_t alignment;
    uint64_t tag;        // the allocator's
    uint32_t job, moves; // the last job that offered to move it, and how often that job did
    uint8_t purpose;     // the vkchurn_purpose that it was requested for
    bool image;
    bool retired;        // it only waits for the GPU
    bool moving;         // it is either end of a move
    bool is_destination; // of a move that has not ended, so it does not count as an allocation yet
    bool leaving;        // its holder is at the other end of the move
} ledger_range;

// The stats that take a search, and so are worked out only when asked for. For each, the ledger lists the
// pools that have changed since its last search.
typedef enum { STAT_LARGEST_FREE, STAT_RECLAIMABLE, SEARCHED_STATS } searched_stat;

// Blocks of one heap, between which allocations may move.
typedef struct ledger_pool {
    uint32_t number, memory_heap;
    vkchurn_pool desc;
    const object_label *label; // this and the next are set if the script made the pool
    churn_handle handle;
    churn_usage_stats stats;
    ARRAY(ledger_block *) blocks;
    size_classes sizes; // of its ranges, but for those in dedicated blocks
    uint64_t ranges, retired_bytes;
    bool dictated; // dev:add_block has chosen a memory type for it
    bool mirrored; // its blocks are an application's, and have their real memory in its process
    struct {
        bool listed;
        struct ledger_pool *next;
    } outdated[SEARCHED_STATS];
} ledger_pool;

struct ledger_block {
    tree_node by_id;
    ledger_pool *pool;
    size_t index_in_pool;
    uint64_t size, used;
    uint32_t memory_type;
    uint32_t range_count;
    range_tree ranges;
    bool dedicated;
    bool dictated; // by dev:add_block
    bool lazy;     // its memory type is lazily allocated
    bool fixed;    // see churn_ledger_fix_block()
    void *real;    // the block_driver's
};

// How much of some bytes of a block counts against its heap. Lazily allocated memory is never committed, as
// on a GPU that keeps transient attachments in its tile memory.
static inline uint64_t committed_bytes(const ledger_block *block, uint64_t bytes) {
    return block->lazy ? 0 : bytes;
}

// Whether moving the block's ranges elsewhere could give memory back.
static inline bool is_repackable(const ledger_block *block) {
    return !block->dedicated && !block->lazy && !block->fixed;
}

// Which limit refuses a block.
typedef enum {
    LIMIT_NONE,
    LIMIT_SIZE,       // max_allocation_size, or the size of the heap
    LIMIT_FAIL_NEXT,  // dev:fail_next
    LIMIT_MAX_BLOCKS, // the pool's
    LIMIT_BUDGET,
    LIMIT_COUNT,  // max_allocations
    LIMIT_DRIVER, // the real device, where no profile stands in for it
} block_limit;

typedef struct {
    block_limit limit;
    uint32_t pool;
    uint64_t size;
} block_refusal;

// A refusal is an answer that an allocator can act on, and raises no fault.
typedef enum { ANSWER_GIVEN, ANSWER_REFUSED, ANSWER_FAULT } memory_answer;

// Gives blocks their real memory; resource/block_memory.c supplies it. Both functions may be NULL.
typedef struct {
    memory_answer (*allocate)(void *context, ledger_block *block);
    void (*free)(void *context, ledger_block *block);
    void *context;
} block_driver;

struct churn_ledger {
    churn_fault_sink *sink;
    churn_profile profile;
    block_driver driver;
    churn_listener *listeners;

    tree_node *blocks;
    uint32_t last_block_id;
    ARRAY(ledger_pool *) pools;           // by number, less one; NULL where one was removed
    size_t first_unused_pool;             // no index below it is NULL
    uint32_t type_pools[CHURN_MAX_TYPES]; // for blocks that name no pool; 0 until one does
    ledger_pool *outdated_pools[SEARCHED_STATS];
    uint32_t heaps_to_search; // a bit for each heap whose largest free range has shrunk

    churn_memory_stats stats;
    uint64_t changes;              // see churn_ledger_changes()
    uint64_t largest_shared_block; // that there has been
    uint64_t blocks_freed;
    uint64_t fail_countdown;
    bool holds_peaks;   // see churn_ledger_hold_peaks()
    bool has_no_script; // see churn_set_no_script()
    block_refusal last_refusal;

    churn_ceilings ceilings;
    bool has_ceilings;
    uint64_t above_ceilings; // see ceilings.c
};

// `profile` is complete and valid.
void churn_ledger_init(churn_ledger *ledger, churn_fault_sink *sink, const churn_profile *profile,
                       block_driver driver);
// Removes every listener, so that none hears a closing device take itself apart.
void churn_ledger_silence(churn_ledger *ledger);
// Frees whatever is left, with no events.
void churn_ledger_free(churn_ledger *ledger);
// Recounts all that the running totals claim. For tests and fuzzers.
bool churn_ledger_check(churn_ledger *ledger);

// ---- pools.c ----

// Faults and gives NULL if the host is out of memory. The pool takes the lowest number that is unused.
ledger_pool *churn_ledger_add_pool(churn_ledger *ledger, const vkchurn_pool *desc);
// The pool for blocks of this type that name none.
ledger_pool *churn_ledger_type_pool(churn_ledger *ledger, uint32_t memory_type);
// Makes it the script's pool, or with NULL and 0 no longer so.
void churn_ledger_name_pool(ledger_pool *pool, const object_label *label, churn_handle handle);
void churn_ledger_set_block_size(ledger_pool *pool, uint64_t size);
void churn_ledger_mark_mirrored(ledger_pool *pool);
// dev:add_block has asked the pool for a block. `block` is NULL if that was refused.
void churn_ledger_note_dictated(ledger_pool *pool, ledger_block *block);
// It must have no blocks.
void churn_ledger_remove_pool(churn_ledger *ledger, ledger_pool *pool);

static inline ledger_pool *pool_by_number(const churn_ledger *ledger, uint32_t number) {
    return number && number <= ledger->pools.count ? ledger->pools.items[number - 1] : NULL;
}

// ---- blocks.c ----

// Blocks that might be freed, for asking whether that would help.
typedef struct {
    uint64_t bytes_on_heap, blocks_in_pool, blocks;
} freed_blocks;

// The most that the heap's blocks may hold. A budget may be above the heap's size, as some drivers report.
uint64_t churn_ledger_capacity(const churn_ledger *ledger, uint32_t heap);
// The limit that would refuse this block if `freed` were gone. It leaves out dev:fail_next and the driver.
block_limit churn_ledger_limit_on(const churn_ledger *ledger, const ledger_pool *pool, uint64_t size,
                                  freed_blocks freed);
// The block's type is on the pool's heap. After ANSWER_REFUSED, `last_refusal` says why.
memory_answer churn_ledger_add_block(churn_ledger *ledger, ledger_pool *pool, const vkchurn_block *desc,
                                     ledger_block **out);
// Counts a refusal, and makes it the last. It gives ANSWER_REFUSED.
memory_answer churn_ledger_refuse_block(churn_ledger *ledger, ledger_pool *pool, uint64_t size,
                                        block_limit limit);
// It must hold no range.
void churn_ledger_remove_block(churn_ledger *ledger, ledger_block *block);
// Lowers `driver_allocations` by one, for a block that was made during a call that then failed.
void churn_ledger_uncount_block(churn_ledger *ledger, ledger_pool *pool);
// A call that takes several blocks may have to give them back, so a block that comes between these two counts
// in the peaks only if it is still there at the second. That takes the id that the first gives.
uint32_t churn_ledger_hold_peaks(churn_ledger *ledger);
void churn_ledger_resume_peaks(churn_ledger *ledger, uint32_t last_block_id);
void churn_ledger_set_real_memory(ledger_block *block, void *real);
// NULL if there is none, or it was freed.
ledger_block *churn_ledger_find_block(const churn_ledger *ledger, uint32_t id);

static inline uint32_t block_id(const ledger_block *block) {
    return (uint32_t)block->by_id.key;
}

// ---- ranges.c ----

// Records a range, of which the caller sets `node.offset`, `node.end`, `block`, `holder`, `alignment`, `tag`,
// `purpose`, `image` and `is_destination`. It must lie within its block, and may overlap others only with
// `aliasing`: see ledger/conflict.h. Faults and gives NULL if the host is out of memory. Listeners hear
// nothing yet.
ledger_range *churn_ledger_add_range(churn_ledger *ledger, const ledger_range *wanted, bool aliasing);
// Takes back a range that listeners have not heard of.
void churn_ledger_cancel_range(churn_ledger *ledger, ledger_range *range);
// The range's holder now exists.
void churn_ledger_commit_range(churn_ledger *ledger, const ledger_range *range);
// From now on no repacking counts on the block, as what it holds cannot move piece by piece.
void churn_ledger_fix_block(churn_ledger *ledger, ledger_block *block);
void churn_ledger_retire_range(ledger_range *range);
void churn_ledger_free_range(churn_ledger *ledger, ledger_range *range);
void churn_ledger_set_tag(ledger_range *range, uint64_t tag);
// The range is an aliasing heap, and reports show these ranges within it.
void churn_ledger_set_aliases(ledger_range *range, range_tree *aliases);

// Counts one more offer of that job to move the range, and gives how many it has made.
uint32_t churn_ledger_count_offer(ledger_range *range, uint32_t job);
// Takes back the last offer, if one was counted.
void churn_ledger_uncount_offer(ledger_range *range);
// From when a move out of the range is planned until it is called off.
void churn_ledger_set_moving(ledger_range *from, bool moving);
// The holder switches from one range to the other, and holds both until the move ends, which frees `from`.
void churn_ledger_begin_move(churn_ledger *ledger, ledger_range *from, ledger_range *to);
void churn_ledger_end_move(churn_ledger *ledger, ledger_range *from, ledger_range *to);

static inline ledger_range *range_of(range_node *node) {
    return node ? CONTAINER_OF(node, ledger_range, node) : NULL;
}

static inline uint64_t range_size(const ledger_range *range) {
    return range->node.end - range->node.offset;
}

// ---- stats.c ----

// Every change counts for its pool, its heap and the device.
#define FOR_EACH_TOTAL(each, ledger, pool)                                                                   \
    for (churn_usage_stats * totals[] = {&(pool)->stats, &(ledger)->stats.heaps[(pool)->memory_heap],        \
                                         &(ledger)->stats.total, NULL},                                      \
                             **next = totals, *each;                                                         \
         ((each) = *next); next++)

void churn_ledger_pool_changed(churn_ledger *ledger, ledger_pool *pool);
churn_usage_stats churn_ledger_pool_stats(churn_ledger *ledger, ledger_pool *pool, churn_stats_detail detail);

// ---- reports.c ----

churn_location churn_range_location(const churn_ledger *ledger, const ledger_range *range);
churn_block_info churn_describe_block(const ledger_block *block);
churn_range_info churn_describe_range(const ledger_range *range);
churn_range_info churn_describe_alias(const ledger_range *heap, const ledger_range *alias);
void churn_ledger_emit(churn_ledger *ledger, churn_event *event);

// Takes the members of a churn_event, which are worked out only if there is a listener.
#define EMIT(ledger, ...)                                                                                    \
    ((ledger)->listeners ? churn_ledger_emit(ledger, &(churn_event){__VA_ARGS__}) : (void)0)

#endif

// What is placed in the blocks.
#include "base/math.h"
#include "ledger/ledger.h"

// What the range takes of a tightly packed block.
static uint64_t padded_size(const ledger_range *range) {
    return min_u64(align_up(range_size(range), range->alignment), range->block->size);
}

ledger_range *churn_ledger_add_range(churn_ledger *ledger, const ledger_range *wanted, bool aliasing) {
    ledger_block *block = wanted->block;
    ledger_pool *pool = block->pool;
    ledger_range *range = malloc(sizeof *range);
    if (!range || (is_repackable(block) && !churn_size_classes_add(&pool->sizes, padded_size(wanted)))) {
        free(range);
        churn_no_memory(ledger->sink);
        return NULL;
    }
    *range = *wanted;
    range->moving = range->leaving = range->is_destination;

    // Bytes that several ranges alias are used once.
    uint64_t shared =
        aliasing ? churn_range_tree_covered(&block->ranges, range->node.offset, range->node.end) : 0;
    uint64_t newly_used = range_size(range) - shared;
    churn_range_tree_insert(&block->ranges, &range->node, shared);

    block->used += newly_used;
    block->range_count++;
    pool->ranges++;
    FOR_EACH_TOTAL(stats, ledger, pool) {
        stats->used += committed_bytes(block, newly_used);
        stats->allocations += !range->is_destination;
    }
    churn_ledger_pool_changed(ledger, pool);
    return range;
}

void churn_ledger_cancel_range(churn_ledger *ledger, ledger_range *range) {
    ledger_block *block = range->block;
    ledger_pool *pool = block->pool;
    churn_range_tree_remove(&block->ranges, &range->node);
    if (is_repackable(block)) churn_size_classes_remove(&pool->sizes, padded_size(range));
    uint64_t freed = range_size(range);
    if (block->ranges.has_overlaps)
        freed -= churn_range_tree_covered(&block->ranges, range->node.offset, range->node.end);
    block->used -= freed;
    block->range_count--;
    pool->ranges--;
    if (range->retired) pool->retired_bytes -= range_size(range);
    FOR_EACH_TOTAL(stats, ledger, pool) {
        stats->used -= committed_bytes(block, freed);
        stats->allocations -= !range->is_destination;
    }
    churn_ledger_pool_changed(ledger, pool);
    free(range);
}

// A range that is cancelled was never in use, so peaks wait until a range is committed.
static void note_peak_use(churn_ledger *ledger, const ledger_range *range) {
    FOR_EACH_TOTAL(stats, ledger, range->block->pool)
    stats->peak_used = max_u64(stats->peak_used, stats->used);
}

void churn_ledger_commit_range(churn_ledger *ledger, const ledger_range *range) {
    note_peak_use(ledger, range);
    EMIT(ledger, .type = CHURN_EVENT_PLACED, .range = churn_describe_range(range));
}

void churn_ledger_fix_block(churn_ledger *ledger, ledger_block *block) {
    if (is_repackable(block)) {
        FOR_EACH_RANGE_NODE(node, &block->ranges, 0, block->size) {
            churn_size_classes_remove(&block->pool->sizes, padded_size(range_of(node)));
        }
    }
    block->fixed = true;
    churn_ledger_pool_changed(ledger, block->pool);
}

void churn_ledger_retire_range(ledger_range *range) {
    range->retired = true;
    range->block->pool->retired_bytes += range_size(range);
}

void churn_ledger_free_range(churn_ledger *ledger, ledger_range *range) {
    EMIT(ledger, .type = CHURN_EVENT_FREED, .range = churn_describe_range(range));
    churn_ledger_cancel_range(ledger, range);
}

void churn_ledger_set_tag(ledger_range *range, uint64_t tag) {
    range->tag = tag;
}

void churn_ledger_set_aliases(ledger_range *range, range_tree *aliases) {
    range->aliases = aliases;
}

uint32_t churn_ledger_count_offer(ledger_range *range, uint32_t job) {
    if (range->job != job) range->moves = 0;
    range->job = job;
    return ++range->moves;
}

void churn_ledger_uncount_offer(ledger_range *range) {
    if (range->moves) range->moves--;
}

void churn_ledger_set_moving(ledger_range *from, bool moving) {
    from->moving = moving;
}

void churn_ledger_begin_move(churn_ledger *ledger, ledger_range *from, ledger_range *to) {
    from->leaving = true;
    to->leaving = false;
    ledger->stats.moves++;
    ledger->stats.bytes_moved += range_size(from);
    note_peak_use(ledger, to);
    EMIT(ledger, .type = CHURN_EVENT_MOVE_BEGUN,
         .move = {churn_describe_range(from), churn_describe_range(to)});
}

void churn_ledger_end_move(churn_ledger *ledger, ledger_range *from, ledger_range *to) {
    EMIT(ledger, .type = CHURN_EVENT_MOVE_ENDED,
         .move = {churn_describe_range(from), churn_describe_range(to)});
    churn_ledger_cancel_range(ledger, from);
    to->moving = to->is_destination = false;
    FOR_EACH_TOTAL(stats, ledger, to->block->pool) stats->allocations++;
}

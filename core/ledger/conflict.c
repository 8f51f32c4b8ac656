#include "ledger/conflict.h"

#include "base/math.h"
#include "profile/types.h"

placement_rules churn_rules_of_block(const churn_ledger *ledger, const ledger_block *block) {
    return (placement_rules){.capacity = block->size,
                             .granularity = ledger->profile.granularity,
                             .atom = atom_of(&ledger->profile, block->memory_type)};
}

static churn_cause conflict_between(const ledger_range *a, const ledger_range *b,
                                    const placement_rules *rules) {
    uint64_t gap_begin = min_u64(a->node.end, b->node.end), gap_end = max_u64(a->node.offset, b->node.offset);
    if (gap_begin > gap_end) return rules->aliasing ? CHURN_NO_CAUSE : CHURN_CAUSE_OVERLAP;
    // They share a page if the later one starts on the page of the earlier one's last byte.
    if (a->image != b->image && align_down(gap_end, rules->granularity) < gap_begin)
        return CHURN_CAUSE_GRANULARITY;
    return align_down(gap_end, rules->atom) < gap_begin ? CHURN_CAUSE_ATOM : CHURN_NO_CAUSE;
}

// An overlap is the graver fault, so it replaces any other.
static void consider(placement_conflict *worst, const ledger_range *wanted, range_node *other,
                     const placement_rules *rules) {
    churn_cause cause = other ? conflict_between(wanted, range_of(other), rules) : CHURN_NO_CAUSE;
    if (cause && (!worst->cause || (cause == CHURN_CAUSE_OVERLAP && worst->cause != cause)))
        *worst = (placement_conflict){cause, range_of(other)};
}

// Considers the ranges after `previous` that share bytes with [begin, end).
static void consider_all(placement_conflict *worst, const ledger_range *wanted, range_tree *tree,
                         const range_node *previous, uint64_t begin, uint64_t end,
                         const placement_rules *rules) {
    for (range_node *other; begin < end && (other = churn_range_tree_next(tree, previous, begin, end));
         previous = other)
        consider(worst, wanted, other, rules);
}

placement_conflict churn_find_conflict(range_tree *tree, const ledger_range *wanted,
                                       const placement_rules *rules) {
    uint64_t offset = wanted->node.offset, end = wanted->node.end;
    if (end <= offset || end > rules->capacity) return (placement_conflict){CHURN_CAUSE_OUT_OF_BOUNDS, NULL};
    if (offset & (wanted->alignment - 1)) return (placement_conflict){CHURN_CAUSE_MISALIGNED, NULL};

    placement_conflict worst = {0};
    if (tree->has_overlaps) {
        uint64_t page = max_u64(rules->granularity, rules->atom);
        if (!rules->aliasing) consider(&worst, wanted, churn_range_tree_next(tree, NULL, offset, end), rules);
        // Any number of aliases may overlap the range, so only the rest of its first and last page is
        // searched, and on the last only those that start after it.
        const range_node *last_within = churn_range_tree_neighbours(tree, end - 1).before;
        if (!worst.cause) consider_all(&worst, wanted, tree, NULL, align_down(offset, page), offset, rules);
        if (!worst.cause) consider_all(&worst, wanted, tree, last_within, end, align_up(end, page), rules);
    } else {
        // Among ranges that are apart, one further away could conflict only if the nearest conflicted with
        // it.
        range_neighbours nearest = churn_range_tree_neighbours(tree, offset);
        if (rules->aliasing) nearest.after = churn_range_tree_neighbours(tree, end - 1).after;
        consider(&worst, wanted, nearest.before, rules);
        consider(&worst, wanted, nearest.after, rules);
    }
    return worst;
}

// `buffer "camera" (file.lua:12) at bytes 0 to 255`.
static phrase describe(const churn_ledger *ledger, const ledger_range *range) {
    const object_label *label = range->holder.label;
    phrase line =
        label->name && label->site.file ? churn_phrase(" (%s)", WHERE(ledger, label->site)) : (phrase){""};
    return churn_phrase("%s%s at bytes %" PRIu64 " to %" PRIu64, NAME_OF(ledger, label), line.text,
                        range->node.offset, range->node.end - 1);
}

static const char *state_of(const ledger_range *range) {
    if (range->moving)
        return range->is_destination ? "the destination of a move in flight"
                                     : "the source of a move in flight";
    return range->retired ? "retired, but not yet freed" : "live";
}

void churn_fail_placement(churn_ledger *ledger, const char *who, const ledger_range *wanted,
                          placement_conflict conflict) {
    const ledger_block *block = wanted->block;
    (void)FAIL(ledger, CHURN_BAD_PLACEMENT, "%s %s %s of block %u, ", who,
               wanted->is_destination ? "moved" : "put", describe(ledger, wanted).text, block_id(block));
    churn_blame(ledger->sink, wanted->holder.label);
    ledger->sink->fault.cause = conflict.cause;
    phrase other = conflict.other ? describe(ledger, conflict.other) : (phrase){""};
    switch (conflict.cause) {
    case CHURN_CAUSE_OUT_OF_BOUNDS:
        ADD_TO_FAULT(ledger, "which has only %" PRIu64 " bytes", block->size);
        break;
    case CHURN_CAUSE_MISALIGNED:
        ADD_TO_FAULT(ledger, "but its offset must be a multiple of %" PRIu64, wanted->alignment);
        break;
    case CHURN_CAUSE_MEMORY_TYPE:
        ADD_TO_FAULT(ledger, "whose memory type, %u, is not among those allowed for it", block->memory_type);
        break;
    case CHURN_CAUSE_GRANULARITY:
        ADD_TO_FAULT(ledger,
                     "on one page of %" PRIu64 " bytes (bufferImageGranularity) with %s. The first is %s, "
                     "and on one page they may corrupt each other",
                     ledger->profile.granularity, other.text,
                     wanted->image ? "an image and the second a buffer" : "a buffer and the second an image");
        break;
    case CHURN_CAUSE_ATOM:
        ADD_TO_FAULT(ledger,
                     "in one atom of %" PRIu64
                     " bytes (nonCoherentAtomSize) with %s. Flushing or invalidating "
                     "one may undo writes to the other",
                     ledger->profile.atom, other.text);
        break;
    default:
        ADD_TO_FAULT(ledger, "over %s, which is %s", other.text,
                     conflict.other ? state_of(conflict.other) : "");
    }
}

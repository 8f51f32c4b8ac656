// The moves that an allocator plans.
#include "allocator/allocator.h"
#include "base/math.h"

// A sound plan moves an allocation a few times at most, so a job that offers one this often will never end.
enum { MOST_MOVES_OF_ONE_ALLOCATION = 256 };

#define BAD_PLAN(allocator, ...)                                                                             \
    ((void)FAIL_BECAUSE(allocator, CHURN_BAD_PLACEMENT, __VA_ARGS__),                                        \
     (void)churn_allocator_answered_wrongly(allocator), false)

bool churn_allocator_begin_job(churn_allocator *allocator, const vkchurn_job *job) {
    const vkchurn_allocator *functions = allocator->functions;
    if (job->strategy != VKCHURN_LISTED && !functions->plan)
        return churn_allocator_lacks(allocator, "defragmentation");
    if (job->room && !functions->end_job) return churn_allocator_lacks(allocator, "a job with `room`");
    if (functions->begin_job) TELL(allocator, begin_job, allocator->self, job);
    if (!churn_allocator_healthy(allocator)) return false;
    allocator->jobs_begun++;
    allocator->job_running = true;
    return true;
}

static bool find_source(churn_allocator *allocator, const vkchurn_place *place, ledger_range **out) {
    const ledger_block *block = churn_ledger_find_block(allocator->ledger, place->block);
    if (!block) {
        return BAD_PLAN(allocator, CHURN_CAUSE_FREED_BLOCK,
                        "the allocator planned a move out of block %u, which it does not hold", place->block);
    }
    ledger_range *source = *out = range_of(churn_range_tree_neighbours(&block->ranges, place->offset).before);
    if (!source || source->node.offset != place->offset) {
        return BAD_PLAN(allocator, CHURN_CAUSE_OUT_OF_BOUNDS,
                        "the allocator planned a move from offset %" PRIu64
                        " of block %u, where no allocation starts",
                        place->offset, place->block);
    }
    if (!source->moving) return true;
    phrase name = churn_name_and_line(allocator, source->holder.label);
    if (source->is_destination) {
        return BAD_PLAN(allocator, CHURN_CAUSE_OVERLAP,
                        "the allocator planned a move from offset %" PRIu64
                        " of block %u, where %s is only about to arrive",
                        place->offset, place->block, name.text);
    }
    return BAD_PLAN(allocator, CHURN_CAUSE_OVERLAP, "the allocator planned two moves of %s in one pass",
                    name.text);
}

static bool count_offer(churn_allocator *allocator, ledger_range *source) {
    return churn_ledger_count_offer(source, allocator->jobs_begun) <= MOST_MOVES_OF_ONE_ALLOCATION ||
           BAD_PLAN(allocator, CHURN_CAUSE_ENDLESS,
                    "the allocator has planned %d moves of %s in one job. A job ends only when a pass has no "
                    "moves, so neither move an allocation back and forth, nor offer a declined move again",
                    MOST_MOVES_OF_ONE_ALLOCATION, churn_name_and_line(allocator, source->holder.label).text);
}

// A move keeps its memory type, unless the other type would serve the allocation as well.
static uint32_t types_to_move_to(const churn_allocator *allocator, const ledger_range *source) {
    const type_ranking *ranking = &allocator->types_for[source->purpose];
    return 1U << source->block->memory_type | type_bits(ranking->types, ranking->count);
}

static bool record_move(churn_allocator *allocator, const vkchurn_move *planned, ledger_move *out) {
    ledger_range *source;
    if (!find_source(allocator, &planned->from, &source) || !count_offer(allocator, source)) return false;
    ledger_range wanted = *source;
    wanted.node.end = range_size(source);
    wanted.is_destination = true;
    wanted.retired = false;
    const ledger_pool *pool = source->block->pool->handle ? source->block->pool : NULL;
    *out = (ledger_move){source, churn_allocator_record(allocator, wanted, &planned->to,
                                                        types_to_move_to(allocator, source), pool)};
    churn_ledger_set_moving(source, out->to != NULL);
    return out->to;
}

static bool record_moves(churn_allocator *allocator, const vkchurn_job *job, const vkchurn_move *planned,
                         size_t count, ledger_moves *moves) {
    if (count > job->max_moves) {
        return BAD_PLAN(allocator, CHURN_CAUSE_PASS_LIMIT,
                        "the allocator planned %zu moves, but max_moves is %" PRIu64, count, job->max_moves);
    }
    if (count && !planned)
        return BAD_PLAN(allocator, CHURN_CAUSE_OUT_OF_BOUNDS,
                        "the allocator's plan() counted %zu moves, but gave none", count);
    if (!array_reserve(moves, count)) return NO_MEMORY(allocator);
    uint64_t bytes = 0;
    for (; moves->count < count; moves->count++) {
        if (!record_move(allocator, &planned[moves->count], &moves->items[moves->count])) return false;
        bytes += range_size(moves->items[moves->count].from);
    }
    return bytes <= job->max_bytes ||
           BAD_PLAN(allocator, CHURN_CAUSE_PASS_LIMIT,
                    "the allocator planned moves of %" PRIu64 " bytes, but max_bytes is %" PRIu64, bytes,
                    job->max_bytes);
}

static void tell_outcome(const churn_allocator *allocator, const vkchurn_move *move,
                         vkchurn_outcome outcome) {
    if (allocator->functions->end_move) {
        TELL(allocator, end_move, allocator->self, move, outcome);
    } else {
        TELL(allocator, free, allocator->self, outcome == VKCHURN_MOVED ? &move->from : &move->to);
    }
}

static vkchurn_move end_in_ledger(churn_allocator *allocator, ledger_move move, vkchurn_outcome outcome) {
    vkchurn_move places = {place_of(move.from), place_of(move.to)};
    if (outcome == VKCHURN_MOVED) {
        // Moves toward the start of a block cannot go on for ever, however many there are.
        if (move.to->block == move.from->block && places.to.offset < places.from.offset)
            churn_ledger_uncount_offer(move.to);
        churn_ledger_end_move(allocator->ledger, move.from, move.to);
    } else {
        if (outcome == VKCHURN_CALLED_OFF) churn_ledger_uncount_offer(move.from);
        churn_ledger_set_moving(move.from, false);
        churn_ledger_cancel_range(allocator->ledger, move.to);
    }
    return places;
}

bool churn_allocator_plan(churn_allocator *allocator, const vkchurn_job *job, ledger_moves *moves) {
    const vkchurn_move *planned = NULL;
    size_t count = ASK(allocator, plan, allocator->self, job, &planned);
    moves->count = 0;
    if (churn_allocator_healthy(allocator) && record_moves(allocator, job, planned, count, moves))
        return true;

    // After a wrong plan, only the moves that were found right are handed back.
    if (churn_is_misbehaviour(&allocator->sink->fault)) count = moves->count;
    for (; count > moves->count; count--)
        tell_outcome(allocator, &planned[count - 1], VKCHURN_CALLED_OFF);
    while (moves->count)
        churn_allocator_end_move(allocator, moves->items[--moves->count], VKCHURN_CALLED_OFF);
    return false;
}

void churn_allocator_end_move(churn_allocator *allocator, ledger_move move, vkchurn_outcome outcome) {
    vkchurn_move places = end_in_ledger(allocator, move, outcome);
    tell_outcome(allocator, &places, outcome);
}

void churn_allocator_end_listed_move(churn_allocator *allocator, ledger_move move, vkchurn_outcome outcome,
                                     uint32_t last_block_id) {
    if (outcome == VKCHURN_MOVED) {
        vkchurn_move places = end_in_ledger(allocator, move, outcome);
        TELL(allocator, free, allocator->self, &places.from);
    } else {
        churn_ledger_set_moving(move.from, false);
        churn_allocator_cancel(allocator, move.to, last_block_id);
    }
}

bool churn_allocator_end_pass(churn_allocator *allocator, bool had_no_moves) {
    bool finished = allocator->functions->end_pass && ASK(allocator, end_pass, allocator->self);
    return finished || had_no_moves;
}

bool churn_allocator_end_job(churn_allocator *allocator, const vkchurn_job *job) {
    allocator->job_running = false;
    bool fits = allocator->functions->end_job && ASK(allocator, end_job, allocator->self, job);
    // A check visits every pool, and a script may run a job in each of thousands.
    (job->pool ? churn_allocator_count_call : churn_allocator_check_totals)(allocator);
    return fits;
}

#include "sync/clock.h"

#include "base/math.h"

#include <string.h>

void churn_clock_init(script_clock *clock, uint64_t seed, uint32_t latency) {
    // Inverted, so that jitter is not the stream that the script's rng draws from the same seed.
    *clock = (script_clock){.jitter = {~seed}};
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        clock->timelines[queue].latency_low = clock->timelines[queue].latency_high = latency;
}

void churn_clock_free(script_clock *clock) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        array_free(&clock->timelines[queue].log);
}

submission *churn_clock_submission(const script_clock *clock, churn_queue queue, uint64_t value) {
    const timeline *line = &clock->timelines[queue];
    return &line->log.items[value - line->dropped - 1];
}

void churn_clock_include(const script_clock *clock, churn_queue queue, uint64_t value, fence_values *into) {
    into->on[queue] = max_u64(into->on[queue], value);
    // What known work waited for is known too, and every check starts from what is known.
    if (value > clock->known.on[queue])
        include_values(into, &churn_clock_submission(clock, queue, value)->after);
}

fence_values churn_clock_everything(const script_clock *clock) {
    fence_values all;
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        all.on[queue] = clock->timelines[queue].submitted;
    return all;
}

bool churn_clock_prepare(script_clock *clock, churn_queue queue) {
    return array_reserve(&clock->timelines[queue].log, 1);
}

uint64_t churn_clock_submit(script_clock *clock, churn_queue queue, uint32_t frame) {
    timeline *line = &clock->timelines[queue];
    uint64_t latency =
        line->latency_low + churn_rng_upto(&clock->jitter, line->latency_high - line->latency_low);
    *array_next(&line->log) = (submission){.after = line->after, .due = frame + latency};
    return ++line->submitted;
}

static bool waits_are_due(const script_clock *clock, const submission *work) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        if (work->after.on[queue] > clock->timelines[queue].due) return false;
    return true;
}

fence_values churn_clock_due(script_clock *clock, uint32_t frame) {
    fence_values due;
    for (churn_queue each = 0; each < CHURN_QUEUES; each++) {
        timeline *line = &clock->timelines[each];
        line->due = max_u64(line->due, clock->known.on[each]);
        while (line->due < line->submitted &&
               churn_clock_submission(clock, each, line->due + 1)->due <= frame)
            line->due++;
        due.on[each] = line->due;
    }
    return due;
}

uint64_t churn_clock_completed(script_clock *clock, churn_queue queue, uint32_t frame) {
    fence_values due = churn_clock_due(clock, frame);
    uint64_t completed = clock->known.on[queue];
    while (completed < due.on[queue] &&
           waits_are_due(clock, churn_clock_submission(clock, queue, completed + 1)))
        completed++;
    return completed;
}

bool churn_clock_forget(script_clock *clock, churn_queue queue, uint32_t *first_retired) {
    timeline *line = &clock->timelines[queue];
    if (line->forgotten == clock->known.on[queue]) return false;
    *first_retired = churn_clock_submission(clock, queue, ++line->forgotten)->first_retired;

    // Shifting only when half is forgotten keeps the cost constant for each submission.
    size_t stale = line->forgotten - line->dropped;
    if (stale * 2 >= line->log.count) {
        line->log.count -= stale;
        memmove(line->log.items, line->log.items + stale, line->log.count * sizeof *line->log.items);
        line->dropped = line->forgotten;
    }
    return true;
}

#include "sync/script_clock.h"

#include "base/math.h"

bool churn_script_clock_init(script_clock *clock, uint64_t seed, uint32_t latency) {
    // Inverted, so that jitter is not the stream that the script's rng draws from the same seed.
    *clock = (script_clock){.jitter = {~seed}};
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        churn_script_set_latency(clock, queue, latency, latency);
        clock->timelines[queue].semaphore = churn_semaphore_create(false, 0);
        if (!clock->timelines[queue].semaphore || !churn_clock_add_queue(&clock->work)) return false;
    }
    return true;
}

void churn_script_clock_free(script_clock *clock) {
    for (int queue = 0; queue < CHURN_QUEUES; queue++) {
        churn_semaphore_release(clock->timelines[queue].semaphore);
        array_free(&clock->timelines[queue].lists);
    }
    churn_clock_free(&clock->work);
}

void churn_script_wait_for(script_clock *clock, churn_queue queue, churn_queue other, uint64_t value) {
    churn_clock_include(&clock->work, other, value, clock->timelines[queue].after.on);
}

// `points` gets the signal, and then the waits that the queue has not had before.
static clock_submission next_submission(const script_clock *clock, churn_queue queue,
                                        semaphore_point points[1 + CHURN_QUEUES]) {
    const timeline *line = &clock->timelines[queue];
    clock_submission next = {queue, .waits = points + 1, .signals = points, .signal_count = 1};
    points[0] = (semaphore_point){line->semaphore, churn_clock_submitted(&clock->work, queue) + 1};
    for (int other = 0; other < CHURN_QUEUES; other++)
        if (line->after.on[other] > line->awaited.on[other])
            points[++next.wait_count] =
                (semaphore_point){clock->timelines[other].semaphore, line->after.on[other]};
    return next;
}

bool churn_script_prepare(script_clock *clock, churn_queue queue) {
    semaphore_point points[1 + CHURN_QUEUES];
    clock_submission next = next_submission(clock, queue, points);
    return churn_clock_prepare(&clock->work, &next) && array_reserve(&clock->timelines[queue].lists, 1);
}

uint64_t churn_script_submit(script_clock *clock, churn_queue queue, uint32_t frame) {
    timeline *line = &clock->timelines[queue];
    semaphore_point points[1 + CHURN_QUEUES];
    clock_submission next = next_submission(clock, queue, points);
    uint64_t latency =
        line->latency_low + churn_rng_upto(&clock->jitter, line->latency_high - line->latency_low);
    *array_next(&line->lists) = (pending_list){.due = frame + latency};
    line->awaited = line->after;
    churn_reset_idle_polls(clock);
    return churn_clock_submit(&clock->work, &next);
}

fence_values churn_all_submitted(const script_clock *clock) {
    fence_values all;
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++)
        all.on[queue] = churn_clock_submitted(&clock->work, queue);
    return all;
}

fence_values churn_known_after(const script_clock *clock, churn_queue queue, uint64_t value) {
    fence_values known = clock->known;
    churn_clock_include(&clock->work, queue, value, known.on);
    return known;
}

void churn_script_learn(script_clock *clock, const fence_values *finished, bool deliver) {
    include_values(&clock->known, finished);
    if (deliver) clock->delivered = clock->known;
    churn_reset_idle_polls(clock);
    churn_clock_forget(&clock->work, clock->known.on);
}

// ---- Scripted time ----

static pending_list *list_at(const timeline *line, uint64_t value) {
    return &line->lists.items[value - line->dropped - 1];
}

void churn_script_set_latency(script_clock *clock, churn_queue queue, uint32_t low, uint32_t high) {
    clock->timelines[queue].latency_low = low;
    clock->timelines[queue].latency_high = high;
}

fence_values churn_due_by(script_clock *clock, uint32_t frame) {
    fence_values due;
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
        timeline *line = &clock->timelines[queue];
        line->due = max_u64(line->due, clock->known.on[queue]);
        while (line->due < churn_clock_submitted(&clock->work, queue) &&
               list_at(line, line->due + 1)->due <= frame)
            line->due++;
        due.on[queue] = line->due;
    }
    return due;
}

uint64_t churn_completed_by(script_clock *clock, churn_queue queue, uint32_t frame) {
    fence_values due = churn_due_by(clock, frame), needed = clock->known;
    for (uint64_t next = needed.on[queue] + 1; next <= due.on[queue]; next++) {
        churn_clock_include(&clock->work, queue, next, needed.on);
        for (int other = 0; other < CHURN_QUEUES; other++)
            if (needed.on[other] > due.on[other]) return next - 1;
    }
    return due.on[queue];
}

uint32_t churn_count_idle_poll(script_clock *clock) {
    return ++clock->idle_polls;
}

void churn_reset_idle_polls(script_clock *clock) {
    clock->idle_polls = 0;
}

// ---- Retired objects ----

uint32_t churn_push_retired(script_clock *clock, churn_queue queue, uint64_t value, uint32_t index) {
    pending_list *awaited = list_at(&clock->timelines[queue], value);
    uint32_t former = awaited->first_retired;
    awaited->first_retired = index;
    return former;
}

bool churn_next_retired(script_clock *clock, churn_queue queue, uint32_t *first_retired) {
    timeline *line = &clock->timelines[queue];
    if (line->collected == clock->known.on[queue]) return false;
    *first_retired = list_at(line, ++line->collected)->first_retired;

    // Waiting until half can go keeps the cost constant for each list.
    size_t stale = line->collected - line->dropped;
    if (stale * 2 >= line->lists.count) {
        array_drop_first(&line->lists, stale);
        line->dropped = line->collected;
    }
    return true;
}

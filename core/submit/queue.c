#include "submit/queue.h"

#include "base/math.h"

// After MOST_POLLS polls with no progress, a script is taken to be spinning. No frame polls that often on
// purpose.
enum { MOST_POLLS = 50000, MOST_LATENCY = 1 << 20 };

void churn_listen_to_work(churn_queues *queues, churn_work_listener *listener, void *context) {
    queues->listener = listener;
    queues->listener_context = context;
}

void churn_report_work(const churn_queues *queues, churn_work_event event) {
    event.site = queues->sink->site;
    if (queues->listener) queues->listener(queues->listener_context, &event);
}

static void batch_timed(void *context, const batch *work, double ms) {
    churn_queues *queues = context;
    churn_add_gpu_time(queues, work->frame, ms);
    churn_report_work(queues, (churn_work_event){CHURN_WORK_EXECUTED, .queue = work->queue,
                                                 .value = work->value, .gpu_ms = ms});
}

bool churn_queues_init(churn_queues *queues) {
    queues->frames.in_flight = queues->resources->frames_in_flight;
    queues->batches = (churn_batches){.sink = queues->sink,
                                      .gpu = queues->gpu,
                                      .staging = &queues->commands->staging,
                                      .timer = batch_timed,
                                      .timer_context = queues};
    return churn_batches_init(&queues->batches);
}

void churn_queues_free(churn_queues *queues) {
    churn_batches_free(&queues->batches);
    churn_checker_free(&queues->checker);
    array_free(&queues->setup.mapped_buffers);
    array_free(&queues->frames.times);
}

void churn_learn(churn_queues *queues, const fence_values *waited, bool deliver) {
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++)
        if (waited->on[queue] > queues->clock->known.on[queue])
            churn_report_work(
                queues, (churn_work_event){CHURN_WORK_LEARNED, .queue = queue, .value = waited->on[queue]});
    churn_script_learn(queues->clock, waited, deliver);
    churn_collect_retired(queues->resources);
}

static bool wait_and_learn(churn_queues *queues, const fence_values *until, bool deliver) {
    if (!churn_batches_wait(&queues->batches, until)) return false;
    churn_learn(queues, until, deliver);
    return true;
}

uint64_t churn_submitted(const churn_queues *queues, churn_queue queue) {
    return churn_clock_submitted(&queues->clock->work, queue);
}

static bool check_submitted(churn_queues *queues, churn_queue queue, uint64_t value) {
    return value <= churn_submitted(queues, queue) ||
           FAIL(queues, CHURN_INVALID_STATE,
                "value %" PRIu64 " has not been submitted on %s, which is at %" PRIu64
                ", so the wait could never end",
                value, churn_queue_names[queue], churn_submitted(queues, queue));
}

bool churn_wait_for(churn_queues *queues, churn_queue queue, churn_queue other, uint64_t value) {
    if (!check_submitted(queues, other, value)) return false;
    churn_script_wait_for(queues->clock, queue, other, value);
    return true;
}

bool churn_wait(churn_queues *queues, churn_queue queue, uint64_t value) {
    if (!check_submitted(queues, queue, value)) return false;
    fence_values until = churn_known_after(queues->clock, queue, value);
    return wait_and_learn(queues, &until, true);
}

bool churn_wait_idle(churn_queues *queues) {
    fence_values everything = churn_all_submitted(queues->clock);
    return wait_and_learn(queues, &everything, true);
}

static bool poll(churn_queues *queues, churn_queue queue, uint64_t *value) {
    if (!VK_TRY(queues, vkGetSemaphoreCounterValue, queues->gpu->device,
                queues->batches.timelines[queue].semaphore, value))
        return false;
    // A lost device may report any value.
    *value = min_u64(*value, churn_submitted(queues, queue));
    return true;
}

// With scripted timing the clock says what has finished, so that staging too is the same on every run.
bool churn_recycle_finished(churn_queues *queues) {
    fence_values finished = churn_due_by(queues->clock, queues->sink->frame);
    for (churn_queue queue = 0; queues->real_timing && queue < CHURN_QUEUES; queue++)
        if (queues->batches.timelines[queue].oldest && !poll(queues, queue, &finished.on[queue]))
            return false;
    return churn_batches_wait(&queues->batches, &finished);
}

// What churn_completed() would answer, but the host learns nothing.
static bool peek_completed(churn_queues *queues, churn_queue queue, uint64_t *value) {
    uint64_t known = queues->clock->known.on[queue];
    if (!queues->real_timing) {
        *value = churn_completed_by(queues->clock, queue, queues->sink->frame);
    } else if (!poll(queues, queue, value)) {
        return false;
    }
    return *value > known || queues->real_timing || known == churn_submitted(queues, queue) ||
           churn_count_idle_poll(queues->clock) <= MOST_POLLS ||
           FAIL(queues, CHURN_INVALID_STATE,
                "%s was polled %d times in frame %u, but with scripted timing work completes only as frames "
                "pass. "
                "Poll once a frame, or block with dev.%s:wait(value) or job:run()",
                churn_queue_names[queue], MOST_POLLS, queues->sink->frame, churn_queue_names[queue]);
}

bool churn_peek_finished(churn_queues *queues, const fence_values *until, bool *finished) {
    *finished = true;
    for (churn_queue queue = 0; *finished && queue < CHURN_QUEUES; queue++) {
        uint64_t completed = queues->clock->known.on[queue];
        if (completed < until->on[queue] && !peek_completed(queues, queue, &completed)) return false;
        *finished = completed >= until->on[queue];
    }
    return true;
}

bool churn_completed(churn_queues *queues, churn_queue queue, uint64_t *value) {
    if (!peek_completed(queues, queue, value)) return false;
    if (*value <= queues->clock->known.on[queue]) return true;
    fence_values until = churn_known_after(queues->clock, queue, *value);
    return wait_and_learn(queues, &until, false);
}

bool churn_set_latency(churn_queues *queues, churn_queue queue, uint32_t low, uint32_t high) {
    if (low > high || high > MOST_LATENCY)
        return FAIL(queues, CHURN_INVALID_ARGUMENT, "a latency is from lo to hi frames, with lo <= hi <= %d",
                    MOST_LATENCY);
    churn_script_set_latency(queues->clock, queue, low, high);
    return true;
}

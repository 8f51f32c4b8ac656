#include "timeline.h"

#include "guards.h"
#include "recent.h"
#include "report.h"
#include "watch.h"

// A program need never wait for its work. Beyond this many submissions on a queue, the oldest is dropped.
enum { MAX_PENDING = 1024 };

typedef struct {
    VkQueue handle;
    uint32_t number;       // as a race_event counts it
    ARRAY(work *) pending; // all after the last that is retired
    work *dropped;         // stands for all that were dropped, until later work is known to be finished
    queue_knowledge knowledge;
    uint64_t last_shared; // see lose_sight_of()
} queue_record;

struct timeline {
    work_clock clock;
    progress begun, released, retired;
    queue_record queues[MAX_QUEUES];
    uint32_t queue_count;
};

#define FOR_EACH_QUEUE(index, line) for (uint32_t index = 0; index < (line)->queue_count; index++)

static work *work_at(const timeline *line, uint32_t queue, uint64_t number) {
    return line->queues[queue].pending.items[number - line->retired.of[queue] - 1];
}

static uint32_t index_of(timeline *line, VkQueue handle) {
    FOR_EACH_QUEUE(queue, line) {
        if (line->queues[queue].handle == handle) return queue;
    }
    static uint32_t used_by_process;
    need(line->queue_count < MAX_QUEUES && churn_clock_add_queue(&line->clock));
    line->queues[line->queue_count].handle = handle;
    line->queues[line->queue_count].number = ++used_by_process;
    return line->queue_count++;
}

progress retired_so_far(const timeline *line) {
    return line->retired;
}

progress submitted_so_far(const timeline *line) {
    progress all = {0};
    FOR_EACH_QUEUE(queue, line)
        all.of[queue] = churn_clock_submitted(&line->clock, queue);
    return all;
}

bool is_retired(const timeline *line, const progress *submitted) {
    FOR_EACH_QUEUE(queue, line) {
        if (submitted->of[queue] > line->retired.of[queue]) return false;
    }
    return true;
}

bool is_released(const timeline *line, work_point point) {
    return point.number <= line->released.of[point.queue] ||
           (point.accesses && work_at(line, point.queue, point.number)->released >= point.accesses);
}

// The work has ended, so whatever it waited for was signalled, even if that was out of the clock's sight.
void include_work(const timeline *line, work_point point, progress *finished) {
    churn_clock_include(&line->clock, point.queue, point.number, finished->of);
    finished->of[point.queue] = max_u64(finished->of[point.queue], point.number);
}

bool include_signal(const timeline *line, semaphore_point point, progress *finished) {
    return churn_clock_include_signal(&line->clock, point, finished->of);
}

bool has_signal(const timeline *line, semaphore_point point) {
    progress finished = line->begun;
    return include_signal(line, point, &finished);
}

// ---- Releasing and retiring ----

// `unchecked` counts the submissions that this releases, or is NULL.
static void release(timeline *line, const progress *until, const lesson *how, uint64_t *unchecked) {
    FOR_EACH_QUEUE(queue, line) {
        submission_id newest = {0};
        for (uint64_t *last = &line->released.of[queue]; *last < until->of[queue]; ++*last) {
            work *pending = work_at(line, queue, *last + 1);
            release_work(pending, ALL_ACCESSES);
            if (!pending->id.number) continue;
            newest = pending->id;
            if (unchecked) {
                ++*unchecked;
            } else if (!pending->has_begun) {
                link_totals()->with_shared_signal++;
            }
        }
        if (!how || !newest.number) continue;
        vulkan_call wait = describe_call(how->name, site_of_caller(how->caller));
        line->queues[queue].knowledge = (queue_knowledge){newest, wait};
        remember_event(&(race_event){link_frame(), newest.number, line->queues[queue].number, wait});
    }
}

static work *heir_of_dropped(queue_record *queue) {
    if (!queue->dropped) queue->dropped = need_zeroed(sizeof(work));
    queue->dropped->is_with_driver = true;
    return queue->dropped;
}

static void retire_dropped(queue_record *queue) {
    if (queue->dropped) retire_work(queue->dropped, NULL);
    queue->dropped = NULL;
}

static void retire(timeline *line, const progress *until, bool is_finished) {
    FOR_EACH_QUEUE(queue, line) {
        if (until->of[queue] <= line->retired.of[queue]) continue;
        size_t count = until->of[queue] - line->retired.of[queue];
        work *heir = is_finished ? NULL : heir_of_dropped(&line->queues[queue]);
        if (is_finished) retire_dropped(&line->queues[queue]);
        for (size_t i = 0; i < count; i++)
            retire_work(line->queues[queue].pending.items[i], heir);
        array_drop_first(&line->queues[queue].pending, count);
        line->retired.of[queue] = until->of[queue];
        line->begun.of[queue] = max_u64(line->begun.of[queue], until->of[queue]);
    }
    churn_clock_forget(&line->clock, line->retired.of);
}

// ---- Beginning ----

static bool may_begin(const timeline *line, uint32_t queue, uint64_t number) {
    progress before = line->begun;
    if (work_at(line, queue, number)->gates.count ||
        !churn_clock_include(&line->clock, queue, number, before.of))
        return false;
    FOR_EACH_QUEUE(other, line) {
        if (other != queue && before.of[other] > line->begun.of[other]) return false;
    }
    return true;
}

// Follows any change through: work that can now begin does, and what may then end out of sight is released.
static void advance(timeline *line) {
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        FOR_EACH_QUEUE(queue, line) {
            uint64_t *last = &line->begun.of[queue];
            while (*last < churn_clock_submitted(&line->clock, queue) && may_begin(line, queue, *last + 1)) {
                begin_work(work_at(line, queue, ++*last));
                has_moved = true;
            }
        }
    }
    FOR_EACH_QUEUE(queue, line) {
        if (line->queues[queue].last_shared <= line->released.of[queue]) continue;
        progress may_end = line->released;
        churn_clock_include(&line->clock, queue, line->queues[queue].last_shared, may_end.of);
        release(line, &may_end, NULL, &link_totals()->with_shared_signal);
    }
    update_guards();
}

void learn(timeline *line, const progress *finished, lesson how) {
    release(line, finished, &how, NULL);
    retire(line, finished, true);
    advance(line);
}

// An event or a query follows only some stages of the commands before it, and a present only its semaphores.
// So these release all earlier work, but retire none.
void learn_point(timeline *line, work_point point, lesson how) {
    bool is_whole = point.accesses == ALL_ACCESSES;
    if (!is_whole && is_released(line, point)) return;
    progress finished = is_whole ? line->retired : line->released;
    include_work(line, point, &finished);
    if (is_whole) {
        learn(line, &finished, how);
        return;
    }
    finished.of[point.queue] = point.number - 1;
    release(line, &finished, &how, NULL);
    release_work(work_at(line, point.queue, point.number), point.accesses);
    update_guards();
}

void lose_sight_of(timeline *line, work_point point) {
    uint64_t *last = &line->queues[point.queue].last_shared;
    *last = max_u64(*last, point.number);
    advance(line);
}

// ---- Submitting ----

work_point latest_on(timeline *line, VkQueue handle) {
    uint32_t queue = index_of(line, handle);
    return (work_point){queue, churn_clock_submitted(&line->clock, queue), ALL_ACCESSES};
}

// Blocked work stays, as the driver keeps it too.
static void drop_oldest(timeline *line, uint32_t queue) {
    work_point oldest = {queue, line->retired.of[queue] + 1, ALL_ACCESSES};
    if (oldest.number > max_u64(line->begun.of[queue], line->released.of[queue])) return;
    progress dropped = line->retired;
    include_work(line, oldest, &dropped);
    release(line, &dropped, NULL, &link_totals()->never_waited_for);
    retire(line, &dropped, false);
}

static submission_id oldest_in_flight(const timeline *line, work_point next, submission_id otherwise) {
    for (uint64_t number = line->released.of[next.queue] + 1; number < next.number; number++)
        if (work_at(line, next.queue, number)->id.number) return work_at(line, next.queue, number)->id;
    return otherwise;
}

work *start_work(timeline *line, VkQueue handle, bool has_commands, work_point *out) {
    static uint64_t count;
    *out = latest_on(line, handle);
    *out = (work_point){out->queue, out->number + 1, 0};
    const queue_record *queue = &line->queues[out->queue];
    if (queue->pending.count >= MAX_PENDING) drop_oldest(line, out->queue);

    work *pending = need_zeroed(sizeof *pending);
    if (has_commands) pending->id = (submission_id){++count, link_frame()};
    pending->point = (work_point){out->queue, out->number, ALL_ACCESSES};
    link_totals()->submissions += has_commands;
    pending->queue = &queue->knowledge;
    pending->known_at_submit = queue->knowledge;
    pending->oldest_in_flight = oldest_in_flight(line, *out, pending->id);
    return pending;
}

void submit_work(timeline *line, work *pending, const clock_submission *order) {
    check_before_overwritten(pending);
    pending->has_waits = order->wait_count;
    need(churn_clock_prepare(&line->clock, order));
    churn_clock_submit(&line->clock, order);
    queue_record *queue = &line->queues[order->queue];
    append(&queue->pending, pending);
    if (pending->id.number)
        remember_event(&(race_event){
            .frame = pending->id.frame, .submission = pending->id.number, .queue = queue->number});
}

void hand_to_driver(timeline *line, VkQueue handle) {
    advance(line);
    const queue_record *queue = &line->queues[index_of(line, handle)];
    for (size_t i = queue->pending.count; i-- && !queue->pending.items[i]->is_with_driver;)
        queue->pending.items[i]->is_with_driver = true;
}

void signal_from_host(timeline *line, semaphore_point signal) {
    need(churn_clock_signal_on_host(&line->clock, signal));
    advance(line);
}

void open_gate(timeline *line, uint64_t event) {
    FOR_EACH_QUEUE(queue, line) {
        for (uint64_t number = churn_clock_submitted(&line->clock, queue); number > line->begun.of[queue];
             number--) {
            work *pending = work_at(line, queue, number);
            for (size_t i = pending->gates.count; i--;)
                if (pending->gates.items[i] == event)
                    pending->gates.items[i] = pending->gates.items[--pending->gates.count];
        }
    }
    advance(line);
}

const work *next_pending(const timeline *line, const work *previous) {
    work_point last = previous ? previous->point : (work_point){0};
    for (; last.queue < line->queue_count; last = (work_point){.queue = last.queue + 1}) {
        uint64_t number = max_u64(last.number, line->retired.of[last.queue]) + 1;
        if (number <= churn_clock_submitted(&line->clock, last.queue))
            return work_at(line, last.queue, number);
    }
    return NULL;
}

// The clock cannot tell what a wait adds on the bind's own queue, so there any wait in between counts.
bool waits_for(const timeline *line, const work *later, work_point bind) {
    if (later->point.queue != bind.queue) {
        progress before = line->retired;
        include_work(line, later->point, &before);
        return before.of[bind.queue] >= bind.number;
    }
    for (uint64_t number = later->point.number; number > bind.number; number--)
        if (work_at(line, bind.queue, number)->has_waits) return true;
    return false;
}

const work_access *find_use(const timeline *line, const resource_record *resource, const work **user) {
    for (const work *each = NULL; (*user = each = next_pending(line, each));) {
        for (size_t i = each->released; i < each->accesses.count; i++) {
            const work_access *access = &each->accesses.items[i];
            if (access->resource == resource && access->step.certainty != POSSIBLE) return access;
        }
    }
    return NULL;
}

timeline *create_timeline(void) {
    return need_zeroed(sizeof(timeline));
}

void end_all_work(timeline *line) {
    progress all = submitted_so_far(line);
    release(line, &all, NULL, &link_totals()->never_waited_for);
    retire(line, &all, true);
    update_guards();
    FOR_EACH_QUEUE(queue, line)
        retire_dropped(&line->queues[queue]);
}

void destroy_timeline(timeline *line) {
    FOR_EACH_QUEUE(queue, line)
        array_free(&line->queues[queue].pending);
    churn_clock_free(&line->clock);
    free(line);
}

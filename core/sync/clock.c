#include "sync/clock.h"

#include "base/math.h"

#include <string.h>

typedef struct {
    uint64_t value;
    uint32_t queue;
    uint64_t number; // of the submission that signals it; 0 for the host
} clock_signal;

struct clock_semaphore {
    ARRAY(clock_signal) signals; // by value, which is the order in which they must execute
    bool binary;
    uint64_t binary_signals, binary_waits; // so far
    size_t references;
};

typedef struct {
    uint64_t number; // of the submission that waits
    semaphore_point point;
} clock_wait;

struct clock_queue {
    ARRAY(clock_wait) waits; // by number
    uint64_t submitted, forgotten;
};

// The index of the first item whose first member, a uint64_t, is at least `key`. The items are sorted by
// that.
#define FIRST_FROM(array, key) first_from((array).items, (array).count, sizeof *(array).items, key)

static size_t first_from(const void *items, size_t count, size_t item_size, uint64_t key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) < key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

clock_semaphore *churn_semaphore_create(bool binary, uint64_t initial_value) {
    clock_semaphore *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (clock_semaphore){.binary = binary, .references = 1};
    if (array_push(&made->signals, (clock_signal){.value = binary ? 0 : initial_value})) return made;
    free(made);
    return NULL;
}

void churn_semaphore_release(clock_semaphore *semaphore) {
    if (!semaphore || --semaphore->references) return;
    array_free(&semaphore->signals);
    free(semaphore);
}

static bool is_forgotten(const work_clock *clock, const clock_signal *signal) {
    return !signal->number || signal->number <= clock->queues.items[signal->queue].forgotten;
}

// Forgotten signals go when the array is full. The last of them stays, and serves the waits for all their
// values.
static bool make_room_for_signals(const work_clock *clock, clock_semaphore *semaphore, size_t count) {
    if (semaphore->signals.count + count <= semaphore->signals.capacity) return true;
    size_t dropped = 0;
    while (dropped < semaphore->signals.count && is_forgotten(clock, &semaphore->signals.items[dropped]))
        dropped++;
    if (dropped) array_drop_first(&semaphore->signals, dropped - 1);
    // Room for as many again keeps the cost constant for each signal.
    return array_reserve(&semaphore->signals, semaphore->signals.count + count);
}

static void add_signal(semaphore_point point, uint32_t queue, uint64_t number) {
    clock_semaphore *semaphore = point.semaphore;
    uint64_t value = semaphore->binary ? ++semaphore->binary_signals : point.value;
    size_t index = FIRST_FROM(semaphore->signals, value);
    clock_signal *at = &semaphore->signals.items[index];
    memmove(at + 1, at, (semaphore->signals.count++ - index) * sizeof *at);
    *at = (clock_signal){value, queue, number};
}

bool churn_clock_signal_on_host(const work_clock *clock, semaphore_point signal) {
    if (!make_room_for_signals(clock, signal.semaphore, 1)) return false;
    add_signal(signal, 0, 0);
    return true;
}

bool churn_clock_add_queue(work_clock *clock) {
    return array_push(&clock->queues, (clock_queue){0});
}

bool churn_clock_prepare(work_clock *clock, const clock_submission *next) {
    for (size_t i = 0; i < next->signal_count; i++)
        if (!make_room_for_signals(clock, next->signals[i].semaphore, next->signal_count)) return false;
    return array_reserve(&clock->queues.items[next->queue].waits, next->wait_count);
}

uint64_t churn_clock_submit(work_clock *clock, const clock_submission *next) {
    clock_queue *queue = &clock->queues.items[next->queue];
    uint64_t number = ++queue->submitted;
    for (size_t i = 0; i < next->wait_count; i++) {
        semaphore_point point = next->waits[i];
        if (point.semaphore->binary) point.value = ++point.semaphore->binary_waits;
        point.semaphore->references++;
        *array_next(&queue->waits) = (clock_wait){number, point};
    }
    for (size_t i = 0; i < next->signal_count; i++)
        add_signal(next->signals[i], next->queue, number);
    return number;
}

uint64_t churn_clock_submitted(const work_clock *clock, uint32_t queue) {
    return clock->queues.items[queue].submitted;
}

// The queues whose waits are being followed, innermost first.
typedef struct waiting_queue {
    uint32_t queue;
    const struct waiting_queue *outer;
} waiting_queue;

static const clock_signal *signal_that_ends(semaphore_point wait) {
    size_t index = FIRST_FROM(wait.semaphore->signals, wait.value);
    return index < wait.semaphore->signals.count ? &wait.semaphore->signals.items[index] : NULL;
}

static bool include(const work_clock *clock, uint32_t queue, uint64_t number, uint64_t *progress,
                    const waiting_queue *waiting) {
    if (!number || number <= progress[queue]) return true;
    // A signal cannot end a wait that it comes after. That also keeps the recursion to one level for each
    // queue.
    for (const waiting_queue *each = waiting; each; each = each->outer)
        if (each->queue == queue) return false;
    const clock_queue *line = &clock->queues.items[queue];
    for (size_t next = FIRST_FROM(line->waits, max_u64(progress[queue], line->forgotten) + 1);
         next < line->waits.count && line->waits.items[next].number <= number; next++) {
        progress[queue] = line->waits.items[next].number - 1;
        const clock_signal *signal = signal_that_ends(line->waits.items[next].point);
        if (!signal ||
            !include(clock, signal->queue, signal->number, progress, &(waiting_queue){queue, waiting}))
            return false;
    }
    progress[queue] = number;
    return true;
}

bool churn_clock_include(const work_clock *clock, uint32_t queue, uint64_t number, uint64_t *progress) {
    return include(clock, queue, number, progress, NULL);
}

bool churn_clock_include_signal(const work_clock *clock, semaphore_point point, uint64_t *progress) {
    const clock_signal *signal = signal_that_ends(point);
    return signal && include(clock, signal->queue, signal->number, progress, NULL);
}

static void drop_waits(clock_queue *queue, size_t count) {
    for (size_t i = 0; i < count; i++)
        churn_semaphore_release(queue->waits.items[i].point.semaphore);
    array_drop_first(&queue->waits, count);
}

void churn_clock_forget(work_clock *clock, const uint64_t *known) {
    for (size_t i = 0; i < clock->queues.count; i++) {
        clock_queue *queue = &clock->queues.items[i];
        queue->forgotten = known[i];
        // Waiting until half can go keeps the cost constant for each wait.
        size_t stale = FIRST_FROM(queue->waits, known[i] + 1);
        if (stale * 2 >= queue->waits.count) drop_waits(queue, stale);
    }
}

void churn_clock_free(work_clock *clock) {
    for (size_t i = 0; i < clock->queues.count; i++) {
        clock_queue *queue = &clock->queues.items[i];
        drop_waits(queue, queue->waits.count);
        array_free(&queue->waits);
    }
    array_free(&clock->queues);
}

// The clock, on cases from the specification, and on random programs beside a plain graph of their
// submissions.
#include "base/api.h"
#include "sync/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { QUEUES = 7, SEMAPHORES = 6, SUBMISSIONS = 300, MOST_POINTS = 3 };

static work_clock with_queues(int count) {
    work_clock clock = {0};
    for (int i = 0; i < count; i++)
        assert_true(churn_clock_add_queue(&clock));
    return clock;
}

static uint64_t submit_all(work_clock *clock, const clock_submission *next) {
    assert_true(churn_clock_prepare(clock, next));
    return churn_clock_submit(clock, next);
}

// A point with no semaphore is left out.
static uint64_t submit(work_clock *clock, uint32_t queue, semaphore_point wait, semaphore_point signal) {
    return submit_all(
        clock, &(clock_submission){queue, &wait, &signal, wait.semaphore != NULL, signal.semaphore != NULL});
}

#define NONE ((semaphore_point){0})
#define AT(semaphore, value) ((semaphore_point){semaphore, value})

static void assert_includes(const work_clock *clock, uint32_t queue, uint64_t number,
                            const uint64_t expected[3]) {
    uint64_t progress[3] = {0};
    assert_true(churn_clock_include(clock, queue, number, progress));
    assert_memory_equal(progress, expected, sizeof progress);
}

static void a_wait_may_come_before_its_signal(void **state) {
    (void)state;
    work_clock clock = with_queues(3);
    clock_semaphore *timeline = churn_semaphore_create(false, 2);
    submit(&clock, 0, AT(timeline, 2), NONE);
    submit(&clock, 0, AT(timeline, 4), NONE);
    submit(&clock, 0, NONE, NONE);
    assert_includes(&clock, 0, 1, (uint64_t[]){1, 0, 0});
    assert_false(churn_clock_include(&clock, 0, 3, (uint64_t[3]){0}));

    submit(&clock, 1, AT(timeline, 5), AT(timeline, 9));
    assert_false(churn_clock_include(&clock, 0, 3, (uint64_t[3]){0}));
    // The lower value is submitted later, but is the one that ends the wait.
    submit(&clock, 2, NONE, AT(timeline, 5));
    assert_includes(&clock, 0, 3, (uint64_t[]){3, 0, 1});
    assert_includes(&clock, 1, 1, (uint64_t[]){0, 1, 1});

    uint64_t known[3] = {0};
    assert_false(churn_clock_include_signal(&clock, AT(timeline, 10), known));
    assert_true(churn_clock_include_signal(&clock, AT(timeline, 6), known));
    assert_memory_equal(known, ((uint64_t[]){0, 1, 1}), sizeof known);
    churn_semaphore_release(timeline);
    churn_clock_free(&clock);
}

static void a_binary_wait_takes_one_signal(void **state) {
    (void)state;
    work_clock clock = with_queues(3);
    clock_semaphore *binary = churn_semaphore_create(true, 0);
    submit(&clock, 1, NONE, AT(binary, 0));
    submit(&clock, 0, AT(binary, 0), NONE);
    assert_true(churn_clock_signal_on_host(&clock, AT(binary, 0)));
    submit(&clock, 2, AT(binary, 0), AT(binary, 0));
    submit(&clock, 0, AT(binary, 0), NONE);
    churn_semaphore_release(binary);
    assert_includes(&clock, 0, 1, (uint64_t[]){1, 1, 0});
    assert_includes(&clock, 2, 1, (uint64_t[]){0, 0, 1});
    assert_includes(&clock, 0, 2, (uint64_t[]){2, 1, 1});
    churn_clock_free(&clock);
}

static void follows_a_long_chain_without_deep_recursion(void **state) {
    (void)state;
    enum { ROUNDS = 200000 };
    work_clock clock = with_queues(3);
    clock_semaphore *timeline = churn_semaphore_create(false, 0);
    for (uint64_t value = 0; value < 3 * (uint64_t)ROUNDS; value++)
        submit(&clock, (uint32_t)(value % 3), AT(timeline, value), AT(timeline, value + 1));
    assert_includes(&clock, 0, ROUNDS, (uint64_t[]){ROUNDS, ROUNDS - 1, ROUNDS - 1});
    churn_semaphore_release(timeline);
    churn_clock_free(&clock);
}

// ---- Random programs ----
//
// A program is made in an order in which a device could run it, and each wait notes the node that ends it.
// The nodes are then given to the clock in another order, so that many waits come before their signals.

enum { HOST = QUEUES, INITIAL_VALUE = -1 };

typedef struct {
    uint32_t queue; // or HOST, for a signal from the host
    uint64_t number;
    semaphore_point waits[MOST_POINTS], signals[MOST_POINTS];
    size_t wait_count, signal_count;
    int signalled_by[MOST_POINTS], previous; // nodes; -1 for none
    int must_follow[2 * MOST_POINTS]; // the nodes that Vulkan wants submitted first, for binary semaphores
    size_t must_follow_count;
    bool submitted;
} node;

typedef struct {
    clock_semaphore *handle;
    bool binary;
    uint64_t values[SUBMISSIONS + 1]; // of its signals, after the initial one
    int signallers[SUBMISSIONS + 1], signal_count, last_user;
    bool is_signalled; // if it is binary
} model_semaphore;

typedef struct {
    churn_rng rng;
    node nodes[SUBMISSIONS];
    model_semaphore semaphores[SEMAPHORES];
} program;

static int below(program *made, int count) {
    return (int)churn_rng_upto(&made->rng, (uint64_t)count - 1);
}

static void use_semaphore(program *made, int index, model_semaphore *used, bool signals) {
    node *user = &made->nodes[index];
    if (used->last_user == index || (used->binary && used->is_signalled == signals)) return;
    int last = used->signal_count - 1;
    if (used->binary && used->last_user >= 0) user->must_follow[user->must_follow_count++] = used->last_user;
    used->last_user = index;
    used->is_signalled = signals;
    if (signals) {
        used->values[last + 1] = used->values[last] + 2;
        used->signallers[used->signal_count++] = index;
        user->signals[user->signal_count++] = AT(used->handle, used->values[last + 1]);
        return;
    }
    // Values go up by two, so one less is a value that no signal has.
    int awaited = used->binary ? last : last - below(made, last < 3 ? last + 1 : 4);
    user->signalled_by[user->wait_count] = used->signallers[awaited];
    user->waits[user->wait_count++] = AT(used->handle, used->values[awaited] - (uint64_t)below(made, 2));
}

static void generate(program *made) {
    for (int i = 0; i < SEMAPHORES; i++) {
        made->semaphores[i] = (model_semaphore){
            churn_semaphore_create(i % 2, 10), i % 2, {10}, {INITIAL_VALUE}, 1, .last_user = -1};
    }
    int last_on[QUEUES + 1];
    memset(last_on, -1, sizeof last_on);
    for (int i = 0; i < SUBMISSIONS; i++) {
        uint32_t queue = (uint32_t)below(made, QUEUES + 1);
        int previous = last_on[queue];
        made->nodes[i] =
            (node){queue, previous < 0 ? 1 : made->nodes[previous].number + 1, .previous = previous};
        last_on[queue] = i;
        for (int waits = queue == HOST ? 0 : below(made, MOST_POINTS + 1); waits--;)
            use_semaphore(made, i, &made->semaphores[below(made, SEMAPHORES)], false);
        for (int signals = below(made, MOST_POINTS + 1); signals--;)
            use_semaphore(made, i, &made->semaphores[below(made, SEMAPHORES)], true);
    }
}

// Marks all that comes before the node. False if some of it has not been submitted.
static bool search(const program *made, int index, bool *seen) {
    if (index < 0 || seen[index]) return true;
    const node *at = &made->nodes[index];
    seen[index] = true;
    if (!at->submitted || at->queue == HOST) return at->submitted;
    bool complete = search(made, at->previous, seen);
    for (size_t i = 0; i < at->wait_count; i++)
        complete &= search(made, at->signalled_by[i], seen);
    return complete;
}

// Whether some wait before the node has no submitted signal that is high enough.
static bool lacks_a_signal(const program *made, const bool *seen) {
    for (const node *at = made->nodes; at < made->nodes + SUBMISSIONS; at++) {
        for (size_t i = 0; seen[at - made->nodes] && at->submitted && i < at->wait_count; i++) {
            const model_semaphore *awaited = made->semaphores;
            while (awaited->handle != at->waits[i].semaphore)
                awaited++;
            bool has_one = awaited->binary || at->signalled_by[i] < 0;
            for (int signal = 1; signal < awaited->signal_count; signal++)
                has_one |= awaited->values[signal] >= at->waits[i].value &&
                           made->nodes[awaited->signallers[signal]].submitted;
            if (!has_one) return true;
        }
    }
    return false;
}

static bool may_submit(const program *made, const node *next) {
    for (size_t i = 0; i < next->must_follow_count; i++)
        if (!made->nodes[next->must_follow[i]].submitted) return false;
    return !next->submitted && (next->previous < 0 || made->nodes[next->previous].submitted);
}

// The host can know a node to be finished only once all before it in the device's order has been submitted.
static void compare(const program *made, work_clock *clock, int index, bool learns, uint64_t known[QUEUES],
                    int outcomes[2]) {
    bool seen[SUBMISSIONS] = {0}, complete = search(made, index, seen);
    uint64_t expected[QUEUES], found[QUEUES];
    memcpy(expected, known, sizeof expected);
    memcpy(found, known, sizeof found);
    bool signalled = churn_clock_include(clock, made->nodes[index].queue, made->nodes[index].number, found);
    if (!complete) {
        // Until the true signal is submitted, a higher one may stand in for it. With none, the clock must say
        // so.
        if (!lacks_a_signal(made, seen)) return;
        assert_false(signalled);
        outcomes[false]++;
        return;
    }
    for (const node *each = made->nodes; each < made->nodes + SUBMISSIONS; each++)
        if (seen[each - made->nodes] && each->queue != HOST && each->number > expected[each->queue])
            expected[each->queue] = each->number;
    assert_true(signalled);
    assert_memory_equal(found, expected, sizeof found);
    outcomes[true]++;
    if (!learns) return;
    memcpy(known, found, sizeof found);
    churn_clock_forget(clock, known);
}

static void run(program *made, int outcomes[2]) {
    work_clock clock = with_queues(QUEUES);
    uint64_t known[QUEUES] = {0};
    for (int first_unsubmitted = 0; first_unsubmitted < SUBMISSIONS;) {
        int index = first_unsubmitted + below(made, 12);
        if (index >= SUBMISSIONS || !may_submit(made, &made->nodes[index])) continue;
        node *next = &made->nodes[index];
        // A signal from the host executes at once, so it cannot overtake a lower one.
        if (next->queue == HOST && index > first_unsubmitted) continue;
        for (size_t i = 0; next->queue == HOST && i < next->signal_count; i++)
            assert_true(churn_clock_signal_on_host(&clock, next->signals[i]));
        clock_submission work = {next->queue, next->waits, next->signals, next->wait_count,
                                 next->signal_count};
        if (next->queue != HOST) assert_int_equal(submit_all(&clock, &work), next->number);
        next->submitted = true;
        while (first_unsubmitted < SUBMISSIONS && made->nodes[first_unsubmitted].submitted)
            first_unsubmitted++;

        int asked = below(made, 2) ? index : below(made, index + 1);
        if (made->nodes[asked].submitted && made->nodes[asked].queue != HOST)
            compare(made, &clock, asked, asked < first_unsubmitted && !below(made, 8), known, outcomes);
    }
    for (int i = 0; i < SEMAPHORES; i++)
        churn_semaphore_release(made->semaphores[i].handle);
    churn_clock_free(&clock);
}

static void agrees_with_a_graph_on_random_programs(void **state) {
    (void)state;
    static program made;
    int outcomes[2] = {0};
    for (uint64_t seed = 1; seed <= 100; seed++) {
        made.rng = (churn_rng){seed};
        generate(&made);
        run(&made, outcomes);
    }
    assert_true(outcomes[false] > 500 && outcomes[true] > 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_may_come_before_its_signal),
        cmocka_unit_test(a_binary_wait_takes_one_signal),
        cmocka_unit_test(follows_a_long_chain_without_deep_recursion),
        cmocka_unit_test(agrees_with_a_graph_on_random_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

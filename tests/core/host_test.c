// in_use and host_hazard as the mirror sees them: with a clock of many queues, and no device.
#include "sync/explain.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { QUEUES = 5, LAST = QUEUES - 1 };

static const char *const queue_names[QUEUES] = {"queue 0", "queue 1", "queue 2", "queue 3", "queue 4"};
static const object_label mesh = {.name = "mesh", .kind = CHURN_BUFFER};

typedef struct {
    work_clock clock;
    uint64_t known[QUEUES];
    journal changes;
    history buffer;
    access_record latest[QUEUES];
    churn_fault_sink sink;
    hazard_reporter reporter;
} fixture;

static int set_up(void **state) {
    fixture *made = *state = calloc(1, sizeof *made);
    if (!made) return -1;
    made->reporter = (hazard_reporter){.sink = &made->sink, .queue_names = queue_names};
    for (int queue = 0; queue < QUEUES; queue++)
        assert_true(churn_clock_add_queue(&made->clock));
    assert_true(
        churn_history_init(&made->buffer, &(history_desc){.label = &mesh, .size = 256}, &made->changes));
    return 0;
}

static int tear_down(void **state) {
    fixture *ended = *state;
    churn_journal_free(&ended->changes);
    churn_history_free(&ended->buffer);
    churn_clock_free(&ended->clock);
    churn_fault_sink_free(&ended->sink);
    free(ended);
    return 0;
}

static void submit(fixture *run, uint16_t queue, access_type type, byte_range bytes) {
    clock_submission next = {.queue = queue};
    assert_true(churn_clock_prepare(&run->clock, &next));
    access_record access = {
        .value = churn_clock_submit(&run->clock, &next), .queue = queue, .type = (uint8_t)type};
    run->latest[queue] = access;
    assert_true(churn_record_access(&run->buffer, bytes,
                                    &(command_context){.access = access, .changes = &run->changes}, type));
    churn_journal_commit(&run->changes);
}

static void wait_idle(fixture *run, uint32_t queue) {
    assert_true(
        churn_clock_include(&run->clock, queue, churn_clock_submitted(&run->clock, queue), run->known));
}

static host_conflict touch(const fixture *run, uint64_t begin, uint64_t end, bool write) {
    return churn_check_host_access(&run->buffer, (byte_range){begin, end}, run->known, write);
}

static void a_write_waits_for_the_reads_of_every_queue(void **state) {
    fixture *run = *state;
    submit(run, 0, ACCESS_TRANSFER_READ, (byte_range){0, 64});
    submit(run, LAST, ACCESS_TRANSFER_READ, (byte_range){0, 64});
    assert_int_equal(touch(run, 0, 64, false).conflict.kind, NO_CONFLICT);
    assert_int_equal(touch(run, 64, 128, true).conflict.kind, NO_CONFLICT);

    wait_idle(run, 0);
    host_conflict found = touch(run, 16, 128, true);
    assert_int_equal(found.conflict.kind, NEEDS_WAIT);
    assert_int_equal(found.queue, LAST);
    churn_explain_host_conflict(&run->reporter, &run->buffer, &found, "Wait first");
    assert_int_equal(run->sink.fault.code, CHURN_HOST_HAZARD);
    assert_string_equal(run->sink.fault.earlier.queue, "queue 4");
    assert_string_equal(run->sink.fault.later.access, "host_write");

    wait_idle(run, LAST);
    assert_int_equal(touch(run, 16, 128, true).conflict.kind, NO_CONFLICT);
}

static void a_read_waits_for_a_write_in_its_atom(void **state) {
    fixture *run = *state;
    churn_history_set_atoms(&run->buffer, 64, 0, false);
    submit(run, LAST, ACCESS_TRANSFER_WRITE, (byte_range){0, 16});
    assert_false(touch(run, 0, 16, false).only_in_atom);
    host_conflict found = touch(run, 32, 48, false);
    assert_int_equal(found.conflict.kind, NEEDS_WAIT);
    assert_true(found.only_in_atom);
    assert_int_equal(touch(run, 64, 80, false).conflict.kind, NO_CONFLICT);

    wait_idle(run, LAST);
    assert_int_equal(touch(run, 0, 48, false).conflict.kind, NO_CONFLICT);
}

static void an_object_is_in_use_until_its_work_is_known_to_be_done(void **state) {
    fixture *run = *state;
    submit(run, LAST, ACCESS_INDEX_READ, (byte_range){0, 256});
    const access_record *pending = pending_use(run->latest, QUEUES, run->known);
    assert_ptr_equal(pending, &run->latest[LAST]);
    churn_explain_in_use(&run->reporter, &mesh, "destroy", "it is destroyed", pending, "Wait first");
    assert_int_equal(run->sink.fault.code, CHURN_IN_USE);
    assert_string_equal(run->sink.fault.earlier.queue, "queue 4");

    wait_idle(run, LAST);
    assert_null(pending_use(run->latest, QUEUES, run->known));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_write_waits_for_the_reads_of_every_queue, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_read_waits_for_a_write_in_its_atom, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_object_is_in_use_until_its_work_is_known_to_be_done, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

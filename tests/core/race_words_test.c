// The messages of an application's races, from made-up reports.
#include "mirror/mirror.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MADE = 1, RECORDED, WAITED, BY_USAGE };

static call_site sites[] = {{"make_ring at ring.cpp:10", {1, 10}},
                            {"draw at game.cpp:20", {1, 20}},
                            {"begin_frame at game.cpp:30", {1, 30}},
                            {"uniform buffer", {0}}};
static const mirrored_process process = {.sites = {.items = sites, .count = COUNT_OF(sites)}};
static churn_fault_sink sink;
static churn_mirror mirror = {.sink = &sink};

// Frame 7 does something to bytes that frame 5 uses.
static race_report in_frames(race_kind kind) {
    return (race_report){.kind = kind,
                         .resource = {.name = "ring", .site = MADE, .size = 512},
                         .size = 256,
                         .command = {"vkCmdDraw", RECORDED},
                         .work = {9, 5},
                         .known = {8, 4},
                         .learned_by = {"vkWaitForFences", WAITED},
                         .frame = 7};
}

// The same in a program that presents nothing, has waited for nothing, and has no names or symbols.
static race_report bare(race_kind kind) {
    return (race_report){.kind = kind,
                         .resource = {.site = BY_USAGE, .size = 512},
                         .size = 256,
                         .command = {"vkCmdCopyBuffer"},
                         .work = {1, 1},
                         .frame = 1};
}

static const char *message_of(race_report report) {
    assert_int_equal(churn_mirror_race(&mirror, &process, &report), CHURN_HEARD_FINDING);
    return sink.fault.message;
}

static void assert_says(race_report report, const char *part) {
    if (!strstr(message_of(report), part)) fail_msg("\"%s\" is not in \"%s\"", part, sink.fault.message);
}

static void an_overrun_ring_names_frames_and_slots(void **state) {
    (void)state;
    race_report report = in_frames(RACE_CPU_WROTE);
    report.rewritten_for = (submission_id){11, 7};
    report.slots = 2;
    report.in_flight = 3;
    assert_string_equal(
        message_of(report),
        "frame 7 rewrote bytes 0 to 255 of buffer \"ring\" (made in make_ring at ring.cpp:10), which frame 5 "
        "still reads: the ring has 2 slots for 3 frames in flight. The new bytes are for submission 11. The "
        "command is vkCmdDraw, recorded in "
        "draw at "
        "game.cpp:20, in submission 9 (frame 5). On that queue, the program had waited only for submission 8 "
        "(frame 4), with vkWaitForFences in begin_frame at game.cpp:30. Wait for frame 5 before the write, "
        "or "
        "use a ring of 3 slots");
    assert_string_equal(sink.fault.resource, "ring");

    *report.resource.name = '\0';
    assert_says(report, "of the 512 B buffer made in make_ring at ring.cpp:10,");

    report.slots = 1;
    report.work.frame = 7;
    assert_says(report, "which submission 9 still reads: there is one copy for 3 submissions in flight.");
}

// It may have been made in any frame since the submit.
static void a_write_that_was_found_later_gets_no_frame(void **state) {
    (void)state;
    race_report report = in_frames(RACE_CPU_WROTE);
    report.command_writes = true;
    assert_says(report, "the program wrote bytes 0 to 255 of");
    assert_says(report, "which submission 9 still writes.");
    report.depth = 1;
    assert_says(report, "frame 7 wrote");
}

static void each_kind_has_its_code_and_its_fix(void **state) {
    (void)state;
    static const struct {
        churn_code code;
        const char *fix;
    } expected[] = {
        [RACE_CPU_WROTE] = {CHURN_HOST_HAZARD, "Wait for submission 1 before the write"},
        [RACE_CPU_READ] = {CHURN_HOST_HAZARD, "Wait for submission 1 before the read"},
        [RACE_DESTROYED] = {CHURN_IN_USE, "Wait for submission 1 before destroying it"},
        [RACE_FREED] = {CHURN_IN_USE, "Wait for submission 1 before freeing"},
        [RACE_UNFLUSHED] = {CHURN_MISSING_FLUSH, "vkFlushMappedMemoryRanges after the write"},
        [RACE_NEVER_FLUSHED] = {CHURN_MISSING_FLUSH, "vkFlushMappedMemoryRanges after the write"},
        [RACE_NOT_INVALIDATED] = {CHURN_MISSING_INVALIDATE, "after the wait for submission 1 and before"},
        [RACE_PAST_END] = {CHURN_STRAY_WRITE, "Check the size"},
        [RACE_WHERE_IT_WAS] = {CHURN_STRAY_WRITE, "Look for a mapped pointer"},
    };
    assert_null(churn_race_names[COUNT_OF(expected)]);
    for (race_kind kind = 0; kind < COUNT_OF(expected); kind++) {
        assert_says(bare(kind), expected[kind].fix);
        assert_says(bare(kind), "buffer \"uniform buffer\"");
        assert_int_equal(sink.fault.code, expected[kind].code);
        assert_null(strstr(sink.fault.message, "frame"));
    }
}

static void the_longest_names_leave_room_for_the_fix(void **state) {
    (void)state;
    char label[MAX_MESSAGE_TEXT + 1] = "";
    memset(label, 'x', sizeof label - 1);
    mirrored_process wordy = {.sites = {.items = &(call_site){label, {1, 1}}, .count = 1}};
    race_report report;
    memset(&report, 0x7f, sizeof report);
    report.kind = RACE_CPU_WROTE;
    report.resource.site = report.command.site = report.learned_by.site = 1;
    report.slots = 2;
    assert_int_equal(churn_mirror_race(&mirror, &wordy, &report), CHURN_HEARD_FINDING);
    assert_string_equal(strrchr(sink.fault.message, ' '), " slots");
}

static void a_report_that_was_overwritten_is_bounded(void **state) {
    (void)state;
    race_report report;
    memset(&report, 0xff, sizeof report);
    assert_int_equal(churn_mirror_race(&mirror, &process, &report), CHURN_HEARD_FAULT);
    assert_int_equal(sink.fault.code, CHURN_CORRUPTED);

    report.kind = RACE_CPU_READ;
    assert_says(report, "before the read");
    const churn_finding *found = churn_last_finding(&mirror);
    assert_int_equal(found->race->depth, MAX_CRASH_FRAMES);
    assert_int_equal(strlen(found->name), sizeof report.resource.name - 1);
    assert_int_equal(strlen(found->race->stack[MAX_CRASH_FRAMES - 1].place), sizeof report.stack->place - 1);
    assert_null(found->made_at.label);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overrun_ring_names_frames_and_slots),
        cmocka_unit_test(a_write_that_was_found_later_gets_no_frame),
        cmocka_unit_test(each_kind_has_its_code_and_its_fix),
        cmocka_unit_test(the_longest_names_leave_room_for_the_fix),
        cmocka_unit_test(a_report_that_was_overwritten_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

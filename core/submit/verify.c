// Observers: checksums and verification. Shaders read buffers and multisample textures; other textures are
// copied out and compared on the CPU, where their exact bytes are to be had.
#include "base/math.h"
#include "commands/transfer.h"
#include "gpu/pattern.h"
#include "submit/queue.h"
#include "submit/submit.h"

#include <string.h>

// Bounds the host memory and the length of one submission.
#define BYTES_A_BATCH (64 * CHURN_MIB)
enum { SUBJECTS_A_BATCH = 1 << 16 };

typedef struct {
    const resource *res;
    uint64_t seed;
} subject;

static bool is_copied_out(const resource *res) {
    return is_texture(res) && res->shape.samples == 1;
}

static bool record_inspection(churn_list *list, opcode op, subject target, churn_result *findings,
                              size_t entry) {
    if (is_copied_out(target.res)) {
        churn_result *contents;
        if (!churn_record_contents(list, target.res, &contents)) return false;
        churn_result_release(contents); // the list's command holds it
        return true;
    }
    if (!churn_list_reserve(list, 1, 1, 0)) return false;
    command *cmd = churn_list_add(list, op, handle_of(target.res->object));
    cmd->seed = target.seed;
    cmd->entry = entry;
    cmd->result = findings;
    findings->references++;
    churn_region whole = churn_whole_range(target.res);
    churn_list_use_region(list, target.res, &whole, CHURN_SHADER_READ);
    return true;
}

static uint64_t first_difference(subject target, const uint8_t *contents) {
    const texture_shape *shape = &target.res->shape;
    uint8_t expected[16 * CHURN_KIB];
    uint64_t at = 0;
    for (churn_region plane = {0}; churn_next_plane(shape, &plane);) {
        for (uint64_t end = at + churn_host_layout(shape, &plane).packed; at < end;) {
            uint64_t size = min_u64(sizeof expected, end - at);
            churn_pattern_at(target.seed, at, expected, size);
            churn_make_storable(shape->format, plane.aspect, expected, size);
            if (memcmp(expected, contents + at, size) != 0)
                for (uint64_t i = 0;; i++)
                    if (expected[i] != contents[at + i]) return at + i;
            at += size;
        }
    }
    return NO_DIFFERENCE;
}

static bool judge(churn_queues *queues, subject target, const command *cmd) {
    const churn_result *result = cmd->result;
    uint64_t offset = is_copied_out(target.res) ? first_difference(target, (const uint8_t *)result->values)
                                                : result->values[cmd->entry];
    if (offset == NO_DIFFERENCE) return true;
    (void)FAIL_ON(queues, &target.res->object->label, CHURN_CORRUPTED,
                  "%s differs from the pattern of seed %" PRId64 ", first at byte %" PRIu64 " of %" PRIu64
                  "; it has moved %u times",
                  NAME_OF(queues, &target.res->object->label), (int64_t)target.seed, offset, target.res->size,
                  target.res->moves);
    if (!target.res->filled) {
        ADD_TO_FAULT(queues, ", and its last write was not a whole fill");
    } else if (target.res->seed != target.seed) {
        ADD_TO_FAULT(queues, ", and was last filled with seed %" PRId64, (int64_t)target.res->seed);
    }
    queues->sink->fault.offset = offset;
    return false;
}

static bool verify_batch(churn_queues *queues, const subject *subjects, size_t count) {
    churn_list list = internal_list(queues->commands, CHURN_GRAPHICS);
    churn_result *findings = churn_result_of_values(&queues->commands->results, count, NO_DIFFERENCE);
    bool right = findings && churn_list_reserve(&list, count, count, 0);
    for (size_t i = 0; right && i < count; i++)
        right = record_inspection(&list, OP_VERIFY, subjects[i], findings, i);
    right = right && churn_run_list(queues, &list, SUBMIT_OBSERVER);
    for (size_t i = 0; right && i < count; i++)
        right = judge(queues, subjects[i], &list.recorded.commands.items[i]);
    churn_list_clear(&list);
    churn_result_release(findings);
    return right;
}

bool churn_verify(churn_queues *queues, churn_handle handle, uint64_t seed) {
    const resource *res = churn_find_resource(queues->resources, handle);
    return res && verify_batch(queues, &(subject){res, seed}, 1);
}

bool churn_verify_all(churn_queues *queues, uint64_t *verified) {
    ARRAY(subject) subjects = {0};
    uint64_t bytes = 0;
    bool right = true;
    *verified = 0;
    for (uint32_t i = 1; right && i < queues->resources->objects.count; i++) {
        const object *each = object_at(&queues->resources->objects, i);
        const resource *res = each->state == OBJECT_LIVE ? as_resource(each) : NULL;
        if (!res || !res->filled) continue;
        right = array_push(&subjects, (subject){res, res->seed}) || NO_MEMORY(queues);
        bytes += is_copied_out(res) ? res->size : 0;
        ++*verified;
        if (right && (bytes >= BYTES_A_BATCH || subjects.count == SUBJECTS_A_BATCH)) {
            right = verify_batch(queues, subjects.items, subjects.count);
            subjects.count = bytes = 0;
        }
    }
    right = right && (!subjects.count || verify_batch(queues, subjects.items, subjects.count));
    array_free(&subjects);
    return right;
}

bool churn_resource_checksum(churn_queues *queues, churn_handle handle, uint32_t *sum) {
    const resource *res = churn_find_resource(queues->resources, handle);
    if (!res) return false;
    churn_list list = internal_list(queues->commands, CHURN_GRAPHICS);
    churn_result *total = churn_result_of_values(&queues->commands->results, 1,
                                                 is_texture(res) ? 0 : churn_checksum_start(res->size));
    bool done = total && record_inspection(&list, OP_SUM, (subject){res, 0}, total, 0) &&
                churn_run_list(queues, &list, SUBMIT_OBSERVER);
    if (done) {
        const uint64_t *values = list.recorded.commands.items[0].result->values;
        *sum = is_copied_out(res) ? churn_checksum(values, res->size) : (uint32_t)values[0];
    }
    churn_list_clear(&list);
    churn_result_release(total);
    return done;
}

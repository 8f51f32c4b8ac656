// Checksums and verification. They are observers: they wait for the GPU, and leave nothing in the checker.
#include "encode/encoder.h"
#include "gpu/pattern.h"
#include "submit/queue.h"
#include "submit/submit.h"
#include "sync/alias.h"

// These bound the staging and the length of one submission.
#define STAGED_BYTES_A_BATCH (64 * CHURN_MIB)
enum { SUBJECTS_A_BATCH = 1 << 16 };

typedef struct {
    const resource *res;
    uint64_t seed;
} subject;

static bool record_inspection(churn_list *list, opcode op, subject target, churn_result *findings,
                              size_t entry) {
    if (!churn_list_reserve(list, 1, 1, 0)) return false;
    command *cmd = churn_list_add(list, op, handle_of(target.res->object));
    cmd->seed = target.seed;
    cmd->entry = entry;
    cmd->result = churn_result_retain(findings);
    churn_region whole = churn_whole_range(target.res);
    inspection_route route = churn_inspection_route(list->resources->gpu, target.res, op);
    bool copied = route == ROUTE_SCRATCH || route == ROUTE_STAGING;
    use *read =
        churn_list_use_region(list, target.res, &whole, copied ? CHURN_TRANSFER_READ : CHURN_SHADER_READ);
    if (route == ROUTE_TEXELS) read->layouts = LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
    return true;
}

static bool judge(churn_queues *queues, subject target, uint64_t offset) {
    if (offset == NO_DIFFERENCE) return true;
    const sparse_state *sparse = target.res->sparse;
    (void)FAIL_ON(queues, &target.res->object->label, CHURN_CORRUPTED,
                  "%s differs from the pattern of seed %" PRId64 ", first at byte %" PRIu64 " of %" PRIu64
                  "; %s moved %u times",
                  NAME_OF(queues, &target.res->object->label), (int64_t)target.seed, offset, target.res->size,
                  sparse ? "its pages have" : "it has", sparse ? sparse->page_moves : target.res->moves);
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
        right = judge(queues, subjects[i], findings->values[i]);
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
        if (!res || !res->filled || is_inactive(&res->history) || res->history.undefined.root) continue;
        bool is_staged = churn_inspection_route(queues->resources->gpu, res, OP_VERIFY) == ROUTE_STAGING;
        uint64_t more = is_staged ? res->size : 0;
        if (subjects.count == SUBJECTS_A_BATCH || (subjects.count && bytes + more > STAGED_BYTES_A_BATCH)) {
            right = verify_batch(queues, subjects.items, subjects.count);
            subjects.count = bytes = 0;
        }
        right = right && (array_push(&subjects, (subject){res, res->seed}) || NO_MEMORY(queues));
        bytes += more;
        ++*verified;
    }
    right = right && (!subjects.count || verify_batch(queues, subjects.items, subjects.count));
    array_free(&subjects);
    return right;
}

bool churn_resource_checksum(churn_queues *queues, churn_handle handle, uint32_t *sum) {
    const resource *res = churn_find_resource(queues->resources, handle);
    if (!res) return false;
    churn_list list = internal_list(queues->commands, CHURN_GRAPHICS);
    churn_result *total = churn_result_of_values(
        &queues->commands->results, 1, res->shape.samples > 1 ? 0 : churn_checksum_start(res->size));
    bool done = total && record_inspection(&list, OP_SUM, (subject){res, 0}, total, 0) &&
                churn_run_list(queues, &list, SUBMIT_OBSERVER);
    if (done) *sum = (uint32_t)total->values[0];
    churn_list_clear(&list);
    churn_result_release(total);
    return done;
}

#include "submit/submit.h"

#include "base/math.h"
#include "encode/encoder.h"
#include "resource/hazard.h"
#include "resource/ring.h"
#include "resource/set.h"
#include "submit/queue.h"

// A script that never waits must not pile up command buffers and staging without end.
enum { MOST_IN_FLIGHT = 256, LEAST_IN_FLIGHT = 2 };
#define MOST_STAGING_IN_FLIGHT (512 * CHURN_MIB)

static bool is_synchronous(submit_mode mode) {
    return mode == SUBMIT_IMMEDIATE || mode == SUBMIT_OBSERVER;
}

// Such a list runs after all that touches its resources, and is checked only for the layouts that it needs.
static bool leaves_no_trace(submit_mode mode) {
    return mode == SUBMIT_OBSERVER || mode == SUBMIT_MANAGED_PASS;
}

static uint8_t set_access(const command *cmd) {
    return cmd->op == OP_READ ? CHURN_SHADER_READ : CHURN_SHADER_WRITE;
}

static bool check_set(churn_queues *queues, const command *cmd) {
    const object *found = churn_find(queues->resources, cmd->object, KIND_BIT(CHURN_SET));
    if (!found) return false;
    const descriptor_set *set = (const descriptor_set *)found->detail;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        const resource *res = churn_find_resource(queues->resources, entry->resource);
        if (!res || (entry->view && !churn_find(queues->resources, entry->view, KIND_BIT(CHURN_VIEW))))
            return false;
        if (res->moves == entry->moves) continue;
        access_record later = queues->checker.view.now;
        later.access = set_access(cmd);
        later.site = cmd->site;
        churn_fail_stale(queues->resources, found, res, later);
        return false;
    }
    return true;
}

// A managed pass and the work around it wait for each other on the GPU alone. If the script's clock knew of
// these waits, they would also order the script's own accesses, and hide its races.
static void order_around_managed_pass(churn_queues *queues, const resource *res, submit_mode mode) {
    uint64_t *waits = queues->real_waits.on;
    const access_record *move = &res->last_move;
    if (res->object->moving && move->origin == BY_MANAGED_MOVE)
        waits[move->queue] = max_u64(waits[move->queue], move->value);
    for (int queue = 0; mode == SUBMIT_MANAGED_PASS && queue < CHURN_QUEUES; queue++)
        waits[queue] = max_u64(waits[queue], res->detail.uses[queue].value);
}

static bool find_objects(churn_queues *queues, const churn_list *list, const command *cmd, submit_mode mode) {
    if (cmd->op == OP_TRACK) return churn_find(queues->resources, cmd->object, EVERY_KIND);
    if ((cmd->op == OP_READ || cmd->op == OP_WRITE) && !check_set(queues, cmd)) return false;
    for (uint32_t i = 0; i < cmd->use_count; i++) {
        use *each = &list->recorded.uses.items[cmd->first_use + i];
        resource *res = each->resource = churn_find_resource(queues->resources, each->handle);
        if (!res) return false;
        each->past = &res->past;
        prefetch_history(each->past);
        order_around_managed_pass(queues, res, mode);
        bool reads_ring = res->ring && each->access & ACCESS_READS && mode != SUBMIT_OBSERVER;
        if (reads_ring && !churn_ring_check_uploaded(queues->resources, res, each->begin, each->end))
            return false;
    }
    return true;
}

static void set_viewpoint(churn_queues *queues, churn_queue queue, submit_mode mode) {
    checker *check = &queues->checker;
    const timeline *line = &queues->clock->timelines[queue];
    access_origin origin = mode == SUBMIT_PASS           ? BY_MOVE
                           : mode == SUBMIT_MANAGED_PASS ? BY_MANAGED_MOVE
                                                         : BY_SCRIPT;
    check->view = (viewpoint){.now = {.value = line->submitted + 1,
                                      .frame = queues->sink->frame,
                                      .queue = (uint8_t)queue,
                                      .origin = (uint8_t)origin},
                              .done = leaves_no_trace(mode) ? churn_clock_everything(queues->clock)
                                                            : queues->clock->known};
    queues->real_waits = line->after;
    moment_join(&check->view.done, &line->after);
    check->automatic = !queues->manual_barriers || (mode != SUBMIT_SCRIPT && mode != SUBMIT_PASS);
    check->restore_layouts = mode != SUBMIT_SCRIPT;
    check->permissive = queues->resources->permissive;
}

bool churn_check_list(churn_queues *queues, churn_list *list, submit_mode mode) {

    set_viewpoint(queues, list->queue, mode);
    // A fault names the line that recorded the command.
    churn_site caller = queues->sink->site;
    bool found = true;
    for (size_t i = 0; found && i < list->recorded.commands.count; i++) {
        queues->sink->site = list->recorded.commands.items[i].site;
        found = find_objects(queues, list, &list->recorded.commands.items[i], mode);
    }
    queues->sink->site = caller;
    if (!found && mode == SUBMIT_SCRIPT && queues->sink->fault.code == CHURN_RELEASED) {
        ADD_TO_FAULT(
            queues,
            ". A list needs its objects until it is submitted (%s): cmd:track(object) retires one after it",
            WHERE(queues, caller));
    }
    if (!found) return false;

    check_outcome outcome = churn_check(&queues->checker, &list->recorded);
    if (outcome == CHECK_HAZARD)
        churn_fail_hazard(queues->resources, &queues->checker.hazard, queues->checker.view.now,
                          is_synchronous(mode));
    return outcome == CHECK_NO_MEMORY ? NO_MEMORY(queues) : outcome == CHECK_PASSED;
}

static void note_set_use(churn_queues *queues, const command *cmd, access_record now) {
    descriptor_set *set = (descriptor_set *)live_object(&queues->resources->objects, cmd->object)->detail;
    now.access = set_access(cmd);
    set->detail.uses[now.queue] = now;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++)
        if (entry->view) live_object(&queues->resources->objects, entry->view)->detail->uses[now.queue] = now;
}

// An immediate call has finished, and so has all that it was ordered after; but only on the bytes that it
// touched.
static void forget_finished(const checker *check, const use *touched) {
    moment done = check->view.done;
    done.on[check->view.now.queue] = UINT64_MAX;
    FOR_EACH_SEGMENT(each, churn_history_flatten(touched->past, touched->begin, touched->end), touched->end) {
        churn_forget_done(&each->state, &done, touched->past->mapped);
    }
    resource *res = touched->resource;
    if (touched->end - touched->begin < unit_count(res)) return;
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        if (res->detail.uses[queue].value <= done.on[queue]) res->detail.uses[queue].value = 0;
}

static void note_command(churn_queues *queues, const churn_list *list, const command *cmd, submit_mode mode) {
    access_record now = queues->checker.view.now;
    now.site = cmd->site;
    if (cmd->op == OP_READ || cmd->op == OP_WRITE) note_set_use(queues, cmd, now);
    if (cmd->result) {
        cmd->result->queue = list->queue;
        cmd->result->value = now.value;
    }
    for (uint32_t i = 0; i < cmd->use_count; i++) {
        const use *each = &list->recorded.uses.items[cmd->first_use + i];
        resource *res = each->resource;
        if (each->access & ACCESS_WRITES) {
            res->filled = each->fills;
            res->seed = cmd->seed;
        }
        if (mode == SUBMIT_IMMEDIATE) {
            forget_finished(&queues->checker, each);
        } else {
            now.access = each->access;
            res->detail.uses[now.queue] = now;
        }
        churn_history_tidy(each->past, &queues->clock->known);
    }
}

static uint64_t count_barrier_batches(const checker *check) {
    uint64_t batches = 0;
    for (size_t i = 0; i < check->barriers.count; i++)
        batches += !i || check->barriers.items[i].before != check->barriers.items[i - 1].before;
    return batches;
}

static void advance_timeline(churn_queues *queues, const churn_list *list, submit_mode mode) {
    uint64_t value = churn_clock_submit(queues->clock, list->queue, queues->sink->frame);
    queues->clock->idle_polls = 0;
    uint64_t barriers = count_barrier_batches(&queues->checker);
    if (mode == SUBMIT_SCRIPT) queues->barriers += barriers;
    const uint64_t *waits = queues->real_waits.on;
    EMIT(queues->ledger, .type = CHURN_EVENT_SUBMITTED,
         .work = {.queue = list->queue,
                  .value = value,
                  .after = {waits[0], waits[1], waits[2]},
                  .commands = list->recorded.commands.count,
                  .barriers = barriers});
}

void churn_note_list(churn_queues *queues, churn_list *list, submit_mode mode) {
    for (size_t i = 0; i < list->recorded.commands.count; i++)
        note_command(queues, list, &list->recorded.commands.items[i], mode);
}

static bool make_room(churn_queues *queues, churn_queue queue, submit_mode mode) {
    if (mode == SUBMIT_OBSERVER) return churn_batches_wait_all(&queues->batches);
    if (mode == SUBMIT_IMMEDIATE) return true;
    const staging *host = &queues->commands->staging, *scratch = &queues->batches.scratch;
    uint64_t held = host->reserved - host->idle_bytes + scratch->reserved - scratch->idle_bytes;
    bool much_staging = held > MOST_STAGING_IN_FLIGHT;
    return (churn_clock_prepare(queues->clock, queue) || NO_MEMORY(queues)) &&
           churn_batches_limit(&queues->batches, (int)queue, much_staging ? LEAST_IN_FLIGHT : MOST_IN_FLIGHT);
}

bool churn_run_list(churn_queues *queues, churn_list *list, submit_mode mode) {
    if (!make_room(queues, list->queue, mode) || !churn_check_list(queues, list, mode)) return false;
    bool synchronous = is_synchronous(mode), in_frame = queues->frames.open;
    // Timestamps cost time, and outside a frame only a listener would hear of them.
    checked_list checked = {.list = list,
                            .check = &queues->checker,
                            .waits = queues->real_waits,
                            .synchronous = synchronous,
                            .timed = !synchronous && (in_frame || queues->ledger->listener),
                            .frame = in_frame ? queues->sink->frame : 0};
    bool sent = churn_encode_and_send(&queues->batches, &checked);
    if (!sent || leaves_no_trace(mode)) churn_journal_undo(&queues->checker.log);
    if (sent && !synchronous) advance_timeline(queues, list, mode);
    if (sent && (mode == SUBMIT_SCRIPT || mode == SUBMIT_IMMEDIATE)) churn_note_list(queues, list, mode);
    return sent;
}

bool churn_submit(churn_queues *queues, churn_list *list, uint64_t *value) {
    if (!churn_list_check_open(list)) return false;
    if (!churn_run_list(queues, list, SUBMIT_SCRIPT)) {
        list->state = LIST_REFUSED;
        return false;
    }
    *value = churn_submitted(queues, list->queue);
    for (size_t i = 0; i < list->recorded.commands.count; i++) {
        const command *cmd = &list->recorded.commands.items[i];
        object *tracked = cmd->op == OP_TRACK ? live_object(&queues->resources->objects, cmd->object) : NULL;
        if (tracked) churn_retire_after(queues->resources, tracked, list->queue, *value);
    }
    churn_list_clear(list);
    list->state = LIST_SUBMITTED;
    list->submitted_at = queues->sink->site;
    return true;
}

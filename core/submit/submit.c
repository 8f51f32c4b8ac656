#include "submit/submit.h"

#include "base/math.h"
#include "encode/encoder.h"
#include "resource/mapping.h"
#include "resource/ring.h"
#include "resource/stale.h"
#include "submit/handover.h"
#include "sync/explain.h"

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

static access_record bound_access(const churn_queues *queues, const command *cmd) {
    access_record access = queues->setup.access;
    access.type = (uint8_t)churn_access_type(cmd->bound.access, cmd->bound.stage);
    access.site = cmd->site;
    return access;
}

static bool find_bound_objects(churn_queues *queues, churn_list *list, command *cmd) {
    if (!churn_find_entries(list, cmd)) return false;
    const object_table *objects = &queues->resources->objects;
    bool is_table = cmd->bound.kind == CHURN_TABLE;
    for (size_t i = 0; i < churn_entry_count(list, cmd); i++) {
        const set_entry *entry = churn_entry_at(list, cmd, i);
        const resource *res = entry_resource(objects, entry);
        if (res->moves == entry->moves) continue;
        access_record later = bound_access(queues, cmd);
        if (entry->role) {
            const object *holder = live_object(objects, cmd->op == OP_DISPATCH ? cmd->set : cmd->object);
            churn_fail_stale_descriptor(queues->resources, holder, is_table ? slot_at(list, cmd, i) : 0, res,
                                        &later);
        } else {
            churn_fail_stale_address(queues->resources, res, &later);
        }
        return false;
    }
    return !is_table || churn_add_table_uses(list, cmd);
}

static void wait_for_uses(churn_queues *queues, const resource *res) {
    uint64_t *waits = queues->real_waits.on;
    for (int queue = 0; queue < CHURN_QUEUES; queue++)
        waits[queue] = max_u64(waits[queue], res->detail.uses[queue].value);
}

// A managed pass and the work around it wait for each other on the GPU alone. If the script's clock knew of
// these waits, they would also order the script's own accesses, and hide its races.
static void order_around_managed_pass(churn_queues *queues, const resource *res, submit_mode mode) {
    uint64_t *waits = queues->real_waits.on;
    const access_record *move = &res->last_move;
    if (res->in_open_pass && move->origin == BY_MANAGED_MOVE)
        waits[move->queue] = max_u64(waits[move->queue], move->value);
    if (mode == SUBMIT_MANAGED_PASS) wait_for_uses(queues, res);
}

// A change to a resource's pages and all other work on that resource wait for each other, in the same unseen
// way. The checker asks that only of work on the same pages, which leaves out the core's own layout changes.
static void order_around_binds(churn_queues *queues, const resource *res, const command *cmd) {
    include_values(&queues->real_waits, &res->sparse->rebound);
    if (cmd->op == OP_BIND || cmd->op == OP_MOVE) wait_for_uses(queues, res);
}

static bool find_objects(churn_queues *queues, churn_list *list, command *cmd) {
    if (cmd->op == OP_TRACK) return churn_find(queues->resources, cmd->object, EVERY_KIND);
    if (has_bound_operand(cmd) && !find_bound_objects(queues, list, cmd)) return false;
    FOR_EACH_USE(each, &list->recorded, cmd) {
        resource *res = each->resource = churn_find_resource(queues->resources, each->handle);
        if (!res) return false;
        each->history = &res->history;
        PREFETCH(res, sizeof *res);
    }
    return true;
}

static bool prepare_uses(churn_queues *queues, const churn_list *list, const command *cmd, submit_mode mode) {
    FOR_EACH_USE(each, &list->recorded, cmd) {
        resource *res = each->resource;
        queues->uses_exclusive_resources |= res->history.exclusive;
        order_around_managed_pass(queues, res, mode);
        if (res->sparse) order_around_binds(queues, res, cmd);
        if (res->history.mapped && !is_read(each->type)) churn_add_to_gpu_written(queues->resources, res);
        bool reads_ring = res->ring && is_read(each->type) && mode != SUBMIT_OBSERVER;
        for (uint32_t row = 0; reads_ring && row < row_count(each); row++) {
            byte_range bytes = row_of(each, row);
            if (!churn_ring_check_uploaded(queues->resources, res, bytes.begin, bytes.end)) return false;
        }
    }
    return true;
}

// A fault names the line that recorded the command.
static bool find_all_objects(churn_queues *queues, churn_list *list, submit_mode mode) {
    churn_site caller = queues->sink->site;
    const command *last = NULL;
    bool found = true;
    queues->uses_exclusive_resources = false;
    churn_list_drop_table_uses(list);
    for (size_t i = 0; found && i < list->recorded.commands.count; i++) {
        last = &list->recorded.commands.items[i];
        queues->sink->site = last->site;
        found = find_objects(queues, list, &list->recorded.commands.items[i]);
    }
    for (size_t i = 0; found && i < list->recorded.commands.count; i++) {
        queues->sink->site = list->recorded.commands.items[i].site;
        found = prepare_uses(queues, list, &list->recorded.commands.items[i], mode);
    }
    queues->sink->site = caller;
    if (found || mode != SUBMIT_SCRIPT || queues->sink->fault.code != CHURN_RELEASED) return found;
    if (!has_bound_operand(last) || last->bound.kind != CHURN_TABLE) {
        ADD_TO_FAULT(
            queues,
            ". A list needs its objects until it is submitted (%s): cmd:track(object) retires one after it",
            WHERE(queues, caller));
    }
    return false;
}

static bool has_memory_barrier_to_host(const churn_list *list) {
    for (size_t i = 0; i < list->recorded.commands.count; i++) {
        const command *cmd = &list->recorded.commands.items[i];
        if ((cmd->op == OP_MEMORY_BARRIER || cmd->op == OP_ALIAS) &&
            cmd->barrier.to.accesses & CHURN_HOST_READ)
            return true;
    }
    return false;
}

static void unlist_buffers_that_the_host_can_read(churn_queues *queues) {
    for (resource *buffer = queues->resources->gpu_written_buffers; buffer;
         buffer = buffer->next_gpu_written) {
        const history *subject = &buffer->history;
        if (!subject->alias &&
            !churn_check_host_access(subject, all_bytes(subject), queues->clock->known.on, false)
                 .conflict.kind)
            churn_remove_from_gpu_written(buffer);
    }
}

static bool give_checker_mapped_buffers(churn_queues *queues) {
    for (resource *buffer = queues->resources->gpu_written_buffers; buffer; buffer = buffer->next_gpu_written)
        if (!array_push(&queues->setup.mapped_buffers, &buffer->history)) return NO_MEMORY(queues);
    return true;
}

static void set_up_checker(churn_queues *queues, churn_queue queue, submit_mode mode) {
    check_setup *setup = &queues->setup;
    const timeline *line = &queues->clock->timelines[queue];
    bool ordered_by_script = mode == SUBMIT_SCRIPT || mode == SUBMIT_PASS;
    access_origin origin = mode == SUBMIT_PASS           ? BY_MOVE
                           : mode == SUBMIT_MANAGED_PASS ? BY_MANAGED_MOVE
                                                         : BY_SCRIPT;
    setup->access = (access_record){.value = churn_submitted(queues, queue) + 1,
                                    .site = queues->sink->site,
                                    .frame = queues->sink->frame,
                                    .queue = (uint16_t)queue,
                                    .origin = (uint8_t)origin};
    setup->known = queues->clock->known.on;
    setup->finished = leaves_no_trace(mode) ? churn_all_submitted(queues->clock) : queues->clock->known;
    include_values(&setup->finished, &line->after);
    setup->options =
        (check_options){.automatic = !queues->manual_barriers || !ordered_by_script,
                        .restore_layouts = mode != SUBMIT_SCRIPT,
                        .ignore_ownership = !ordered_by_script,
                        .runs_at_once = mode == SUBMIT_IMMEDIATE,
                        .permissive = queues->resources->permissive,
                        .for_validation = queues->gpu->messenger && !queues->resources->permissive};
    setup->mapped_buffers.count = 0;
    queues->real_waits = line->after;
}

bool churn_check_list(churn_queues *queues, churn_list *list, submit_mode mode) {
    checker *check = &queues->checker;
    set_up_checker(queues, list->queue, mode);
    bool needs_mapped_buffers = has_memory_barrier_to_host(list);
    if (needs_mapped_buffers) unlist_buffers_that_the_host_can_read(queues);
    if (!find_all_objects(queues, list, mode)) return false;
    if (mode == SUBMIT_SCRIPT && !churn_check_transfer_dst_layouts(list)) return false;
    if (needs_mapped_buffers && !give_checker_mapped_buffers(queues)) return false;
    if (queues->uses_exclusive_resources && !churn_fetch_exclusive_resources(queues, list)) return false;

    check_outcome outcome = churn_check(check, &queues->setup, &list->recorded);
    if (outcome == CHECK_HAZARD)
        churn_explain_hazard(&queues->resources->reporter, &check->hazard, queues->setup.access,
                             is_synchronous(mode));
    return outcome == CHECK_NO_MEMORY ? NO_MEMORY(queues) : outcome == CHECK_PASSED;
}

static void note_bound_objects(churn_queues *queues, const churn_list *list, const command *cmd) {
    const object_table *objects = &queues->resources->objects;
    object_detail *operand = live_object(objects, cmd->object)->detail;
    access_record now = bound_access(queues, cmd);
    note_use(operand, &now);
    if (cmd->op == OP_DISPATCH && cmd->set) note_use(live_object(objects, cmd->set)->detail, &now);
    for (size_t i = 0; i < churn_entry_count(list, cmd); i++) {
        const set_entry *entry = churn_entry_at(list, cmd, i);
        if (entry->view) note_use(live_object(objects, entry->view)->detail, &now);
        // A descriptor needs its buffer, even if the shader only asks for its length.
        if (cmd->op == OP_DISPATCH) note_use(&entry_resource(objects, entry)->detail, &now);
        if (cmd->bound.kind == CHURN_TABLE)
            note_use_of_slot((descriptor_table *)operand, slot_at(list, cmd, i), &now);
    }
}

static void note_command(churn_queues *queues, const churn_list *list, const command *cmd, submit_mode mode) {
    access_record now = queues->setup.access;
    now.site = cmd->site;
    if (has_bound_operand(cmd)) note_bound_objects(queues, list, cmd);
    if (cmd->result) churn_result_submitted(cmd->result, list->queue, now.value);
    FOR_EACH_USE(each, &list->recorded, cmd) {
        resource *res = each->resource;
        if (is_command_write(each->type) || cmd->op == OP_ALIAS) note_contents(res, each->fills, cmd->seed);
        now.type = (uint8_t)each->type;
        if (mode != SUBMIT_IMMEDIATE) {
            note_use(&res->detail, &now);
        } else if (uses_every_byte(each)) {
            churn_forget_uses(&res->detail, list->queue, queues->setup.finished.on);
        }
        churn_history_prune(each->history, queues->clock->known.on);
    }
}

static uint64_t count_barrier_groups(const checker *check) {
    uint64_t groups = 0;
    for (size_t i = 0; i < check->barriers.count; i++)
        groups += !i || check->barriers.items[i].before != check->barriers.items[i - 1].before;
    return groups;
}

static void advance_timeline(churn_queues *queues, const churn_list *list, submit_mode mode) {
    uint64_t value = churn_script_submit(queues->clock, list->queue, queues->sink->frame);
    if (list->queue == CHURN_GRAPHICS && mode != SUBMIT_MANAGED_PASS)
        queues->frames.last_script_value = value;
    uint64_t barriers = count_barrier_groups(&queues->checker);
    if (mode == SUBMIT_SCRIPT) queues->barriers += barriers;
    const uint64_t *waits = queues->real_waits.on;
    churn_report_work(queues,
                      (churn_work_event){CHURN_WORK_SUBMITTED, .queue = list->queue, .value = value,
                                         .after = {waits[0], waits[1], waits[2]},
                                         .commands = list->recorded.commands.count, .barriers = barriers});
}

void churn_note_list(churn_queues *queues, churn_list *list, submit_mode mode) {
    churn_journal_commit(&queues->checker.changes);
    for (size_t i = 0; i < list->recorded.commands.count; i++)
        note_command(queues, list, &list->recorded.commands.items[i], mode);
}

static bool make_room(churn_queues *queues, churn_queue queue, submit_mode mode) {
    if (mode == SUBMIT_OBSERVER) return churn_batches_wait_all(&queues->batches);
    if (mode == SUBMIT_IMMEDIATE) return true;
    const staging *host = &queues->commands->staging, *scratch = &queues->batches.scratch;
    uint64_t held = host->reserved - host->idle_bytes + scratch->reserved - scratch->idle_bytes;
    bool much_staging = held > MOST_STAGING_IN_FLIGHT;
    return (churn_script_prepare(queues->clock, queue) || NO_MEMORY(queues)) &&
           churn_batches_limit(&queues->batches, (int)queue, much_staging ? LEAST_IN_FLIGHT : MOST_IN_FLIGHT);
}

bool churn_begin_list(churn_queues *queues, churn_list *list, submit_mode mode) {
    return make_room(queues, list->queue, mode) && churn_check_list(queues, list, mode);
}

void churn_end_list(churn_queues *queues, churn_list *list, submit_mode mode, bool sent) {
    if (!sent || leaves_no_trace(mode)) churn_journal_undo(&queues->checker.changes);
    if (sent && !is_synchronous(mode)) advance_timeline(queues, list, mode);
    if (sent && (mode == SUBMIT_SCRIPT || mode == SUBMIT_IMMEDIATE)) churn_note_list(queues, list, mode);
}

bool churn_run_list(churn_queues *queues, churn_list *list, submit_mode mode) {
    if (!churn_begin_list(queues, list, mode)) return false;
    bool synchronous = is_synchronous(mode), in_frame = queues->frames.open;
    // Timestamps cost time, and outside a frame only a listener would hear of them.
    checked_list checked = {.list = list,
                            .check = &queues->checker,
                            .waits = queues->real_waits,
                            .synchronous = synchronous,
                            .timed = !synchronous && (in_frame || queues->listener),
                            .frame = in_frame ? queues->sink->frame : 0};
    bool sent = (!queues->uses_exclusive_resources || churn_note_script_handovers(queues, list)) &&
                churn_encode_and_send(&queues->batches, &checked);
    churn_end_list(queues, list, mode, sent);
    return sent;
}

bool churn_submit_pass(churn_queues *queues, churn_list *list, bool managed, access_record *copy) {
    if (!churn_run_list(queues, list, managed ? SUBMIT_MANAGED_PASS : SUBMIT_PASS)) return false;
    *copy = queues->setup.access;
    copy->type = ACCESS_TRANSFER_WRITE;
    return true;
}

// The end of a pass that the script began is the script's wait for its copies. Whatever else the core has to
// wait for, the script does not learn, since that could hide a race between its own accesses. So it learns of
// a managed pass only if that teaches it nothing about its own work.
bool churn_wait_for_pass(churn_queues *queues, const access_record *copy, const fence_values *needs) {
    if (!churn_batches_wait(&queues->batches, needs)) return false;
    fence_values known = queues->clock->known,
                 after = churn_known_after(queues->clock, copy->queue, copy->value);
    bool teaches_more = false;
    for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++)
        teaches_more |= after.on[queue] > known.on[queue] + (queue == copy->queue);
    churn_learn(queues, copy->origin == BY_MANAGED_MOVE && teaches_more ? &known : &after, false);
    return true;
}

bool churn_submit(churn_queues *queues, churn_list *list, uint64_t *value) {
    if (!churn_list_check_open(list)) return false;
    if (!churn_run_list(queues, list, SUBMIT_SCRIPT)) {
        churn_list_refused(list);
        return false;
    }
    *value = churn_submitted(queues, list->queue);
    for (size_t i = 0; i < list->recorded.commands.count; i++) {
        const command *cmd = &list->recorded.commands.items[i];
        object *tracked = cmd->op == OP_TRACK ? live_object(&queues->resources->objects, cmd->object) : NULL;
        if (tracked) churn_retire_after(queues->resources, tracked, list->queue, *value);
    }
    churn_list_submitted(list);
    return !queues->waits_after_submit || churn_batches_wait_all(&queues->batches);
}

void churn_wait_after_each_submit(churn_queues *queues) {
    queues->waits_after_submit = true;
}

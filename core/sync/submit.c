#include "sync/submit.h"

#include "device/device.h"
#include "encode/encoder.h"
#include "resource/set.h"
#include "sync/hazard.h"

// A script that never waits must not pile up command buffers and staging without end.
enum { MOST_IN_FLIGHT = 256, LEAST_IN_FLIGHT = 2 };
#define MOST_STAGING_IN_FLIGHT (512 * CHURN_MIB)

static bool is_synchronous(submit_mode mode) {
    return mode == SUBMIT_IMMEDIATE || mode == SUBMIT_OBSERVER;
}

static uint8_t set_access(const command *cmd) {
    return cmd->op == OP_READ ? CHURN_SHADER_READ : CHURN_SHADER_WRITE;
}

static bool check_set(churn_device *dev, const command *cmd) {
    const object *found = churn_find(dev, cmd->object, KIND_BIT(CHURN_SET));
    if (!found) return false;
    const descriptor_set *set = (const descriptor_set *)found->detail;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        const resource *res = churn_find_resource(dev, entry->resource);
        if (!res || (entry->view && !churn_find(dev, entry->view, KIND_BIT(CHURN_VIEW)))) return false;
        if (res->moves == entry->moves) continue;
        access_record later = dev->checker.view.now;
        later.access = set_access(cmd);
        later.site = cmd->site;
        churn_fail_stale(dev, found, res, later);
        return false;
    }
    return true;
}

// step() and run() own the ordering, so a list that meets what they are moving waits for the copy.
static void await_managed_move(viewpoint *seen, const access_record *move) {
    if (move->origin != BY_MANAGED_MOVE) return;
    churn_clock_include(seen->clock, move->queue, move->value, &seen->waits);
    moment_join(&seen->done, &seen->waits);
}

static bool find_objects(churn_device *dev, const churn_list *list, const command *cmd) {
    if (cmd->op == OP_TRACK) return churn_find(dev, cmd->object, EVERY_KIND);
    if ((cmd->op == OP_READ || cmd->op == OP_WRITE) && !check_set(dev, cmd)) return false;
    for (uint32_t i = 0; i < cmd->use_count; i++) {
        use *each = &list->uses.items[cmd->first_use + i];
        each->resource = churn_find_resource(dev, each->handle);
        if (!each->resource) return false;
        each->past = &each->resource->past;
        prefetch_history(each->past);
        if (dev->running_job && each->resource->object->moving)
            await_managed_move(&dev->checker.view, &each->resource->last_move);
    }
    return true;
}

static void set_viewpoint(churn_device *dev, churn_queue queue, submit_mode mode) {
    checker *check = &dev->checker;
    const timeline *line = &dev->clock.timelines[queue];
    access_origin origin = mode == SUBMIT_PASS           ? BY_MOVE
                           : mode == SUBMIT_MANAGED_PASS ? BY_MANAGED_MOVE
                                                         : BY_SCRIPT;
    check->view =
        (viewpoint){.clock = &dev->clock,
                    .now = {.value = line->submitted + 1,
                            .frame = dev->frames.current,
                            .queue = (uint8_t)queue,
                            .origin = (uint8_t)origin},
                    .done = mode == SUBMIT_OBSERVER ? churn_clock_everything(&dev->clock) : dev->clock.known,
                    .waits = line->after,
                    .may_wait = mode == SUBMIT_MANAGED_PASS};
    moment_join(&check->view.done, &line->after);
    check->automatic = !dev->manual_barriers || (mode != SUBMIT_SCRIPT && mode != SUBMIT_PASS);
    check->restore_layouts = mode != SUBMIT_SCRIPT;
    check->permissive = dev->permissive;
}

bool churn_check_list(churn_list *list, submit_mode mode) {
    churn_device *dev = list->dev;
    set_viewpoint(dev, list->queue, mode);
    // A fault names the line that recorded the command.
    churn_site caller = dev->site;
    bool found = true;
    for (size_t i = 0; found && i < list->commands.count; i++) {
        dev->site = list->commands.items[i].site;
        found = find_objects(dev, list, &list->commands.items[i]);
    }
    dev->site = caller;
    if (!found && mode == SUBMIT_SCRIPT && dev->fault.code == CHURN_RELEASED) {
        churn_add_to_fault(
            &dev->fault,
            ". A list needs its objects until it is submitted (%s): cmd:track(object) retires one after it",
            churn_where(dev, caller).text);
    }
    if (!found) return false;

    check_outcome outcome = churn_check(&dev->checker, list);
    if (outcome == CHECK_HAZARD)
        churn_fail_hazard(dev, &dev->checker.hazard, dev->checker.view.now, is_synchronous(mode));
    return outcome == CHECK_NO_MEMORY ? NO_MEMORY(dev) : outcome == CHECK_PASSED;
}

static void note_set_use(churn_device *dev, const command *cmd, access_record now) {
    descriptor_set *set = (descriptor_set *)live_object(&dev->objects, cmd->object)->detail;
    now.access = set_access(cmd);
    set->detail.uses[now.queue] = now;
    for (const set_entry *entry = set->entries; entry < set->entries + set->count; entry++)
        if (entry->view) live_object(&dev->objects, entry->view)->detail->uses[now.queue] = now;
}

// An immediate call has finished, and so has all that it was ordered after; but only on the bytes that it
// touched.
static void settle(const checker *check, const use *touched) {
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

static void note_command(churn_device *dev, const churn_list *list, const command *cmd, submit_mode mode) {
    access_record now = dev->checker.view.now;
    now.site = cmd->site;
    if (cmd->op == OP_READ || cmd->op == OP_WRITE) note_set_use(dev, cmd, now);
    if (cmd->result) {
        cmd->result->queue = list->queue;
        cmd->result->value = now.value;
    }
    for (uint32_t i = 0; i < cmd->use_count; i++) {
        const use *each = &list->uses.items[cmd->first_use + i];
        resource *res = each->resource;
        if (each->access & ACCESS_WRITES) {
            res->filled = each->fills;
            res->seed = cmd->seed;
        }
        if (mode == SUBMIT_IMMEDIATE) {
            settle(&dev->checker, each);
        } else {
            now.access = each->access;
            res->detail.uses[now.queue] = now;
        }
        churn_history_tidy(each->past, &dev->clock.known);
    }
}

static uint64_t count_barrier_batches(const checker *check) {
    uint64_t batches = 0;
    for (size_t i = 0; i < check->barriers.count; i++)
        batches += !i || check->barriers.items[i].before != check->barriers.items[i - 1].before;
    return batches;
}

static void advance_timeline(churn_device *dev, const churn_list *list, submit_mode mode) {
    const viewpoint *seen = &dev->checker.view;
    dev->clock.timelines[list->queue].after = seen->waits;
    churn_clock_submit(&dev->clock, list->queue, dev->frames.current);
    dev->polls = 0;
    uint64_t barriers = count_barrier_batches(&dev->checker);
    if (mode == SUBMIT_SCRIPT) dev->barriers += barriers;
    if (!dev->listener) return;
    churn_emit(dev, (churn_event){.type = CHURN_EVENT_SUBMITTED,
                                  .work = {.queue = list->queue,
                                           .value = seen->now.value,
                                           .after = {seen->waits.on[0], seen->waits.on[1], seen->waits.on[2]},
                                           .commands = list->commands.count,
                                           .barriers = barriers}});
}

void churn_note_list(churn_list *list, submit_mode mode) {
    for (size_t i = 0; i < list->commands.count; i++)
        note_command(list->dev, list, &list->commands.items[i], mode);
}

static bool make_room(churn_device *dev, churn_queue queue, submit_mode mode) {
    if (mode == SUBMIT_OBSERVER) return churn_drain(dev);
    if (mode == SUBMIT_IMMEDIATE) return true;
    bool hoarding = dev->staging.reserved - dev->staging.idle_bytes > MOST_STAGING_IN_FLIGHT;
    return (churn_clock_prepare(&dev->clock, queue) || NO_MEMORY(dev)) &&
           churn_lane_limit(dev, (int)queue, hoarding ? LEAST_IN_FLIGHT : MOST_IN_FLIGHT);
}

bool churn_run_list(churn_list *list, submit_mode mode) {
    churn_device *dev = list->dev;
    if (!make_room(dev, list->queue, mode) || !churn_check_list(list, mode)) return false;
    bool sent = churn_encode_and_send(list, is_synchronous(mode));
    if (!sent || mode == SUBMIT_OBSERVER) {
        churn_journal_undo(&dev->checker.log);
        return sent;
    }
    if (mode != SUBMIT_IMMEDIATE) advance_timeline(dev, list, mode);
    if (mode == SUBMIT_SCRIPT || mode == SUBMIT_IMMEDIATE) churn_note_list(list, mode);
    return true;
}

bool churn_submit(churn_list *list, uint64_t *value) {
    churn_device *dev = list->dev;
    if (!churn_list_check_open(list) || !churn_run_list(list, SUBMIT_SCRIPT)) return false;
    *value = churn_submitted(dev, list->queue);
    for (size_t i = 0; i < list->commands.count; i++) {
        const command *cmd = &list->commands.items[i];
        object *tracked = cmd->op == OP_TRACK ? live_object(&dev->objects, cmd->object) : NULL;
        if (tracked) churn_retire_after(dev, tracked, list->queue, *value);
    }
    churn_list_clear(list);
    list->submitted = true;
    list->submitted_at = dev->site;
    return true;
}

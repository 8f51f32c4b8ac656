#include "held.h"

#include "../races/guards.h"
#include "garbage.h"
#include "kept_calls.h"
#include "screens.h"
#include "shields.h"

#include <signal.h>

enum { MAX_HELD = 256, POLLS_BEFORE_RUN = 3 };

// A program may wait where the layer cannot see it, as when it spins on mapped memory. So nothing is held for
// longer than a *patience*, which shrinks each time that it runs out and grows with each wait that is seen.
enum { LONGEST_PATIENCE_US = 500000, SHORTEST_PATIENCE_US = 2000 };

typedef struct {
    queue_call call;
    kept_call *copy; // of its info, once that must outlast the program's call
    held_uses uses;
    pthread_t submitter;
    uint64_t since_us;
    uint32_t polls;
    bool has_run; // only with PACE_LATE_WRITES does it stay held after that
} held_call;

struct pacer {
    ARRAY(held_call) calls; // in the program's order
    size_t paced;           // how many of those pace_calls() has seen
    VkResult error;
    uint64_t patience_us;
    pthread_t timer;
    bool has_timer, is_stopping;
    pid_t process;
};

static uint64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

// ---- Running ----

static VkResult send_to_driver(device_record *device, const queue_call *call) {
    switch (((const VkBaseInStructure *)call->info)->sType) {
    case VK_STRUCTURE_TYPE_SUBMIT_INFO_2:
        return device->next.QueueSubmit2(call->queue, 1, call->info, call->fence);
    case VK_STRUCTURE_TYPE_BIND_SPARSE_INFO:
        return device->next.QueueBindSparse(call->queue, 1, call->info, call->fence);
    case VK_STRUCTURE_TYPE_PRESENT_INFO_KHR: return present_and_observe(device, call->queue, call->info);
    default: return device->next.QueueSubmit(call->queue, 1, call->info, call->fence);
    }
}

static bool is_within(const held_call *held, const progress *wanted) {
    return held->call.point.number <= wanted->of[held->call.point.queue];
}

// Work that waits for a later call cannot be waited for, even if the timeline has that call.
static bool can_finish(const device_record *device, const held_call *held) {
    progress needed = retired_so_far(device->timeline);
    include_work(device->timeline, held->call.point, &needed);
    FOR_EACH(const held_call, other, device->pacer->calls) {
        if (other > held && !other->has_run && is_within(other, &needed)) return false;
    }
    return held->call.work->has_begun;
}

static void swap_all_hidden(const struct pacer *pacer) {
    if (is_late()) return;
    FOR_EACH(const held_call, each, pacer->calls)
        swap_written(&each->uses);
}

static void run_call(device_record *device, held_call *held) {
    struct pacer *pacer = device->pacer;
    swap_all_hidden(pacer);
    before_run(&held->uses);
    VkResult result = send_to_driver(device, &held->call);
    if (result >= 0 && can_finish(device, held)) device->next.QueueWaitIdle(held->call.queue);
    held->has_run = true;
    after_run(&held->uses);
    FOR_EACH(held_call, later, pacer->calls) {
        if (is_late() && link_driver()->is_searching && !later->has_run) pass_on(&held->uses, &later->uses);
    }
    end_run(&held->uses);
    swap_all_hidden(pacer);

    // A swapchain that is out of date says so again at the next acquire.
    bool is_of_swapchain = result > 0 || result == VK_ERROR_OUT_OF_DATE_KHR;
    if (pacer->error == VK_SUCCESS && !(held->copy && is_of_swapchain)) pacer->error = result;
}

static void add_needs(const device_record *device, progress *wanted) {
    for (progress before = {0}; memcmp(&before, wanted, sizeof before) != 0;) {
        before = *wanted;
        FOR_EACH(const held_call, held, device->pacer->calls) {
            if (!is_within(held, wanted)) continue;
            progress needed = retired_so_far(device->timeline);
            include_work(device->timeline, held->call.point, &needed);
            for (size_t queue = 0; queue < MAX_QUEUES; queue++)
                wanted->of[queue] =
                    max_u64(wanted->of[queue], max_u64(needed.of[queue], held->call.after.of[queue]));
        }
    }
}

void run_until(device_record *device, progress wanted) {
    struct pacer *pacer = device->pacer;
    if (!pacer || !pacer->calls.count || pacer->process != getpid()) return;
    add_needs(device, &wanted);
    FOR_EACH(held_call, held, pacer->calls) {
        if (is_within(held, &wanted) && !held->has_run) run_call(device, held);
    }
    size_t kept = 0, paced = pacer->paced;
    for (size_t i = 0; i < pacer->calls.count; i++) {
        held_call *held = &pacer->calls.items[i];
        if (!is_within(held, &wanted)) {
            pacer->calls.items[kept++] = *held;
            continue;
        }
        if (!is_late()) swap_written(&held->uses);
        free_uses(&held->uses);
        free_kept_call(held->copy);
        pacer->paced -= i < paced;
    }
    pacer->calls.count = kept;
    device->holds_work = kept && is_late();
    update_guards();
}

void run_through(device_record *device, work_point point) {
    progress wanted = {0};
    wanted.of[point.queue] = point.number;
    run_until(device, wanted);
}

void run_all(device_record *device) {
    if (device->pacer) run_until(device, submitted_so_far(device->timeline));
}

// ---- When the program could tell ----

void await_held(device_record *device, const progress *wanted, uint64_t timeout) {
    struct pacer *pacer = device->pacer;
    held_call *last = NULL;
    for (size_t i = 0; pacer && is_late() && i < pacer->calls.count; i++)
        if (is_within(&pacer->calls.items[i], wanted)) last = &pacer->calls.items[i];
    if (!last || (!timeout && ++last->polls < POLLS_BEFORE_RUN)) return;
    pacer->patience_us = min_u64(pacer->patience_us + pacer->patience_us / 16, LONGEST_PATIENCE_US);
    // A thread that only waits for fences would make the driver a prompt one, so the others get a head start.
    if (timeout && !pthread_equal(last->submitter, pthread_self())) {
        layer_unlock();
        usleep(SHORTEST_PATIENCE_US);
        layer_lock();
    }
    run_until(device, *wanted);
}

bool run_a_present(device_record *device, VkSwapchainKHR swapchain) {
    for (size_t i = 0; device->holds_work && i < device->pacer->calls.count; i++) {
        const queue_call *call = &device->pacer->calls.items[i].call;
        const VkPresentInfoKHR *info = call->info;
        for (uint32_t j = 0; info->sType == VK_STRUCTURE_TYPE_PRESENT_INFO_KHR && j < info->swapchainCount;
             j++) {
            if (info->pSwapchains[j] != swapchain) continue;
            run_through(device, call->point);
            return true;
        }
    }
    return false;
}

static void *run_when_out_of_patience(void *context) {
    device_record *device = context;
    layer_lock();
    for (struct pacer *pacer = device->pacer; !pacer->is_stopping;) {
        layer_unlock();
        usleep(SHORTEST_PATIENCE_US);
        layer_lock();
        if (!pacer->calls.count || now_us() - pacer->calls.items[0].since_us < pacer->patience_us) continue;
        pacer->patience_us = max_u64(pacer->patience_us / 2, SHORTEST_PATIENCE_US);
        run_all(device);
    }
    layer_unlock();
    return NULL;
}

// The program's signals are for its own threads.
static void start_timer(device_record *device) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    need(pthread_create(&device->pacer->timer, NULL, run_when_out_of_patience, device) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    device->pacer->has_timer = true;
}

// ---- Holding ----

void hold_call(device_record *device, const queue_call *call) {
    if (!device->pacer) {
        device->pacer = need_zeroed(sizeof *device->pacer);
        *device->pacer = (struct pacer){.patience_us = LONGEST_PATIENCE_US, .process = getpid()};
    }
    append(&device->pacer->calls,
           (held_call){.call = *call, .submitter = pthread_self(), .since_us = now_us()});
}

VkResult pace_calls(device_record *device) {
    struct pacer *pacer = device->pacer;
    progress at_once = {0};
    for (; pacer->paced < pacer->calls.count; pacer->paced++) {
        held_call *held = &pacer->calls.items[pacer->paced];
        held->uses = list_uses(held->call.work);
        if (is_late() && !held->call.is_awaited) held->copy = keep_call(held->call.info);
        if (held->copy) {
            held->call.info = info_of(held->copy);
        } else if (link_driver()->pace == PACE_LATE_WRITES && !held->call.is_awaited) {
            run_call(device, held);
        } else {
            at_once.of[held->call.point.queue] = held->call.point.number;
        }
    }
    device->holds_work = is_late();
    run_until(device, at_once);
    while (pacer->calls.count > MAX_HELD)
        run_through(device, pacer->calls.items[0].call.point);
    if (pacer->calls.count && !pacer->has_timer) start_timer(device);
    VkResult error = pacer->error;
    pacer->error = VK_SUCCESS;
    return error;
}

// Whether the work really uses the resource depends on its shaders. If it does, it now reads garbage.
void end_held_resource(const device_record *device, resource_record *resource) {
    if (!device->holds_work || !resource->hostile.held_uses) return;
    FOR_EACH(const held_call, held, device->pacer->calls) {
        FOR_EACH(const held_use, use, held->uses.uses) {
            if (use->resource != resource || !is_chosen(resource, held->uses.id.number)) continue;
            expose(resource, EXPOSED_BY_ITS_END, held->uses.id);
            spoil_resource(resource);
            return;
        }
    }
}

void stop_pacing(device_record *device) {
    struct pacer *pacer = device->pacer;
    if (!pacer || pacer->process != getpid()) return;
    run_all(device);
    pacer->is_stopping = true;
    layer_unlock();
    if (pacer->has_timer) pthread_join(pacer->timer, NULL);
    layer_lock();
    array_free(&pacer->calls);
    free(pacer);
    device->pacer = NULL;
}

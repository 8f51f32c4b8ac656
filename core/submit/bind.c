// queue:bind and queue:unbind. To the checker and the clock each is a list with one command, whose uses are
// the pages that change. The driver gets a vkQueueBindSparse in place of that list.
#include "encode/binds.h"
#include "submit/submit.h"

typedef struct {
    churn_queues *queues;
    resource *res;
    access_type type; // ACCESS_BIND or ACCESS_UNBIND
    churn_list list;
    page_ranges named, changed;
    page_bindings pages;
    sparse_binds binds;
} bind_call;

// Of the pages that the region names, those that are already as the script wants them are left alone.
static bool find_changes(bind_call *call) {
    const span_map *bound = &call->res->sparse->map.bound;
    for (size_t i = 0; i < call->named.count; i++) {
        page_range named = call->named.items[i];
        if (call->type == ACCESS_BIND) {
            for (page_range gap = {0}; next_gap(bound, named, &gap);)
                if (!array_push(&call->changed, gap)) return false;
        } else {
            FOR_EACH_SPAN(each, bound, named) {
                if (!array_push(&call->changed, clip_span(each, named))) return false;
            }
        }
    }
    return true;
}

static bool record(bind_call *call) {
    if (!churn_list_reserve(&call->list, 1, 0, 0)) return false;
    churn_list_add(&call->list, OP_BIND, handle_of(call->res->object));
    for (size_t i = 0; i < call->changed.count; i++)
        if (!churn_list_use_pages(&call->list, call->res, call->changed.items[i], call->type)) return false;
    return true;
}

static bool send(bind_call *call) {
    churn_queues *queues = call->queues;
    for (size_t i = 0; i < call->pages.count; i++)
        if (!churn_binds_add(&call->binds, call->res, &call->pages.items[i])) return NO_MEMORY(queues);
    // An empty batch follows the binds, to give them a place among the queue's values.
    batch *signal = churn_batch_begin(&queues->batches, call->list.queue, false);
    return signal && churn_batch_submit_with_binds(&queues->batches, NULL, churn_binds_info(&call->binds),
                                                   signal, &queues->real_waits);
}

static bool send_bind(bind_call *call) {
    churn_resources *resources = call->queues->resources;
    uint32_t last_block_id = churn_ledger_hold_peaks(resources->ledger);
    bool taken = churn_take_pages(resources, call->res, &call->changed, &call->pages);
    bool sent = taken && send(call);
    if (taken && !sent) churn_cancel_pages(resources, call->res, &call->pages, last_block_id);
    churn_ledger_resume_peaks(resources->ledger, last_block_id);
    if (sent) churn_commit_pages(resources, call->res, &call->pages);
    return sent;
}

static bool send_unbind(bind_call *call) {
    for (size_t i = 0; i < call->changed.count; i++)
        for (uint64_t page = call->changed.items[i].begin; page < call->changed.items[i].end; page++)
            if (!array_push(&call->pages, (page_binding){.page = page})) return NO_MEMORY(call->queues);
    return send(call);
}

static bool run(bind_call *call, const churn_region *region) {
    churn_queues *queues = call->queues;
    if (!churn_find_pages(queues->resources, call->res, region, true, &call->named) ||
        !(find_changes(call) || NO_MEMORY(queues)) || !record(call) ||
        !churn_begin_list(queues, &call->list, SUBMIT_SCRIPT))
        return false;
    bool sent = call->type == ACCESS_BIND ? send_bind(call) : send_unbind(call);
    churn_end_list(queues, &call->list, SUBMIT_SCRIPT, sent);
    if (!sent) return false;

    access_record done = queues->setup.access;
    done.type = (uint8_t)call->type;
    call->res->sparse->rebound.on[done.queue] = done.value;
    if (call->type == ACCESS_UNBIND) churn_retire_pages(queues->resources, call->res, &call->pages, &done);
    return true;
}

bool churn_set_resident(churn_queues *queues, churn_queue queue, churn_handle handle,
                        const churn_region *region, bool resident, uint64_t *value) {
    bind_call call = {.queues = queues,
                      .res = churn_find_resource(queues->resources, handle),
                      .type = resident ? ACCESS_BIND : ACCESS_UNBIND,
                      .list = internal_list(queues->commands, queue)};
    bool done = call.res && run(&call, region);
    *value = churn_submitted(queues, queue);
    churn_list_clear(&call.list);
    array_free(&call.named);
    array_free(&call.changed);
    array_free(&call.pages);
    churn_binds_free(&call.binds);
    return done;
}

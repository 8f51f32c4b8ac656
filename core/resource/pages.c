// The memory of a sparse resource's pages, from the allocator's answer to the page's retirement.
#include "allocator/explain.h"
#include "resource/block_memory.h"
#include "resource/sparse.h"

bool churn_find_page_memory(churn_resources *resources, const resource *res, const ledger_range *range,
                            vkchurn_purpose purpose, page_binding *out) {
    const real_memory *real = churn_block_memory(resources, range->block, purpose, res->real_types);
    if (!real) return false;
    out->memory = real->memory;
    out->offset = range->node.offset;
    return true;
}

// A page is placed as its resource would be, were it not sparse.
static churn_place_desc place_of_pages(const resource *res) {
    return (churn_place_desc){.pool = res->object->pool, .spill = res->sparse->spill};
}

static memory_needs needs_of_page(const churn_resources *resources, const resource *res, uint64_t number) {
    memory_needs needs = {churn_size_of_page(res, number), res->sparse->alignment, is_texture(res),
                          .usage = res->usage, .label = &res->object->label};
    if (needs.image) churn_keep_to_real_granularity(resources, &needs.size, &needs.alignment);
    return needs;
}

static object *prepare_page(churn_resources *resources, const resource *res) {
    object *page = churn_object_prepare(resources, CHURN_ALLOCATION, NULL);
    if (!page) return NULL;
    page->is_page = true;
    page->pinned = res->object->pinned;
    page->residency = res->object->residency;
    return page;
}

static bool take_page(churn_resources *resources, resource *res, uint64_t number, uint64_t rest_of_bind,
                      page_bindings *out) {
    object *page = array_reserve(out, 1) || NO_MEMORY(resources) ? prepare_page(resources, res) : NULL;
    if (!page) return false;
    churn_place_desc place = place_of_pages(res);
    memory_needs needs = needs_of_page(resources, res, number);
    needs.rest_of_bind = rest_of_bind;
    if (!churn_ask_allocator(resources, page, &place, &needs)) {
        churn_report_request(resources, page, &place, &needs);
        return false;
    }
    churn_object_commit(resources, page, NULL);
    page->page_number = number;
    res->sparse->pages[number] = page;
    *array_next(out) = (page_binding){.page = number};
    return true;
}

static void explain_no_room(churn_resources *resources, uint64_t count, size_t taken) {
    const churn_fault *fault = &resources->sink->fault;
    if (count == 1 || fault->code != CHURN_OUT_OF_MEMORY || fault->cause == CHURN_HOST) return;
    ADD_TO_FAULT(resources,
                 " All this is about one page, after %zu of the bind's %" PRIu64
                 " had found room. None of them is bound.",
                 taken, count);
}

static bool place_pages(churn_resources *resources, resource *res, const page_ranges *wanted,
                        page_bindings *out) {
    uint64_t count = 0, bytes_left = 0;
    for (const page_range *run = wanted->items; run < wanted->items + wanted->count; run++) {
        count += run->end - run->begin;
        bytes_left += (run->end - run->begin) * needs_of_page(resources, res, run->begin).size;
    }
    for (const page_range *run = wanted->items; run < wanted->items + wanted->count; run++) {
        for (uint64_t number = run->begin; number < run->end; number++) {
            if (!take_page(resources, res, number, count > 1 ? bytes_left : 0, out)) {
                explain_no_room(resources, count, out->count);
                return false;
            }
            bytes_left -= needs_of_page(resources, res, number).size;
        }
    }
    return true;
}

typedef struct {
    churn_resources *resources;
    resource *res;
    const page_ranges *wanted;
} refused_bind;

static bool bind_fits(churn_allocator *allocator, void *context) {
    (void)allocator;
    const refused_bind *bind = context;
    return place_pages(bind->resources, bind->res, bind->wanted, &(page_bindings){0});
}

bool churn_take_pages(churn_resources *resources, resource *res, const page_ranges *wanted,
                      page_bindings *out) {
    churn_handle pool = res->object->pool;
    if (!wanted->count) return true;
    if (pool && !churn_find_pool(resources, pool)) return false;
    uint32_t last_block_id = resources->ledger->last_block_id;
    bool taken = place_pages(resources, res, wanted, out);
    for (size_t i = 0; taken && i < out->count; i++) {
        const object *page = res->sparse->pages[out->items[i].page];
        taken =
            churn_find_page_memory(resources, res, page->range, churn_current_purpose(page), &out->items[i]);
    }
    if (taken) return true;
    churn_cancel_pages(resources, res, out, last_block_id);
    bool has_several = wanted->count > 1 || wanted->items->end - wanted->items->begin > 1;
    if (has_several && resources->sink->fault.cause == CHURN_FRAGMENTED)
        churn_advise_job_for_call(resources->allocator, bind_fits, &(refused_bind){resources, res, wanted});
    return false;
}

// Listeners take the event after a request for its answer, so they hear of each request only now.
void churn_commit_pages(churn_resources *resources, const resource *res, const page_bindings *taken) {
    churn_place_desc place = place_of_pages(res);
    for (size_t i = 0; i < taken->count; i++) {
        const object *page = res->sparse->pages[taken->items[i].page];
        memory_needs needs = needs_of_page(resources, res, page->page_number);
        churn_report_request(resources, page, &place, &needs);
        churn_ledger_commit_range(resources->ledger, page->range);
    }
}

void churn_cancel_pages(churn_resources *resources, resource *res, const page_bindings *taken,
                        uint32_t last_block_id) {
    for (size_t i = taken->count; i-- > 0;) {
        object **page = &res->sparse->pages[taken->items[i].page];
        churn_allocator_cancel(resources->allocator, (*page)->range, last_block_id);
        churn_object_recycle(resources, *page);
        *page = NULL;
    }
}

void churn_retire_pages(churn_resources *resources, resource *res, const page_bindings *unbound,
                        const access_record *unbind) {
    if (!unbound->count) return;
    for (size_t i = 0; i < unbound->count; i++) {
        object **page = &res->sparse->pages[unbound->items[i].page];
        churn_retire_after(resources, *page, unbind->queue, unbind->value);
        *page = NULL;
    }
    res->sparse->unbinds[unbind->queue] = *unbind;
    note_contents(res, false, 0);
}

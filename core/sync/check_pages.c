// Binds and unbinds, and the pages that other commands touch. pages.h has the rule.
#include "sync/check_internal.h"
#include "sync/pages.h"

// Steps through the pages of a use, a row of tiles at a time. Start with `row` and `pages` zeroed.
static bool next_pages(const use *subject, uint32_t *row, page_range *pages) {
    for (page_range last = *pages; *row < row_count(subject);) {
        *pages = churn_pages_of(subject->history, row_of(subject, (*row)++));
        if (pages->begin != last.begin || pages->end != last.end) return true;
    }
    return false;
}

#define FOR_EACH_PAGE_RANGE(pages, subject)                                                                  \
    for (page_range pages = {0}, *once = &(pages); once; once = NULL)                                        \
        for (uint32_t next_row = 0; next_pages(subject, &next_row, &(pages));)

// The bytes by which a message names the part of the current use that lies in this page.
static byte_range bytes_in_page(const list_check *at, uint64_t page) {
    const history *subject = at->use->history;
    const page_map *map = subject->pages;
    byte_range whole = {page * map->page_size, (page + 1) * map->page_size};
    if (subject->subresources) {
        page_corner corner = churn_page_corner(subject, page);
        uint32_t index = corner.mip * subject->subresources->layers + corner.layer;
        whole = churn_subresource_bytes(subject->subresources, (subresource_range){index, index + 1});
    }
    byte_range shared = {max_u64(whole.begin, at->use->bytes.begin), min_u64(whole.end, at->use->bytes.end)};
    // A use of a mip tail need not touch the tail's first mip.
    return shared.begin < shared.end ? shared : at->use->bytes;
}

static void refuse_unfinished(list_check *at, const span_map *changes, page_range pages) {
    FOR_EACH_SPAN(each, changes, pages) {
        if (has_finished(&each->value.access, at->now->finished)) continue;
        churn_refuse_conflict(at, &(conflict){NEEDS_WAIT, each->value.access,
                                              .bytes = bytes_in_page(at, clip_span(each, pages).begin)});
    }
}

static void refuse_not_resident(list_check *at, uint64_t page) {
    const span *unbind = first_span(&at->use->history->pages->unbound, (page_range){page, page + 1});
    conflict found = {.bytes = bytes_in_page(at, page)};
    if (unbind) found.earlier = unbind->value.access;
    hazard made = churn_hazard_here(at, CHURN_NOT_RESIDENT, &found);
    made.page = page;
    churn_refuse(at, made);
}

// A view can narrow a buffer to the pages that are bound, but not a texture to its tiles. So a shader is
// trusted to keep to a texture's bound tiles, if it can reach any.
static bool may_keep_to_bound_tiles(const list_check *at) {
    const history *subject = at->use->history;
    if (!at->use->inexact || !subject->subresources) return false;
    FOR_EACH_USE(each, at->list, at->command) {
        if (each->history == subject && each->inexact &&
            first_span(&subject->pages->bound, churn_pages_of(subject, each->bytes)))
            return true;
    }
    return false;
}

// A bind is checked as a write. A barrier orders nothing with it, so only a wait can be missing.
static void check_accesses_before_bind(list_check *at, const command_context *now) {
    conflict found = {0};
    for (uint32_t row = 0; row < row_count(at->use); row++)
        churn_check_write(at->use->history, row_of(at->use, row), now,
                          churn_order_of_barrier(&(dependency){0}), &found);
    if (found.kind == NEEDS_WAIT) churn_refuse_conflict(at, &found);
}

void churn_check_pages_of_access(list_check *at) {
    const page_map *map = at->use->history->pages;
    bool needs_every_page = !may_keep_to_bound_tiles(at);
    FOR_EACH_PAGE_RANGE(pages, at->use) {
        page_range missing = {0};
        if (needs_every_page && next_gap(&map->bound, pages, &missing))
            refuse_not_resident(at, missing.begin);
        refuse_unfinished(at, &map->bound, pages);
    }
    // A move leaves no old copy for reads to finish on. Its bind waits for the pass's own queue and no other.
    if (at->command->op == OP_MOVE) check_accesses_before_bind(at, at->now);
}

void churn_check_pages_of_layout_change(list_check *at, subresource_range run) {
    const history *texture = at->use->history;
    for (uint32_t i = run.begin; i < run.end; i++) {
        page_range pages = churn_pages_of(
            texture, churn_subresource_bytes(texture->subresources, (subresource_range){i, i + 1}));
        refuse_unfinished(at, &texture->pages->bound, pages);
        refuse_unfinished(at, &texture->pages->unbound, pages);
    }
}

static void check_bind(list_check *at) {
    const page_map *map = at->use->history->pages;
    bool binds = at->use->type == ACCESS_BIND;
    FOR_EACH_PAGE_RANGE(pages, at->use) refuse_unfinished(at, binds ? &map->unbound : &map->bound, pages);
    // All that can reach a page while it is not bound is a barrier on its subresource. The core orders those
    // of an automatic list with binds itself, as the script cannot see them.
    if (binds && at->setup->options.automatic) return;
    command_context on_no_queue = *at->now;
    on_no_queue.access.queue = NO_QUEUE;
    check_accesses_before_bind(at, &on_no_queue);
}

static bool record_bind(list_check *at, const use *changed) {
    journal *changes = at->now->changes;
    history *subject = changed->history;
    page_map *map = subject->pages;
    bool binds = changed->type == ACCESS_BIND;
    span_value value = {.access = at->now->access};
    value.access.type = (uint8_t)changed->type;
    FOR_EACH_PAGE_RANGE(pages, changed) {
        if (!erase_spans(changes, binds ? &map->unbound : &map->bound, pages) ||
            !churn_assign_span(changes, binds ? &map->bound : &map->unbound, pages, &value))
            return false;
    }
    // A bind does this too, as a shader that writes a texture has counted as writing its unbound tiles.
    for (uint32_t row = 0; map->starts_undefined && row < row_count(changed); row++)
        if (!churn_assign_span(changes, &subject->undefined, row_of(changed, row), &(span_value){0}))
            return false;
    return true;
}

bool churn_check_bind_command(list_check *at) {
    FOR_EACH_USE(each, at->list, at->command) {
        at->use = each;
        check_bind(at);
    }
    FOR_EACH_USE(each, at->list, at->command) {
        if (!at->refused && !record_bind(at, each)) return false;
    }
    return true;
}

bool churn_finish_binds_of(list_check *at, const use *finished) {
    FOR_EACH_PAGE_RANGE(pages, finished) {
        if (!churn_assign_span(at->now->changes, &finished->history->pages->bound, pages, &(span_value){0}))
            return false;
    }
    return true;
}

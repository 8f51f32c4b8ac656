#include "guards.h"

#include "footprints.h"
#include "report.h"
#include "traps.h"

static block_record *block_of(block_view *view) {
    return CONTAINER_OF(view, block_record, watch.view);
}

static byte_range page_at(uint64_t offset) {
    return (byte_range){align_down(offset, page_size()), align_up(offset + 1, page_size())};
}

// ---- Traps ----

static void forgive(block_record *block, byte_range bytes) {
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        remove_ranges(&each->writes, ONLY(bytes));
        remove_ranges(&each->guarded, ONLY(bytes));
    }
    remove_ranges(&block->watch.cache.stale, ONLY(bytes));
}

// Only the first byte of the CPU's access is known, so a report has the command's bytes from there on.
static bool report_pending(block_record *block, uint64_t offset, trapped_access access) {
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        bool is_written = has_bytes(range_at(&each->writes, offset));
        bool is_read = has_bytes(range_at(&each->guarded, offset));
        if (!is_written && !(is_read && access != TRAPPED_READ)) continue;
        found_access found = find_access(each, offset, is_written ? CERTAIN_WRITE : CERTAIN_READ);
        race_kind kind = is_written && access != TRAPPED_WRITE ? RACE_CPU_READ : RACE_CPU_WROTE;
        race_report *report =
            begin_report(kind, found.access->resource, (byte_range){offset, found.bytes.end});
        name_access(report, each->work, found.access);
        add_stack(report, true);
        send_report();
        forgive(block, found.bytes);
        return true;
    }
    return false;
}

static void report_stale(block_record *block, uint64_t offset, byte_range stale) {
    FOR_EACH_RANGE_NODE(node, &block->bound, offset, offset + 1) {
        const resource_record *resource = resource_at(node);
        if (!resource->watch.last_write.command) continue;
        stale = overlap(stale, (byte_range){node->offset, node->end});
        race_report *report = begin_report(RACE_NOT_INVALIDATED, resource, (byte_range){offset, stale.end});
        name_past_access(report, resource->watch.last_write, true);
        add_stack(report, true);
        send_report();
        break;
    }
    remove_ranges(&block->watch.cache.stale, ONLY(stale));
}

// Another thread may have lifted the guard since the trap. If it traps again with no change in between, the
// guard is the program's own.
static bool may_have_been_lifted(const block_view *view) {
    static _Thread_local struct {
        const block_view *view;
        uint64_t changes;
    } last;
    bool has_changed = last.view != view || last.changes != view->changes;
    last.view = view;
    last.changes = view->changes;
    return has_changed;
}

static bool judge_trap(const void *address, trapped_access access) {
    block_view *view = view_at(address);
    if (!view) return false;
    block_record *block = block_of(view);
    uint64_t offset = (uint64_t)((const char *)address - view->pointer);
    bool is_unreadable = has_bytes(range_at(&view->unreadable, offset));
    if (!is_unreadable && (access == TRAPPED_READ || !has_bytes(range_at(&view->unwritable, offset))))
        return may_have_been_lifted(view);

    // A forked child has the guards, but not the work that they are for.
    byte_range stale = range_at(&block->watch.cache.stale, offset);
    if (block->process != getpid()) {
        forgive(block, ALL_BYTES);
    } else if (report_pending(block, offset, access)) {
        // The program is to go on past that fault.
    } else if (!has_bytes(stale)) {
        block->watch.uses_free_bytes = true;
    } else if (access == TRAPPED_READ) {
        report_stale(block, offset, stale);
    } else {
        // The program may overwrite stale bytes, and then read what it wrote.
        remove_ranges(&block->watch.cache.stale, ONLY(page_at(offset)));
    }
    outdate_guards(view);
    update_guards();
    return true;
}

// ---- Which pages ----

// Many readbacks are far smaller than a page, so free bytes do not count. But a program may poll a word or
// two while the GPU is still to write them.
static bool may_guard_part(block_record *block, const range_set *forbidden, byte_range page) {
    enum { LONGEST_POLLED = 16 };
    uint64_t count = count_bytes(forbidden, page);
    return !block->watch.uses_free_bytes &&
           (count > LONGEST_POLLED || meets(&block->watch.cache.stale, page)) &&
           count == churn_range_tree_covered(&block->bound, page.begin, page.end);
}

static range_set pages_within(block_record *block, const range_set *forbidden) {
    range_set pages = {0};
    uint64_t decided = 0;
    FOR_EACH(const byte_range, each, *forbidden) {
        byte_range first = page_at(each->begin), last = page_at(each->end - 1);
        byte_range whole = {align_up(each->begin, page_size()), align_down(each->end, page_size())};
        if (first.begin >= decided && may_guard_part(block, forbidden, first)) gather_range(&pages, first);
        gather_range(&pages, whole);
        if (last.begin > first.begin && may_guard_part(block, forbidden, last)) gather_range(&pages, last);
        decided = last.end;
    }
    return pages;
}

static void update_block(block_record *block) {
    block_view *view = &block->watch.view;
    range_set forbidden = {0}, unwritable = {0};
    if (is_watched(block)) {
        forbidden = copy_of_ranges(&block->watch.cache.stale);
        FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
            FOR_EACH(const byte_range, range, each->writes)
                gather_range(&forbidden, *range);
            FOR_EACH(const byte_range, range, each->guarded)
                gather_range(&unwritable, *range);
        }
        sort_ranges(&forbidden);
        sort_ranges(&unwritable);
    }
    range_set unreadable = pages_within(block, &forbidden);
    array_free(&forbidden);
    if (view->guardable && (unreadable.count || unwritable.count))
        catch_traps(judge_trap, (uintptr_t)view->pointer, (uintptr_t)view->pointer + view->guardable);
    set_guards(view, unreadable, unwritable);

    // The program could overwrite stale bytes that have no guard, unseen. They must not count later.
    if (!block->watch.is_mapped) return;
    range_set stale = common_ranges(&block->watch.cache.stale, &view->unreadable);
    array_free(&block->watch.cache.stale);
    block->watch.cache.stale = stale;
}

void update_guards(void) {
    for (block_view *view; (view = next_outdated_view());)
        update_block(block_of(view));
}

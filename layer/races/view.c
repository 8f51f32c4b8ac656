#include "view.h"

#include <errno.h>
#include <sys/mman.h>

// Linux gives a process 65,530 mappings. Each second mapping takes up to three, and each guard two, so these
// limits leave half to the program.
enum { MAX_SECOND_MAPPINGS = 4096, MAX_GUARDS = 8192 };

static tree_node *guardable_views;
static ARRAY(block_view *) outdated_views;
static size_t second_mappings, guard_count;

uint64_t page_size(void) {
    return (uint64_t)getpagesize();
}

void map_once(block_view *view, void *driver_pointer, uint64_t size, bool may_guard) {
    view->pointer = view->driver_pointer = driver_pointer;
    if (!may_guard || (uintptr_t)driver_pointer % page_size()) return;
    view->guardable = align_down(size, page_size());
    view->by_address.key = (uintptr_t)driver_pointer;
    if (view->guardable) churn_tree_insert(&guardable_views, &view->by_address);
}

static bool replace_pages(void *start, uint64_t size, int sharing) {
    int flags = sharing | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE;
    return mmap(start, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
}

// Linux maps shared pages a second time when it is asked to grow 0 bytes of them.
static void *map_again(void *start, uint64_t size) {
    return mremap(start, 0, size, MREMAP_MAYMOVE);
}

// An older lavapipe takes its memory from malloc, and only shared pages can be mapped twice. Importing host
// memory would do too, but is invalid for most resources, as a validation layer below this one would say.
void map_twice(block_view *view, void *driver_pointer, uint64_t size) {
    void *second = MAP_FAILED;
    if (((uintptr_t)driver_pointer | size) % page_size() == 0 && second_mappings < MAX_SECOND_MAPPINGS) {
        second = map_again(driver_pointer, size);
        view->has_own_pages =
            second == MAP_FAILED && errno == EINVAL && replace_pages(driver_pointer, size, MAP_SHARED);
        if (view->has_own_pages) second = map_again(driver_pointer, size);
    }
    if (view->has_own_pages) need(second != MAP_FAILED);
    if (second == MAP_FAILED) {
        map_once(view, driver_pointer, size, false);
        return;
    }
    second_mappings++;
    map_once(view, second, size, true);
    view->driver_pointer = driver_pointer;
    view->is_zeroed = view->has_own_pages || madvise(second, size, MADV_REMOVE) == 0;
}

void close_view(block_view *view) {
    set_guards(view, (range_set){0}, (range_set){0});
    if (view->guardable) churn_tree_remove(&guardable_views, &view->by_address);
    if (view->has_own_pages) replace_pages(view->driver_pointer, view->guardable, MAP_PRIVATE);
    if (view->pointer != view->driver_pointer) {
        munmap(view->pointer, view->guardable);
        second_mappings--;
    }
    for (size_t i = outdated_views.count; view->awaits_update && i--;)
        if (outdated_views.items[i] == view)
            outdated_views.items[i] = outdated_views.items[--outdated_views.count];
    *view = (block_view){0};
}

block_view *view_at(const void *address) {
    block_view *view = (block_view *)churn_tree_floor(guardable_views, (uintptr_t)address);
    return view && (uintptr_t)address - view->by_address.key < view->guardable ? view : NULL;
}

// ---- Guards ----

static void protect(block_view *view, const range_set *pages, const range_set *except, int protection) {
    range_set changed = copy_of_ranges(pages);
    remove_ranges(&changed, except);
    FOR_EACH(const byte_range, each, changed)
        mprotect(view->pointer + each->begin, size_of(*each), protection);
    view->changes += changed.count;
    array_free(&changed);
}

static void keep_to_limits(const block_view *view, range_set *pages) {
    remove_ranges(pages, ONLY(((byte_range){view->guardable, UINT64_MAX})));
    pages->count = min_u64(pages->count, MAX_GUARDS - min_u64(guard_count, MAX_GUARDS));
    guard_count += pages->count;
}

void set_guards(block_view *view, range_set unreadable, range_set unwritable) {
    guard_count -= view->unreadable.count + view->unwritable.count;
    keep_to_limits(view, &unreadable);
    remove_ranges(&unwritable, &unreadable);
    keep_to_limits(view, &unwritable);

    range_set before = copy_of_ranges(&view->unreadable), after = copy_of_ranges(&unreadable);
    add_ranges(&before, &view->unwritable);
    add_ranges(&after, &unwritable);
    protect(view, &before, &after, PROT_READ | PROT_WRITE);
    protect(view, &unwritable, &view->unwritable, PROT_READ);
    protect(view, &unreadable, &view->unreadable, PROT_NONE);
    array_free(&before);
    array_free(&after);
    array_free(&view->unreadable);
    array_free(&view->unwritable);
    view->unreadable = unreadable;
    view->unwritable = unwritable;
}

void outdate_guards(block_view *view) {
    if (!view->awaits_update) append(&outdated_views, view);
    view->awaits_update = true;
}

block_view *next_outdated_view(void) {
    if (!outdated_views.count) return NULL;
    block_view *view = outdated_views.items[--outdated_views.count];
    view->awaits_update = false;
    return view;
}

// With one mapping, the layer must lift its own guards for a moment. They stay unwritable, so that no write
// of the program's goes unseen.
const char *peek(block_view *view, byte_range range) {
    if (view->pointer == view->driver_pointer && meets(&view->unreadable, range)) {
        byte_range pages = {align_down(range.begin, page_size()), align_up(range.end, page_size())};
        range_set lifted = common_ranges(&view->unreadable, ONLY(pages));
        FOR_EACH(const byte_range, each, lifted)
            mprotect(view->pointer + each->begin, size_of(*each), PROT_READ);
        guard_count -= view->unreadable.count + view->unwritable.count;
        remove_ranges(&view->unreadable, &lifted);
        add_ranges(&view->unwritable, &lifted);
        guard_count += view->unreadable.count + view->unwritable.count;
        array_free(&lifted);
        outdate_guards(view);
    }
    return view->driver_pointer;
}

char *poke(block_view *view) {
    view->is_zeroed = false;
    if (view->pointer == view->driver_pointer && (view->unreadable.count || view->unwritable.count)) {
        set_guards(view, (range_set){0}, (range_set){0});
        outdate_guards(view);
    }
    return view->driver_pointer;
}

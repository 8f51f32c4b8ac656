#include "pages.h"

#define FOR_EACH_BOUND(each, pages)                                                                          \
    for (size_t each##_at = 0; each##_at < (pages)->bound.capacity; each##_at++)                             \
        for (block_pages *each = (pages)->bound.entries[each##_at].value; each; (each) = NULL)

static page_table *pages_of(const work_access *access) {
    return access->resource ? access->resource->pages : NULL;
}

page_table *new_page_table(const device_record *device, VkImage image, const VkImageCreateInfo *info) {
    page_table *pages = need_zeroed(sizeof *pages);
    pages->device = device;
    if (!image) return pages;
    pages->extent = info->extent;
    pages->mip_levels = info->mipLevels;
    if (!(info->flags & VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT)) return pages;
    pages->aspect_count = COUNT_OF(pages->aspects);
    device->next.GetImageSparseMemoryRequirements(device->handle, image, &pages->aspect_count,
                                                  pages->aspects);
    return pages;
}

void free_page_table(resource_record *resource) {
    page_table *pages = resource->pages;
    if (!pages) return;
    FOR_EACH_BOUND(each, pages) {
        array_free(&each->addresses);
        free(each);
    }
    FOR_EACH(block_pages, each, pages->leaving)
        array_free(&each->addresses);
    churn_map_free(&pages->bound);
    array_free(&pages->leaving);
    array_free(&pages->gathered);
    free(pages);
    resource->pages = NULL;
}

// ---- Binds ----

static void unbind_gathered(const resource_record *resource, work_point point) {
    page_table *pages = resource->pages;
    sort_ranges(&pages->gathered);
    size_t first_new = pages->leaving.count;
    FOR_EACH_BOUND(each, pages) {
        range_set lost = common_ranges(&each->addresses, &pages->gathered);
        if (lost.count) append(&pages->leaving, (block_pages){each->memory, each->block_key, lost, point});
    }
    for (size_t i = first_new; i < pages->leaving.count; i++) {
        const block_pages *lost = &pages->leaving.items[i];
        block_pages *rest = churn_map_find(&pages->bound, lost->block_key);
        remove_ranges(&rest->addresses, &lost->addresses);
        FOR_EACH(const byte_range, each, lost->addresses) {
            link_post((message){.type = MESSAGE_BIND_PAGES,
                                .resource = resource->key,
                                .payload = each->begin,
                                .needs.size = size_of(*each)},
                      resource->name);
        }
        if (rest->addresses.count) continue;
        array_free(&rest->addresses);
        free(churn_map_remove(&pages->bound, lost->block_key));
    }
    pages->gathered.count = 0;
}

static void add_bind(const page_bind *bind) {
    const resource_record *resource = bind->resource;
    block_pages *in_block = churn_map_find(&resource->pages->bound, bind->block_key);
    if (!in_block) {
        in_block = need_zeroed(sizeof *in_block);
        *in_block = (block_pages){.memory = bind->memory, .block_key = bind->block_key};
        need(churn_map_insert(&resource->pages->bound, bind->block_key, in_block));
    }
    add_ranges(&in_block->addresses, ONLY(bind->addresses));
    message told = {.type = MESSAGE_BIND_PAGES,
                    .resource = resource->key,
                    .payload = bind->addresses.begin,
                    .block = bind->block_key,
                    .offset = bind->offset,
                    .needs = resource->planes[0].needs};
    told.needs.size = size_of(bind->addresses);
    link_post(told, resource->name);
}

// All that the binds replace goes first, or a page that passes from one tile to another would look aliased.
void apply_binds(work *pending) {
    if (pending->has_applied_binds) return;
    pending->has_applied_binds = true;
    FOR_EACH(const page_bind, bind, pending->binds) {
        if (bind->resource->pages) gather_range(&bind->resource->pages->gathered, bind->addresses);
    }
    FOR_EACH(const page_bind, bind, pending->binds) {
        if (bind->resource->pages && bind->resource->pages->gathered.count)
            unbind_gathered(bind->resource, pending->point);
    }
    FOR_EACH(const page_bind, bind, pending->binds) {
        if (bind->block_key && bind->resource->pages) add_bind(bind);
    }
}

static void forget_unbound_by(page_table *pages, work_point point) {
    size_t kept = 0;
    FOR_EACH(block_pages, each, pages->leaving) {
        if (each->unbound_by.queue == point.queue && each->unbound_by.number == point.number) {
            array_free(&each->addresses);
        } else {
            pages->leaving.items[kept++] = *each;
        }
    }
    pages->leaving.count = kept;
}

// Work that waits for something out of sight never counts as begun, so its binds may still be to make.
void release_binds(work *pending) {
    if (!pending->binds.count) return;
    apply_binds(pending);
    FOR_EACH(const work_access, access, pending->accesses) {
        if (pages_of(access)) forget_unbound_by(pages_of(access), pending->point);
    }
}

// ---- What is not checked ----

static void count_gathered(page_table *pages) {
    sort_ranges(&pages->gathered);
    FOR_EACH_BOUND(each, pages) {
        const block_record *block = find_block(pages->device, each->memory);
        if (!block || block->key != each->block_key || !block->watch.is_mapped) continue;
        range_set mapped = common_ranges(&each->addresses, &pages->gathered);
        link_totals()->unwatched_bytes += count_bytes(&mapped, ALL_BYTES);
        array_free(&mapped);
    }
    pages->gathered.count = 0;
}

void count_unwatched_pages(const work *pending) {
    if (!pending->uses_sparse) return;
    FOR_EACH(const work_access, access, pending->accesses) {
        if (pages_of(access) && access->step.certainty == CERTAIN_BYTES)
            gather_range(&pages_of(access)->gathered, span_of(access));
    }
    FOR_EACH(const work_access, access, pending->accesses) {
        if (pages_of(access) && pages_of(access)->gathered.count) count_gathered(pages_of(access));
    }
}

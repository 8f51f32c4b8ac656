// Sparse buffers and textures, whose memory is a page at a time. sync/pages.h numbers the pages.
//
// Each page that is bound is an object that no script can name, of the kind CHURN_ALLOCATION. Its range has
// the resource's label, so allocators, stats, views and jobs need not know about sparse resources.
#ifndef CHURN_RESOURCE_SPARSE_H
#define CHURN_RESOURCE_SPARSE_H

#include "resource/resource.h"
#include "sync/pages.h"

struct sparse_state {
    page_map map;
    object **pages;        // by number; NULL where none is bound
    uint32_t moving_pages; // the resource is kept while there are any
    uint32_t page_moves;   // so far
    uint64_t alignment;    // of a page's range
    bool spill;
    uint64_t address_space;                       // that it takes of the device's sparseAddressSpaceSize
    uint64_t tail_size, tail_offset, tail_stride; // as Vulkan reports them
    bool tail_of_tiles;                  // the driver has no tail, so each of its mips is bound as a tile
    access_record unbinds[CHURN_QUEUES]; // the latest on each queue
    fence_values rebound; // on each queue, the latest bind, unbind or pass that has moved a page
};

typedef ARRAY(page_range) page_ranges;

// The label of a page's range is its resource's.
static inline object *owner_of_page(const object *page) {
    return CONTAINER_OF(page->range->holder.label, object, label);
}

// The object by which the script knows it.
static inline object *script_object(object *subject) {
    return subject->is_page ? owner_of_page(subject) : subject;
}

#define FOR_EACH_BOUND_PAGE(page, sparse)                                                                    \
    FOR_EACH_SPAN(run_of_##page, &(sparse)->map.bound, ((page_range){0, (sparse)->map.count}))               \
    for (object *const *page##_at = (sparse)->pages + run_of_##page->node.key, *page;                        \
         page##_at < (sparse)->pages + run_of_##page->end && ((page) = *page##_at); page##_at++)

// ---- sparse.c: making one ----

bool churn_require_sparse_device(churn_resources *resources);
// These fault unless the description suits a sparse resource.
bool churn_check_sparse_shape(churn_resources *resources, const texture_shape *shape);
bool churn_check_sparse(churn_resources *resources, const resource_spec *spec, const churn_place_desc *place,
                        churn_residency residency);
// For a resource that has its history and its Vulkan object. If this fails, it must be freed.
bool churn_sparse_init(churn_resources *resources, resource *res, const churn_place_desc *place);
// Call once the Vulkan object is destroyed. It frees the pages too.
void churn_sparse_free(churn_resources *resources, resource *res);

// ---- page_regions.c ----

// Adds the pages that the region touches, in runs that each lie in one row of tiles. With `exactly`, it must
// be all of those pages. A texture's region is as for a barrier, or else a box in some layers of one mip.
bool churn_find_pages(churn_resources *resources, const resource *res, const churn_region *region,
                      bool exactly, page_ranges *out);
// Steps through what such a run holds: bytes of a buffer, a box of texels, or each subresource of a mip tail.
// Start with `box` zeroed.
bool churn_next_box(const resource *res, page_range run, churn_region *box);
bool churn_is_mip_tail(const resource *res, uint64_t page);
uint64_t churn_size_of_page(const resource *res, uint64_t page);

// ---- pages.c ----

// Where the driver is to bind a page. Without memory, it unbinds the page.
typedef struct page_binding {
    uint64_t page;
    VkDeviceMemory memory;
    uint64_t offset;
} page_binding;

typedef ARRAY(page_binding) page_bindings;

// Gives each of these pages its range and real memory, and lists them in `out`, which must be empty. If that
// fails, nothing has changed. Otherwise one of the next two must follow.
bool churn_take_pages(churn_resources *resources, resource *res, const page_ranges *wanted,
                      page_bindings *out);
void churn_commit_pages(churn_resources *resources, const resource *res, const page_bindings *taken);
// `last_block_id` is the ledger's from before they were taken.
void churn_cancel_pages(churn_resources *resources, resource *res, const page_bindings *taken,
                        uint32_t last_block_id);
// Takes the pages from the resource, and frees them once this unbind is known to be done.
void churn_retire_pages(churn_resources *resources, resource *res, const page_bindings *unbound,
                        const access_record *unbind);
// Finds the real memory of a range that is, or is about to be, the resource's page.
bool churn_find_page_memory(churn_resources *resources, const resource *res, const ledger_range *range,
                            vkchurn_purpose purpose, page_binding *out);

#endif

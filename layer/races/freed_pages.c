#include "freed_pages.h"

#include "pages.h"

// Which of an image's tiles a command touches is not known, and Vulkan forbids any use of a resource whose
// memory is freed.
static bool reaches(const work_access *access, const block_pages *in_block) {
    return in_block && (access->resource->traits.is_image || meets(&in_block->addresses, span_of(access)));
}

static bool reaches_block(const timeline *line, const work *pending, const work_access *access,
                          uint64_t key) {
    const page_table *pages = access->resource ? access->resource->pages : NULL;
    if (!pages || pages->is_uncertain || access->step.certainty == POSSIBLE || !access->step.size)
        return false;
    if (reaches(access, churn_map_find(&pages->bound, key))) return true;
    FOR_EACH(const block_pages, each, pages->leaving) {
        if (each->block_key == key && reaches(access, each) && !waits_for(line, pending, each->unbound_by))
            return true;
    }
    return false;
}

static bool binds_to_block(const work *pending, const work_access *access, uint64_t key) {
    FOR_EACH(const page_bind, bind, pending->binds) {
        if (bind->block_key == key && bind->resource == access->resource) return true;
    }
    return false;
}

// Work that has not begun may be waiting for an unbind that is still to be submitted.
const work_access *find_use_of_pages(const timeline *line, const block_record *block, const work **user) {
    for (const work *each = NULL; (*user = each = next_pending(line, each));) {
        for (size_t i = each->released; each->uses_sparse && i < each->accesses.count; i++) {
            const work_access *access = &each->accesses.items[i];
            if (binds_to_block(each, access, block->key) ||
                (each->has_begun && reaches_block(line, each, access, block->key)))
                return access;
        }
    }
    return NULL;
}

// Sparse resources. Each bind makes a *run* of pages, which the rest of the mirror takes for a resource of
// its own, under the sparse one's name. A later bind over a part of a run leaves the rest as one or two new
// runs.
#include "base/math.h"
#include "mirror/mirror.h"

typedef struct {
    tree_node by_end; // the key is the address after its last
    message bind;     // that made it. Its block may have been freed since
    bool is_wrong;
} page_run;

typedef struct {
    tree_node *runs;
} sparse_resource;

// The keys that a process chooses never get this high.
static const uint64_t FIRST_RUN_KEY = UINT64_C(1) << 63;

static page_run *first_run_after(const sparse_resource *sparse, uint64_t address) {
    return (page_run *)churn_tree_above(sparse->runs, address);
}

static mirrored_resource *resource_of_run(const mirrored_process *process, const page_run *run) {
    return churn_map_find(&process->resources, run->bind.resource);
}

static churn_news add_run(churn_mirror *mirror, mirrored_process *process, sparse_resource *sparse,
                          const message *bind) {
    mirrored_block *block = churn_find_mirrored_block(process, bind->block);
    if (!block) return CHURN_HEARD_NOTHING;
    page_run *run = malloc(sizeof *run);
    if (!run) {
        churn_no_memory(mirror->sink);
        return CHURN_HEARD_FAULT;
    }
    *run = (page_run){.by_end.key = bind->payload + bind->needs.size, .bind = *bind};
    run->bind.resource = FIRST_RUN_KEY + process->page_runs++;
    churn_tree_insert(&sparse->runs, &run->by_end);
    churn_news news = churn_mirror_bind(mirror, process, block, &run->bind);
    run->is_wrong = news != CHURN_HEARD_NOTHING;
    return news;
}

// Binds anew the part of a run that has just been removed.
static bool keep_part(churn_mirror *mirror, mirrored_process *process, sparse_resource *sparse, message bind,
                      uint64_t begin, uint64_t end) {
    if (begin >= end) return true;
    bind.offset += begin - bind.payload;
    bind.payload = begin;
    bind.needs.size = end - begin;
    return add_run(mirror, process, sparse, &bind) != CHURN_HEARD_FAULT;
}

static bool unbind(churn_mirror *mirror, mirrored_process *process, sparse_resource *sparse, uint64_t begin,
                   uint64_t end) {
    for (page_run *run; (run = first_run_after(sparse, begin)) && run->bind.payload < end;) {
        page_run old = *run;
        mirrored_resource *resource = resource_of_run(process, run);
        churn_tree_remove(&sparse->runs, &run->by_end);
        free(run);
        if (!resource) continue;
        if (resource == mirror->undecided) mirror->undecided = NULL;
        churn_mirror_destroy(mirror, resource);
        // What is left of a wrong bind would only be reported again.
        if (old.is_wrong) continue;
        uint64_t after = end < old.by_end.key ? align_up(end, old.bind.needs.alignment) : UINT64_MAX;
        if (!keep_part(mirror, process, sparse, old.bind, old.bind.payload, begin) ||
            !keep_part(mirror, process, sparse, old.bind, max_u64(after, end), old.by_end.key))
            return false;
    }
    return true;
}

churn_news churn_mirror_bind_pages(churn_mirror *mirror, mirrored_process *process, const message *heard) {
    uint64_t begin = heard->payload, end = begin + heard->needs.size;
    if (!heard->resource || end <= begin) return CHURN_HEARD_NOTHING;
    sparse_resource *sparse = churn_map_find(&process->sparse, heard->resource);
    if (!sparse) {
        sparse = calloc(1, sizeof *sparse);
        if (!sparse || !churn_map_insert(&process->sparse, heard->resource, sparse)) {
            free(sparse);
            churn_no_memory(mirror->sink);
            return CHURN_HEARD_FAULT;
        }
    }
    return unbind(mirror, process, sparse, begin, end) ? add_run(mirror, process, sparse, heard)
                                                       : CHURN_HEARD_FAULT;
}

bool churn_mirror_rename_pages(churn_mirror *mirror, const mirrored_process *process, uint64_t key) {
    const sparse_resource *sparse = churn_map_find(&process->sparse, key);
    for (page_run *run = sparse ? first_run_after(sparse, 0) : NULL; run;
         run = first_run_after(sparse, run->by_end.key)) {
        mirrored_resource *resource = resource_of_run(process, run);
        if (resource && !churn_mirror_rename(mirror, resource)) return false;
    }
    return true;
}

// Nothing is left of any run, so unbinding cannot fail.
static void destroy(churn_mirror *mirror, mirrored_process *process, sparse_resource *sparse) {
    if (sparse) (void)unbind(mirror, process, sparse, 0, UINT64_MAX);
    free(sparse);
}

void churn_mirror_destroy_pages(churn_mirror *mirror, mirrored_process *process, uint64_t key) {
    destroy(mirror, process, churn_map_remove(&process->sparse, key));
}

void churn_mirror_forget_pages(churn_mirror *mirror, mirrored_process *process) {
    for (size_t i = 0; i < process->sparse.capacity; i++)
        destroy(mirror, process, process->sparse.entries[i].value);
    churn_map_free(&process->sparse);
}

void churn_mirror_wrong_pages(churn_mirror *mirror, const mirrored_process *process, const message *heard) {
    char *given = strchr(mirror->text, '\n');
    if (given) *given++ = '\0';
    if (given && !*given) given = NULL;
    mirrored_name name =
        churn_name_of_site(process, heard->needs.site, heard->needs.is_image ? CHURN_TEXTURE : CHURN_BUFFER);
    if (given) name.shown.name = given;
    mirror->finding = (churn_finding){
        .name = given, .call = "vkQueueBindSparse", .made_at = churn_call_site(process, heard->needs.site)};
    (void)FAIL(mirror, CHURN_BAD_PLACEMENT, "the application bound %s %s",
               NAME_OF(mirror->ledger, &name.shown), mirror->text);
    churn_blame(mirror->sink, &name.shown);
    mirror->sink->fault.cause =
        heard->line == CHURN_CAUSE_MISALIGNED ? CHURN_CAUSE_MISALIGNED : CHURN_CAUSE_OUT_OF_BOUNDS;
}

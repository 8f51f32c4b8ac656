#include "resource/block_memory.h"

typedef struct block_memory {
    real_memory real;
    struct block_memory *next;
} block_memory;

static block_memory *add_memory(churn_resources *resources, ledger_block *block, int real_type) {
    if (real_type < 0) {
        (void)FAIL(resources, CHURN_UNSUPPORTED,
                   "the device has no memory for this resource in this residency");
        return NULL;
    }
    block_memory *added = malloc(sizeof *added);
    if (!added) {
        churn_no_memory(resources->sink);
        return NULL;
    }
    if (!churn_real_memory_allocate(GPU_OF(resources), (uint32_t)real_type, block->size, &added->real)) {
        free(added);
        return NULL;
    }
    added->next = block->real;
    churn_ledger_set_real_memory(block, added);
    return added;
}

// With no profile a block is real from the start, so that the driver can refuse it.
static memory_answer allocate_block(void *context, ledger_block *block) {
    churn_resources *resources = context;
    if (resources->emulated) return ANSWER_GIVEN;
    vkchurn_purpose purpose = block->pool->desc.purpose;
    int real_type = churn_choose_real_type(resources->gpu, purpose, 1U << block->memory_type);
    if (real_type < 0) real_type = churn_choose_real_type(resources->gpu, purpose, UINT32_MAX);
    if (add_memory(resources, block, real_type)) return ANSWER_GIVEN;
    return resources->sink->fault.cause == CHURN_BACKING ? ANSWER_REFUSED : ANSWER_FAULT;
}

static void free_block(void *context, ledger_block *block) {
    const churn_resources *resources = context;
    for (block_memory *each = block->real, *next; each; each = next) {
        next = each->next;
        churn_real_memory_free(GPU_OF(resources), &each->real);
        free(each);
    }
}

block_driver churn_block_driver(churn_resources *resources) {
    return (block_driver){allocate_block, free_block, resources};
}

static bool suits(const churn_gpu *gpu, const real_memory *real, uint32_t real_types, bool mapped) {
    return real_types >> real->type & 1 &&
           (!mapped || gpu->info.memory.types[real->type].flags & CHURN_HOST_VISIBLE);
}

const real_memory *churn_block_memory(churn_resources *resources, ledger_block *block,
                                      vkchurn_purpose purpose, uint32_t real_types) {
    bool mapped = residency_of(purpose) != CHURN_GPU;
    block_memory *found = block->real;
    while (found && !suits(resources->gpu, &found->real, real_types, mapped))
        found = found->next;
    if (!found)
        found = add_memory(resources, block, churn_choose_real_type(resources->gpu, purpose, real_types));
    return found && churn_real_memory_use(GPU_OF(resources), &found->real, mapped) ? &found->real : NULL;
}

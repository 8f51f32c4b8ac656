#include "commands/list.h"

void churn_command_pool_init(churn_command_pool *pool, churn_resources *resources) {
    *pool = (churn_command_pool){.resources = resources,
                                 .staging = {.sink = resources->sink, .gpu = resources->gpu},
                                 .results.sink = resources->sink};
}

churn_list *churn_list_begin(churn_command_pool *pool, churn_queue queue) {
    churn_list *list = malloc(sizeof *list);
    if (!list) {
        churn_no_memory(pool->resources->sink);
        return NULL;
    }
    *list = (churn_list){.pool = pool,
                         .resources = pool->resources,
                         .queue = queue,
                         .begun_at = pool->resources->sink->site,
                         .previous = pool->newest};
    *(pool->newest ? &pool->newest->next : &pool->oldest) = list;
    pool->newest = list;
    return list;
}

static void give_back_staging(churn_list *list) {
    churn_staging_release(&list->pool->staging, &list->chunks);
    if (list->pool->staging_holder == list) list->pool->staging_holder = NULL;
}

void churn_list_take_staging(churn_list *list) {
    churn_list *holder = list->pool->staging_holder;
    if (holder && holder != list) {
        give_back_staging(holder);
        holder->stages_at_submit = true;
    }
    list->pool->staging_holder = list;
}

void churn_list_clear(churn_list *list) {
    for (size_t i = 0; i < list->recorded.commands.count; i++)
        churn_result_release(list->recorded.commands.items[i].result);
    give_back_staging(list);
    array_free(&list->recorded.commands);
    array_free(&list->recorded.uses);
    array_free(&list->regions);
    array_free(&list->slots);
    array_free(&list->entries);
    array_free(&list->words);
    list->table_uses = 0;
    array_free(&list->chunks);
}

void churn_list_refused(churn_list *list) {
    list->state = LIST_REFUSED;
}

void churn_list_submitted(churn_list *list) {
    churn_list_clear(list);
    list->state = LIST_SUBMITTED;
    list->submitted_at = list->resources->sink->site;
}

static void destroy(churn_list *list) {
    churn_list_clear(list);
    *(list->previous ? &list->previous->next : &list->pool->oldest) = list->next;
    *(list->next ? &list->next->previous : &list->pool->newest) = list->previous;
    free(list);
}

void churn_command_pool_free(churn_command_pool *pool) {
    for (churn_list *list = pool->oldest, *next; list; list = next) {
        next = list->next;
        destroy(list);
    }
    churn_staging_free(&pool->staging);
    churn_result_release(pool->results.reusable);
}

static bool is_unsubmitted(const churn_list *list) {
    return list->state == LIST_ABANDONED || (list->state == LIST_OPEN && list->recorded.commands.count);
}

void churn_list_discard(churn_list *list) {
    if (!list) return;
    if (!is_unsubmitted(list)) {
        destroy(list);
        return;
    }
    churn_list_clear(list);
    list->state = LIST_ABANDONED;
}

const churn_list *churn_next_unsubmitted(const churn_command_pool *pool, const churn_list *previous,
                                         churn_site *begun_at) {
    const churn_list *list = previous ? previous->next : pool->oldest;
    while (list && !is_unsubmitted(list))
        list = list->next;
    if (list) *begun_at = list->begun_at;
    return list;
}

bool churn_list_check_open(churn_list *list) {
    return list->state != LIST_SUBMITTED ||
           FAIL(list->resources, CHURN_INVALID_STATE,
                "this list was submitted at %s; start another with dev.%s:commands()",
                WHERE(list->resources, list->submitted_at), churn_queue_names[list->queue]);
}

resource *churn_operand(churn_list *list, churn_handle handle) {
    return churn_list_check_open(list) ? churn_find_resource(list->resources, handle) : NULL;
}

void churn_list_drop_table_uses(churn_list *list) {
    list->recorded.uses.count -= list->table_uses;
    list->table_uses = 0;
}

bool churn_list_reserve_uses(churn_list *list, size_t uses) {
    return (list->recorded.uses.count + uses < UINT32_MAX && array_reserve(&list->recorded.uses, uses)) ||
           NO_MEMORY(list->resources);
}

bool churn_list_reserve(churn_list *list, size_t commands, size_t uses, size_t regions) {
    churn_list_drop_table_uses(list);
    return churn_list_reserve_uses(list, uses) &&
           ((array_reserve(&list->recorded.commands, commands) && array_reserve(&list->regions, regions)) ||
            NO_MEMORY(list->resources));
}

command *churn_list_add(churn_list *list, opcode op, churn_handle handle) {
    command *added = list->recording = array_next(&list->recorded.commands);
    *added = (command){.op = op,
                       .first_use = (uint32_t)list->recorded.uses.count,
                       .region = (uint32_t)list->regions.count,
                       .site = list->resources->sink->site,
                       .object = handle};
    return added;
}

void churn_list_add_region(churn_list *list, const churn_region *region) {
    *array_next(&list->regions) = *region;
}

bool churn_cmd_track(churn_list *list, churn_handle handle) {
    if (!churn_list_check_open(list) || !churn_find_to_end(list->resources, handle) ||
        !churn_list_reserve(list, 1, 0, 0))
        return false;
    churn_list_add(list, OP_TRACK, handle);
    return true;
}

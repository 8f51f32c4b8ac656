// What the ledger tells others: locations, snapshots and events.
#include "ledger/ledger.h"
#include "profile/types.h"

churn_location churn_range_location(const churn_ledger *ledger, const ledger_range *range) {
    const ledger_block *block = range->block;
    uint32_t flags = ledger->profile.types[block->memory_type].flags;
    return (churn_location){.block = block_id(block),
                            .memory_type = block->memory_type,
                            .memory_heap = block->pool->memory_heap,
                            .offset = range->node.offset,
                            .size = range_size(range),
                            .device_local = flags & CHURN_DEVICE_LOCAL,
                            .host_visible = flags & CHURN_HOST_VISIBLE};
}

churn_block_info churn_describe_block(const ledger_block *block) {
    const ledger_pool *pool = block->pool;
    const char *pool_name = !pool->label ? NULL : pool->label->name ? pool->label->name : "";
    return (churn_block_info){.id = block_id(block),
                              .memory_type = block->memory_type,
                              .memory_heap = pool->memory_heap,
                              .pool = pool->number,
                              .pool_name = pool_name,
                              .residency = residency_of(pool->desc.purpose),
                              .size = block->size,
                              .used = block->used,
                              .pool_block_size = pool->desc.block_size,
                              .dedicated = block->dedicated};
}

churn_range_info churn_describe_range(const ledger_range *range) {
    const range_holder *holder = &range->holder;
    return (churn_range_info){.handle = holder->handle,
                              .kind = holder->label->kind,
                              .name = holder->label->name,
                              .site = holder->label->site,
                              .block = block_id(range->block),
                              .usage = holder->usage,
                              .offset = range->node.offset,
                              .size = range_size(range),
                              .alignment = range->alignment,
                              .image = range->image,
                              .pinned = holder->pinned,
                              .retired = range->retired,
                              .leaving = range->leaving};
}

churn_range_info churn_describe_alias(const ledger_range *heap, const ledger_range *alias) {
    churn_range_info info = churn_describe_range(alias);
    info.offset += heap->node.offset;
    info.is_alias = true;
    return info;
}

static void visit_range(const ledger_range *range, const churn_visitor *visitor) {
    churn_range_info info = churn_describe_range(range);
    visitor->range(visitor->context, &info);
    if (!range->aliases) return;
    FOR_EACH_RANGE_NODE(node, range->aliases, 0, range_size(range)) {
        info = churn_describe_alias(range, range_of(node));
        visitor->range(visitor->context, &info);
    }
}

void churn_snapshot(churn_ledger *ledger, const churn_visitor *visitor) {
    for (tree_node *next = churn_tree_above(ledger->blocks, 0); next;
         next = churn_tree_above(ledger->blocks, next->key)) {
        ledger_block *block = CONTAINER_OF(next, ledger_block, by_id);
        churn_block_info block_info = churn_describe_block(block);
        block_info.largest_free = churn_range_tree_largest_gap(&block->ranges, block->size);
        visitor->block(visitor->context, &block_info);
        if (!visitor->range) continue;
        FOR_EACH_RANGE_NODE(node, &block->ranges, 0, block->size) {
            visit_range(range_of(node), visitor);
        }
    }
}

void churn_listen(churn_ledger *ledger, churn_listener *listener) {
    listener->next = ledger->listeners;
    ledger->listeners = listener;
}

void churn_stop_listening(churn_ledger *ledger, const churn_listener *listener) {
    churn_listener **link = &ledger->listeners;
    while (*link && *link != listener)
        link = &(*link)->next;
    if (*link) *link = listener->next;
}

void churn_ledger_emit(churn_ledger *ledger, churn_event *event) {
    event->frame = ledger->sink->frame;
    event->site = ledger->sink->site;
    for (const churn_listener *each = ledger->listeners; each; each = each->next)
        each->hear(each->context, event);
}

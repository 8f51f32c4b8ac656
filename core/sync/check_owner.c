// Who may use an exclusive resource.
//
// Each byte of a buffer, and each subresource of a texture, belongs to the queue that first uses it. A
// release and an acquire hand it over with its contents. Another queue may also take it by a write or a
// layout change, but the contents are then lost, and to read them before they are written again is the fault.
#include "sync/check_internal.h"

static bool has_owners(const list_check *at) {
    return at->use->history->exclusive && !at->setup->options.ignore_ownership;
}

static span_value record_of_use(const list_check *at) {
    span_value value = {.access = at->now->access, .owner = {at->now->access.queue, NO_QUEUE}};
    value.access.type = (uint8_t)churn_type_of_use(at);
    return value;
}

static const span *first_not_owned(const list_check *at, byte_range bytes) {
    FOR_EACH_SPAN(each, &at->use->history->owners, bytes) {
        if (each->value.owner.queue != at->now->access.queue || each->value.owner.released_to != NO_QUEUE)
            return each;
    }
    return NULL;
}

// No other queue may own any of the bytes. They become one span, so that the next use of them is quick to
// check.
static bool own(list_check *at, byte_range bytes) {
    span_map *owners = &at->use->history->owners;
    const span *owned = first_span(owners, bytes);
    if (owned && owned->node.key <= bytes.begin && owned->end >= bytes.end) return true;
    span_value value = owned ? owned->value : record_of_use(at);
    return churn_assign_span(at->now->changes, owners, bytes, &value);
}

static bool lose_contents(list_check *at, byte_range bytes) {
    history *subject = at->use->history;
    span_value cause = record_of_use(at);
    return erase_spans(at->now->changes, &subject->owners, bytes) &&
           churn_assign_span(at->now->changes, &subject->undefined, bytes, &cause) &&
           (!subject->alias || erase_spans(at->now->changes, &subject->alias->heap->contents,
                                           churn_bytes_in_heap(subject, bytes)));
}

// A release of some layers of several mips has a span for each mip.
static bool abandon_release(list_check *at, span_value release) {
    history *subject = at->use->history;
    subresource_table *table = subject->subresources;
    byte_range rest = {release.owner.first_released_byte, subject->size};
    for (uint32_t parts = release.owner.released_parts; parts;) {
        const span *owned = first_span(&subject->owners, rest);
        if (!owned) break;
        byte_range bytes = clip_span(owned, rest);
        rest.begin = bytes.end;
        if (owned->value.access.command_number != release.access.command_number) continue;
        parts--;
        if (!lose_contents(at, bytes) ||
            (table && !churn_set_layouts(at, table->layouts, churn_subresources_at(table, bytes),
                                         CHURN_LAYOUT_UNDEFINED)))
            return false;
    }
    return true;
}

bool churn_abandon_releases(list_check *at, byte_range bytes) {
    for (const span *owned; has_owners(at) && (owned = first_span(&at->use->history->owners, bytes));) {
        bytes.begin = owned->end;
        if (owned->value.owner.released_to != NO_QUEUE && !abandon_release(at, owned->value)) return false;
    }
    return true;
}

bool churn_take_without_handover(list_check *at, byte_range bytes) {
    if (!has_owners(at)) return true;
    if (!churn_abandon_releases(at, bytes)) return false;
    byte_range rest = bytes;
    for (const span *foreign; (foreign = first_not_owned(at, rest));) {
        byte_range lost = clip_span(foreign, rest);
        rest.begin = lost.end;
        if (!lose_contents(at, lost)) return false;
    }
    return own(at, bytes);
}

static bool is_activated_by_list(const list_check *at) {
    for (const command *cmd = at->list->commands.items; cmd < at->command; cmd++)
        if (cmd->op == OP_ALIAS && first_use_of(at->list, cmd)->history == at->use->history) return true;
    return false;
}

// The fault is about all of the bytes that one handover would cure.
static void refuse_owner(list_check *at, const span *owned, byte_range bytes) {
    conflict found = {.earlier = owned->value.access, .bytes = clip_span(owned, bytes)};
    FOR_EACH_SPAN(next, &at->use->history->owners, ((byte_range){owned->end, bytes.end})) {
        if (next->value.owner.queue != owned->value.owner.queue ||
            next->value.owner.released_to != NO_QUEUE || owned->value.owner.released_to != NO_QUEUE)
            break;
        // A subresource that no queue has used may have no layout, and could then not be released.
        if (at->use->history->subresources && next->node.key != found.bytes.end) break;
        found.bytes.end = min_u64(next->end, bytes.end);
    }
    hazard made = churn_hazard_here(at, CHURN_WRONG_OWNER, &found);
    made.owner = owned->value.owner;
    made.activated_by_list = at->use->history->alias && is_activated_by_list(at);
    churn_refuse(at, made);
}

static bool check_owner_of_bytes(list_check *at, byte_range bytes) {
    if (!is_read(at->use->type) && !at->use->loads) return churn_take_without_handover(at, bytes);
    const span *foreign = first_not_owned(at, bytes);
    if (foreign) refuse_owner(at, foreign, bytes);
    // A move is no first use: the new copy is as unused as the old one was.
    return foreign || at->command->op == OP_MOVE || own(at, bytes);
}

bool churn_check_owner_of_access(list_check *at) {
    const subresource_table *table = at->use->history->subresources;
    if (!has_owners(at)) return true;
    if (table) return check_owner_of_bytes(at, churn_subresource_bytes(table, at->use->subresources));
    for (uint32_t row = 0; row < row_count(at->use); row++)
        if (!check_owner_of_bytes(at, row_of(at->use, row))) return false;
    return true;
}

static bool has_layout(const list_check *at, churn_layout layout) {
    for (uint32_t i = at->use->subresources.begin; i < at->use->subresources.end; i++)
        if (at->use->history->subresources->layouts[i] != layout) return false;
    return true;
}

static uint64_t first_byte_of_barrier(const list_check *at) {
    return first_use_of(at->list, at->command)->bytes.begin;
}

static bool check_release(list_check *at) {
    const barrier_command *release = &at->command->barrier;
    byte_range bytes = at->use->bytes;
    const span *foreign = first_not_owned(at, bytes);
    if (foreign) refuse_owner(at, foreign, bytes);
    span_value value = record_of_use(at);
    value.owner.released_to = (uint8_t)release->other_queue;
    value.owner.released = bytes;
    value.owner.first_released_byte = first_byte_of_barrier(at);
    value.owner.released_parts = at->command->use_count;
    if (release->layout_given) value.owner.new_layout = (uint8_t)release->layout;
    value.owner.changes_layout = release->layout_given && !has_layout(at, release->layout);
    return churn_assign_span(at->now->changes, &at->use->history->owners, bytes, &value);
}

// An acquire without a layout says that the handover changes none.
static bool matches_release(const list_check *at, const ownership *owner) {
    const barrier_command *acquire = &at->command->barrier;
    return owner->queue == acquire->other_queue && owner->released_to == at->now->access.queue &&
           owner->released.begin == at->use->bytes.begin && owner->released.end == at->use->bytes.end &&
           owner->released_parts == at->command->use_count &&
           owner->first_released_byte == first_byte_of_barrier(at) &&
           (acquire->layout_given ? has_layout(at, acquire->layout) : !owner->changes_layout);
}

static bool check_acquire(list_check *at) {
    span_map *owners = &at->use->history->owners;
    byte_range bytes = at->use->bytes;
    const span *owned = first_span(owners, bytes);
    // If there is a release among the bytes, that is what the acquire was meant for.
    FOR_EACH_SPAN(each, owners, bytes) {
        if (each->value.owner.released_to == NO_QUEUE) continue;
        owned = each;
        break;
    }
    if (!owned) {
        churn_refuse(at, churn_hazard_here(at, CHURN_WRONG_OWNER, &(conflict){.bytes = bytes}));
    } else if (!matches_release(at, &owned->value.owner)) {
        refuse_owner(at, owned, bytes);
    }
    span_value value = record_of_use(at);
    return churn_assign_span(at->now->changes, owners, bytes, &value);
}

bool churn_check_owner_of_handover(list_check *at) {
    return at->command->barrier.handover == CHURN_RELEASE ? check_release(at) : check_acquire(at);
}

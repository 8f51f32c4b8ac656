// Who may use an exclusive resource.
//
// It belongs to the queue that first uses it. A release and an acquire hand over some of its bytes or
// subresources. Another queue may also take a whole buffer, or a whole subresource, by overwriting it within
// one list, since nothing of the old contents is then needed.
#include "sync/check_internal.h"

static bool has_owners(const list_check *at) {
    return at->use->history->exclusive && !at->check->options.ignore_ownership;
}

static bool set_owner(list_check *at, byte_range bytes, access_type type, uint8_t queue,
                      uint8_t released_to) {
    uint64_t first_byte = at->list->uses.items[at->command->first_use].bytes.begin;
    span_value value = {.access = at->now->access,
                        .owner = {queue, released_to, bytes, first_byte, at->command->use_count}};
    value.access.type = (uint8_t)type;
    return churn_assign_span(at->now->changes, &at->use->history->owners, bytes, &value);
}

static bool take(list_check *at, byte_range bytes) {
    return set_owner(at, bytes, at->use->type, at->now->access.queue, NO_QUEUE);
}

static bool take_if_first_use(list_check *at) {
    return at->use->history->owners.root || take(at, all_bytes(at->use->history));
}

static const span *first_not_owned(const list_check *at, byte_range bytes) {
    FOR_EACH_SPAN(each, &at->use->history->owners, bytes) {
        if (each->value.owner.queue != at->now->access.queue || each->value.owner.released_to != NO_QUEUE)
            return each;
    }
    return NULL;
}

static hazard wrong_owner(const list_check *at, const span *owned, byte_range bytes) {
    conflict found = {.earlier = owned->value.access, .bytes = clip_span(owned, bytes)};
    hazard made = churn_hazard_here(at, CHURN_WRONG_OWNER, &found);
    made.owner = owned->value.owner;
    return made;
}

bool churn_check_owner_of_access(list_check *at) {
    const use *access = at->use;
    if (!has_owners(at)) return true;
    if (at->command->op != OP_MOVE && !take_if_first_use(at)) return false;
    bool overwrites = !is_read(access->type) && !access->loads, noted = false;
    for (uint32_t row = 0; row < row_count(access); row++) {
        byte_range bytes = row_of(access, row);
        const span *foreign = first_not_owned(at, bytes);
        if (!foreign) continue;
        if (!overwrites) {
            churn_refuse(at, wrong_owner(at, foreign, bytes));
            return true;
        }
        if (!noted && !array_push(&at->check->partial_overwrites, wrong_owner(at, foreign, bytes)))
            return false;
        noted = true;
        if (!take(at, bytes)) return false;
    }
    return true;
}

// The list may have released what it overwrote. Anything else of another queue's was not overwritten.
static bool overwrote_all(const list_check *at, const use *write) {
    const history *subject = write->history;
    byte_range whole = subject->subresources
                           ? churn_subresource_bytes(subject->subresources, write->subresources)
                           : all_bytes(subject);
    FOR_EACH_SPAN(each, &subject->owners, whole) {
        const span_value *owned = &each->value;
        if (owned->owner.queue != at->now->access.queue ||
            (owned->owner.released_to != NO_QUEUE && owned->access.value != at->now->access.value))
            return false;
    }
    return true;
}

void churn_check_partial_overwrites(list_check *at) {
    const hazard *writes = at->check->partial_overwrites.items;
    for (size_t i = 0; !at->refused && i < at->check->partial_overwrites.count; i++) {
        const use *write = writes[i].use, *before = i ? writes[i - 1].use : NULL;
        bool checked = before && before->history == write->history &&
                       before->subresources.begin == write->subresources.begin &&
                       before->subresources.end == write->subresources.end;
        if (!checked && !overwrote_all(at, write)) churn_refuse(at, writes[i]);
    }
}

// Another queue may change the layout in order to overwrite the texture, but the contents are then lost to
// all.
bool churn_check_owner_of_layout_change(list_check *at, subresource_range run) {
    if (!has_owners(at)) return true;
    if (!take_if_first_use(at)) return false;
    const subresource_table *table = at->use->history->subresources;
    byte_range rest = churn_subresource_bytes(table, run);
    if (table->layouts[run.begin] == CHURN_LAYOUT_UNDEFINED) return take(at, rest);
    for (const span *foreign; (foreign = first_not_owned(at, rest));) {
        byte_range lost = clip_span(foreign, rest);
        if (!set_owner(at, lost, ACCESS_LAYOUT_CHANGE, NO_QUEUE, NO_QUEUE)) return false;
        rest.begin = lost.end;
    }
    return true;
}

static bool matches_release(const list_check *at, const span *owned) {
    const barrier_command *acquire = &at->command->barrier;
    const ownership *owner = &owned->value.owner;
    byte_range bytes = at->use->bytes;
    if (owner->queue != acquire->other_queue || owner->released_to != at->now->access.queue ||
        owner->released.begin != bytes.begin || owner->released.end != bytes.end ||
        owner->released_parts != at->command->use_count ||
        owner->first_released_byte != at->list->uses.items[at->command->first_use].bytes.begin)
        return false;
    const subresource_table *table = at->use->history->subresources;
    for (uint32_t i = at->use->subresources.begin; acquire->layout_given && i < at->use->subresources.end;
         i++)
        if (table->layouts[i] != acquire->layout) return false;
    return true;
}

bool churn_check_owner_of_handover(list_check *at) {
    const barrier_command *half = &at->command->barrier;
    byte_range bytes = at->use->bytes;
    uint8_t queue = at->now->access.queue;
    if (!take_if_first_use(at)) return false;
    if (half->handover == CHURN_RELEASE) {
        const span *foreign = first_not_owned(at, bytes);
        if (foreign) churn_refuse(at, wrong_owner(at, foreign, bytes));
        return set_owner(at, bytes, ACCESS_RELEASE, queue, (uint8_t)half->other_queue);
    }
    FOR_EACH_SPAN(each, &at->use->history->owners, bytes) {
        if (!matches_release(at, each)) churn_refuse(at, wrong_owner(at, each, bytes));
    }
    return set_owner(at, bytes, ACCESS_ACQUIRE, queue, NO_QUEUE);
}

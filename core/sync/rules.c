#include "sync/rules.h"

#include <string.h>

// ---- Whether one access is ordered before another ----

static bool includes_read(const earlier_work *work, const access_record *read) {
    return work->executed[churn_access_facts[read->type].last_stage] > read->command_number;
}

// Whether the work includes the write *and* an operation that made it available.
static bool includes_write(const earlier_work *work, const span_value *earlier) {
    const access_record *write = &earlier->access;
    if (is_command_write(write->type) && work->available[write->type - READ_TYPES] > write->command_number)
        return true;
    FOR_EACH_BIT(stage, earlier->write.available_stages) {
        if (work->executed[stage] > earlier->write.as_of) return true;
    }
    return false;
}

static bool is_visible(const span_value *earlier, access_type type, const earlier_work *visible) {
    return earlier->write.visible_to >> type & 1 || includes_write(visible, earlier);
}

churn_scope churn_scope_to_follow(const span_value *earlier) {
    if ((int)earlier->access.type < COMMAND_ACCESS_TYPES)
        return churn_access_facts[earlier->access.type].scope;
    // A barrier's own write has no stage, so the next barrier must chain to that barrier's second scope.
    churn_scope to = earlier->write.barrier_to;
    to.accesses &= ~CHURN_HOST_READ;
    to.stages &= ~CHURN_STAGE_HOST;
    if (to.accesses && !(to.stages & CHURN_STAGE_ALL)) to.stages &= churn_stages_of(to.accesses);
    if (!to.stages) to.stages = CHURN_STAGE_ALL;
    return to;
}

static void add_conflict(conflict *found, const span_value *earlier, byte_range bytes,
                         const command_context *now) {
    const access_record *access = &earlier->access;
    conflict_kind kind = access->queue == now->access.queue ? NEEDS_BARRIER : NEEDS_WAIT;
    found->extent = found->kind ? (byte_range){min_u64(found->extent.begin, bytes.begin),
                                               max_u64(found->extent.end, bytes.end)}
                                : bytes;
    if (kind == NEEDS_BARRIER) found->from = scope_union(found->from, churn_scope_to_follow(earlier));
    if (kind < found->kind ||
        (kind == found->kind && access->command_number <= found->earlier.command_number))
        return;
    found->kind = kind;
    found->earlier = *access;
    found->earlier_resource = earlier->resource;
    found->bytes = bytes;
}

static uint32_t read_map_of(const command_context *now, access_type type) {
    return now->access.queue * (uint32_t)READ_TYPES + type;
}

static void check_read_after(const span_map *writes, byte_range range, const command_context *now,
                             access_type type, conflict *found) {
    FOR_EACH_SPAN(each, writes, range) {
        const span_value *write = &each->value;
        if (has_finished(&write->access, now->finished)) continue;
        if (write->access.queue != now->access.queue ||
            !is_visible(write, type, &now->barriers->visible_to[type]))
            add_conflict(found, write, clip_span(each, range), now);
    }
}

void churn_check_read(const history *subject, byte_range range, const command_context *now, access_type type,
                      conflict *found) {
    // Bytes that this queue has already read with this type of access have passed this check, so they are
    // skipped.
    const span_map *reads = churn_stack_find(&subject->reads, read_map_of(now, type));
    for (byte_range gap = {0}; next_gap(reads, range, &gap);) {
        check_read_after(&subject->writes, gap, now, type, found);
        FOR_EACH_LAYER(layer, subject->earlier_changes)
        check_read_after(&layer->accesses, gap, now, type, found);
    }
}

write_order churn_order_of_command(const command_context *now, access_type type) {
    return (write_order){.type = type,
                         .executed = &now->barriers->before_stage[churn_access_facts[type].first_stage],
                         .visible = &now->barriers->visible_to[type]};
}

write_order churn_order_of_barrier(const dependency *barrier) {
    return (write_order){
        .type = ACCESS_LAYOUT_CHANGE, .executed = &barrier->first_scope, .visible = &barrier->first_scope};
}

static bool is_own_layout_change(const span_value *earlier) {
    return earlier->access.type == ACCESS_LAYOUT_CHANGE && !earlier->resource;
}

static bool is_ordered_before_write(const span_value *earlier, const command_context *now,
                                    write_order order) {
    if (earlier->access.queue != now->access.queue) return false;
    return is_read(earlier->access.type) ? includes_read(order.executed, &earlier->access)
                                         : is_visible(earlier, order.type, order.visible);
}

// Whether rule 4 puts an earlier write to these bytes before a layout change.
static bool is_ordered_by_submission(const history *texture, const span_value *earlier, byte_range bytes,
                                     const command_context *now, write_order order) {
    if (!order.by_submission || !is_own_layout_change(earlier) || earlier->access.queue != now->access.queue)
        return false;
    FOR_EACH_LAYER(layer, texture->followed) {
        FOR_EACH_SPAN(each, &layer->accesses, bytes) {
            if (!has_finished(&each->value.access, now->finished) &&
                !is_ordered_before_write(&each->value, now, order))
                return false;
        }
    }
    return true;
}

// A write's state holds as of the command `as_of`. This gives its state as of the current command, with what
// the barriers in between, on any resource, have added to it.
static write_state with_logged_barriers(const span_value *earlier, const command_context *now) {
    const barrier_log *log = now->barriers;
    write_state state = earlier->write;
    state.as_of = now->access.command_number;
    if (log->last_barrier < earlier->access.command_number) return state;
    for (uint32_t stage = 0; stage < GPU_STAGES; stage++)
        if (includes_write(&log->before_stage[stage], earlier)) state.available_stages |= 1U << stage;
    if (log->last_memory_barrier < earlier->access.command_number) return state;
    for (uint32_t type = 0; type < COMMAND_ACCESS_TYPES; type++)
        if (includes_write(&log->visible_to[type], earlier)) state.visible_to |= 1U << type;
    return state;
}

static void note_followed(conflict *found, const span_value *earlier, const command_context *now,
                          followed_collector *collector) {
    if (is_own_layout_change(earlier)) return;
    found->follows_accesses = true;
    if (!collector) return;
    span_value kept = *earlier;
    // The change's own barrier has made a write available, and the barriers that chain to it follow that.
    if (!is_read(kept.access.type)) {
        kept.write = with_logged_barriers(earlier, now);
        kept.write.available_stages |= collector->barrier->second_stages | 1U << STAGE_BOTTOM_OF_PIPE;
    }
    collector->out_of_memory |=
        !churn_stack_add(now->changes, &collector->texture->followed, collector->bytes, &kept);
}

static void note_indirect_order(conflict *found, const span_value *write, const command_context *now) {
    if (write->access.queue == now->access.queue)
        found->indirectly_ordered = scope_union(found->indirectly_ordered, churn_scope_to_follow(write));
}

void churn_check_write_after(const span_value *earlier, byte_range bytes, const command_context *now,
                             write_order order, conflict *found) {
    if (has_finished(&earlier->access, now->finished)) return;
    if (order.by_submission && !earlier->was_read) note_followed(found, earlier, now, order.collector);
    bool ordered = is_ordered_before_write(earlier, now, order);
    if (!ordered && !earlier->was_read) {
        add_conflict(found, earlier, bytes, now);
    } else if (!is_read(earlier->access.type) && (!ordered || order.type == ACCESS_LAYOUT_CHANGE)) {
        note_indirect_order(found, earlier, now);
    }
}

static void check_write_after_writes(const history *subject, const span_map *writes, byte_range range,
                                     const command_context *now, write_order order, conflict *found) {
    FOR_EACH_SPAN(each, writes, range) {
        const span_value *write = &each->value;
        if (has_finished(&write->access, now->finished)) continue;
        bool ordered = is_ordered_before_write(write, now, order) ||
                       is_ordered_by_submission(subject, write, clip_span(each, range), now, order);
        if (!ordered || order.type == ACCESS_LAYOUT_CHANGE) note_indirect_order(found, write, now);
        if (ordered && !order.by_submission) continue;
        if (order.also_reads) add_conflict(found, write, clip_span(each, range), now);
        for (byte_range part = {0}; churn_next_unread(subject, clip_span(each, range), &part);) {
            if (order.by_submission) note_followed(found, write, now, order.collector);
            if (!ordered) add_conflict(found, write, part, now);
        }
    }
}

void churn_check_write(const history *subject, byte_range range, const command_context *now,
                       write_order order, conflict *found) {
    FOR_EACH_LAYER(reads, subject->reads) {
        FOR_EACH_SPAN(read, &reads->accesses, range) {
            churn_check_write_after(&read->value, clip_span(read, range), now, order, found);
        }
    }
    check_write_after_writes(subject, &subject->writes, range, now, order, found);
    FOR_EACH_LAYER(layer, subject->earlier_changes) {
        check_write_after_writes(subject, &layer->accesses, range, now, order, found);
    }
}

// ---- Recording accesses ----

// What is ordered after this access is also ordered after all that its subresources' layout changes followed.
static bool erase_followed(history *subject, byte_range range, journal *changes) {
    const subresource_table *table = subject->subresources;
    return !subject->followed.first ||
           churn_stack_erase(changes, &subject->followed,
                             churn_subresource_bytes(table, churn_subresources_at(table, range)));
}

static bool record_write(history *subject, byte_range range, journal *changes, const span_value *write) {
    subject->spans_added++;
    if (subject->subresources && write->access.type != ACCESS_LAYOUT_CHANGE &&
        !(churn_stack_erase(changes, &subject->earlier_changes, range) &&
          erase_followed(subject, range, changes)))
        return false;
    return churn_erase_reads_and_barriers(subject, changes, range) &&
           churn_assign_span(changes, &subject->writes, range, write);
}

bool churn_record_access(history *subject, byte_range range, const command_context *now, access_type type) {
    span_value value = {.access = now->access};
    value.access.type = (uint8_t)type;
    if (!is_read(type)) {
        return record_write(subject, range, now->changes, &value) &&
               (!subject->needs_flushes ||
                churn_assign_span(now->changes, &subject->not_invalidated, range, &value));
    }
    subject->spans_added++;
    span_map *reads = churn_stack_map(&subject->reads, read_map_of(now, type));
    return reads && erase_followed(subject, range, now->changes) &&
           churn_assign_span(now->changes, reads, range, &value);
}

bool churn_record_barrier_write(history *subject, byte_range range, const command_context *now,
                                access_type type, const dependency *barrier) {
    span_value value = {.access = now->access,
                        .write = {.available_stages = barrier->second_stages | 1U << STAGE_BOTTOM_OF_PIPE,
                                  .visible_to = barrier->second_accesses,
                                  .as_of = now->access.command_number,
                                  .barrier_to = barrier->to}};
    value.access.type = (uint8_t)type;
    if (barrier->to.accesses & CHURN_HOST_READ)
        value.write.host_barrier.on[now->access.queue] = now->access.value;
    return record_write(subject, range, now->changes, &value);
}

static bool is_unchained_change(const span_value *earlier, const command_context *now,
                                const dependency *barrier) {
    return earlier->access.type == ACCESS_LAYOUT_CHANGE && !has_finished(&earlier->access, now->finished) &&
           !includes_write(&barrier->first_scope, earlier);
}

bool churn_keep_unchained_changes(history *texture, byte_range range, const command_context *now,
                                  const dependency *barrier) {
    FOR_EACH_LAYER(layer, texture->earlier_changes) {
        byte_range rest = range;
        for (const span *each; (each = first_span(&layer->accesses, rest));) {
            byte_range bytes = clip_span(each, rest);
            rest.begin = bytes.end;
            if (!is_unchained_change(&each->value, now, barrier) &&
                !erase_spans(now->changes, &layer->accesses, bytes))
                return false;
        }
    }
    FOR_EACH_SPAN(each, &texture->writes, range) {
        if (is_unchained_change(&each->value, now, barrier) &&
            !churn_stack_add(now->changes, &texture->earlier_changes, clip_span(each, range), &each->value))
            return false;
    }
    // A read that came after a change, and that the barrier follows, is a chain too.
    if (!texture->earlier_changes.first) return true;
    FOR_EACH_LAYER(reads, texture->reads) {
        FOR_EACH_SPAN(read, &reads->accesses, range) {
            if (!churn_stack_erase(now->changes, &texture->earlier_changes, clip_span(read, range)))
                return false;
        }
    }
    return true;
}

// ---- Applying barriers ----

// What a barrier met among the writes that it visited. This decides whether churn_apply_barrier() may skip
// those bytes when the same barrier comes again.
typedef struct {
    uint64_t spans;
    bool made_available;      // a write that no barrier on its resource had covered before
    bool skipped_unavailable; // a write that it will not cover until some other barrier has named it
    bool skipped_others;      // a write that it may cover next time, after a wait or through a longer chain
} barrier_outcome;

// False if the barrier changes nothing for the write.
static bool state_after_barrier(const span_value *earlier, const command_context *now,
                                const dependency *barrier, write_state *after, barrier_outcome *outcome) {
    const access_record *write = &earlier->access;
    churn_queue queue = now->access.queue;
    bool to_host = barrier->to.accesses & CHURN_HOST_READ && !earlier->write.host_barrier.on[queue];
    if (has_finished(write, now->finished)) {
        *after = earlier->write;
    } else if (write->queue != queue) {
        outcome->skipped_others |= to_host;
        return false;
    } else if (includes_write(&barrier->first_scope, earlier)) {
        outcome->made_available |= !earlier->write.available_stages;
        *after = with_logged_barriers(earlier, now);
        after->available_stages |= barrier->second_stages;
        after->visible_to |= barrier->second_accesses;
    } else {
        bool unavailable = !to_host && !earlier->write.available_stages &&
                           now->barriers->last_memory_barrier < write->command_number;
        *(unavailable ? &outcome->skipped_unavailable : &outcome->skipped_others) = true;
        return false;
    }
    if (to_host) after->host_barrier.on[queue] = now->access.value;
    return to_host || after->available_stages != earlier->write.available_stages ||
           after->visible_to != earlier->write.visible_to;
}

static bool apply_to_writes(span_map *accesses, byte_range range, const command_context *now,
                            const dependency *barrier, barrier_outcome *outcome) {
    for (const span *each; (each = first_span(accesses, range)); outcome->spans++) {
        byte_range bytes = clip_span(each, range);
        span_value changed = each->value;
        if (!is_read(changed.access.type) &&
            state_after_barrier(&each->value, now, barrier, &changed.write, outcome) &&
            !churn_assign_span(now->changes, accesses, bytes, &changed))
            return false;
        range.begin = bytes.end;
    }
    return true;
}

bool churn_apply_barrier_to_map(span_map *accesses, byte_range range, const command_context *now,
                                const dependency *barrier) {
    return apply_to_writes(accesses, range, now, barrier, &(barrier_outcome){0});
}

static remembered_barrier *find_remembered(const history *subject, const command_context *now,
                                           const dependency *barrier) {
    for (int i = 0; subject->remembered && i < REMEMBERED_BARRIERS; i++) {
        remembered_barrier *each = &subject->remembered[i];
        bool outdated =
            each->skipped_unavailable && now->barriers->last_memory_barrier > each->command_number;
        if (each->applied.root && !outdated && each->queue == now->access.queue &&
            memcmp(&each->from, &barrier->from, sizeof each->from) == 0 &&
            memcmp(&each->to, &barrier->to, sizeof each->to) == 0)
            return each;
    }
    return NULL;
}

// Takes the place of the oldest. NULL if the host is out of memory.
static remembered_barrier *start_remembering(history *subject, const command_context *now,
                                             const dependency *barrier) {
    if (!subject->remembered) subject->remembered = calloc(REMEMBERED_BARRIERS, sizeof *subject->remembered);
    remembered_barrier *oldest = subject->remembered;
    for (int i = 1; oldest && i < REMEMBERED_BARRIERS; i++)
        if (subject->remembered[i].command_number < oldest->command_number) oldest = &subject->remembered[i];
    if (!oldest || !erase_spans(now->changes, &oldest->applied, all_bytes(subject)) ||
        !churn_journal_save(now->changes, oldest, sizeof *oldest))
        return NULL;
    *oldest = (remembered_barrier){barrier->from, barrier->to, now->access.queue, now->access.command_number,
                                   .applied = {0}};
    return oldest;
}

// A barrier on a whole buffer is often repeated after each of many small writes. Without a memory of where it
// has been applied, that would take quadratic time.
bool churn_apply_barrier(history *subject, byte_range range, const command_context *now,
                         const dependency *barrier) {
    enum { LEAST_SPANS_TO_REMEMBER = 16 };
    FOR_EACH_LAYER(layer, subject->earlier_changes) {
        if (!churn_apply_barrier_to_map(&layer->accesses, range, now, barrier)) return false;
    }
    FOR_EACH_LAYER(layer, subject->followed) {
        if (!churn_apply_barrier_to_map(&layer->accesses, range, now, barrier)) return false;
    }
    remembered_barrier *same = find_remembered(subject, now, barrier);
    barrier_outcome outcome = {0};
    for (byte_range gap = {0}; next_gap(same ? &same->applied : &(span_map){0}, range, &gap);)
        if (!apply_to_writes(&subject->writes, gap, now, barrier, &outcome)) return false;

    for (int i = 0; outcome.made_available && subject->remembered && i < REMEMBERED_BARRIERS; i++) {
        remembered_barrier *other = &subject->remembered[i];
        if (other != same && other->skipped_unavailable &&
            !erase_spans(now->changes, &other->applied, all_bytes(subject)))
            return false;
    }
    if (outcome.skipped_others || (!same && outcome.spans < LEAST_SPANS_TO_REMEMBER)) return true;
    if (!same) same = start_remembering(subject, now, barrier);
    if (!same) return false;
    same->skipped_unavailable |= outcome.skipped_unavailable;
    return churn_assign_span(now->changes, &same->applied, range, &(span_value){0});
}

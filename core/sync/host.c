#include "sync/host.h"

#include "sync/alias.h"

static host_conflict wait_for(const span *earlier, byte_range range) {
    const access_record *access = &earlier->value.access;
    conflict found = {NEEDS_WAIT, *access, earlier->value.resource, .bytes = clip_span(earlier, range)};
    return (host_conflict){found, access->queue, access->value};
}

static host_conflict first_unfinished(const span_map *accesses, byte_range range, const fence_values *known) {
    FOR_EACH_SPAN(each, accesses, range) {
        if (!has_finished(&each->value.access, known)) return wait_for(each, range);
    }
    return (host_conflict){0};
}

static host_conflict check_host_read(const history *buffer, byte_range range, const fence_values *known) {
    FOR_EACH_SPAN(each, &buffer->writes, range) {
        const write_state *write = &each->value.write;
        if (is_visible_to_host(write, known)) continue;
        host_conflict found = wait_for(each, range);
        // To wait for the barrier is also to wait for the write.
        for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
            if (write->host_barrier.on[queue])
                return (host_conflict){found.conflict, queue, write->host_barrier.on[queue]};
        }
        if (has_finished(&each->value.access, known)) found.conflict.kind = NEEDS_BARRIER;
        found.conflict.from = churn_scope_to_follow(&each->value);
        return found;
    }
    return (host_conflict){0};
}

host_conflict churn_check_host_access(const history *buffer, byte_range range, const fence_values *known,
                                      bool write, bool needs_visibility) {
    if (!write)
        return needs_visibility ? check_host_read(buffer, range, known)
                                : first_unfinished(&buffer->writes, range, known);
    // Reads go first: they follow the write, so to wait for one is to wait for both.
    FOR_EACH_BIT(map, buffer->read_maps_used) {
        host_conflict found = first_unfinished(&buffer->reads[map], range, known);
        if (found.conflict.kind) return found;
    }
    return first_unfinished(&buffer->writes, range, known);
}

const span *churn_first_release(const history *buffer, byte_range range) {
    FOR_EACH_SPAN(each, &buffer->owners, range) {
        if (each->value.owner.released_to != NO_QUEUE) return each;
    }
    return NULL;
}

bool churn_abandon_releases_by_host(history *buffer, journal *changes, byte_range range) {
    for (const span *found; (found = churn_first_release(buffer, range));) {
        span_value release = found->value;
        range.begin = found->end;
        if (!erase_spans(changes, &buffer->owners, release.owner.released) ||
            !churn_assign_span(changes, &buffer->undefined, release.owner.released, &release))
            return false;
    }
    return true;
}

bool churn_record_host_write(history *buffer, journal *changes, byte_range range) {
    span_map *replaced[] = {&buffer->writes, &buffer->undefined, &buffer->not_invalidated};
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        if (!erase_spans(changes, replaced[i], range)) return false;
    return churn_erase_reads_and_barriers(buffer, changes, range) &&
           churn_note_write_in_heap(buffer, changes, range, ACCESS_HOST_WRITE);
}

bool churn_record_invalidate(history *buffer, journal *changes, byte_range range, const fence_values *known) {
    byte_range rest = range;
    FOR_EACH_SPAN(each, &buffer->writes, range) {
        if (is_visible_to_host(&each->value.write, known)) continue;
        if (!erase_spans(changes, &buffer->not_invalidated, (byte_range){rest.begin, each->node.key}))
            return false;
        rest.begin = each->end;
    }
    return erase_spans(changes, &buffer->not_invalidated, rest);
}

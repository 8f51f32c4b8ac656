#include "sync/host.h"

#include "sync/alias.h"

static host_conflict wait_for(const span *earlier, byte_range range) {
    const access_record *access = &earlier->value.access;
    conflict found = {NEEDS_WAIT, *access, earlier->value.resource, .bytes = clip_span(earlier, range)};
    return (host_conflict){.conflict = found, .queue = access->queue, .value = access->value};
}

static host_conflict first_unfinished(const span_map *accesses, byte_range range, const uint64_t *known) {
    FOR_EACH_SPAN(each, accesses, range) {
        if (!has_finished(&each->value.access, known)) return wait_for(each, range);
    }
    return (host_conflict){0};
}

static host_conflict check_host_read(const history *buffer, byte_range range, const uint64_t *known) {
    FOR_EACH_SPAN(each, &buffer->writes, range) {
        const write_state *write = &each->value.write;
        if (is_visible_to_host(write, known)) continue;
        host_conflict found = wait_for(each, range);
        // To wait for the barrier is also to wait for the write.
        for (churn_queue queue = 0; queue < CHURN_QUEUES; queue++) {
            if (write->host_barrier.on[queue])
                return (host_conflict){.conflict = found.conflict,
                                       .queue = queue,
                                       .value = write->host_barrier.on[queue],
                                       .only_barrier_pending = has_finished(&each->value.access, known)};
        }
        if (has_finished(&each->value.access, known)) found.conflict.kind = NEEDS_BARRIER;
        found.conflict.from = churn_scope_to_follow(&each->value);
        return found;
    }
    return (host_conflict){0};
}

static host_conflict check_gpu_is_done(const history *buffer, byte_range range, const uint64_t *known,
                                       bool write) {
    if (!write) return first_unfinished(&buffer->writes, range, known);
    // Reads go first: they follow the write, so to wait for one is to wait for both.
    FOR_EACH_LAYER(reads, buffer->reads) {
        host_conflict found = first_unfinished(&reads->accesses, range, known);
        if (found.conflict.kind) return found;
    }
    return first_unfinished(&buffer->writes, range, known);
}

host_conflict churn_check_host_access(const history *buffer, byte_range range, const uint64_t *known,
                                      bool write) {
    host_conflict found = write || !buffer->mapped ? check_gpu_is_done(buffer, range, known, write)
                                                   : check_host_read(buffer, range, known);
    // The CPU does not look at the rest of an atom, so it needs no barrier to see it, but the GPU must be
    // done.
    if (!found.conflict.kind && buffer->atom > 1) {
        found = check_gpu_is_done(buffer, whole_atoms(buffer, range), known, write);
        found.only_in_atom = true;
    }
    found.writes = write;
    return found;
}

const span *churn_first_release(const history *buffer, byte_range range) {
    FOR_EACH_SPAN(each, &buffer->owners, range) {
        if (each->value.owner.released_to != NO_QUEUE) return each;
    }
    return NULL;
}

// No acquire may follow a write, so all that was released with these bytes stays undefined.
static bool abandon_releases(history *buffer, journal *changes, byte_range range) {
    for (const span *found; (found = churn_first_release(buffer, range));) {
        span_value release = found->value;
        range.begin = found->end;
        if (!erase_spans(changes, &buffer->owners, release.owner.released) ||
            !churn_assign_span(changes, &buffer->undefined, release.owner.released, &release))
            return false;
    }
    return true;
}

bool churn_record_host_write(history *buffer, journal *changes, byte_range range, const host_write *how) {
    if (how->by_mapping && !abandon_releases(buffer, changes, range)) return false;
    span_map *replaced[] = {&buffer->writes, &buffer->undefined, &buffer->not_invalidated};
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        if (!erase_spans(changes, replaced[i], range)) return false;
    if (!churn_erase_reads_and_barriers(buffer, changes, range) ||
        !churn_note_write_in_heap(buffer, changes, range, ACCESS_HOST_WRITE))
        return false;
    if (how->flushes) return churn_record_flush(buffer, changes, range);
    span_value write = {.access = {.site = how->site, .frame = how->frame, .type = ACCESS_HOST_WRITE}};
    return churn_assign_span(changes, &buffer->unflushed, range, &write);
}

bool churn_record_flush(history *buffer, journal *changes, byte_range range) {
    return erase_spans(changes, &buffer->unflushed, whole_atoms(buffer, range));
}

bool churn_record_invalidate(history *buffer, journal *changes, byte_range range, const uint64_t *known) {
    byte_range rest = range;
    FOR_EACH_SPAN(each, &buffer->writes, range) {
        if (is_visible_to_host(&each->value.write, known)) continue;
        if (!erase_spans(changes, &buffer->not_invalidated, (byte_range){rest.begin, each->node.key}))
            return false;
        rest.begin = each->end;
    }
    return erase_spans(changes, &buffer->not_invalidated, rest);
}

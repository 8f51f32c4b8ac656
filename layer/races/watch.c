#include "watch.h"

#include "coherence.h"
#include "compare.h"
#include "footprints.h"
#include "pages.h"
#include "report.h"
#include "strays.h"

// A guard costs the same for any length, and a copy does not. But only a copy sees what a system call writes.
enum { MIN_GUARDED_READ = 1 << 20 };
enum { MAX_COPIED = 512 << 20 };

// Engines bind whole rings, which would take too long to compare at each submission. So a *sample* of the
// possible reads is. It moves on through the block, and its size comes from a credit that each submission
// tops up.
enum { SAMPLE_CREDIT = 16 << 20, SAMPLE_PER_SUBMISSION = 256 << 10 };

static range_set choose_sample(block_watch *watch, const range_set *possible) {
    range_set sample = {0};
    watch->sample_spent -= min_u64(watch->sample_spent, SAMPLE_PER_SUBMISSION);
    const byte_range laps[] = {{watch->sample_cursor, UINT64_MAX}, {0, watch->sample_cursor}};
    for (size_t lap = 0; lap < COUNT_OF(laps); lap++) {
        FOR_EACH(const byte_range, each, *possible) {
            byte_range taken = overlap(*each, laps[lap]);
            taken.end = taken.begin + min_u64(size_of(taken), SAMPLE_CREDIT - watch->sample_spent);
            if (!has_bytes(taken)) continue;
            gather_range(&sample, taken);
            watch->sample_spent += size_of(taken);
            watch->sample_cursor = taken.end;
        }
    }
    sort_ranges(&sample);
    return sample;
}

static void watch_reads(footprint *place) {
    block_record *block = place->block;
    FOR_EACH(const byte_range, each, place->reads) {
        if (size_of(*each) < MIN_GUARDED_READ) continue;
        byte_range pages = {align_up(each->begin, page_size()), align_down(each->end, page_size())};
        gather_range(&place->guarded, overlap(pages, (byte_range){0, block->watch.view.guardable}));
    }
    range_set copied = copy_of_ranges(&place->reads);
    remove_ranges(&copied, &place->guarded);
    if (bytes_in_snapshots() + count_bytes(&copied, ALL_BYTES) > MAX_COPIED) copied.count = 0;
    place->copied = take_snapshot(block, copied);
    if (place->writes.count || place->guarded.count) outdate_guards(&block->watch.view);
}

static void count_watched(const range_set *certain, uint64_t watched) {
    link_totals()->certain_bytes += watched;
    link_totals()->unwatched_bytes += count_bytes(certain, ALL_BYTES) - watched;
}

// A change in bytes that a shader may write could be the GPU's, so the copy of those proves nothing. Bytes
// that are certain to be written have a guard instead.
static uint64_t count_comparable(const footprint *place) {
    const range_set *copied = &place->copied.ranges;
    if (!copied->count) return 0;
    byte_range hull = {copied->items[0].begin, copied->items[copied->count - 1].end};
    range_set excused = {0};
    FOR_EACH_POINTER(footprint, each, place->block->watch.footprints) {
        if (!meets(&each->possible_writes, hull)) continue;
        range_set uncertain = common_ranges(copied, &each->possible_writes);
        remove_ranges(&uncertain, &each->writes);
        add_ranges(&excused, &uncertain);
        array_free(&uncertain);
    }
    uint64_t count = count_bytes(copied, ALL_BYTES) - count_bytes(&excused, ALL_BYTES);
    array_free(&excused);
    return count;
}

static void start_watching(footprint *place) {
    if (!place->block || !is_watched(place->block)) return;
    remove_ranges(&place->possible_reads, &place->reads);
    range_set sample = choose_sample(&place->block->watch, &place->possible_reads);
    if (bytes_in_snapshots() > MAX_COPIED) sample.count = 0;
    place->sample = take_snapshot(place->block, sample);
    watch_reads(place);
    count_watched(&place->reads, count_comparable(place) + count_bytes(&place->guarded, ALL_BYTES));
    check_flushed(place, &place->sample.ranges);
    check_vacated(place->block);
}

static void stop_watching(footprint *place) {
    if (place->block && (place->writes.count || place->guarded.count))
        outdate_guards(&place->block->watch.view);
    free_snapshot(&place->copied);
    free_snapshot(&place->sample);
    array_free(&place->reads);
    array_free(&place->writes);
    array_free(&place->possible_reads);
    array_free(&place->guarded);
}

void begin_work(work *pending) {
    pending->has_begun = true;
    apply_binds(pending);
    count_unwatched_pages(pending);
    measure_footprints(pending);
    FOR_EACH_POINTER(footprint, each, pending->footprints)
        start_watching(each);
    const resource_record *previous = NULL;
    FOR_EACH(const work_access, access, pending->accesses) {
        if (access->footprint && access->resource != previous) check_tail(access->resource);
        previous = access->resource;
    }
}

void watch_block(block_record *block) {
    start_cache(block);
    FOR_EACH_RANGE_NODE(node, &block->bound, 0, UINT64_MAX) watch_tail(resource_at(node));
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        if (each->work->has_begun) start_watching(each);
    }
    outdate_guards(&block->watch.view);
}

// ---- The CPU's writes ----

// If later work saw other bytes there, the write was made for that work, and the two tell how the program's
// ring falls short.
static void find_rewriter(race_report *report, const footprint *place, const resource_record *resource,
                          cpu_write found) {
    const work *earlier = place->work, *later = NULL;
    uint64_t readers_before = 0, readers_since = 0;
    FOR_EACH_POINTER(footprint, each, place->block->watch.footprints) {
        const work *other = each->work;
        const char *seen = copy_of_byte(&each->copied, found.range.begin);
        if (other->id.number > earlier->id.number && seen && *seen != *found.old) {
            later = other;
            break;
        }
        if (!meets(&each->reads, range_of_plane(resource->planes))) continue;
        ++*(other->id.number < earlier->id.number ? &readers_before : &readers_since);
    }
    if (!later) return;
    report->rewritten_for = later->id;
    bool in_one_frame = later->id.frame == earlier->id.frame;
    report->slots = in_one_frame ? readers_since : later->id.frame - earlier->id.frame;
    uint64_t oldest_frame = min_u64(later->oldest_in_flight.frame, earlier->id.frame);
    report->in_flight = 1 + (in_one_frame ? readers_before + readers_since : later->id.frame - oldest_frame);
    if (later->queue != earlier->queue) return;
    report->known = later->known_at_submit.finished;
    report->learned_by = later->known_at_submit.learned_by;
}

static void check_copied(footprint *place) {
    for (uint64_t from = 0;;) {
        cpu_write found = find_write_since(place->block, &place->copied, from);
        if (!has_bytes(found.range)) return;
        found_access reader = find_access(place, found.range.begin, CERTAIN_READ);
        const resource_record *resource = reader.access->resource;
        race_report *report =
            begin_report(RACE_CPU_WROTE, resource, bytes_written(place->block, found, reader.bytes.end));
        name_access(report, place->work, reader.access);
        find_rewriter(report, place, resource, found);
        send_report();
        from = range_of_plane(resource->planes).end;
        update_snapshot(place->block, &place->copied, ONLY(range_of_plane(resource->planes)));
    }
}

void check_before_overwritten(const work *next) {
    FOR_EACH_POINTER(footprint, writer, next->footprints) {
        if (!writer->possible_writes.count || !is_watched(writer->block)) continue;
        FOR_EACH_POINTER(footprint, reader, writer->block->watch.footprints) {
            range_set shared = common_ranges(&reader->copied.ranges, &writer->possible_writes);
            if (shared.count) check_copied(reader);
            array_free(&shared);
        }
    }
}

static void count_suspects(footprint *place) {
    for (uint64_t from = 0;;) {
        cpu_write found = find_write_since(place->block, &place->sample, from);
        if (!has_bytes(found.range)) return;
        link_totals()->suspects++;
        const range_node *holder =
            churn_range_tree_next(&place->block->bound, NULL, found.range.begin, found.range.begin + 1);
        from = holder ? holder->end : found.range.end;
    }
}

static void check_footprint(footprint *place) {
    if (!place->block || !is_watched(place->block)) return;
    check_copied(place);
    count_suspects(place);
}

void check_block(block_record *block) {
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        check_footprint(each);
        free_snapshot(&each->copied);
        free_snapshot(&each->sample);
    }
}

// ---- Ends ----

// Bytes that the program cannot have touched, as it never mapped them, count as neither watched nor
// unwatched. It can reach shared memory without a mapping, as it does host memory that it has imported.
static void count_writes(const footprint *place) {
    const block_watch *watch = &place->block->watch;
    if (!watch->is_mapped && !watch->is_shared) return;
    range_set guarded = common_ranges(&place->writes, &watch->view.unreadable);
    count_watched(&place->writes, count_bytes(&guarded, ALL_BYTES));
    if (watch->is_shared) count_watched(&place->reads, 0);
    array_free(&guarded);
}

static void release_accesses(work *pending, size_t count) {
    for (; pending->released < count; pending->released++) {
        const work_access *access = &pending->accesses.items[pending->released];
        if (!access->resource) continue;
        access->resource->watch.certain_uses -= access->step.certainty != POSSIBLE;
        if (access->step.writes && access->step.certainty == CERTAIN_BYTES)
            access->resource->watch.last_write = remember_access(pending, access);
    }
}

void release_work(work *pending, size_t count) {
    count = min_u64(count, pending->accesses.count);
    if (count <= pending->released) return;
    release_binds(pending);
    bool is_whole = count == pending->accesses.count;
    FOR_EACH_POINTER(footprint, place, pending->footprints) {
        if (!place->block) continue;
        if (!pending->released) count_writes(place);
        check_footprint(place);
        note_stale(place->block, &place->writes);
        stop_watching(place);
    }
    release_accesses(pending, count);
    if (is_whole || !pending->has_begun) return;

    measure_footprints(pending);
    FOR_EACH_POINTER(footprint, each, pending->footprints) {
        if (!each->block) continue;
        remove_ranges(&each->block->watch.cache.stale, &each->writes);
        if (is_watched(each->block)) watch_reads(each);
    }
}

static void update_snapshots(block_record *block, const range_set *changed) {
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        update_snapshot(block, &each->copied, changed);
        update_snapshot(block, &each->sample, changed);
    }
}

void note_layer_write(block_record *block, const range_set *written) {
    update_snapshots(block, written);
    FOR_EACH(const byte_range, each, *written)
        note_given_up(block, *each);
}

static void retire_footprint(footprint *place, work *heir) {
    block_watch *watch = &place->block->watch;
    footprint **at = watch->footprints.items;
    while (*at != place)
        at++;
    memmove(at, at + 1,
            (size_t)(watch->footprints.items + --watch->footprints.count - at) * sizeof(footprint *));
    if (place->possible_writes.count) update_snapshots(place->block, &place->possible_writes);
    if (heir) inherit_writes(heir, place);
    note_gpu_writes(place);
}

void retire_work(work *pending, work *heir) {
    FOR_EACH_POINTER(footprint, each, pending->footprints) {
        stop_watching(each);
        if (each->block) retire_footprint(each, heir);
    }
    free_work(pending);
}

void detach_footprints(block_record *block) {
    FOR_EACH_POINTER(footprint, each, block->watch.footprints) {
        stop_watching(each);
        each->block = NULL;
    }
    array_free(&block->watch.footprints);
}

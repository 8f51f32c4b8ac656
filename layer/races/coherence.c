#include "coherence.h"

#include "compare.h"
#include "footprints.h"
#include "report.h"

#include <sys/mman.h>

// Some programs flush a whole ring in each frame, so no more than this is copied at a time. The copy of the
// rest is outdated until work reads it.
enum { MAX_REFRESHED = 2 << 20, MAX_KEPT_UP_TO_DATE = 256 << 10 };

static bool has_copy(const block_record *block) {
    return block->watch.cache.flushed && is_watched(block);
}

// The copy takes host memory only for pages that are not all zeros.
static void copy_ranges(block_record *block, const range_set *ranges) {
    enum { STRETCH = 4096 };
    cache_state *cache = &block->watch.cache;
    FOR_EACH(const byte_range, each, *ranges) {
        const char *memory = peek(&block->watch.view, *each);
        for (uint64_t at = each->begin, size; at < each->end; at += size) {
            size = min_u64(align_up(at + 1, STRETCH), each->end) - at;
            if (memcmp(cache->flushed + at, memory + at, size) != 0)
                memcpy(cache->flushed + at, memory + at, size);
        }
    }
    remove_ranges(&cache->outdated, ranges);
}

static void copy_outdated(block_record *block, const range_set *within) {
    range_set outdated = common_ranges(&block->watch.cache.outdated, within);
    copy_ranges(block, &outdated);
    array_free(&outdated);
}

// The GPU and the CPU now agree on these bytes. Of many, it tries to keep those up to date that were, as work
// is likely to read them again.
static void refresh(block_record *block, const range_set *ranges) {
    cache_state *cache = &block->watch.cache;
    range_set copied = copy_of_ranges(ranges);
    bool is_small = count_bytes(&copied, ALL_BYTES) <= MAX_REFRESHED;
    if (!is_small) remove_ranges(&copied, &cache->outdated);
    if (has_copy(block) && (is_small || count_bytes(&copied, ALL_BYTES) <= MAX_KEPT_UP_TO_DATE)) {
        copy_ranges(block, &copied);
    } else {
        add_ranges(&cache->outdated, &copied);
    }
    array_free(&copied);
}

void start_cache(block_record *block) {
    if (!block->watch.is_non_coherent || !is_watched(block)) return;
    cache_state *cache = &block->watch.cache;
    cache->flushed =
        mmap(NULL, block->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    need(cache->flushed != MAP_FAILED);
    byte_range whole = {0, block->size};
    if (!block->watch.view.is_zeroed) add_ranges(&cache->outdated, ONLY(whole));
    copy_outdated(block, ONLY(whole));
}

void end_cache(block_record *block) {
    cache_state *cache = &block->watch.cache;
    if (cache->flushed) munmap(cache->flushed, block->size);
    array_free(&cache->outdated);
    array_free(&cache->stale);
    array_free(&cache->owed);
    cache->flushed = NULL;
}

// ---- What the program does ----

void note_flush(block_record *block, byte_range range) {
    cache_state *cache = &block->watch.cache;
    refresh(block, ONLY(range));
    for (size_t i = cache->owed.count; i--;) {
        if (has_bytes(overlap(cache->owed.items[i].range, range)))
            cache->owed.items[i] = cache->owed.items[--cache->owed.count];
    }
}

void note_invalidate(block_record *block, byte_range range) {
    if (!meets(&block->watch.cache.stale, range)) return;
    remove_ranges(&block->watch.cache.stale, ONLY(range));
    outdate_guards(&block->watch.view);
}

void note_taken(block_record *block, byte_range range) {
    if (has_copy(block)) copy_outdated(block, ONLY(range));
}

// What a destroyed resource held no longer matters, whether it was flushed or not.
void note_given_up(block_record *block, byte_range range) {
    if (!block->watch.is_non_coherent) return;
    if (has_copy(block)) add_ranges(&block->watch.cache.outdated, ONLY(range));
    note_invalidate(block, range);
}

void collect_owed_flushes(block_record *block, const resource_record *resource) {
    cache_state *cache = &block->watch.cache;
    for (size_t i = cache->owed.count; i--;) {
        owed_flush owed = cache->owed.items[i];
        if (resource && owed.resource != resource) continue;
        cache->owed.items[i] = cache->owed.items[--cache->owed.count];
        name_past_access(begin_report(RACE_NEVER_FLUSHED, owed.resource, owed.range), owed.reader, false);
        send_report();
    }
}

// ---- What work does ----

// Calls `on_found` for the first unflushed bytes of each resource.
static void find_unflushed(const footprint *place, const range_set *reads, access_class wanted,
                           void (*on_found)(const footprint *, const work_access *, cpu_write, uint64_t)) {
    block_record *block = place->block;
    const cache_state *cache = &block->watch.cache;
    copy_outdated(block, reads);
    uint64_t from = 0;
    FOR_EACH(const byte_range, each, *reads) {
        for (byte_range rest; rest = overlap(*each, (byte_range){from, UINT64_MAX}), has_bytes(rest);) {
            cpu_write found = find_cpu_write(block, rest, cache->flushed + rest.begin);
            if (!has_bytes(found.range)) break;
            found_access reader = find_access(place, found.range.begin, wanted);
            on_found(place, reader.access, found, reader.bytes.end);
            from = range_of_plane(reader.access->resource->planes).end;
        }
    }
}

static void report_unflushed(const footprint *place, const work_access *reader, cpu_write found,
                             uint64_t end) {
    byte_range bytes = bytes_written(place->block, found, end);
    name_access(begin_report(RACE_UNFLUSHED, reader->resource, bytes), place->work, reader);
    send_report();
}

// These bytes may be for a later submission, and be flushed before that.
static void owe_flush(const footprint *place, const work_access *reader, cpu_write found, uint64_t end) {
    cache_state *cache = &place->block->watch.cache;
    if (!reader->resource->planes[0].block) return; // It has been destroyed.
    FOR_EACH(const owed_flush, owed, cache->owed) {
        if (owed->resource == reader->resource) return;
    }
    append(&cache->owed, (owed_flush){reader->resource, bytes_written(place->block, found, end),
                                      remember_access(place->work, reader)});
}

void check_flushed(const footprint *place, const range_set *sample) {
    if (!has_copy(place->block)) return;
    find_unflushed(place, &place->reads, CERTAIN_READ, report_unflushed);
    find_unflushed(place, sample, ANY_READ, owe_flush);
}

void note_stale(block_record *block, const range_set *written) {
    if (block->watch.is_non_coherent) add_ranges(&block->watch.cache.stale, written);
}

void note_gpu_writes(const footprint *place) {
    if (place->block->watch.is_non_coherent) refresh(place->block, &place->possible_writes);
}

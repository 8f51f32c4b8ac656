#include "resource/ring.h"

#include "base/math.h"
#include "resource/mapping.h"
#include "resource/resources.h"

#include <string.h>

enum {
    DEFAULT_ALIGNMENT = 256,
    COMPARED_AT_ONCE = 4096, // long enough for memcmp to reach full speed, short enough to search again
};

typedef struct {
    uint64_t begin, end;
} run;

static bool is_persistent(const ring *self) {
    return self->desc.record_size;
}

static uint64_t unit_bytes(const ring *self) {
    return max_u64(self->desc.record_size, 1);
}

static uint64_t dirty_words(uint64_t capacity) {
    return divide_up(capacity, 64);
}

static uint64_t *dirty_bits(const ring *self, uint32_t slot) {
    return self->dirty + slot * dirty_words(self->capacity);
}

bool churn_create_ring(churn_resources *resources, const churn_ring_desc *desc, churn_handle *out) {
    churn_ring_desc resolved = *desc;
    if (!resolved.usage) resolved.usage = CHURN_STORAGE;
    if (!resolved.alignment) resolved.alignment = DEFAULT_ALIGNMENT;
    if (!resolved.slots) resolved.slots = resources->frames_in_flight;
    if (resolved.residency == CHURN_GPU)
        return FAIL(resources, CHURN_RESIDENCY_MISMATCH,
                    "a ring is written by the CPU, so its residency cannot be \"gpu\"");
    if (!is_power_of_two(resolved.alignment) || resolved.alignment > CHURN_GIB)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "a ring's alignment is a power of two up to 1 GiB");
    if (resolved.slots > CHURN_MAX_RING_SLOTS || resolved.record_size > CHURN_GIB)
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "a ring has at most %d slots, and records of at most 1 GiB", CHURN_MAX_RING_SLOTS);

    object *made = churn_object_prepare(resources, CHURN_RING, desc->name);
    if (!made) return false;
    ring *self = calloc(1, sizeof *self);
    if (!self) return NO_MEMORY(resources);
    self->desc = resolved;
    self->desc.name = made->label.name;
    *out = churn_object_commit(resources, made, &self->detail);
    return true;
}

static void retire_outgrown(churn_resources *resources, ring *self) {
    while (self->outgrown.count)
        churn_retire_object(resources,
                            live_object(&resources->objects, self->outgrown.items[--self->outgrown.count]));
}

void churn_ring_retire_buffers(churn_resources *resources, ring *ended) {
    retire_outgrown(resources, ended);
    if (ended->buffer) churn_retire_object(resources, live_object(&resources->objects, ended->buffer));
}

void churn_ring_free(churn_gpu *gpu, ring *ended) {
    churn_return_host_memory(&gpu->host, ended->capacity * unit_bytes(ended));
    array_free(&ended->outgrown);
    array_free(&ended->never_uploaded);
    array_free(&ended->runs);
    free(ended->host);
    free(ended->dirty);
    free(ended);
}

static ring *find_ring(churn_resources *resources, churn_handle handle) {
    const object *found = churn_find(resources, handle, KIND_BIT(CHURN_RING));
    return found ? (ring *)found->detail : NULL;
}

static ring *find_begun(churn_resources *resources, churn_handle handle) {
    ring *self = find_ring(resources, handle);
    if (!self || self->begun) return self;
    (void)FAIL(resources, CHURN_INVALID_STATE, "call ring:begin first: the ring has no region yet");
    return NULL;
}

static ring *find_begun_as(churn_resources *resources, churn_handle handle, bool persistent) {
    ring *self = find_begun(resources, handle);
    if (!self || is_persistent(self) == persistent) return self;
    (void)FAIL(resources, CHURN_INVALID_ARGUMENT, "this call is for resources:%supload_buffer",
               persistent ? "persistent_" : "");
    return NULL;
}

bool churn_describe_ring(churn_resources *resources, churn_handle handle, churn_ring_info *out) {
    const ring *self = find_ring(resources, handle);
    if (!self) return false;
    *out = (churn_ring_info){.buffer = self->buffer,
                             .offset = self->slot * self->stride,
                             .stride = self->stride,
                             .slots = self->desc.slots,
                             .capacity = self->capacity,
                             .count = self->count,
                             .alignment = self->desc.alignment,
                             .record_size = self->desc.record_size,
                             .last_upload_bytes = self->last_bytes,
                             .last_upload_regions = self->last_regions};
    return true;
}

// The first live record from `from` on whose bit in this region is `dirty`, or the count.
static uint64_t scan(const ring *self, uint64_t from, bool dirty) {
    const uint64_t *bits = dirty_bits(self, self->slot);
    while (from < self->count) {
        uint64_t word = (dirty ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (word) return min_u64(from + (uint64_t)__builtin_ctzll(word), self->count);
        from = align_down(from, 64) + 64;
    }
    return self->count;
}

// Steps to the next run of units that this region lacks. Start from zero.
static bool next_run(const ring *self, run *at) {
    if (!is_persistent(self)) {
        *at = (run){max_u64(at->end, self->uploaded), self->count};
        return at->begin < at->end;
    }
    uint64_t next = at->begin = scan(self, at->end, true);
    do {
        at->end = scan(self, next, false);
        next = scan(self, at->end, true);
    } while (next < self->count && next - at->end <= self->desc.merge_gap);
    return at->begin < self->count;
}

// Whether the ring's buffer has the current region. It lacks it from when the ring grows until the next
// upload.
static bool buffer_has_region(const ring *self) {
    return self->begun && self->buffer_stride == self->stride;
}

static ring_bytes bytes_of_run(const ring *self, run at) {
    uint64_t base = self->slot * self->stride;
    return (ring_bytes){self->buffer, self->slot, base + at.begin * unit_bytes(self),
                        base + at.end * unit_bytes(self)};
}

static void enter_next_region(ring *self) {
    if (self->begun) self->slot = (self->slot + 1) % self->desc.slots;
    size_t kept = 0;
    for (size_t i = 0; i < self->never_uploaded.count; i++) {
        ring_bytes each = self->never_uploaded.items[i];
        if (each.buffer == self->buffer && each.slot != self->slot) self->never_uploaded.items[kept++] = each;
    }
    self->never_uploaded.count = kept;
}

static bool check_misses(churn_resources *resources, const resource *buffer, ring_bytes missing,
                         uint64_t begin, uint64_t end) {
    begin = max_u64(begin, missing.begin);
    end = min_u64(end, missing.end);
    return missing.buffer != handle_of(buffer->object) || begin >= end ||
           FAIL_ON(resources, &buffer->object->label, CHURN_INVALID_STATE,
                   "bytes %" PRIu64 " to %" PRIu64
                   " of %s are read, but what its ring holds for them was not uploaded. "
                   "Call ring:upload() after the last push or set of that region, and before the list is "
                   "submitted",
                   begin, end - 1, NAME_OF(resources, &buffer->object->label));
}

bool churn_ring_check_uploaded(churn_resources *resources, const resource *buffer, uint64_t begin,
                               uint64_t end) {
    const ring *self = (const ring *)live_object(&resources->objects, buffer->ring)->detail;
    for (size_t i = 0; i < self->never_uploaded.count; i++)
        if (!check_misses(resources, buffer, self->never_uploaded.items[i], begin, end)) return false;
    for (run at = {0}; buffer_has_region(self) && next_run(self, &at);)
        if (!check_misses(resources, buffer, bytes_of_run(self, at), begin, end)) return false;
    return true;
}

// On non-coherent memory, regions that shared an atom would race with each other.
static uint64_t region_alignment(const churn_resources *resources, const ring *self) {
    const churn_profile *profile = &resources->ledger->profile;
    int type = churn_residency_type(profile, self->desc.residency);
    return max_u64(self->desc.alignment, type >= 0 ? atom_of(profile, (uint32_t)type) : 1);
}

// Grows the host's side. The buffer follows at the next upload, which then writes every region anew.
static bool reserve(churn_resources *resources, ring *self, uint64_t count) {
    if (count <= self->capacity) return true;
    uint64_t unit = unit_bytes(self), alignment = region_alignment(resources, self);
    uint64_t largest = min_u64(resources->ledger->profile.max_allocation_size,
                               resources->gpu->info.memory.max_allocation_size);
    uint64_t most = align_down(largest / self->desc.slots, alignment) / unit;
    if (count > most) {
        (void)FAIL(resources, CHURN_OUT_OF_MEMORY, "%u regions of %s are more than the largest buffer, %s",
                   self->desc.slots, churn_size_phrase(count * unit).text, churn_size_phrase(largest).text);
        resources->sink->fault.cause = CHURN_TOO_LARGE;
        resources->sink->fault.requested = count * unit;
        return false;
    }
    uint64_t capacity = min_u64(max_u64(count, 2 * self->capacity), most);
    if (!is_persistent(self)) capacity = align_up(capacity, alignment);
    size_t dirty_size =
        is_persistent(self) ? self->desc.slots * dirty_words(capacity) * sizeof *self->dirty : 1;
    uint64_t growth = (capacity - self->capacity) * unit;
    if (!churn_take_host_memory(&resources->gpu->host, resources->sink, growth, resources->gpu->info.name,
                                "Release something, put less in a ring"))
        return false;
    uint8_t *host = calloc(capacity, unit);
    uint64_t *dirty = malloc(dirty_size);
    if (!host || !dirty) {
        free(host);
        free(dirty);
        churn_return_host_memory(&resources->gpu->host, growth);
        return NO_MEMORY(resources);
    }
    if (self->host) memcpy(host, self->host, self->capacity * unit);
    memset(dirty, 0xff, dirty_size);
    free(self->host);
    free(self->dirty);
    self->host = host;
    self->dirty = dirty;
    self->capacity = capacity;
    self->stride = align_up(capacity * unit, alignment);
    self->uploaded = 0;
    return true;
}

// Call before the ring moves on to the next region, or to a larger buffer, with room for `count` units. A
// view may outlast its region, so what the region lacks is noted.
static bool leave_region(churn_resources *resources, ring *self, uint64_t count) {
    size_t noted_before = self->never_uploaded.count;
    bool noted = true;
    for (run at = {0}; noted && buffer_has_region(self) && next_run(self, &at);)
        noted = array_push(&self->never_uploaded, bytes_of_run(self, at));
    if (noted ? reserve(resources, self, count) : NO_MEMORY(resources)) return true;
    self->never_uploaded.count = noted_before;
    return false;
}

bool churn_ring_begin(churn_resources *resources, churn_handle handle, uint64_t count) {
    ring *self = find_ring(resources, handle);
    if (!self) return false;
    if (count > CHURN_MAX_RECORDS)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "%" PRIu64 " records are above the limit, %d", count,
                    CHURN_MAX_RECORDS);
    if (!leave_region(resources, self, max_u64(count, 1))) return false;
    enter_next_region(self);
    retire_outgrown(resources, self);
    self->begun = true;
    self->sent = false;
    self->count = is_persistent(self) ? count : 0;
    self->uploaded = 0;
    return true;
}

bool churn_ring_push(churn_resources *resources, churn_handle handle, const void *bytes, uint64_t size,
                     uint64_t *offset) {
    ring *self = find_begun_as(resources, handle, false);
    if (!self) return false;
    *offset = align_up(self->count, self->desc.alignment);
    if (*offset + size > self->capacity && !leave_region(resources, self, *offset + size)) return false;
    memset(self->host + self->count, 0, *offset - self->count);
    memcpy(self->host + *offset, bytes, size);
    self->count = *offset + size;
    return true;
}

static void set_record(ring *self, uint64_t record, const uint8_t *bytes) {
    uint8_t *held = self->host + record * self->desc.record_size;
    if (memcmp(held, bytes, self->desc.record_size) == 0) return;
    memcpy(held, bytes, self->desc.record_size);
    for (uint32_t slot = 0; slot < self->desc.slots; slot++)
        dirty_bits(self, slot)[record / 64] |= (uint64_t)1 << record % 64;
}

static ring *find_with_record(churn_resources *resources, churn_handle handle, uint64_t record) {
    ring *self = find_begun_as(resources, handle, true);
    if (!self || record < self->count) return self;
    (void)FAIL(resources, CHURN_OUT_OF_BOUNDS, "record %" PRId64 " is outside 1 to %" PRIu64,
               (int64_t)(record + 1), self->count);
    return NULL;
}

bool churn_ring_set(churn_resources *resources, churn_handle handle, uint64_t record, const void *bytes,
                    uint64_t size) {
    ring *self = find_with_record(resources, handle, record);
    if (!self) return false;
    if (size != self->desc.record_size)
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "a record is %" PRIu64 " bytes, not %" PRIu64,
                    self->desc.record_size, size);
    set_record(self, record, bytes);
    return true;
}

// Finds the changed records by bisection, so that one change among many records costs only a few comparisons.
static void set_records(ring *self, uint64_t first, uint64_t count, const uint8_t *all) {
    enum { SEARCHED_IN_TURN = 4 };
    uint64_t size = self->desc.record_size;
    if (count <= SEARCHED_IN_TURN) {
        for (uint64_t record = first; record < first + count; record++)
            set_record(self, record, all + record * size);
    } else if (memcmp(self->host + first * size, all + first * size, count * size) != 0) {
        set_records(self, first, count / 2, all);
        set_records(self, first + count / 2, count - count / 2, all);
    }
}

bool churn_ring_set_all(churn_resources *resources, churn_handle handle, const void *bytes, uint64_t size) {
    ring *self = find_begun_as(resources, handle, true);
    if (!self) return false;
    uint64_t record_size = self->desc.record_size, step = divide_up(COMPARED_AT_ONCE, record_size);
    if (size != self->count * record_size) {
        return FAIL(resources, CHURN_INVALID_ARGUMENT,
                    "%" PRIu64 " records of %" PRIu64 " bytes are %" PRIu64 " bytes, not %" PRIu64,
                    self->count, record_size, self->count * record_size, size);
    }
    for (uint64_t first = 0; first < self->count; first += step)
        set_records(self, first, min_u64(step, self->count - first), bytes);
    return true;
}

bool churn_ring_get(churn_resources *resources, churn_handle handle, uint64_t record, const void **bytes,
                    uint64_t *size) {
    const ring *self = find_with_record(resources, handle, record);
    if (!self) return false;
    *size = self->desc.record_size;
    *bytes = self->host + record * *size;
    return true;
}

static bool grow_buffer(churn_resources *resources, churn_handle handle, ring *self) {
    if (self->buffer_stride == self->stride) return true;
    // A recording has no call that makes this buffer, and so no footprint for it. To replay alike on another
    // driver, it takes a size and an alignment that do not depend on the driver.
    uint64_t size = self->stride * self->desc.slots, unit = max_u64(self->desc.alignment, DEFAULT_ALIGNMENT);
    churn_place_desc place = {.name = self->desc.name,
                              .residency = self->desc.residency,
                              .pinned = true,
                              .footprint = align_up(size, unit),
                              .footprint_alignment = unit};
    resource_spec spec = {.size = size, .usage = self->desc.usage};
    // A ring that has grown lacks all of its region, which is one run.
    byte_range first_write = self->runs.count ? self->runs.items[0] : (byte_range){0};
    churn_handle grown;
    if (!array_reserve(&self->outgrown, 1)) return NO_MEMORY(resources);
    if (!churn_resource_create(resources, &spec, &place, first_write, &grown)) return false;
    churn_find_resource(resources, grown)->ring = handle;
    if (self->buffer) *array_next(&self->outgrown) = self->buffer;
    if (!self->sent) retire_outgrown(resources, self);
    self->buffer = grown;
    self->buffer_stride = self->stride;
    return true;
}

static void mark_clean(ring *self) {
    self->uploaded = self->count;
    self->sent = true;
    if (!is_persistent(self)) return;
    uint64_t *bits = dirty_bits(self, self->slot);
    memset(bits, 0, self->count / 64 * sizeof *bits);
    if (self->count % 64) bits[self->count / 64] &= UINT64_MAX << self->count % 64;
}

static bool list_runs(ring *self) {
    self->runs.count = 0;
    for (run at = {0}; next_run(self, &at);) {
        ring_bytes lacking = bytes_of_run(self, at);
        if (!array_push(&self->runs, (byte_range){lacking.begin, lacking.end})) return false;
    }
    return true;
}

bool churn_ring_upload(churn_resources *resources, churn_handle handle) {
    ring *self = find_begun(resources, handle);
    if (!self || !(list_runs(self) || NO_MEMORY(resources)) || !grow_buffer(resources, handle, self))
        return false;
    resource *buffer = churn_find_resource(resources, self->buffer);
    const byte_range *runs = self->runs.items;
    size_t count = self->runs.count;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!churn_host_may_touch(resources, buffer, runs[i].begin, runs[i].end - runs[i].begin, true))
            return false;
        bytes += runs[i].end - runs[i].begin;
    }
    if (count && !churn_host_write(resources, buffer, runs, count,
                                   self->host + (runs->begin - self->slot * self->stride)))
        return false;
    mark_clean(self);
    self->last_bytes = bytes;
    self->last_regions = count;
    return true;
}

bool churn_ring_binding(churn_resources *resources, churn_handle handle, churn_binding *out) {
    const ring *self = find_begun(resources, handle);
    if (!self) return false;
    if (self->buffer_stride != self->stride)
        return FAIL(resources, CHURN_INVALID_STATE,
                    "call ring:upload before ring:view: the ring's buffer is made, or grown, there");
    *out = (churn_binding){self->buffer, self->slot * self->stride, self->count * unit_bytes(self), true};
    return true;
}

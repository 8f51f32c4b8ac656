#include "samples.h"

#include "base/math.h"

static void raise_to(byte_counts *highest, byte_counts counts) {
    highest->used = max_u64(highest->used, counts.used);
    highest->reserved = max_u64(highest->reserved, counts.reserved);
}

static void raise_peak(sample_store *store, size_t index, uint64_t bytes) {
    if (bytes <= store->peaks[index].bytes) return;
    store->peaks[index] = (peak){.bytes = bytes, .pending = true};
    store->peak_count = max_u64(store->peak_count, index + 1);
    store->has_pending_peak = true;
}

static byte_counts counts_of(const churn_usage_stats *usage) {
    return (byte_counts){usage->used, usage->reserved};
}

static device_byte_counts device_counts_of(const sample *taken) {
    device_byte_counts counts = {.total = counts_of(&taken->stats.memory.total)};
    for (size_t heap = 0; heap < CHURN_MAX_HEAPS; heap++)
        counts.heaps[heap] = counts_of(&taken->stats.memory.heaps[heap]);
    return counts;
}

void samples_note_growth(sample_store *store, uint32_t heap, const churn_memory_stats *now) {
    raise_to(&store->highest.total, counts_of(&now->total));
    raise_to(&store->highest.heaps[heap], counts_of(&now->heaps[heap]));
    size_t of_heap = PEAK_KINDS * (1 + (size_t)heap);
    raise_peak(store, PEAK_USED, now->total.used);
    raise_peak(store, PEAK_RESERVED, now->total.reserved);
    raise_peak(store, of_heap + PEAK_USED, now->heaps[heap].used);
    raise_peak(store, of_heap + PEAK_RESERVED, now->heaps[heap].reserved);
}

bool samples_next_step_is_kept(const sample_store *store) {
    return ((store->steps_ended + 1) & (store->plot_stride - 1)) == 0;
}

// Keeps the second of each two samples, which takes over the spikes of the first.
static void halve_steps(sample_store *store) {
    sample *steps = store->steps.items;
    store->steps.count /= 2;
    for (size_t i = 0; i < store->steps.count; i++) {
        device_byte_counts dropped = steps[2 * i].highest;
        steps[i] = steps[2 * i + 1];
        raise_to(&steps[i].highest.total, dropped.total);
        for (size_t heap = 0; heap < CHURN_MAX_HEAPS; heap++)
            raise_to(&steps[i].highest.heaps[heap], dropped.heaps[heap]);
    }
    store->plot_stride *= 2;
    store->map_stride = max_u64(store->map_stride, store->plot_stride);
}

// The steps alone carry the spikes between them.
static sample apart_from_steps(const sample *taken) {
    sample apart = *taken;
    apart.highest = device_counts_of(taken);
    return apart;
}

static void keep_pending_peaks(sample_store *store, const sample *taken) {
    for (size_t i = 0; i < store->peak_count; i++) {
        if (!store->peaks[i].pending) continue;
        store->peaks[i] = (peak){store->peaks[i].bytes, taken->moment, .on_map = true};
        store->at_peaks[i] = apart_from_steps(taken);
        if (!is_step(taken->kind)) store->at_peaks[i].kind = MOMENT_PEAK;
    }
    store->has_pending_peak = false;
}

static void drop_older_half(sample_array *landmarks) {
    size_t dropped = (landmarks->count + 1) / 2;
    array_drop_first(landmarks, dropped);
}

bool samples_add_landmark(sample_store *store, const sample *taken) {
    bool is_refusal = taken->kind == MOMENT_REFUSAL;
    sample_array *landmarks = is_refusal ? &store->at_refusals : &store->at_passes;
    if (landmarks->count == (is_refusal ? MAX_REFUSALS : MAX_PASS_LANDMARKS)) drop_older_half(landmarks);
    return array_push(landmarks, apart_from_steps(taken));
}

bool samples_end_moment(sample_store *store, moment_kind kind, const sample *taken) {
    if (store->has_pending_peak) keep_pending_peaks(store, taken);
    if (!is_step(kind)) return true;

    bool kept = samples_next_step_is_kept(store);
    store->steps_ended++;
    if (!kept) return true;
    if (!array_push(&store->steps, *taken)) return false;
    store->highest = device_counts_of(taken);
    if (store->steps.count == MAX_SAMPLES) halve_steps(store);
    return true;
}

// ---- Which moments the heap map shows ----

static bool lives_at(lifetime life, uint64_t moment) {
    return life.born <= moment && moment < life.died;
}

// Looks only at the last of each `stride` samples.
static bool lives_at_any(lifetime life, const sample_array *samples, size_t stride) {
    size_t count = samples->count / stride, low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (samples->items[(middle + 1) * stride - 1].moment < life.born)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && lives_at(life, samples->items[(low + 1) * stride - 1].moment);
}

bool samples_map_shows(const sample_store *store, lifetime life) {
    if (!life.died) return true;
    for (const peak *each = store->peaks; each < store->peaks + store->peak_count; each++)
        if (each->on_map && lives_at(life, each->moment)) return true;
    return lives_at_any(life, &store->steps, store->map_stride / store->plot_stride) ||
           lives_at_any(life, &store->at_passes, 1) || lives_at_any(life, &store->at_refusals, 1);
}

// False if none was left.
static bool take_peaks_off_map(sample_store *store) {
    bool had_any = false;
    for (peak *each = store->peaks; each < store->peaks + store->peak_count; each++) {
        had_any |= each->on_map;
        each->on_map = false;
    }
    return had_any;
}

void samples_thin_map(sample_store *store) {
    size_t steps_on_map = store->steps_ended / store->map_stride;
    if (steps_on_map && steps_on_map >= store->at_passes.count)
        store->map_stride *= 2;
    else if (store->at_passes.count)
        drop_older_half(&store->at_passes);
    else if (store->at_refusals.count > 1 || !take_peaks_off_map(store))
        drop_older_half(&store->at_refusals);
}

// ---- All samples in order ----

static void insert(sample_list *list, const sample *added, bool on_map) {
    size_t at = list->count;
    while (at && list->items[at - 1]->moment > added->moment)
        at--;
    if (at && list->items[at - 1]->moment == added->moment) {
        list->on_map[at - 1] |= on_map;
        return;
    }
    for (size_t i = list->count++; i > at; i--) {
        list->items[i] = list->items[i - 1];
        list->on_map[i] = list->on_map[i - 1];
    }
    list->items[at] = added;
    list->on_map[at] = on_map;
}

void samples_list(const sample_store *store, const sample *present, sample_list *out) {
    out->count = 0;
    for (size_t i = 0; i < store->steps.count; i++)
        insert(out, &store->steps.items[i], (i + 1) * store->plot_stride % store->map_stride == 0);
    for (size_t i = 0; i < store->at_passes.count; i++)
        insert(out, &store->at_passes.items[i], true);
    for (size_t i = 0; i < store->at_refusals.count; i++)
        insert(out, &store->at_refusals.items[i], true);
    for (size_t i = 0; i < store->peak_count; i++)
        if (store->peaks[i].moment) insert(out, &store->at_peaks[i], store->peaks[i].on_map);
    insert(out, present, true);
}

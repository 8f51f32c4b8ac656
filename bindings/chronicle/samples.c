#include "samples.h"

#include "base/math.h"

static void raise_to(byte_counts *highest, byte_counts counts) {
    highest->used = max_u64(highest->used, counts.used);
    highest->reserved = max_u64(highest->reserved, counts.reserved);
}

static void raise_peak(peak *highest, uint64_t bytes) {
    if (bytes <= highest->bytes) return;
    highest->bytes = bytes;
    highest->pending = true;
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
    raise_peak(&store->peaks[PEAK_USED], now->total.used);
    raise_peak(&store->peaks[PEAK_RESERVED], now->total.reserved);
}

bool samples_peak_is_pending(const sample_store *store) {
    return store->peaks[PEAK_USED].pending || store->peaks[PEAK_RESERVED].pending;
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

bool samples_end_moment(sample_store *store, moment_kind kind, const sample *taken) {
    for (peak *each = store->peaks; each < store->peaks + PEAK_KINDS; each++) {
        if (!each->pending) continue;
        each->sample = *taken;
        each->sample.highest = device_counts_of(taken);
        each->pending = false;
        each->on_map = true;
    }
    if (kind == MOMENT_PEAK) return true;

    bool kept = samples_next_step_is_kept(store);
    store->steps_ended++;
    if (!kept) return true;
    if (!array_push(&store->steps, *taken)) return false;
    store->highest = device_counts_of(taken);
    if (store->steps.count == MAX_SAMPLES) halve_steps(store);
    return true;
}

// ---- Which moments the heap map shows ----

static size_t steps_on_map(const sample_store *store) {
    return store->steps_ended / store->map_stride;
}

// `index` counts the steps that are on the map, from 0.
static uint64_t moment_on_map(const sample_store *store, size_t index) {
    return store->steps.items[(index + 1) * store->map_stride / store->plot_stride - 1].moment;
}

static bool lives_at(lifetime life, uint64_t moment) {
    return life.born <= moment && moment < life.died;
}

bool samples_map_shows(const sample_store *store, lifetime life) {
    if (!life.died) return true;
    for (const peak *each = store->peaks; each < store->peaks + PEAK_KINDS; each++)
        if (each->on_map && !each->pending && lives_at(life, each->sample.moment)) return true;

    size_t low = 0, high = steps_on_map(store);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (moment_on_map(store, middle) < life.born)
            low = middle + 1;
        else
            high = middle;
    }
    return low < steps_on_map(store) && lives_at(life, moment_on_map(store, low));
}

void samples_thin_map(sample_store *store) {
    if (steps_on_map(store))
        store->map_stride *= 2;
    else
        store->peaks[PEAK_USED].on_map = store->peaks[PEAK_RESERVED].on_map = false;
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
    for (const peak *each = store->peaks; each < store->peaks + PEAK_KINDS; each++)
        if (each->bytes && !each->pending) insert(out, &each->sample, each->on_map);
    insert(out, present, true);
}

#include "chosen.h"

// The search needs only the first submissions that exposed a resource. stress/search.lua knows this number.
enum { MAX_EXPOSURES = 64 };

bool is_chosen(const resource_record *resource, uint64_t submission) {
    const driver_settings *settings = link_driver();
    uint64_t identity = resource->hostile.identity;
    return !settings->is_searching ||
           (identity >= settings->first_chosen && identity <= settings->last_chosen &&
            submission <= settings->last_submission);
}

uint64_t take_identity(uint64_t likeness) {
    static hash_map sequences;
    if (!link_driver()->is_searching) return 0;
    churn_rng *sequence = churn_map_find(&sequences, likeness);
    if (!sequence) {
        sequence = need_zeroed(sizeof *sequence);
        *sequence = (churn_rng){churn_rng_next(&(churn_rng){likeness})};
        need(churn_map_insert(&sequences, likeness, sequence));
    }
    return (churn_rng_next(sequence) >> 12) + 1;
}

static void post_exposure(const resource_record *resource, exposure how, submission_id work) {
    resource_needs needs = {.size = resource->size,
                            .site = resource->planes[0].needs.site,
                            .is_image = resource->traits.is_image};
    link_post((message){.type = MESSAGE_EXPOSED,
                        .payload = resource->hostile.identity,
                        .line = how,
                        .offset = work.number,
                        .block_size = work.frame,
                        .needs = needs},
              resource->name);
}

void expose(resource_record *resource, exposure how, submission_id work) {
    if (!link_driver()->is_searching || (resource->hostile.exposures >= MAX_EXPOSURES &&
                                         how != EXPOSED_BY_ITS_END && how != EXPOSED_AFTER_ITS_END))
        return;
    resource->hostile.exposures++;
    post_exposure(resource, how, work);
}

void expose_renamed(resource_record *resource) {
    if (resource->hostile.exposures && is_dirty())
        post_exposure(resource, EXPOSED_TO_GARBAGE, (submission_id){0});
}

// How objects end: at once, when the GPU is known to be done, or after so many frames.
#ifndef CHURN_RESOURCE_LIFETIME_H
#define CHURN_RESOURCE_LIFETIME_H

#include "resource/object.h"

typedef struct {
    uint64_t frame;
    churn_handle handle;
} expiry;

typedef struct {
    ARRAY(expiry) expiries;      // a binary heap, soonest first
    size_t live_expiries;        // how many of those are still live
    ARRAY(churn_handle) dropped; // watched objects that have ended; has room for all that are watched
    size_t watched;
} lifetimes;

// For an object from churn_object_prepare_placed(), which made the room. 0 frames is no lifetime.
void churn_start_lifetime(churn_resources *resources, object *made, uint32_t frames);
void churn_end_lifetimes(churn_resources *resources);

// As churn_find(), for an object that the script may release, retire or track.
object *churn_find_to_end(churn_resources *resources, churn_handle handle);
void churn_retire_object(churn_resources *resources, object *live);
// Retires it, and keeps it at least until that submission is known to be done.
void churn_retire_after(churn_resources *resources, object *live, churn_queue queue, uint64_t value);
// Frees the retired objects that waited for what the host now knows.
void churn_collect_retired(churn_resources *resources);
// A retired heap or pool goes with the last thing in it.
void churn_container_emptied(churn_resources *resources, object *container);
// Frees it now, or when the pass that moves it ends.
void churn_object_destroy(churn_resources *resources, object *ended);
// For a closing device: frees every object, whatever the GPU's state.
void churn_objects_free(churn_resources *resources);

#endif

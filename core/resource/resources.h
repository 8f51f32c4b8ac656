// The context of this layer: a scenario's objects, and what they need from the layers below.
#ifndef CHURN_RESOURCE_RESOURCES_H
#define CHURN_RESOURCE_RESOURCES_H

#include "allocator/allocator.h"
#include "gpu/gpu.h"
#include "resource/lifetime.h"

struct churn_resources {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    churn_ledger *ledger;
    churn_allocator *allocator;
    script_clock *clock;
    bool emulated; // a profile stands in for the gpu's own memory
    uint32_t frames_in_flight;
    bool permissive; // hazards reach the driver; only tests that compare with the validation layer set it

    object_table objects;
    lifetimes lifetimes;
    uint64_t uploaded; // bytes, for the stats
};

#endif

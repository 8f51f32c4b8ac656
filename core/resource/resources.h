// The context of this layer: a scenario's objects, and what they need from the layers below.
#ifndef CHURN_RESOURCE_RESOURCES_H
#define CHURN_RESOURCE_RESOURCES_H

#include "allocator/allocator.h"
#include "gpu/gpu.h"
#include "resource/lifetime.h"
#include "sync/explain.h"

struct churn_resources {
    churn_fault_sink *sink;
    churn_gpu *gpu;
    churn_ledger *ledger;
    churn_allocator *allocator;
    script_clock *clock;
    hazard_reporter reporter;
    bool emulated; // a profile stands in for the gpu's own memory
    uint32_t frames_in_flight;
    bool manual_flushes;     // the script flushes and invalidates what the profile calls non-coherent
    bool fail_uninitialized; // to read what was never written is a fault
    bool permissive; // hazards reach the driver; only tests that compare with the validation layer set it

    object_table objects;
    lifetimes lifetimes;
    journal changes;                      // to histories, by a call that submits no list
    struct resource *gpu_written_buffers; // see mapping.h
    uint64_t uploaded;                    // bytes that the CPU wrote through mappings, for the stats
};

#endif

// Puts the layers together.
#include "builtin/api.h"
#include "defrag/job.h"
#include "device/api.h"
#include "mirror/mirror.h"
#include "plugin/vulkan.h"
#include "resource/block_memory.h"

enum { DEFAULT_FRAMES_IN_FLIGHT = 2 };

typedef struct {
    churn_device parts; // points at the members below
    churn_fault_sink sink;
    churn_ledger ledger;
    churn_allocator allocator;
    vkchurn_vulkan *vulkan; // for an allocator that is not the built-in one
    script_clock clock;
    churn_resources resources;
    churn_command_pool commands;
    churn_queues queues;
    churn_jobs jobs;
    churn_mirror mirror;
} device_state;

static bool check_description(const churn_gpu *gpu, const churn_device_desc *desc, churn_profile *profile,
                              churn_fault *fault) {
    if (desc->frames_in_flight > CHURN_MAX_FRAMES_IN_FLIGHT) {
        return SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "frames_in_flight is %u; the limit is %d",
                         desc->frames_in_flight, CHURN_MAX_FRAMES_IN_FLIGHT);
    }
    if (desc->block_size > CHURN_MAX_SIZE)
        return SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "block_size is above 2^48 bytes");
    *profile = gpu->info.memory;
    return !desc->profile || churn_complete_profile(desc->profile, &gpu->info.memory, profile, fault);
}

static void connect_layers(device_state *state, churn_gpu *gpu, const churn_device_desc *desc,
                           const churn_profile *profile) {
    churn_fault_sink *sink = &state->sink;
    uint32_t frames_in_flight = desc->frames_in_flight ? desc->frames_in_flight : DEFAULT_FRAMES_IN_FLIGHT;
    churn_ledger_init(&state->ledger, sink, profile, churn_block_driver(&state->resources));
    state->resources =
        (churn_resources){.sink = sink,
                          .gpu = gpu,
                          .ledger = &state->ledger,
                          .allocator = &state->allocator,
                          .clock = &state->clock,
                          .reporter = {sink, churn_queue_names, churn_label_of, &state->resources.objects},
                          .emulated = desc->profile != NULL,
                          .manual_flushes = desc->manual_flushes,
                          .fail_uninitialized = desc->fail_uninitialized,
                          .frames_in_flight = frames_in_flight};
    churn_command_pool_init(&state->commands, &state->resources);
    state->queues = (churn_queues){.sink = sink,
                                   .gpu = gpu,
                                   .ledger = &state->ledger,
                                   .resources = &state->resources,
                                   .commands = &state->commands,
                                   .clock = &state->clock,
                                   .manual_barriers = desc->manual_barriers,
                                   .real_timing = desc->real_timing};
    state->jobs = (churn_jobs){.sink = sink,
                               .ledger = &state->ledger,
                               .allocator = &state->allocator,
                               .resources = &state->resources,
                               .queues = &state->queues};
    state->parts = (churn_device){gpu,
                                  sink,
                                  &state->ledger,
                                  &state->allocator,
                                  &state->resources,
                                  &state->commands,
                                  &state->queues,
                                  &state->jobs,
                                  &state->mirror};
    churn_mirror_init(&state->mirror, &state->ledger, &gpu->host);
}

// From the top layer down. False if the allocator did wrong.
static bool destroy(device_state *state, churn_fault *fault) {
    churn_ledger_silence(&state->ledger);
    churn_listen_to_work(&state->queues, NULL, NULL);
    churn_mirror_free(&state->mirror);
    churn_allocator_prepare_to_close(&state->allocator);
    churn_queues_free(&state->queues);
    churn_jobs_free(&state->jobs);
    churn_command_pool_free(&state->commands);
    churn_objects_free(&state->resources);
    bool behaved = churn_allocator_close(&state->allocator);
    if (!behaved) *fault = state->sink.fault;
    churn_vulkan_destroy(state->vulkan);
    churn_ledger_free(&state->ledger);
    churn_script_clock_free(&state->clock);
    churn_fault_sink_free(&state->sink);
    free(state);
    return behaved;
}

static bool open_allocator(device_state *state, const churn_device_desc *desc) {
    churn_allocator_desc builtin = {&churn_builtin_allocator, "builtin",
                                    .options.block_size = desc->block_size};
    if (desc->allocator && !(state->vulkan = churn_vulkan_create(&state->allocator)))
        return NO_MEMORY(&state->parts);
    return churn_allocator_open(&state->allocator, &state->ledger,
                                desc->allocator ? desc->allocator : &builtin, state->vulkan);
}

churn_device *churn_open(churn_gpu *gpu, const churn_device_desc *desc, churn_fault *fault) {
    churn_profile profile;
    if (!check_description(gpu, desc, &profile, fault)) return NULL;
    device_state *state = calloc(1, sizeof *state);
    if (!state) {
        churn_vk_ok(gpu, VK_ERROR_OUT_OF_HOST_MEMORY, "opening the device", fault);
        return NULL;
    }
    connect_layers(state, gpu, desc, &profile);
    bool has_clock = churn_script_clock_init(&state->clock, desc->seed, state->resources.frames_in_flight);
    if (!churn_queues_init(&state->queues) || !(has_clock || NO_MEMORY(&state->parts)) ||
        !open_allocator(state, desc)) {
        *fault = state->sink.fault;
        destroy(state, &(churn_fault){0});
        return NULL;
    }
    churn_gpu_retain(gpu, desc->max_memory);
    return &state->parts;
}

bool churn_close(churn_device *dev, churn_fault *fault) {
    churn_gpu *gpu = dev->gpu;
    bool behaved = destroy(CONTAINER_OF(dev, device_state, parts), fault);
    bool silent = churn_instance_silent(gpu, fault);
    churn_gpu_close(gpu);
    return behaved && silent;
}

bool churn_healthy(churn_device *dev) {
    if (dev->gpu->lost) return FAIL(dev, CHURN_DEVICE_LOST, "the device was lost");
    if (churn_instance_silent(dev->gpu, &dev->sink->fault)) return true;
    churn_blame_call(dev->sink);
    return false;
}

bool churn_check_kept_memory(churn_device *dev, uint64_t size) {
    host_bound trial = dev->gpu->host;
    return churn_take_host_memory(&trial, dev->sink, size, dev->gpu->info.name,
                                  "That is the downloads and other values that the script keeps. Keep fewer, "
                                  "keep their churn.checksum instead");
}

bool churn_allocator_behaved(churn_device *dev) {
    return churn_allocator_healthy(dev->allocator);
}

void churn_get_stats(churn_device *dev, churn_stats_detail detail, churn_stats *out) {
    churn_get_memory_stats(dev->ledger, detail, &out->memory);
    out->barriers = dev->queues->barriers;
    out->staging = dev->commands->staging.reserved;
    out->uploaded = dev->resources->uploaded + dev->queues->batches.uploaded;
}

#include "report.h"

#include "../stack.h"
#include "recent.h"

vulkan_call describe_call(const char *name, uint32_t site) {
    vulkan_call call = {.site = site};
    snprintf(call.name, sizeof call.name, "%s", name ? name : "");
    return call;
}

race_report *begin_report(race_kind kind, const resource_record *resource, byte_range bytes) {
    const plane_record *plane = &resource->planes[0];
    race_report *report = link_race();
    *report = (race_report){.kind = kind,
                            .resource = {.site = plane->needs.site,
                                         .is_image = resource->traits.is_image,
                                         .size = resource->size,
                                         .block = plane->block_key,
                                         .block_offset = plane->offset},
                            .offset = has_bytes(bytes) ? bytes.begin - plane->offset : 0,
                            .size = size_of(bytes),
                            .frame = link_frame()};
    snprintf(report->resource.name, sizeof report->resource.name, "%s", resource->name ? resource->name : "");
    return report;
}

void name_past_access(race_report *report, past_access access, bool writes) {
    report->command = describe_call(access.command, access.site);
    report->command_writes = writes;
    report->work = access.work;
    add_recent_events(report);
}

void name_access(race_report *report, const work *pending, const work_access *access) {
    name_past_access(report, remember_access(pending, access), access->step.writes);
    report->known = pending->queue->finished;
    report->learned_by = pending->queue->learned_by;
}

typedef struct {
    stack_trace trace;
    race_report *report;
} stack_job;

static void *write_stack(void *context) {
    const stack_job *job = context;
    job->report->depth = describe_stack(&job->trace, job->report->stack);
    return NULL;
}

// Reading debug information takes more stack than a signal's handler may have, so a thread does it.
void add_stack(race_report *report, bool in_signal_handler) {
    stack_job job = {capture_stack(in_signal_handler), report};
    pthread_t thread;
    if (pthread_create(&thread, NULL, write_stack, &job) == 0) pthread_join(thread, NULL);
}

void send_report(void) {
    link_ask((message){.type = MESSAGE_RACE}, NULL);
}

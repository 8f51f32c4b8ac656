#include "base/fault.h"

#include <stdio.h>
#include <string.h>

const churn_fault *churn_last_fault(const churn_fault_sink *sink) {
    return &sink->fault;
}

void churn_at(churn_fault_sink *sink, churn_site site) {
    sink->site = site;
}

uint32_t churn_frame(const churn_fault_sink *sink) {
    return sink->frame;
}

uint32_t churn_source(churn_fault_sink *sink, const char *path) {
    for (size_t i = sink->sources.count; i > 0; i--)
        if (strcmp(sink->sources.items[i - 1], path) == 0) return (uint32_t)i;
    if (!array_reserve(&sink->sources, 1)) return 0;
    char *copy = strdup(path);
    if (!copy) return 0;
    *array_next(&sink->sources) = copy;
    return (uint32_t)sink->sources.count;
}

const char *churn_source_path(const churn_fault_sink *sink, uint32_t file) {
    return file ? sink->sources.items[file - 1] : "?";
}

phrase churn_where(const churn_fault_sink *sink, churn_site site) {
    return churn_phrase("%s:%u", churn_shortened(churn_source_path(sink, site.file), 200).text, site.line);
}

phrase churn_label(const churn_fault_sink *sink, const object_label *label) {
    const char *kind = churn_kind_names[label->kind];
    if (label->name) return churn_phrase("%s \"%s\"", kind, churn_shortened(label->name, LONGEST_NAME).text);
    return churn_phrase("the %s made at %s", kind, churn_where(sink, label->site).text);
}

void churn_blame_call(churn_fault_sink *sink) {
    sink->fault.site = sink->site;
}

void churn_blame(churn_fault_sink *sink, const object_label *culprit) {
    (void)snprintf(
        sink->fault.resource, sizeof sink->fault.resource, "%.255s",
        churn_shortened(culprit->name ? culprit->name : churn_label(sink, culprit).text, 255).text);
}

void churn_no_memory(churn_fault_sink *sink) {
    churn_set_fault(&sink->fault, CHURN_OUT_OF_MEMORY, "the host is out of memory");
    churn_blame_call(sink);
    sink->fault.cause = CHURN_HOST;
}

void churn_fault_sink_free(churn_fault_sink *sink) {
    for (size_t i = 0; i < sink->sources.count; i++)
        free(sink->sources.items[i]);
    array_free(&sink->sources);
}

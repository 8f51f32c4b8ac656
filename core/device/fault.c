// Where a call came from, and how a fault names things.
#include "device/device.h"

#include <stdio.h>
#include <string.h>

const churn_fault *churn_last_fault(const churn_device *dev) {
    return &dev->fault;
}

bool churn_healthy(churn_device *dev) {
    if (dev->gpu->lost) return FAIL(dev, CHURN_DEVICE_LOST, "the device was lost");
    if (churn_instance_silent(dev->gpu, &dev->fault)) return true;
    dev->fault.site = dev->site;
    return false;
}

void churn_at(churn_device *dev, churn_site site) {
    dev->site = site;
}

uint32_t churn_source(churn_device *dev, const char *path) {
    for (size_t i = dev->sources.count; i > 0; i--)
        if (strcmp(dev->sources.items[i - 1], path) == 0) return (uint32_t)i;
    if (!array_reserve(&dev->sources, 1)) return 0;
    char *copy = strdup(path);
    if (!copy) return 0;
    *array_next(&dev->sources) = copy;
    return (uint32_t)dev->sources.count;
}

const char *churn_source_path(const churn_device *dev, uint32_t file) {
    return file ? dev->sources.items[file - 1] : "?";
}

phrase churn_where(const churn_device *dev, churn_site site) {
    // Of a very long path, the end says most.
    enum { LONGEST = 200 };
    const char *path = churn_source_path(dev, site.file);
    size_t length = strlen(path);
    if (length > LONGEST) return churn_phrase("...%s:%u", path + length - LONGEST, site.line);
    return churn_phrase("%s:%u", path, site.line);
}

phrase churn_label(const churn_device *dev, const object *subject) {
    const char *kind = churn_kind_names[subject->kind];
    if (subject->name) return churn_phrase("%s \"%.120s\"", kind, subject->name);
    return churn_phrase("the %s made at %s", kind, churn_where(dev, subject->site).text);
}

void churn_blame(churn_device *dev, const object *culprit) {
    (void)snprintf(dev->fault.resource, sizeof dev->fault.resource, "%.255s",
                   culprit->name ? culprit->name : churn_label(dev, culprit).text);
}

void churn_no_memory(churn_device *dev) {
    (void)FAIL(dev, CHURN_OUT_OF_MEMORY, "the host is out of memory");
    dev->fault.cause = CHURN_HOST;
}

bool churn_vk(churn_device *dev, VkResult result, const char *call) {
    if (churn_vk_ok(dev->gpu, result, call, &dev->fault)) return true;
    dev->fault.site = dev->site;
    return false;
}

// Allocators that are not vkchurn's own.
#ifndef CHURN_PLUGIN_API_H
#define CHURN_PLUGIN_API_H

#include "allocator/api.h"

typedef struct {
    void *library;
    vkchurn_allocator functions; // what its version of the interface lacks is NULL
} churn_plugin;

// `name` is for messages. A library that cannot serve as a plug-in is CHURN_INVALID_ARGUMENT.
bool churn_plugin_load(const char *path, const char *name, churn_plugin *out, churn_fault *fault);
// It does nothing to a zeroed plug-in.
void churn_plugin_unload(churn_plugin *plugin);

// From now on, if the process crashes, exits or gets SIGUSR2 during a call into an allocator, it first says
// so in one line on stderr.
void churn_blame_crashes_on_allocators(void);
// Also reports that to a file descriptor, as data: the allocator, its function and the script's file, each
// ended by a zero byte, and then the script's line as a uint32_t.
void churn_report_crashes_to(int descriptor);

#endif

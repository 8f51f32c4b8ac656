// Telling vkchurn of a race. All of this needs the lock, and one report is written at a time.
#ifndef CHURN_LAYER_RACES_REPORT_H
#define CHURN_LAYER_RACES_REPORT_H

#include "work.h"

// `bytes` are those of the block.
race_report *begin_report(race_kind kind, const resource_record *resource, byte_range bytes);
void name_past_access(race_report *report, past_access access, bool writes);
// Also says what the program knows of the work's queue.
void name_access(race_report *report, const work *pending, const work_access *access);
void add_stack(race_report *report, bool in_signal_handler);
// It returns only if the program is to go on.
void send_report(void);

vulkan_call describe_call(const char *name, uint32_t site);

#endif

// Writes down where a process crashed, for vkchurn to show.
#ifndef CHURN_LAYER_CRASH_H
#define CHURN_LAYER_CRASH_H

#include "mirror/crash_report.h"

// From now on, a crash is written to `report`. With NULL it is written nowhere.
void report_crashes_to(crash_report *report);

#endif

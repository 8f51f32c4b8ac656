// The process's latest submissions and waits, which a report shows as what led up to a race. All of this
// needs the lock.
#ifndef CHURN_LAYER_RACES_RECENT_H
#define CHURN_LAYER_RACES_RECENT_H

#include "mirror/race_report.h"

void remember_event(const race_event *event);
void add_recent_events(race_report *report);

#endif

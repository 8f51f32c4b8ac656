#include "recent.h"

static race_event ring[MAX_RACE_EVENTS];
static uint64_t remembered;

void remember_event(const race_event *event) {
    ring[remembered++ % MAX_RACE_EVENTS] = *event;
}

void add_recent_events(race_report *report) {
    for (uint64_t n = remembered > MAX_RACE_EVENTS ? remembered - MAX_RACE_EVENTS : 0; n < remembered; n++)
        report->events[report->event_count++] = ring[n % MAX_RACE_EVENTS];
}

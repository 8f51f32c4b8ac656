// Wall time, for reports only. No decision may depend on it, or runs would not repeat.
#ifndef CHURN_BASE_STOPWATCH_H
#define CHURN_BASE_STOPWATCH_H

#include <time.h>

static inline double stopwatch_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#endif

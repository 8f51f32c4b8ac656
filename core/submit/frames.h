// Frame pacing and frame times.
#ifndef CHURN_SUBMIT_FRAMES_H
#define CHURN_SUBMIT_FRAMES_H

#include "base/array.h"
#include "submit/api.h"

typedef struct {
    uint32_t in_flight;
    bool open;
    double started_ms;
    // Pacing waits for the script's last list, and not for a managed pass after it, which may have taken over
    // a wait_for that no list of the script's has yet. The host would learn of that, which could hide a race.
    uint64_t last_script_value;
    uint64_t last_values[CHURN_MAX_FRAMES_IN_FLIGHT]; // of graphics at the end of each frame in flight
    ARRAY(churn_frame_time) times;                    // a ring, once it is CHURN_MAX_TIMED_FRAMES long
} frame_state;

void churn_add_gpu_time(churn_queues *queues, uint32_t frame, double ms);

#endif

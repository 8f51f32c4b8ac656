// Frame pacing and frame times.
#ifndef CHURN_SUBMIT_FRAMES_H
#define CHURN_SUBMIT_FRAMES_H

#include "base/array.h"
#include "submit/api.h"

typedef struct {
    uint32_t in_flight;
    bool open;
    double started_ms;
    // Pacing waits for the script's last graphics list, and not for a managed pass after it. The pass may
    // wait for another queue, because of a wait_for that was meant for the script's next list. Waiting for
    // the pass would teach the host that the other queue's work is done, which could hide a race.
    uint64_t last_script_value;
    uint64_t last_values[CHURN_MAX_FRAMES_IN_FLIGHT]; // of graphics at the end of each frame in flight
    ARRAY(churn_frame_time) times;                    // a ring, once it is CHURN_MAX_TIMED_FRAMES long
} frame_state;

void churn_add_gpu_time(churn_queues *queues, uint32_t frame, double ms);

#endif

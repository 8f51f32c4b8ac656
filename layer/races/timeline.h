// A device's pending work, and what the program has learned of it. The order of submissions is the clock's,
// which also serves scenarios. All of this needs the lock, and leaves the guards up to date.
#ifndef CHURN_LAYER_RACES_TIMELINE_H
#define CHURN_LAYER_RACES_TIMELINE_H

#include "../call_site.h"
#include "sync/clock.h"
#include "work.h"

// No device has more.
enum { MAX_QUEUES = 128 };

// For each queue, the number of a submission; see sync/clock.h.
typedef struct {
    uint64_t of[MAX_QUEUES];
} progress;

// The call by which the program learns something.
typedef struct {
    const char *name;
    stack_frame caller;
} lesson;

#define LESSON(name) ((lesson){name, CALLER})

typedef struct timeline timeline;

timeline *create_timeline(void);
// Call it once the device is idle, or lost.
void end_all_work(timeline *line);
// Call it after end_all_work(), and after the device's blocks and resources have ended, as that asks it.
void destroy_timeline(timeline *line);

// ---- Submitting ----

// The latest submission on the queue, as a whole.
work_point latest_on(timeline *line, VkQueue handle);
// Starts the queue's next submission, and gives its place with no access yet.
work *start_work(timeline *line, VkQueue handle, bool has_commands, work_point *out);
// `order->queue` is that of the place.
void submit_work(timeline *line, work *pending, const clock_submission *order);
// Call it after a call's last submit_work(), and before the driver gets them.
void hand_to_driver(timeline *line, VkQueue handle);

void signal_from_host(timeline *line, semaphore_point signal);
bool has_signal(const timeline *line, semaphore_point point);
// Lets all work that waits for the event begin.
void open_gate(timeline *line, uint64_t event);

// ---- Learning ----

// What is sure to be finished, and all that was submitted.
progress retired_so_far(const timeline *line);
progress submitted_so_far(const timeline *line);
// These add to a progress all that is finished once the work is, or once the semaphore has that value.
void include_work(const timeline *line, work_point point, progress *finished);
bool include_signal(const timeline *line, semaphore_point point, progress *finished);
bool is_retired(const timeline *line, const progress *submitted);
bool is_released(const timeline *line, work_point point);

void learn(timeline *line, const progress *finished, lesson how);
void learn_point(timeline *line, work_point point, lesson how);
// The program can learn of this work's end in a way that the layer does not see.
void lose_sight_of(timeline *line, work_point point);

// Steps through all work that is not retired. Start with `previous` NULL.
const work *next_pending(const timeline *line, const work *previous);
// Whether semaphores put the work after a sparse bind, which is ordered with nothing else on its own queue.
bool waits_for(const timeline *line, const work *later, work_point bind);
// The first certain use of the resource by work that is not released. `*user` is that work.
const work_access *find_use(const timeline *line, const resource_record *resource, const work **user);

#endif

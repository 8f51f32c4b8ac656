// How the layer is to behave as a driver that is legal but hostile. Zeroed settings leave the driver as it
// is.
#ifndef CHURN_MIRROR_DRIVER_SETTINGS_H
#define CHURN_MIRROR_DRIVER_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PACE_OF_DRIVER,
    PACE_PROMPT, // work is finished before its submit returns
    // Work runs when the program could tell. It reads resources that are not chosen as they were at its
    // submit.
    PACE_LATE,
    // Work runs at once, but the program sees what it wrote to chosen resources only when it could tell.
    PACE_LATE_WRITES,
} driver_pace;

typedef enum {
    FILL_NOTHING,
    FILL_ZEROS,   // in new blocks
    FILL_GARBAGE, // wherever a chosen resource's contents are undefined
} driver_fill;

typedef struct {
    driver_pace pace;
    driver_fill fill;
    uint64_t seed;
    bool tells_stacks; // of the calls that ask for blocks, so that vkchurn can choose one to refuse

    // The rest serves the search of --stress, and holds only if this is set. Otherwise all is chosen.
    bool is_searching;
    // A resource has an *identity* of 1 to 2^52, which is the same in each run if the program is steady.
    // Those in this range are *chosen*: the driver is hostile to them alone. A late one is so only in
    // submissions up to `last_submission`.
    uint64_t first_chosen, last_chosen, last_submission;
    // The presented image with this number, from 1, is written to the path as a binary PPM.
    uint64_t kept_image;
    char kept_path[256];
} driver_settings;

// What the driver did to a chosen resource, and so what the mistake is if that changes what the program
// shows.
typedef enum {
    EXPOSED_TO_LATE_READ,  // the CPU changed it between a submit and the work's run
    EXPOSED_TO_LATE_WRITE, // the CPU did not see at once what work wrote to it
    EXPOSED_BY_ITS_END,    // it was destroyed, or its memory freed, before work ran that could use it
    EXPOSED_TO_GARBAGE,    // it was bound with garbage in it, or an image's contents were discarded
    EXPOSED_AFTER_ITS_END, // garbage took its place at its device address
} exposure;

#endif

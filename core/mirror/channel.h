// vkchurn's end of protocol.h.
#ifndef CHURN_MIRROR_CHANNEL_H
#define CHURN_MIRROR_CHANNEL_H

#include "mirror/mirror.h"

typedef struct {
    int socket;
    shared_page *page;
    uint64_t read; // the page has a copy, which a stray write of the application's could change
    bool awaits_reply, granted;
    mirrored_process process;
} connection;

struct churn_channel {
    churn_mirror *mirror;
    int listener, poller;
    char name[16];
    bool submits_are_frames;
    ARRAY(connection *) connections; // oldest first
    uint64_t ever_connected;
    size_t next_served; // so that a process which always has news cannot starve the others
};

#endif

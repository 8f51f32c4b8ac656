// vkchurn's end of protocol.h.
#ifndef CHURN_MIRROR_CHANNEL_H
#define CHURN_MIRROR_CHANNEL_H

#include "mirror/mirror.h"

typedef struct {
    int socket, pidfd;
    shared_page *page;
    uint64_t read; // the page has a copy, which a stray write of the application's could change
    bool awaits_reply, granted;
    bool is_done; // it has no instance left
    mirrored_process process;
} connection;

struct churn_channel {
    churn_mirror *mirror;
    int listeners[ADDRESS_KINDS], poller;
    bool submits_are_frames;
    driver_settings driver;
    ARRAY(connection *) connections; // oldest first
    ARRAY(connection *) departed;    // their sockets have closed, and how they end is not yet known
    churn_channel_info counts;
    size_t next_served; // so that a process which always has news cannot starve the others
};

#endif

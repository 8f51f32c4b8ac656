// How the processes of an application end. vkchurn is not their parent, so it cannot wait for them.
#ifndef CHURN_MIRROR_ENDINGS_H
#define CHURN_MIRROR_ENDINGS_H

#include "mirror/protocol.h"

typedef enum {
    PROCESS_RUNS, // or its parent has not yet waited for it
    PROCESS_ENDED,
    PROCESS_CRASHED,
    PROCESS_VANISHED, // it did not exit, and this kernel does not say what ended it
} process_state;

// A pidfd for the process at the other end of the socket, or -1.
int churn_open_peer(int socket);
// Fills in `crash` if it has crashed. Call it once the process has closed its socket.
process_state churn_find_ending(int pidfd, const shared_page *page, crash_report *crash);

#endif

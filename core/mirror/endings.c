#include "mirror/endings.h"

#include "base/math.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// PIDFD_GET_INFO gives the wait status of any process from Linux 6.15 on. Debian 12's headers are older.
typedef struct {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
} pidfd_answer;
#define GET_INFO _IOWR(0xFF, 11, pidfd_answer)
enum { INFO_EXIT = 1 << 3 };

int churn_open_peer(int socket) {
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer})) return -1;
    return (int)syscall(SYS_pidfd_open, peer.pid, 0);
}

// The page is the application's to overwrite, so no text in it is trusted to end.
#define COPY_TEXT(to, from) snprintf(to, sizeof(to), "%.*s", (int)sizeof(from) - 1, from)

// The process that crashed could not do this itself, as the demangler allocates.
static void demangle_stack(crash_report *crash) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    if (!library) return;
    char *(*demangle)(const char *, char *, size_t *, int *);
    *(void **)&demangle = dlsym(library, "__cxa_demangle");
    for (crash_frame *frame = crash->frames; frame < crash->frames + crash->depth; frame++) {
        char *name = strncmp(frame->symbol, "_Z", 2) ? NULL : demangle(frame->symbol, NULL, NULL, &(int){0});
        if (name) snprintf(frame->symbol, sizeof frame->symbol, "%s", name);
        free(name);
    }
    dlclose(library);
}

static process_state describe_crash(const shared_page *page, int signal, crash_report *crash) {
    crash->signal = signal;
    crash->depth = (uint32_t)min_u64(page->crash.depth, MAX_CRASH_FRAMES);
    COPY_TEXT(crash->program, page->crash.program);
    for (uint32_t i = 0; i < crash->depth; i++) {
        COPY_TEXT(crash->frames[i].symbol, page->crash.frames[i].symbol);
        COPY_TEXT(crash->frames[i].place, page->crash.frames[i].place);
    }
    demangle_stack(crash);
    return PROCESS_CRASHED;
}

process_state churn_find_ending(int pidfd, const shared_page *page, crash_report *crash) {
    if (is_crash_signal(page->crash.signal)) return describe_crash(page, page->crash.signal, crash);
    if (syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) == 0 || errno == EPERM) return PROCESS_RUNS;

    pidfd_answer answer = {.mask = INFO_EXIT};
    if (ioctl(pidfd, GET_INFO, &answer) || !(answer.mask & INFO_EXIT))
        return page->has_exited ? PROCESS_ENDED : PROCESS_VANISHED;
    bool has_crashed = WIFSIGNALED(answer.status) && is_crash_signal(WTERMSIG(answer.status));
    return has_crashed ? describe_crash(page, WTERMSIG(answer.status), crash) : PROCESS_ENDED;
}

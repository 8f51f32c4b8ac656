#include "mirror/endings.h"

#include "mirror/stacks.h"

#include <errno.h>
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

static process_state describe_crash(const shared_page *page, int signal, crash_report *crash) {
    crash->signal = signal;
    COPY_TEXT(crash->program, page->crash.program);
    memcpy(crash->frames, page->crash.frames, sizeof crash->frames);
    crash->depth = churn_clean_stack(crash->frames, page->crash.depth);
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

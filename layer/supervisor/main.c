// supervisor FOLDER PROGRAM [ARGUMENT]...
//
// The parent of a program under test. It adopts whatever the program leaves running, and kills all of that
// when descriptor 3 closes. vkchurn holds the other end, so nothing is left behind however vkchurn ends.
//
// It writes two lines to that descriptor: "PID ERRNO" once the program has started or failed to, and "STATUS
// SIGNAL" once it has ended. When no process is left, it removes the folder and exits.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VKCHURN = 3 };

static _Noreturn void become_program(char **words, const sigset_t *usual_mask, int errors) {
    // Someone may kill the supervisor together with vkchurn.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, usual_mask, NULL);
    execvp(words[0], words);
    _exit(write(errors, &errno, sizeof errno) < 0);
}

static pid_t start_program(char **words, const sigset_t *usual_mask) {
    int errors[2], error = 0;
    pid_t program = pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
    if (program == 0) become_program(words, usual_mask, errors[1]);
    // A successful exec closes the pipe, and the read then leaves `error` at 0.
    if (program < 0 || close(errors[1]) || read(errors[0], &error, sizeof error) < 0) error = errno;
    // The program stays in vkchurn's process group, where it has the terminal. The supervisor leaves it, to
    // survive a signal that is sent to the whole group.
    setpgid(0, 0);
    dprintf(VKCHURN, "%d %d\n", program, error);
    return program;
}

// False once there is no child left.
static bool reap_children(pid_t program) {
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (ended != program) continue;
        dprintf(VKCHURN, "%d %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    }
    return ended == 0;
}

// This neither waits nor reaps, and fails for any process that is not a child.
static bool is_child(pid_t process) {
    siginfo_t info;
    return waitid(P_PID, (id_t)process, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void kill_children(void) {
    DIR *processes = opendir("/proc");
    if (!processes) return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && is_child(process)) kill(process, SIGKILL);
    }
    closedir(processes);
}

static void remove_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

static void supervise(pid_t program) {
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    struct pollfd events[] = {{.fd = VKCHURN, .events = POLLIN},
                              {.fd = signalfd(-1, &child_ended, 0), .events = POLLIN}};
    bool vkchurn_has_left = false;
    while (reap_children(program)) {
        if (vkchurn_has_left) {
            // The children of those that are killed are adopted, and are killed in the next round.
            kill_children();
            sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = 10000000});
        } else if (poll(events, 2, -1) > 0) {
            vkchurn_has_left = events[0].revents;
            if (events[1].revents) sigwaitinfo(&child_ended, NULL);
        }
    }
}

int main(int count, char **arguments) {
    if (count < 3 || fcntl(VKCHURN, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("This program is a part of vkchurn, which starts it.\n", stderr);
        return 2;
    }
    sigset_t all, usual_mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual_mask);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    supervise(start_program(arguments + 2, &usual_mask));
    remove_folder(arguments[1]);
    return 0;
}

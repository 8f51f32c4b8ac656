#include "orphans.h"

#include <dirent.h>
#include <errno.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

int churn_lua_adopt_orphans(lua_State *L) {
    (void)L;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return 0;
}

// This neither waits nor reaps, and fails for any process that is not a child.
static bool is_child(pid_t process) {
    siginfo_t info;
    return waitid(P_PID, (id_t)process, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool has_variable(pid_t process, const char *assignment) {
    char path[64], *entry = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "/proc/%d/environ", process);
    FILE *file = fopen(path, "r");
    bool found = false;
    while (file && !found && getdelim(&entry, &capacity, '\0', file) > 0)
        found = strcmp(entry, assignment) == 0;
    if (file) fclose(file);
    free(entry);
    return found;
}

static bool kill_children_with(const char *assignment) {
    DIR *processes = opendir("/proc");
    if (!processes) return false;
    bool killed = false;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process <= 0 || !is_child(process) || !has_variable(process, assignment) ||
            kill(process, SIGKILL))
            continue;
        while (waitpid(process, NULL, 0) < 0 && errno == EINTR)
            continue;
        killed = true;
    }
    closedir(processes);
    return killed;
}

int churn_lua_kill_orphans(lua_State *L) {
    const char *assignment = luaL_checkstring(L, 1);
    // The children of those that are killed are adopted in their turn.
    while (kill_children_with(assignment))
        continue;
    return 0;
}

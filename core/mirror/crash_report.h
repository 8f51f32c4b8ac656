// Where a process of the application crashed, as the layer writes it down and as vkchurn passes it on.
#ifndef CHURN_MIRROR_CRASH_REPORT_H
#define CHURN_MIRROR_CRASH_REPORT_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// SIGTRAP is how a failed check ends Chromium, GLib, and any engine that breaks into the debugger.
static inline bool is_crash_signal(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
           number == SIGILL || number == SIGTRAP;
}

enum { MAX_CRASH_FRAMES = 24 };

typedef struct {
    char symbol[256]; // empty if it has none
    char place[256];  // a file and a line, or else a library and an offset
} crash_frame;

typedef struct {
    char program[64];
    _Atomic int signal;                   // 0 until it crashes
    _Atomic uint32_t depth;               // 0 if it died in a handler of its own
    crash_frame frames[MAX_CRASH_FRAMES]; // innermost first
} crash_report;

#endif

// The debug information of the program and its libraries.
#ifndef CHURN_LAYER_SYMBOLS_H
#define CHURN_LAYER_SYMBOLS_H

#include <backtrace.h>
#include <stdint.h>

// The symbols of the file that holds this code, or NULL. Any thread may call it, also after a crash.
struct backtrace_state *symbols_at(uintptr_t address);
// Missing symbols are no error here.
void ignore_error(void *context, const char *problem, int code);

#endif

// The names of C++ and Rust functions, as their authors wrote them.
#ifndef CHURN_LAYER_DEMANGLE_H
#define CHURN_LAYER_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char text[2048]; // a longer name has lost some of its middle
    size_t length;
    bool is_rust;
} function_name;

// A symbol that is not mangled is its own name. It uses no malloc, so it may run after a crash.
void demangle(function_name *out, const char *symbol, bool with_parameters);

#endif

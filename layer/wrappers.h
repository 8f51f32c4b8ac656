// A *wrapper* is code that only passes an application's calls on, such as the loader, VMA or wgpu. A name
// that is taken from there would be the same for every resource.
#ifndef CHURN_LAYER_WRAPPERS_H
#define CHURN_LAYER_WRAPPERS_H

#include "demangle.h"

// Each knows the common graphics layers, and what the user has named with --skip-frames.
bool is_wrapper_library(const char *path);
bool is_wrapper_source(const char *path);
bool is_wrapper_function(const function_name *name);

// Such a library starts threads, so a stack that gets there has held only wrappers.
bool ends_the_stack(const char *library_path);

const char *file_name(const char *path);

#endif

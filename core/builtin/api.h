// vkchurn's own allocator.
#ifndef CHURN_BUILTIN_API_H
#define CHURN_BUILTIN_API_H

#include "interface/vkchurn_allocator.h"

extern const vkchurn_allocator churn_builtin_allocator;

#endif

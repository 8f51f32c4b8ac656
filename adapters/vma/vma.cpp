// VMA itself.
#define VMA_IMPLEMENTATION
#include "adapter.h"

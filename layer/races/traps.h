// Sharing SIGSEGV with the program.
#ifndef CHURN_LAYER_RACES_TRAPS_H
#define CHURN_LAYER_RACES_TRAPS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { TRAPPED_READ, TRAPPED_WRITE, TRAPPED_EITHER } trapped_access;

// It runs in the signal's handler, with the lock. If it gives true the instruction is tried again, and
// otherwise the signal goes to whatever handled it before.
typedef bool trap_judge(const void *address, trapped_access access);

// Call it, with the lock, before guarding memory between those addresses. The program may have installed a
// handler of its own since the last call, and the layer's then goes in front of that.
void catch_traps(trap_judge *judge, uintptr_t begin, uintptr_t end);

#endif

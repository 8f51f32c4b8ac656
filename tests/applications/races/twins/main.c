// twins CASE has a race between the CPU and the GPU, and twins CASE fixed has none. Each prints a checksum of
// what it computed, and exits with 0, so only a tool can fail it.
//
// `twins list` prints each case with its outcome. Several cases run in one process, and an outcome or `all`
// stands for its cases. Those about flushes and invalidates have a bug only on non-coherent memory.
#include "twins.h"

int main(int count, char **arguments) {
    const twin *lists[] = {learning_twins, transfer_twins, draw_twins,
                           dispatch_twins, lifetime_twins, cache_twins,
                           process_twins,  invalid_twins,  NULL};
    return run_twins(lists, false, count, arguments);
}

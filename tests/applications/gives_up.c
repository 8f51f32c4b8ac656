// Each of its blocks has another way of ending the program if it is refused. It is also built for Windows,
// where all of these become exit statuses.
#include "gpu.h"

static int recurse(const volatile char *outer) {
    volatile char inner[1024] = {*outer};
    return *inner ? recurse(inner) + *inner : 0;
}

// This is how Microsoft's runtime and Rust abort.
static void fail_fast(void) {
#ifdef _WIN32
    __asm__("int $0x29" : : "c"(7));
#endif
}

int main(void) {
    gpu self = open_gpu(NULL);
    if (!try_block(&self, MIB, 0, NULL)) return 1;
    if (!try_block(&self, MIB, 0, NULL)) abort();
    if (!try_block(&self, MIB, 0, NULL)) fail_fast();
    if (!try_block(&self, MIB, 0, NULL)) return recurse("x");
    return 0;
}

// For the sanitizers: no library is ever unloaded. Its globals would look like leaks, and its frames have no
// names.
#include <dlfcn.h>

int dlclose(void *library) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    (void)library;
    return 0;
}

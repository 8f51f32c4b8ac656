#include "base/text.h"
#include "plugin/api.h"

#include <dlfcn.h>
#include <string.h>

static bool check_functions(const vkchurn_allocator *functions, const char *name, churn_fault *fault) {
    if (!functions) {
        return SET_FAULT(fault, CHURN_INVALID_ARGUMENT,
                         "%s is not an allocator plug-in: it does not define vkchurn_plugin. Include "
                         "vkchurn_allocator.h where you define it, and do not make it static",
                         name);
    }
    if (functions->version < 1 || functions->version > VKCHURN_ALLOCATOR_VERSION) {
        return SET_FAULT(fault, CHURN_INVALID_ARGUMENT,
                         "the plug-in %s has version %u of the interface, and this vkchurn has %d. Set its "
                         "`version` to VKCHURN_ALLOCATOR_VERSION, and build it with this vkchurn's header",
                         name, functions->version, VKCHURN_ALLOCATOR_VERSION);
    }
    const char *missing = !functions->open       ? "open"
                          : !functions->allocate ? "allocate"
                          : !functions->free     ? "free"
                                                 : NULL;
    return !missing || SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "the plug-in %s has no %s()", name, missing);
}

bool churn_plugin_load(const char *path, const char *name, churn_plugin *out, churn_fault *fault) {
    // dlopen() runs the library's constructors, so a crash in there is blamed on the plug-in too.
    churn_current_call = (churn_allocator_call){"dlopen", name, NULL};
    *out = (churn_plugin){.library = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    churn_current_call.function = NULL;
    if (out->library) {
        const vkchurn_allocator *functions = dlsym(out->library, "vkchurn_plugin");
        if (check_functions(functions, name, fault)) {
            memcpy(&out->functions, functions,
                   functions->version == 1 ? offsetof(vkchurn_allocator, totals) : sizeof *functions);
            return true;
        }
    } else {
        (void)SET_FAULT(fault, CHURN_INVALID_ARGUMENT, "cannot load the plug-in: %s", dlerror());
    }
    fault->cause = CHURN_CAUSE_PLUGIN;
    churn_plugin_unload(out);
    return false;
}

void churn_plugin_unload(churn_plugin *plugin) {
    if (plugin->library) dlclose(plugin->library);
    *plugin = (churn_plugin){0};
}

// The rig is a second build of vkchurn.core for tests, in which allocations and Vulkan calls fail on demand.
#ifndef CHURN_TESTS_RIG_H
#define CHURN_TESTS_RIG_H

#include "churn.h"
#include "submit/queue.h"

#include <lua.h>

typedef enum { FAIL_HOST, FAIL_LUA, FAIL_HOST_IN_DRIVER, FAIL_DEVICE_MEMORY, FAIL_LOST } failure;

// module.c: counts a chance of that failure, and says whether it is the one.
bool rig_fails(failure kind, const char *where);

// host.c
extern int64_t rig_host_allocations, rig_host_bytes;
void rig_hook_lua(lua_State *L, bool hooked);

// driver.c
extern int64_t rig_vulkan_objects;
extern churn_gpu *rig_latest_gpu, *rig_lost_gpu;
extern bool rig_pretends;
extern char rig_masked_features[256];

// shadow.c
void rig_shadow_memory(churn_gpu *gpu);
void rig_add_mip_tails(churn_gpu *gpu);

// state.c: hashes of what a refused call must leave alone.
uint64_t rig_hash_memory(churn_device *dev, uint64_t *reserved);
uint64_t rig_hash_clock(const churn_device *dev);
uint64_t rig_hash_objects(churn_device *dev);

// The linker's --wrap gives these names their meaning.
#define REAL(name) __real_##name
#define WRAP(name) __wrap_##name
#define WRAPPED(type, name, ...)                                                                             \
    type REAL(name)(__VA_ARGS__);                                                                            \
    type WRAP(name)(__VA_ARGS__);                                                                            \
    type WRAP(name)(__VA_ARGS__)

#endif

// Commands that table.lua lacks, those of future extensions included. The layer must notice each use of one,
// without knowing its parameters.
#include "commands.h"
#include "recording.h"

// These, and the commands whose names go on from them, touch no buffer, and no image that the render pass has
// not named.
static bool is_harmless(const char *command) {
    static const char *const starts[] = {
        "Set",           "PushConstants",    "NextSubpass",    "EndRender",
        "ClearAttach",   "BeginQuery",       "ResetQueryPool", "BeginDebugUtils",
        "EndDebugUtils", "InsertDebugUtils", "DebugMarker"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(command, starts[i], strlen(starts[i])) == 0) return true;
    return false;
}

// A wrapper passes on more integer and floating-point arguments than any command has. Under the calling
// conventions of x86-64 and AArch64 a function ignores those that it does not take.
typedef uintptr_t word;
#define PARAMETERS                                                                                           \
    VkCommandBuffer handle, word a, word b, word c, word d, word e, word f, word g, word h, word i, word j,  \
        word k, word l, word m, word n, word o, double s, double t, double u, double v
#define ARGUMENTS handle, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, s, t, u, v
typedef word any_command(PARAMETERS);

static any_command *note_use(VkCommandBuffer handle, size_t slot, stack_frame caller) {
    const struct unknown_command *command = &device_of(handle)->unknown_commands[slot];
    recording *r = begin_command(handle, command->name, caller);
    if (r) add_access(r, (step){.kind = STEP_UNKNOWN});
    return (any_command *)command->next;
}

// Each wrapper is named after its slot, in octal.
#define DEFINE_WRAPPER(slot)                                                                                 \
    static word wrapper_##slot(PARAMETERS) {                                                                 \
        return note_use(handle, slot, CALLER)(ARGUMENTS);                                                    \
    }
#define LIST_WRAPPER(slot) wrapper_##slot,
#define TIMES_8(X, start)                                                                                    \
    X(start##0) X(start##1) X(start##2) X(start##3) X(start##4) X(start##5) X(start##6) X(start##7)
#define TIMES_64(X, start)                                                                                   \
    TIMES_8(X, start##0)                                                                                     \
    TIMES_8(X, start##1)                                                                                     \
    TIMES_8(X, start##2)                                                                                     \
    TIMES_8(X, start##3) TIMES_8(X, start##4) TIMES_8(X, start##5) TIMES_8(X, start##6) TIMES_8(X, start##7)

TIMES_64(DEFINE_WRAPPER, 00)
TIMES_64(DEFINE_WRAPPER, 01)

static any_command *const wrappers[MAX_UNKNOWN_COMMANDS] = {TIMES_64(LIST_WRAPPER, 00)
                                                                TIMES_64(LIST_WRAPPER, 01)};

PFN_vkVoidFunction wrap_if_unknown(device_record *device, const char *name, PFN_vkVoidFunction next) {
    static const char prefix[] = "vkCmd";
    if (strncmp(name, prefix, sizeof prefix - 1) != 0 || is_harmless(name + sizeof prefix - 1)) return next;
    layer_lock();
    size_t slot = 0;
    struct unknown_command *slots = device->unknown_commands;
    while (slot < MAX_UNKNOWN_COMMANDS && slots[slot].next && slots[slot].next != next)
        slot++;
    if (slot == MAX_UNKNOWN_COMMANDS) {
        device->has_unseen_commands = true;
    } else if (!slots[slot].next) {
        slots[slot].next = next;
        snprintf(slots[slot].name, sizeof slots[slot].name, "%s", name);
    }
    layer_unlock();
    return slot < MAX_UNKNOWN_COMMANDS ? (PFN_vkVoidFunction)wrappers[slot] : next;
}

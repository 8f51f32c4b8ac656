// Raising faults. Every layer's context has a member `sink`, which these macros write to.
#ifndef CHURN_BASE_FAULT_H
#define CHURN_BASE_FAULT_H

#include "base/array.h"
#include "base/text.h"

struct churn_fault_sink {
    churn_fault fault;
    churn_site site; // of the call in progress
    uint32_t frame;
    ARRAY(char *) sources; // a site's `file` is its index plus one
};

// How messages and reports name an object. It outlives the object for a while, so that a use after release
// can be explained.
typedef struct {
    char *name;      // or NULL
    churn_site site; // where it was made
    churn_kind kind;
} object_label;

// These evaluate to false, so that `return FAIL(...)` both reports and fails.
#define FAIL(context, ...)                                                                                   \
    (churn_set_fault(&(context)->sink->fault, __VA_ARGS__), churn_blame_call((context)->sink), false)
// The same, and it names the labelled object as the fault's `resource`.
#define FAIL_ON(context, label, ...)                                                                         \
    ((void)FAIL(context, __VA_ARGS__), churn_blame((context)->sink, label), false)
#define NO_MEMORY(context) (churn_no_memory((context)->sink), false)

// The same as FAIL, with the fault's `cause`.
#define FAIL_BECAUSE(context, code, why, ...)                                                                \
    ((void)FAIL(context, code, __VA_ARGS__), (context)->sink->fault.cause = (why), false)

// Appends to the message of the fault that was just raised.
#define ADD_TO_FAULT(context, ...) churn_add_to_fault(&(context)->sink->fault, __VA_ARGS__)

// Text for a message: `buffer "camera"` or `the buffer made at file.lua:12`, and `file.lua:12`.
#define NAME_OF(context, label) (churn_label((context)->sink, label).text)
#define WHERE(context, site) (churn_where((context)->sink, site).text)

void churn_blame_call(churn_fault_sink *sink);
void churn_blame(churn_fault_sink *sink, const object_label *culprit);
void churn_no_memory(churn_fault_sink *sink);
phrase churn_label(const churn_fault_sink *sink, const object_label *label);
phrase churn_where(const churn_fault_sink *sink, churn_site site);
void churn_fault_sink_free(churn_fault_sink *sink);

// For the checks of invariants: returns false from the caller, with a fault, unless the condition holds.
#define REQUIRE_INVARIANT(context, condition)                                                                \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return FAIL(context, CHURN_CORRUPTED, "a bug in vkchurn: not true that %s", #condition);         \
    } while (0)

#endif

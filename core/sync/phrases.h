// The phrases that the messages of hazards are made of.
#ifndef CHURN_SYNC_PHRASES_H
#define CHURN_SYNC_PHRASES_H

#include "sync/rules.h"

// Where faults are written, and how they name what a history knows only by number.
typedef struct {
    churn_fault_sink *sink;
    const char *const *queue_names;
    // The label of a resource in an aliasing heap, or NULL if that has ended long ago.
    const object_label *(*label_of)(const void *context, churn_handle resource);
    const void *context;
} hazard_reporter;

// These complete the fault that was just raised with its resource and its two accesses. The later one is a
// command's, or else what the CPU is doing in the current call.
void churn_set_accesses(const hazard_reporter *reporter, const object_label *subject,
                        const access_record *earlier, const access_record *later);
void churn_set_host_accesses(const hazard_reporter *reporter, const object_label *subject,
                             const access_record *earlier, const char *action);

// `shader_read on compute (frame 3, game.lua:12)`.
phrase churn_access_phrase(const hazard_reporter *reporter, const access_record *access);
phrase churn_host_action_phrase(const hazard_reporter *reporter, const char *action);
// The conflict's earlier access, with the resource that it went through if that is another.
phrase churn_earlier_phrase(const hazard_reporter *reporter, const conflict *found);
// `buffer "mesh", bytes 0 to 15`, or a texture's mip and layer.
phrase churn_part_phrase(const hazard_reporter *reporter, const history *res, byte_range bytes);

// The variable that a script probably keeps the resource in.
const char *churn_variable_of(const history *res);
// `dev.graphics:wait(3)`.
phrase churn_wait_in_lua(churn_queue queue, uint64_t value);
// As a barrier's `from` or `to`.
phrase churn_accesses_in_lua(uint32_t accesses);
// `from_stages = ...`, or nothing if the scope's accesses imply its stages.
phrase churn_from_stages_in_lua(churn_scope from, churn_queue queue);
// A barrier's arguments from `from` on. Each of the options may be empty.
phrase churn_barrier_arguments(churn_scope from, churn_queue queue, uint32_t to, const char *options);

// The GPU and the CPU can both cause these faults. `later` is the phrase for the refused access.
void churn_fail_inactive(const hazard_reporter *reporter, const history *res, const conflict *found,
                         const char *later);
// For CHURN_UNDEFINED_CONTENTS, CHURN_WRONG_OWNER where the contents are lost, CHURN_MISSING_FLUSH and
// CHURN_MISSING_INVALIDATE.
void churn_fail_contents(const hazard_reporter *reporter, churn_code code, const history *res,
                         byte_range bytes, const access_record *earlier, const char *later);

#endif

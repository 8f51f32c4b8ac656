// The phrases that the messages of hazards are made of.
#ifndef CHURN_RESOURCE_HAZARD_TEXT_H
#define CHURN_RESOURCE_HAZARD_TEXT_H

#include "resource/resource.h"
#include "sync/rules.h"

churn_fault_access churn_describe_access(const access_record *access);
churn_fault_access churn_describe_host_action(const churn_resources *resources, const char *action);
// Completes the fault that was just raised with its resource and its two accesses.
void churn_set_accesses(churn_resources *resources, const object *subject, const access_record *earlier,
                        churn_fault_access later);

// `shader_read on compute (frame 3, game.lua:12)`.
phrase churn_access_phrase(const churn_resources *resources, const access_record *access);
phrase churn_host_action_phrase(const churn_resources *resources, const char *action);
// The conflict's earlier access, with the resource that it went through if that is another.
phrase churn_earlier_phrase(const churn_resources *resources, const conflict *found);
// `buffer "mesh", bytes 0 to 15`, or a texture's mip and layer.
phrase churn_part_phrase(const churn_resources *resources, const resource *res, byte_range bytes);

// The variable that a script probably keeps the resource in.
const char *churn_variable_of(const resource *res);
// As a barrier's `from` or `to`.
phrase churn_accesses_in_lua(uint32_t accesses);
// `from_stages = ...`, or nothing if the scope's accesses imply its stages.
phrase churn_from_stages_in_lua(churn_scope from, churn_queue queue);
// A barrier's arguments from `from` on. Each of the options may be empty.
phrase churn_barrier_arguments(churn_scope from, churn_queue queue, uint32_t to, const char *options);

// The GPU and the CPU can both cause these faults. `later` is the phrase for the refused access.
void churn_fail_inactive(churn_resources *resources, const resource *res, const conflict *found,
                         const char *later);
// For CHURN_UNDEFINED_CONTENTS, CHURN_WRONG_OWNER where the contents are lost, CHURN_MISSING_FLUSH and
// CHURN_MISSING_INVALIDATE.
void churn_fail_contents(churn_resources *resources, churn_code code, const resource *res, byte_range bytes,
                         const access_record *earlier, const char *later);

#endif

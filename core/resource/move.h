// What a move changes in the object that moves.
#ifndef CHURN_RESOURCE_MOVE_H
#define CHURN_RESOURCE_MOVE_H

#include "resource/resource.h"

// From here until churn_end_keeping(), the object is not freed, even if it is released.
void churn_keep_for_move(object *subject);
// The object's place is `to` from now on, which is memory for that purpose. A resource swaps its Vulkan
// object with `other`, which `copy` writes.
void churn_switch_place(churn_resources *resources, object *subject, ledger_range *to,
                        vkchurn_purpose purpose, vk_resource *other, const access_record *copy);
// Call when the move has ended or was called off. It frees the object if that has ended meanwhile.
void churn_end_keeping(churn_resources *resources, object *subject);

#endif

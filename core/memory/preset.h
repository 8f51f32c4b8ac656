// Blocks and offsets that the script dictates, to rebuild an application's layout.
#ifndef CHURN_MEMORY_PRESET_H
#define CHURN_MEMORY_PRESET_H

#include "memory/place.h"

// Faults and gives NULL unless the id is a live block from churn_add_block().
pool *churn_find_preset(churn_device *dev, uint32_t id, space_block *slot);
// The offset and size are kept exactly: they are not rounded to atoms or pages.
bool churn_place_in_preset(churn_device *dev, const object *owner, const churn_place_desc *desc,
                           const memory_needs *needs, spot *out);

#endif

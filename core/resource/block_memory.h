// The real memory under the ledger's blocks.
//
// Under a profile, a block gets real memory when the first resource is bound in it. Allocators know only the
// profile's memory types, so a resource that the block's real memory does not suit gets a second allocation
// of the block's size, in a real type that does, and lies at its own offset in that.
#ifndef CHURN_RESOURCE_BLOCK_MEMORY_H
#define CHURN_RESOURCE_BLOCK_MEMORY_H

#include "gpu/real_memory.h"
#include "resource/resources.h"

block_driver churn_block_driver(churn_resources *resources);
// The block's real memory for a resource with that purpose and memoryTypeBits, mapped if the purpose asks for
// it. Faults and gives NULL on failure.
const real_memory *churn_block_memory(churn_resources *resources, ledger_block *block,
                                      vkchurn_purpose purpose, uint32_t real_types);

#endif

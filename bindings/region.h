// Regions, which the methods of several types take.
#ifndef CHURN_BINDINGS_REGION_H
#define CHURN_BINDINGS_REGION_H

#include "options.h"

// The keys of a box of texels in one subresource, read into a churn_region.
extern const field churn_lua_texture_region_fields[];
void churn_lua_read_region(const call *c, int index, unsigned resource_type, churn_region *out);
// Nil covers the whole resource. A texture's region is one subresource, unless it has `mips` or `layers`.
void churn_lua_read_range(const call *c, int index, unsigned resource_type, churn_region *out);
// The same for the `region` of a barrier's or a use's options.
void churn_lua_read_subresources(const call *c, int options, unsigned resource_type, churn_region *out);

#endif

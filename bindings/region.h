// Regions and barriers, which the methods of several types take.
#ifndef CHURN_BINDINGS_REGION_H
#define CHURN_BINDINGS_REGION_H

#include "options.h"

// The keys of a box of texels in one subresource, read into a churn_region.
extern const field churn_lua_texture_region_fields[];
void churn_lua_read_region(const call *c, int index, unsigned resource_type, churn_region *out);
// Reads the arguments `from, to, options`, starting at that index.
churn_barrier_desc churn_lua_read_barrier(const call *c, int index, unsigned resource_type);

#endif

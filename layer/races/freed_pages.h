// Whether pending work can still reach a block through a sparse resource. It needs the lock.
#ifndef CHURN_LAYER_RACES_FREED_PAGES_H
#define CHURN_LAYER_RACES_FREED_PAGES_H

#include "timeline.h"

// A pending bind to the block, or pending work that is certain to use pages in it. `*user` is that work.
const work_access *find_use_of_pages(const timeline *line, const block_record *block, const work **user);

#endif

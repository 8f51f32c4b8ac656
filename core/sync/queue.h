// How the host comes to know that work is done.
#ifndef CHURN_SYNC_QUEUE_H
#define CHURN_SYNC_QUEUE_H

#include "sync/clock.h"

// Takes back what finished lists hold, even on a queue that the script never looks at. The host learns
// nothing.
bool churn_recycle_finished(churn_device *dev);
// What the host would know if it waited for that value.
moment churn_known_after(const churn_device *dev, churn_queue queue, uint64_t value);
// Takes as known what has really been waited for, and frees what was retired behind it.
void churn_learn(churn_device *dev, const moment *waited, bool deliver);
bool churn_wait_and_learn(churn_device *dev, const moment *until, bool deliver);

#endif

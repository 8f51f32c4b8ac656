// Messages that come from no channel: those that a capture is turned into, and those of a replay.
#ifndef CHURN_MIRROR_TELL_H
#define CHURN_MIRROR_TELL_H

#include "mirror/api.h"
#include "mirror/protocol.h"

// All such messages count as coming from one process. The text may be NULL, and is cut if it is too long.
churn_news churn_mirror_tell(churn_mirror *mirror, const message *told, const char *text);
// Does at once what waits for a later message: it decides on containers, and frees abandoned blocks.
bool churn_mirror_settle(churn_mirror *mirror);

#endif

// The layer's end of mirror/protocol.h, and the one lock that guards all of the layer's state.
#ifndef CHURN_LAYER_LINK_H
#define CHURN_LAYER_LINK_H

#include "mirror/protocol.h"

void layer_lock(void);
// For a signal's handler. False if the thread that it has interrupted holds the lock.
bool layer_lock_unless_held(void);
// False if the lock stays taken for a second, as when a signal's handler has interrupted its holder.
bool layer_try_lock(void);
void layer_unlock(void);

// Connects unless the process is connected. False, after a message, if no vkchurn listens. It takes the lock
// itself.
bool link_connect(void);
// These three hold from the first connection on.
const vkchurn_profile *link_profile(void);
bool link_submits_are_frames(void);
const driver_settings *link_driver(void);

// The rest need the lock. If vkchurn is out of reach, they end the process, as nothing would check it.

// The text may be NULL, and is cut to MAX_MESSAGE_TEXT.
void link_post(message sent, const char *text);
// Posts a message that is only a type. It takes the lock itself.
void link_tell(message_type type);
// Posts, and waits for the reply. The lock stays held, so the other threads stop at their next call about
// memory.
reply link_ask(message sent, const char *text);
// Waits if the script wants the application held there.
void link_end_frame(void);
// The frame that the process is in, counted from 1.
uint64_t link_frame(void);
// These two lie in the shared page.
race_report *link_race(void);
race_totals *link_totals(void);
// A forked process has a connection of its own, which has heard nothing yet. This is 0 until it is made, and
// differs from its parent's.
uint32_t link_generation(void);

#endif

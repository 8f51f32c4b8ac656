// Catching the CPU in the act, by guards on the pages that it may not touch.
//
// A page is unreadable only if the program may read none of its resources' bytes there: pending work is
// certain to write them, or they are stale. It is unwritable if it lies in a long range that pending work is
// certain to read.
#ifndef CHURN_LAYER_RACES_GUARDS_H
#define CHURN_LAYER_RACES_GUARDS_H

// Brings all outdated guards up to date. Call it before releasing the lock.
void update_guards(void);

#endif

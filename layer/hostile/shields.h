// Being late for some resources only, so that a search can tell which of them matters. One submission may use
// thousands, and it runs as a whole. So the layer swaps the bytes of mapped resources around the run:
//
// - With PACE_LATE, a resource that is not chosen is *shielded*. While the work runs, it holds what it held
// at
//   the submit.
// - With PACE_LATE_WRITES the work runs at once, and what it wrote to a chosen resource is hidden until the
//   program could tell.
//
// All of this needs the lock.
#ifndef CHURN_LAYER_HOSTILE_SHIELDS_H
#define CHURN_LAYER_HOSTILE_SHIELDS_H

#include "../races/work.h"

// What held work may do to one resource.
typedef struct {
    resource_record *resource;
    const footprint *place; // NULL unless the program can map it
    bool may_read, may_write;
    // Each is a copy of the resource, or the XOR of two copies, or NULL. An XOR swaps one content for the
    // other, and swaps them back the next time.
    char *at_submit, *written;
} held_use;

typedef struct {
    submission_id id;
    ARRAY(held_use) uses;
} held_uses;

// Call it when the work is submitted.
held_uses list_uses(const work *pending);
void free_uses(held_uses *list);

// These three come around the run, in this order. `pass_on` is for each work that is still held.
void before_run(held_uses *list);
void after_run(held_uses *list);
void pass_on(const held_uses *ran, held_uses *later);
void end_run(held_uses *list);

// Hides what the work wrote, or shows it again.
void swap_written(const held_uses *list);

#endif

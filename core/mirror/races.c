// Puts the layer's report of a race into words. Each message says what happened, what the GPU does with the
// bytes, what the program had waited for instead, and the fix.
#include "base/math.h"
#include "mirror/mirror.h"
#include "mirror/stacks.h"

churn_names churn_race_names = {
    [RACE_CPU_WROTE] = "cpu_wrote",
    [RACE_CPU_READ] = "cpu_read",
    [RACE_DESTROYED] = "destroyed",
    [RACE_FREED] = "freed",
    [RACE_UNFLUSHED] = "unflushed",
    [RACE_NEVER_FLUSHED] = "never_flushed",
    [RACE_NOT_INVALIDATED] = "not_invalidated",
    [RACE_PAST_END] = "past_end",
    [RACE_WHERE_IT_WAS] = "where_it_was",
    NULL,
};

// ---- Phrases ----

// ` in draw at game.cpp:12`, or nothing if the site is not known.
static phrase in_site(const char *label) {
    return label ? churn_phrase(" in %.200s", label) : (phrase){""};
}

// Without debug information, a site's label is a function or only a usage, and serves as a name.
static phrase resource_phrase(const churn_finding *found) {
    const char *kind = found->race->resource.is_image ? "image" : "buffer", *site = found->made_at.label;
    if (!found->made_at.place.file) {
        const char *name = found->name ? found->name : site;
        return name ? churn_phrase("%s \"%s\"", kind, churn_shortened(name, LONGEST_NAME).text)
                    : churn_phrase("an unnamed %s", kind);
    }
    // One helper often makes all of a program's buffers, and then only the size tells them apart.
    phrase size = churn_size_phrase(found->race->resource.size);
    return found->name ? churn_phrase("%s \"%s\" (made%s)", kind,
                                      churn_shortened(found->name, LONGEST_NAME).text, in_site(site).text)
                       : churn_phrase("the %s %s made%s", size.text, kind, in_site(site).text);
}

static phrase bytes_phrase(const race_report *race) {
    if (race->size <= 1) return churn_phrase("byte %" PRIu64, race->offset);
    return churn_phrase("bytes %" PRIu64 " to %" PRIu64, race->offset, race->offset + race->size - 1);
}

// `bytes 0 to 255 of buffer "ring"`.
static phrase part_phrase(const churn_finding *found) {
    return churn_phrase("%s of %s", bytes_phrase(found->race).text, resource_phrase(found).text);
}

// A program that has presented nothing is always in frame 1, which would tell its reader nothing.
static phrase submission_phrase(const race_report *race, submission_id id) {
    if (race->frame <= 1 && id.frame <= 1) return churn_phrase("submission %" PRIu64, id.number);
    return churn_phrase("submission %" PRIu64 " (frame %" PRIu64 ")", id.number, id.frame);
}

// The two sides of a race. They are frames if those differ, and else the program and a submission.
typedef struct {
    phrase cpu, gpu;
} sides;

static sides sides_of(const race_report *race, uint64_t cpu_frame) {
    if (cpu_frame > race->work.frame)
        return (sides){churn_phrase("frame %" PRIu64, cpu_frame),
                       churn_phrase("frame %" PRIu64, race->work.frame)};
    return (sides){{"the program"}, churn_phrase("submission %" PRIu64, race->work.number)};
}

// ---- Sentences ----

static void add_command(churn_mirror *mirror, const churn_finding *found) {
    const race_report *race = found->race;
    if (!*race->command.name) return;
    ADD_TO_FAULT(mirror, " The command is %s%s%s, in %s.", race->command.name,
                 found->command_at.label ? ", recorded" : "", in_site(found->command_at.label).text,
                 submission_phrase(race, race->work).text);
}

static void add_what_was_known(churn_mirror *mirror, const churn_finding *found) {
    const race_report *race = found->race;
    if (!race->known.number) {
        ADD_TO_FAULT(mirror, " The program had waited for nothing on that queue.");
        return;
    }
    ADD_TO_FAULT(mirror, " On that queue, the program had waited only for %s",
                 submission_phrase(race, race->known).text);
    if (*race->learned_by.name)
        ADD_TO_FAULT(mirror, ", with %s%s", race->learned_by.name, in_site(found->learned_at.label).text);
    ADD_TO_FAULT(mirror, ".");
}

// The caller ends the last sentence.
static void add_missing_wait(churn_mirror *mirror, const churn_finding *found, const sides *named) {
    add_command(mirror, found);
    add_what_was_known(mirror, found);
    ADD_TO_FAULT(mirror, " Wait for %s before", named->gpu.text);
}

// ---- Messages ----

static void explain_write(churn_mirror *mirror, const churn_finding *found) {
    const race_report *race = found->race;
    // A write without a stack was found by a later comparison, so its own frame is not known.
    uint64_t frame = race->rewritten_for.number ? race->rewritten_for.frame : race->depth ? race->frame : 0;
    sides named = sides_of(race, frame);
    (void)FAIL(mirror, CHURN_HOST_HAZARD, "%s %s %s, which %s still %s", named.cpu.text,
               race->command_writes ? "wrote" : "rewrote", part_phrase(found).text, named.gpu.text,
               race->command_writes ? "writes" : "reads");
    bool lacks_slots = race->rewritten_for.number && race->slots && race->slots < race->in_flight;
    if (lacks_slots) {
        phrase slots = race->slots == 1 ? (phrase){"there is one copy"}
                                        : churn_phrase("the ring has %" PRIu64 " slots", race->slots);
        ADD_TO_FAULT(mirror, ": %s for %" PRIu64 " %s in flight", slots.text, race->in_flight,
                     frame > race->work.frame ? "frames" : "submissions");
    }
    ADD_TO_FAULT(mirror, ".");
    if (race->rewritten_for.number)
        ADD_TO_FAULT(mirror, " The new bytes are for submission %" PRIu64 ".", race->rewritten_for.number);
    if (found->neighbour) {
        ADD_TO_FAULT(
            mirror,
            " Another resource, \"%.80s\", is bound to the same bytes: was the memory reused too early?",
            found->neighbour);
    }
    add_missing_wait(mirror, found, &named);
    ADD_TO_FAULT(mirror, " the write, or ");
    if (lacks_slots) {
        ADD_TO_FAULT(mirror, "use a ring of %" PRIu64 " slots", race->in_flight);
    } else {
        ADD_TO_FAULT(mirror, "write to bytes that no pending work uses");
    }
}

static void explain_read(churn_mirror *mirror, const churn_finding *found) {
    sides named = sides_of(found->race, found->race->frame);
    (void)FAIL(mirror, CHURN_HOST_HAZARD, "%s read %s, which %s still writes.", named.cpu.text,
               part_phrase(found).text, named.gpu.text);
    add_missing_wait(mirror, found, &named);
    ADD_TO_FAULT(mirror, " the read");
}

static void explain_in_use(churn_mirror *mirror, const churn_finding *found) {
    bool is_freed = found->race->kind == RACE_FREED;
    sides named = sides_of(found->race, found->race->frame);
    (void)FAIL(mirror, CHURN_IN_USE, "%s %s %s, which %s still uses.", named.cpu.text,
               is_freed ? "freed the memory of" : "destroyed", resource_phrase(found).text, named.gpu.text);
    add_missing_wait(mirror, found, &named);
    ADD_TO_FAULT(mirror, " %s it, or put that off until its fence has signalled",
                 is_freed ? "freeing" : "destroying");
    if (is_freed && !found->race->resource.block)
        ADD_TO_FAULT(mirror,
                     ". To go on using a sparse resource, unbind those pages first, and have later work "
                     "wait for the unbind's semaphore");
}

static void explain_missing_flush(churn_mirror *mirror, const churn_finding *found) {
    const race_report *race = found->race;
    bool is_certain = race->kind == RACE_UNFLUSHED;
    (void)FAIL(mirror, CHURN_MISSING_FLUSH, "%s %s %s, which the program wrote and %s.",
               submission_phrase(race, race->work).text, is_certain ? "reads" : "could read",
               part_phrase(found).text, is_certain ? "had not flushed" : "never flushed");
    add_command(mirror, found);
    ADD_TO_FAULT(mirror, " The memory is not host-coherent, so the GPU may see older bytes. Call "
                         "vkFlushMappedMemoryRanges after the write and before the submit");
}

static void explain_missing_invalidate(churn_mirror *mirror, const churn_finding *found) {
    sides named = sides_of(found->race, found->race->frame);
    (void)FAIL(mirror, CHURN_MISSING_INVALIDATE, "%s read %s, which %s wrote, with no invalidate between.",
               named.cpu.text, part_phrase(found).text, named.gpu.text);
    add_command(mirror, found);
    ADD_TO_FAULT(mirror,
                 " The memory is not host-coherent, so the CPU may see older bytes. Call "
                 "vkInvalidateMappedMemoryRanges after the wait for %s and before the read",
                 named.gpu.text);
}

static void explain_past_end(churn_mirror *mirror, const churn_finding *found) {
    (void)FAIL(mirror, CHURN_STRAY_WRITE,
               "the program wrote past the end of %s: its size is %" PRIu64 ", and the write changed %s. No "
               "resource lies there now, but with another placement one would be overwritten. Check the size "
               "and the offset of the write",
               resource_phrase(found).text, found->race->resource.size, bytes_phrase(found->race).text);
}

static void explain_where_it_was(churn_mirror *mirror, const churn_finding *found) {
    (void)FAIL(
        mirror, CHURN_STRAY_WRITE,
        "the program wrote %s after destroying it. No resource lies there now, but the next to do so "
        "would be overwritten. Look for a mapped pointer that was kept past a destroy or a defragmentation",
        part_phrase(found).text);
}

static void (*const explanations[])(churn_mirror *, const churn_finding *) = {
    [RACE_CPU_WROTE] = explain_write,
    [RACE_CPU_READ] = explain_read,
    [RACE_DESTROYED] = explain_in_use,
    [RACE_FREED] = explain_in_use,
    [RACE_UNFLUSHED] = explain_missing_flush,
    [RACE_NEVER_FLUSHED] = explain_missing_flush,
    [RACE_NOT_INVALIDATED] = explain_missing_invalidate,
    [RACE_PAST_END] = explain_past_end,
    [RACE_WHERE_IT_WAS] = explain_where_it_was,
};

// A write to memory that was reused too early goes through the new resource, but the report names the old
// one.
static const char *name_of_alias(const mirrored_process *process, const churn_finding *found) {
    const raced_resource *raced = &found->race->resource;
    const mirrored_block *block = churn_find_mirrored_block(process, raced->block);
    uint64_t first = raced->block_offset + found->race->offset;
    if (!block || first >= block->block->size) return NULL;
    // The two may be alike in all that the report says, so only one such is taken for the resource itself.
    bool has_passed_itself = false;
    FOR_EACH_RANGE_NODE(node, &block->block->ranges, first, first + 1) {
        const mirrored_name *name = &resource_of(node)->name;
        bool is_alike = node->offset == raced->block_offset && name->site_label == found->made_at.label &&
                        strncmp(name->given ? name->given : "", raced->name, sizeof raced->name - 1) == 0;
        if (!is_alike || has_passed_itself) return name->shown.name;
        has_passed_itself = true;
    }
    return NULL;
}

churn_news churn_mirror_race(churn_mirror *mirror, const mirrored_process *process,
                             const race_report *shared) {
    race_report *race = &mirror->race;
    *race = *shared;
    if ((size_t)race->kind >= COUNT_OF(explanations)) {
        churn_mirror_fail_overwritten(mirror);
        return CHURN_HEARD_FAULT;
    }
    END_TEXT(race->resource.name);
    END_TEXT(race->command.name);
    END_TEXT(race->learned_by.name);
    // Any byte but 0 and 1 in a bool would be undefined behaviour.
    race->resource.is_image = *(const char *)&race->resource.is_image != 0;
    race->command_writes = *(const char *)&race->command_writes != 0;
    race->depth = churn_clean_stack(race->stack, race->depth);

    churn_finding *found = &mirror->finding;
    *found = (churn_finding){.race = race,
                             .name = *race->resource.name ? race->resource.name : NULL,
                             .made_at = churn_call_site(process, race->resource.site),
                             .command_at = churn_call_site(process, race->command.site),
                             .learned_at = churn_call_site(process, race->learned_by.site)};
    race->event_count = (uint32_t)min_u64(race->event_count, MAX_RACE_EVENTS);
    for (uint32_t i = 0; i < race->event_count; i++) {
        END_TEXT(race->events[i].wait.name);
        found->waited_at[i] = churn_call_site(process, race->events[i].wait.site);
    }
    if (race->kind == RACE_CPU_WROTE) found->neighbour = name_of_alias(process, found);
    explanations[race->kind](mirror, found);
    const char *culprit = found->name ? found->name : found->made_at.label;
    if (culprit) snprintf(mirror->sink->fault.resource, sizeof mirror->sink->fault.resource, "%s", culprit);
    return CHURN_HEARD_FINDING;
}

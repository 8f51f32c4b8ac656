#include "shields.h"

#include "chosen.h"

// Gives the resource's bytes, or NULL if the program has not mapped them.
static char *bytes_of(const held_use *use) {
    block_record *block = use->place ? use->place->block : NULL;
    return is_watched(block) ? poke(&block->watch.view) + use->resource->planes[0].offset : NULL;
}

static char *copy_resource(const held_use *use) {
    const char *bytes = bytes_of(use);
    return bytes ? memcpy(need_zeroed(use->resource->size), bytes, use->resource->size) : NULL;
}

// It stores only what changes, as another thread of the program may be writing beside that.
static void xor_into(char *target, const char *source, uint64_t size) {
    for (uint64_t i = 0; target && source && i < size; i++)
        if (source[i]) target[i] ^= source[i];
}

// Turns a copy into its XOR with the resource as it is now, or into NULL if the two are the same.
static void keep_change(const held_use *use, char **copy) {
    const char *bytes = *copy ? bytes_of(use) : NULL;
    if (bytes && memcmp(*copy, bytes, use->resource->size) != 0) {
        xor_into(*copy, bytes, use->resource->size);
    } else {
        free(*copy);
        *copy = NULL;
    }
}

held_uses list_uses(const work *pending) {
    held_uses list = {.id = pending->id};
    FOR_EACH(const work_access, access, pending->accesses) {
        resource_record *resource = access->resource;
        if (!resource) continue;
        size_t *place = &resource->hostile.place_in_list;
        if (*place >= list.uses.count || list.uses.items[*place].resource != resource) {
            *place = list.uses.count;
            append(&list.uses, (held_use){.resource = resource, .place = access->footprint});
            resource->hostile.held_uses++;
        }
        held_use *use = &list.uses.items[*place];
        use->may_write |= access->step.writes;
        use->may_read |= !access->step.writes && access->step.size;
    }
    // Until work has begun, the program may write what it is to read.
    if (!link_driver()->is_searching || !is_late() || !pending->has_begun) return list;
    FOR_EACH(held_use, use, list.uses) {
        if (use->may_read) use->at_submit = copy_resource(use);
    }
    return list;
}

void free_uses(held_uses *list) {
    FOR_EACH(held_use, use, list->uses) {
        use->resource->hostile.held_uses--;
        free(use->at_submit);
        free(use->written);
    }
    array_free(&list->uses);
}

void before_run(held_uses *list) {
    if (!link_driver()->is_searching || link_driver()->pace < PACE_LATE) return;
    FOR_EACH(held_use, use, list->uses) {
        keep_change(use, &use->at_submit);
        if (use->at_submit && is_chosen(use->resource, list->id.number)) {
            // Bytes that it has given up were reported as it ended.
            if (use->resource->planes[0].block) expose(use->resource, EXPOSED_TO_LATE_READ, list->id);
            free(use->at_submit);
            use->at_submit = NULL;
        }
        if (use->at_submit) xor_into(bytes_of(use), use->at_submit, use->resource->size);
    }
    FOR_EACH(held_use, use, list->uses) {
        if (use->may_write && (is_late() || is_chosen(use->resource, list->id.number)))
            use->written = copy_resource(use);
    }
}

void after_run(held_uses *list) {
    FOR_EACH(held_use, use, list->uses) {
        keep_change(use, &use->written);
        if (use->written && !is_late()) expose(use->resource, EXPOSED_TO_LATE_WRITE, list->id);
    }
}

// On a prompt driver, later work would have found these writes there at its submit.
void pass_on(const held_uses *ran, held_uses *later) {
    for (size_t i = 0; i < ran->uses.count; i++)
        ran->uses.items[i].resource->hostile.place_in_list = i;
    FOR_EACH(held_use, use, later->uses) {
        size_t place = use->resource->hostile.place_in_list;
        if (place < ran->uses.count && ran->uses.items[place].resource == use->resource)
            xor_into(use->at_submit, ran->uses.items[place].written, use->resource->size);
    }
}

void end_run(held_uses *list) {
    FOR_EACH(const held_use, use, list->uses) {
        if (use->at_submit) xor_into(bytes_of(use), use->at_submit, use->resource->size);
    }
}

void swap_written(const held_uses *list) {
    FOR_EACH(const held_use, use, list->uses) {
        if (use->written) xor_into(bytes_of(use), use->written, use->resource->size);
    }
}

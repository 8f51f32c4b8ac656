#include "barrier.h"

#include "fault.h"
#include "region.h"

typedef struct {
    churn_barrier_desc desc;
    bool releases, acquires;
} barrier_options;

static void read_stages(const reader *from, const field *spec, void *out) {
    churn_lua_read_flags(from, &(field){.key = spec->key, .names = churn_stage_names, .mask = UINT32_MAX},
                         out);
    if (!*(uint32_t *)out)
        churn_lua_fail(from->L, CHURN_INVALID_ARGUMENT,
                       "%s: expected at least one stage; leave it out for the default", spec->key);
}

static const field stage_fields[] = {
    {.key = "from_stages", .read = read_stages, .offset = offsetof(barrier_options, desc.from.stages)},
    {.key = "to_stages", .read = read_stages, .offset = offsetof(barrier_options, desc.to.stages)},
    {0},
};

static const field alias_fields[] = {
    FIELD(barrier_options, "layout", desc.layout, name, .names = churn_layout_names,
          .given = offsetof(barrier_options, desc.layout_given)),
    {.more = stage_fields},
};

static const field resource_fields[] = {
    {.key = "region", .read = churn_lua_read_by_caller},
    FIELD(barrier_options, "release_to", desc.other_queue, queue,
          .given = offsetof(barrier_options, releases)),
    FIELD(barrier_options, "acquire_from", desc.other_queue, queue,
          .given = offsetof(barrier_options, acquires)),
    {.more = alias_fields},
};

static uint32_t read_accesses(const call *c, int index, const char *what) {
    // The core has no bit for "none", so here the other names are one bit higher.
    enum { MAX_ACCESSES = 31 };
    const char *names[MAX_ACCESSES + 1] = {"none"};
    for (int i = 0; churn_access_names[i]; i++)
        names[i + 1] = churn_access_names[i];
    uint32_t accesses;
    lua_pushvalue(c->L, index);
    churn_lua_read_flags(&(reader){c->L, NULL}, &(field){.key = what, .names = names, .mask = UINT32_MAX},
                         &accesses);
    lua_pop(c->L, 1);
    return accesses >> 1;
}

static barrier_options read_barrier(const call *c, int index, const field *fields) {
    barrier_options options = {.desc.from.accesses = read_accesses(c, index, "from")};
    options.desc.to.accesses = read_accesses(c, index + 1, "to");
    read_options(c, index + 2, "a barrier's options", fields, &options);
    return options;
}

churn_barrier_desc churn_lua_read_barrier(const call *c, int index, unsigned resource_type) {
    barrier_options options = read_barrier(c, index, resource_fields);
    if (options.releases && options.acquires)
        churn_lua_fail(c->L, CHURN_INVALID_ARGUMENT,
                       "a barrier is one half of a handover: give release_to or acquire_from");
    options.desc.handover = options.releases   ? CHURN_RELEASE
                            : options.acquires ? CHURN_ACQUIRE
                                               : CHURN_NO_HANDOVER;
    churn_lua_read_subresources(c, index + 2, resource_type, &options.desc.region);
    return options.desc;
}

churn_barrier_desc churn_lua_read_memory_barrier(const call *c, int index) {
    return read_barrier(c, index, stage_fields).desc;
}

static void read_alias_side(const call *c, int index, const char *what, churn_scope *side) {
    if (!lua_isnil(c->L, index)) {
        side->accesses = read_accesses(c, index, what);
        return;
    }
    if (!side->stages) side->stages = CHURN_STAGE_ALL;
    side->accesses = churn_accesses_of(side->stages) & ~CHURN_HOST_READ;
}

churn_barrier_desc churn_lua_read_alias_barrier(const call *c, int index) {
    barrier_options options = {0};
    read_options(c, index + 2, "the options of cmd:alias", alias_fields, &options);
    read_alias_side(c, index, "from", &options.desc.from);
    read_alias_side(c, index + 1, "to", &options.desc.to);
    return options.desc;
}

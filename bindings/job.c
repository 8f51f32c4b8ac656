// Defragmentation and migration.
#include "call.h"
#include "move.h"
#include "open.h"
#include "options.h"
#include "table.h"
#include "types.h"

#define JOB TYPE_BIT(TYPE_JOB)

static const field pass_fields[] = {
    PLAIN_FIELD(churn_pass_desc, queue, queue),
    PLAIN_FIELD(churn_pass_desc, max_bytes, offset),
    PLAIN_FIELD(churn_pass_desc, max_moves, offset),
    {0},
};

static int device_defragment(lua_State *L) {
    static const field fields[] = {
        FIELD(churn_defrag_desc, "strategy", strategy, name, .names = churn_strategy_names),
        FIELD(churn_defrag_desc, "pool", pool, object, .mask = TYPE_BIT(CHURN_POOL)),
        PLAIN_FIELD(churn_defrag_desc, room, size),
        NAMED_FIELD(churn_defrag_desc, "alignment", room_alignment, size),
        NAMED_FIELD(churn_defrag_desc, "kind", room_is_image, kind),
        PLAIN_FIELD(churn_defrag_desc, mapped, bool),
        CALL_OPTIONS_FIELD,
        MORE_FIELDS(churn_defrag_desc, pass, pass_fields),
    };
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    churn_defrag_desc desc = {.pass.queue = CHURN_COMPUTE};
    read_options(&c, 2, "dev:defragment", fields, &desc);
    proxy *made = churn_lua_new_child(L, TYPE_JOB);
    made->job = churn_defragment(c.dev->jobs, &desc);
    churn_lua_check(&c, made->job);
    return 1;
}

static int device_migrate(lua_State *L) {
    static const field fields[] = {
        {.key = "resources", .read = churn_lua_read_by_caller},
        {.key = "to", .read = churn_lua_read_by_caller},
        MORE_FIELDS(churn_migrate_desc, pass, pass_fields),
    };
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    churn_migrate_desc desc = {.pass.queue = CHURN_COMPUTE};
    read_options(&c, 2, "dev:migrate", fields, &desc);
    churn_lua_raw_field(L, 2, "to");
    desc.to_host = churn_lua_name(L, -1, "to", (const char *const[]){"device", "host", NULL}, UINT32_MAX);
    churn_lua_raw_field(L, 2, "resources");
    desc.count = churn_lua_whole_list(L, -1, "resources", false);

    churn_handle *resources = lua_newuserdatauv(L, desc.count * sizeof *resources, 0);
    // The job keeps a copy of the list, to say later which resources stayed.
    lua_createtable(L, (int)desc.count, 0);
    for (size_t i = 0; i < desc.count; i++) {
        lua_rawgeti(L, -3, (lua_Integer)i + 1);
        resources[i] = object_argument(&c, -1, MOVABLE_TYPES, "one of the resources")->binding.object;
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    desc.resources = resources;
    proxy *made = churn_lua_new_child(L, TYPE_JOB);
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, SLOT_HELD);
    made->job = churn_migrate(c.dev->jobs, &desc);
    churn_lua_check(&c, made->job);
    return 1;
}

static churn_job *begin_with_handlers(lua_State *L, handler_scope *scope) {
    call c = churn_lua_begin(L, JOB);
    churn_lua_enter_handlers(&c, scope);
    return c.self->job;
}

static int job_begin_pass(lua_State *L) {
    handler_scope scope;
    uint64_t value;
    churn_lua_leave_handlers(&scope, churn_job_begin_pass(begin_with_handlers(L, &scope), &value));
    lua_pushinteger(L, (lua_Integer)value);
    return 1;
}

static int advance(lua_State *L, bool (*action)(churn_job *, bool *)) {
    handler_scope scope;
    bool complete;
    churn_lua_leave_handlers(&scope, action(begin_with_handlers(L, &scope), &complete));
    lua_pushboolean(L, complete);
    return 1;
}

static int job_end_pass(lua_State *L) {
    return advance(L, churn_job_end_pass);
}

static int job_step(lua_State *L) {
    return advance(L, churn_job_step);
}

static void set_stayed(lua_State *L, const churn_job *job) {
    lua_getiuservalue(L, 1, SLOT_HELD);
    size_t listed = lua_istable(L, -1) ? lua_rawlen(L, -1) : 0;
    lua_newtable(L);
    for (size_t i = 0; i < listed; i++) {
        churn_stay_reason reason = churn_job_stay_reason(job, i);
        if (reason == CHURN_NOT_LEFT) continue;
        lua_createtable(L, 0, 2);
        lua_rawgeti(L, -3, (lua_Integer)i + 1);
        lua_setfield(L, -2, "resource");
        set_string(L, "reason", churn_stay_reason_names[reason]);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    lua_setfield(L, -3, "stayed");
    lua_pop(L, 1);
}

static int job_stats(lua_State *L) {
    const churn_job *job = churn_lua_begin(L, JOB).self->job;
    churn_job_stats stats = churn_job_get_stats(job);
    lua_createtable(L, 0, 7);
    churn_lua_make_printable(L, "vkchurn.stats");
    set_stayed(L, job);
    set_integer(L, "passes", stats.passes);
    set_integer(L, "moves", stats.moves);
    set_integer(L, "bytes_moved", stats.bytes_moved);
    set_integer(L, "blocks_freed", stats.blocks_freed);
    set_boolean(L, "reached", stats.reached);
    set_number(L, "planning_ms", stats.planning_ms);
    return 1;
}

static int job_run(lua_State *L) {
    handler_scope scope;
    churn_lua_leave_handlers(&scope, churn_job_run(begin_with_handlers(L, &scope)));
    return job_stats(L);
}

static int job_cancel(lua_State *L) {
    handler_scope scope;
    churn_lua_leave_handlers(&scope, churn_job_cancel(begin_with_handlers(L, &scope)));
    return 0;
}

static int job_collect(lua_State *L) {
    proxy *self = churn_lua_check_self(L, JOB);
    if (self->device->core) churn_job_drop(self->job);
    self->ended = true;
    self->job = NULL;
    return 0;
}

void churn_lua_open_job(lua_State *L) {
    static const api_function methods[] = {
        {"begin_pass", job_begin_pass, ""},
        {"end_pass", job_end_pass, ""},
        {"step", job_step, ""},
        {"run", job_run, ""},
        {"cancel", job_cancel, ""},
        {"stats", job_stats, ""},
        {0},
    };
    churn_lua_add_methods(L, TYPE_BIT(TYPE_DEVICE),
                          (const api_function[]){{"defragment", device_defragment, "options"},
                                                 {"migrate", device_migrate, "options"},
                                                 {0}});
    churn_lua_add_methods(L, JOB, methods);
    churn_lua_add_metamethod(L, JOB, "__gc", job_collect);
}

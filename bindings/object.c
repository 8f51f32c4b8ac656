#include "object.h"

#include "call.h"
#include "fault.h"
#include "mirror.h"
#include "open.h"
#include "options.h"
#include "sparse.h"
#include "table.h"
#include "types.h"

#include <string.h>

proxy *churn_lua_new_object(const call *c, churn_kind kind, const char *name) {
    if (!name) return churn_lua_new_child(c->L, kind);
    // Allocating the proxy can run a finalizer that clears the description, so the name is pushed before
    // that.
    lua_getfield(c->L, 2, "name");
    proxy *made = churn_lua_new_child(c->L, kind);
    lua_insert(c->L, -2);
    lua_setiuservalue(c->L, -2, SLOT_NAME);
    return made;
}

// Pushes a field of the description, and gives its proxy if that is the object with this handle.
static const proxy *push_described(lua_State *L, const char *key, churn_handle handle) {
    churn_lua_raw_field(L, 2, key);
    const proxy *found = churn_lua_to_proxy(L, -1);
    return found && found->binding.object == handle ? found : NULL;
}

void churn_lua_set_place(const call *c, proxy *made, const churn_place_desc *place) {
    made->residency = place->residency;
    if (!place->pool && !place->heap) return;
    const proxy *home =
        place->pool ? push_described(c->L, "pool", place->pool) : push_described(c->L, "heap", place->heap);
    if (home && !place->residency_given) made->residency = home->residency;
    if (home && place->pool) {
        lua_setiuservalue(c->L, -2, SLOT_POOL);
    } else {
        lua_pop(c->L, 1);
    }
}

int churn_lua_object_field(lua_State *L, const char *key) {
    const proxy *self = churn_lua_check_self(L, OBJECT_TYPES);
    if (strcmp(key, "name") == 0) {
        lua_getiuservalue(L, 1, SLOT_NAME);
    } else if (strcmp(key, "kind") == 0) {
        lua_pushstring(L, churn_lua_type_names[self->type]);
    } else if (strcmp(key, self->type == CHURN_TABLE ? "slots" : "size") == 0 &&
               (self->binding.size || self->binding.ranged)) {
        lua_pushinteger(L, (lua_Integer)self->binding.size);
    } else if (strcmp(key, "pool") == 0) {
        lua_getiuservalue(L, 1, SLOT_POOL);
    } else if (strcmp(key, "residency") == 0 &&
               !(TYPE_BIT(self->type) & (SET_TYPES | TYPE_BIT(CHURN_VIEW) | TYPE_BIT(CHURN_SHADER)))) {
        lua_pushstring(L, churn_residency_names[self->residency]);
    } else if (strcmp(key, "usage") == 0 && TYPE_BIT(self->type) & (RESOURCE_TYPES | TYPE_BIT(CHURN_RING))) {
        push_flags(L, self->usage, churn_usage_names);
    } else if (!(TYPE_BIT(self->type) & RESOURCE_TYPES) || !churn_lua_push_sparse_field(L, key)) {
        lua_pushnil(L);
    }
    return 1;
}

static int object_index(lua_State *L) {
    const char *key = churn_lua_method_or_key(L);
    return key ? churn_lua_object_field(L, key) : 1;
}

bool churn_lua_release_if_ring_view(const call *c, proxy *object) {
    if (!object->binding.ranged) return false;
    if (object->ended)
        churn_lua_fail(c->L, CHURN_RELEASED, "the ring's view was already released or retired");
    object->ended = true;
    return true;
}

churn_binding churn_lua_binding(const call *c, int index, unsigned types, const char *what) {
    const proxy *found = object_argument(c, index, types, what);
    if (found->ended)
        churn_lua_fail(c->L, CHURN_RELEASED, "%s is a ring's view that was released or retired", what);
    return found->binding;
}

static int object_release(lua_State *L) {
    call c = churn_lua_begin(L, OBJECT_TYPES);
    churn_lua_check(&c, churn_lua_release_if_ring_view(&c, c.self) ||
                            churn_release(c.dev->resources, c.self->binding.object));
    return 0;
}

static int object_retire(lua_State *L) {
    call c = churn_lua_begin(L, OBJECT_TYPES);
    churn_lua_check(&c, churn_lua_release_if_ring_view(&c, c.self) ||
                            churn_retire(c.dev->resources, c.self->binding.object));
    return 0;
}

// Adds to the list on top of the stack.
static void add_leak(const call *c, const char *kind, const char *name, churn_site site) {
    lua_createtable(c->L, 0, 4);
    set_string(c->L, "kind", kind);
    set_string(c->L, "name", name);
    set_site(c->L, c->dev, site);
    lua_rawseti(c->L, -2, (lua_Integer)lua_rawlen(c->L, -2) + 1);
}

static int device_leaks(lua_State *L) {
    call c = churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
    lua_newtable(L);
    churn_object_info leak;
    for (uint32_t cursor = 0; churn_next_leak(c.dev->resources, &cursor, &leak);)
        add_leak(&c, churn_kind_names[leak.kind], leak.name, leak.site);
    churn_site begun_at;
    for (const churn_list *list = NULL; (list = churn_next_unsubmitted(c.dev->commands, list, &begun_at));)
        add_leak(&c, "list", NULL, begun_at);
    churn_lua_add_unfreed(&c);
    return 1;
}

void churn_lua_open_object(lua_State *L) {
    churn_lua_add_methods(
        L, OBJECT_TYPES,
        (const api_function[]){{"release", object_release, ""}, {"retire", object_retire, ""}, {0}});
    churn_lua_add_methods(L, TYPE_BIT(TYPE_DEVICE), (const api_function[]){{"leaks", device_leaks, ""}, {0}});
    churn_lua_add_metamethod(L, OBJECT_TYPES, "__index", object_index);
    churn_lua_close_with(L, OBJECT_TYPES, "retire");
}

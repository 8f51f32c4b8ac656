// Ranges as compact text, since a report can hold 400,000: nine numbers each, in the order of pack_range().
#include "base/packed_number.h"
#include "export.h"

enum { MAX_PACKED_RANGE = 9 * MAX_PACKED_NUMBER };

static char *pack_range(char *out, const range_span *span, uint64_t name) {
    out = pack_number(out, span->life.born);
    out = pack_number(out, span->life.died ? span->life.died - span->life.born : 0);
    out = pack_number(out, span->block);
    out = pack_number(out, span->offset);
    out = pack_number(out, span->size);
    out = pack_number(out, span->flags);
    out = pack_number(out, span->site.file);
    out = pack_number(out, span->site.line);
    return pack_number(out, name);
}

// Returns a name's index in the list at stack index `names`, and adds it if it is new. The table at
// `names + 1` maps each name to its index.
static uint64_t index_of_name(lua_State *L, int names, const char *name, size_t length) {
    lua_pushlstring(L, name, length);
    lua_pushvalue(L, -1);
    lua_rawget(L, names + 1);
    lua_Integer index = lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (!index) {
        index = (lua_Integer)lua_rawlen(L, names) + 1;
        lua_pushvalue(L, -1);
        lua_rawseti(L, names, index);
        lua_pushvalue(L, -1);
        lua_pushinteger(L, index);
        lua_rawset(L, names + 1);
    }
    lua_pop(L, 1);
    return (uint64_t)index;
}

typedef struct {
    lua_State *L;
    const chronicle *chronicle;
    luaL_Buffer text;
    int names; // see index_of_name()
} packer;

static void add_span(packer *self, const range_span *span) {
    uint64_t index =
        span->name_length ? index_of_name(self->L, self->names, span->name, span->name_length) : 0;
    char *start = luaL_prepbuffsize(&self->text, MAX_PACKED_RANGE);
    luaL_addsize(&self->text, (size_t)(pack_range(start, span, index) - start));
}

static void add_live_range(void *context, const churn_range_info *range) {
    packer *self = context;
    range_span span = spans_describe_range(range, chronicle_flags_of(self->chronicle, range),
                                           chronicle_lifetime_of(self->chronicle, range));
    add_span(self, &span);
}

static void set_blocks(lua_State *L, const span_store *store) {
    lua_newtable(L);
    for (size_t i = 0; i < store->blocks.count; i++) {
        const block_span *block = &store->blocks.items[i];
        lua_newtable(L);
        chronicle_set_block(L, &block->info, block->custom_pool ? block->pool_name : NULL);
        set_integer(L, "born", block->life.born);
        if (block->life.died) set_integer(L, "died", block->life.died);
        append(L);
    }
    lua_setfield(L, -2, "blocks");
}

static void set_files(lua_State *L, const chronicle *self) {
    lua_newtable(L);
    for (uint32_t file = 1; file < self->files.count; file++) {
        lua_pushstring(L, churn_source_path(self->dev->sink, file));
        append(L);
    }
    lua_setfield(L, -2, "files");
}

int chronicle_spans(lua_State *L) {
    chronicle *self = chronicle_check(L);
    spans_drop_hidden(&self->spans, &self->samples);
    lua_newtable(L);
    int names = lua_gettop(L);
    lua_newtable(L);
    packer packed = {.L = L, .chronicle = self, .names = names};
    luaL_buffinit(L, &packed.text);
    for (size_t i = 0; i < self->spans.ranges.count; i++)
        add_span(&packed, &self->spans.ranges.items[i]);
    churn_snapshot(self->dev->ledger, &(churn_visitor){chronicle_skip_block, add_live_range, &packed});
    luaL_pushresult(&packed.text);

    lua_newtable(L);
    lua_pushvalue(L, names);
    lua_setfield(L, -2, "names");
    set_blocks(L, &self->spans);
    set_files(L, self);
    return 2;
}

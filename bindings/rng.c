// Seeded random numbers.
#include "fault.h"
#include "open.h"
#include "options.h"
#include "signature.h"
#include "types.h"

#include <math.h>

static churn_rng *self_of(lua_State *L) {
    return &churn_lua_check_self(L, TYPE_BIT(TYPE_RNG))->rng;
}

static int new_rng(lua_State *L) {
    uint64_t seed = lua_isnil(L, 1) ? 1 : seed_argument(L, 1);
    proxy *made = churn_lua_new_proxy(L, TYPE_RNG);
    made->rng.state = seed;
    return 1;
}

static int rng_int(lua_State *L) {
    churn_rng *rng = self_of(L);
    lua_Integer low = churn_lua_integer(L, 2, "lo", LUA_MININTEGER, LUA_MAXINTEGER);
    lua_Integer high = churn_lua_integer(L, 3, "hi", low, LUA_MAXINTEGER);
    uint64_t drawn = (uint64_t)low + churn_rng_upto(rng, (uint64_t)high - (uint64_t)low);
    lua_pushinteger(L, (lua_Integer)drawn);
    return 1;
}

// From 0 up to, but not including, 1.
static double fraction(churn_rng *rng) {
    return (double)(churn_rng_next(rng) >> 11) * 0x1p-53;
}

static int rng_float(lua_State *L) {
    lua_pushnumber(L, fraction(self_of(L)));
    return 1;
}

static int rng_size(lua_State *L) {
    churn_rng *rng = self_of(L);
    lua_Integer low = churn_lua_integer(L, 2, "lo", 1, CHURN_MAX_SIZE),
                high = churn_lua_integer(L, 3, "hi", low, CHURN_MAX_SIZE);
    double size = (double)low * pow(((double)high + 1) / (double)low, fraction(rng));
    lua_pushinteger(L, (lua_Integer)fmin(size, (double)high));
    return 1;
}

static int rng_pick(lua_State *L) {
    churn_rng *rng = self_of(L);
    size_t count = churn_lua_list(L, 2, "rng:pick");
    if (!count) churn_lua_fail(L, CHURN_INVALID_ARGUMENT, "rng:pick: the list is empty");
    lua_rawgeti(L, 2, (lua_Integer)churn_rng_upto(rng, count - 1) + 1);
    return 1;
}

static int rng_shuffle(lua_State *L) {
    churn_rng *rng = self_of(L);
    for (lua_Integer last = (lua_Integer)churn_lua_list(L, 2, "rng:shuffle"); last > 1; last--) {
        lua_Integer other = (lua_Integer)churn_rng_upto(rng, (uint64_t)last - 1) + 1;
        lua_rawgeti(L, 2, last);
        lua_rawgeti(L, 2, other);
        lua_rawseti(L, 2, last);
        lua_rawseti(L, 2, other);
    }
    lua_settop(L, 2);
    return 1;
}

void churn_lua_open_rng(lua_State *L) {
    static const api_function methods[] = {
        {"int", rng_int, "lo, hi"}, {"float", rng_float, ""},         {"size", rng_size, "lo, hi"},
        {"pick", rng_pick, "list"}, {"shuffle", rng_shuffle, "list"}, {0},
    };
    churn_lua_set_functions(L, (const api_function[]){{"rng", new_rng, "seed"}, {0}});
    churn_lua_add_methods(L, TYPE_BIT(TYPE_RNG), methods);
}

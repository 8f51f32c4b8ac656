#include "mirror.h"

#include "fault.h"
#include "finding.h"
#include "mirror/tell.h"
#include "open.h"
#include "options.h"
#include "recording.h"
#include "table.h"

#include <fnmatch.h>

static const char *const channel_type = "vkchurn.channel";

// The device owns the channel. Every function takes it first, which shows that the channel still exists.
typedef struct {
    churn_channel *core; // NULL once it is closed
    const churn_device *dev;
} channel_handle;

static call begin(lua_State *L) {
    return churn_lua_begin(L, TYPE_BIT(TYPE_DEVICE));
}

static channel_handle *channel_argument(const call *c) {
    channel_handle *handle = luaL_checkudata(c->L, 2, channel_type);
    luaL_argcheck(c->L, handle->core && handle->dev == c->dev, 2, "the channel is closed");
    return handle;
}

static driver_settings read_driver(const call *c, int index) {
    static const char *const paces[] = {[PACE_OF_DRIVER] = "own",
                                        [PACE_PROMPT] = "prompt",
                                        [PACE_LATE] = "late",
                                        [PACE_LATE_WRITES] = "late_writes",
                                        NULL};
    static const char *const fills[] = {
        [FILL_NOTHING] = "nothing", [FILL_ZEROS] = "zeros", [FILL_GARBAGE] = "garbage", NULL};
    typedef struct {
        driver_settings driver;
        const char *kept_path;
    } with_path;
    static const field fields[] = {
        FIELD(with_path, "pace", driver.pace, name, .names = paces),
        FIELD(with_path, "fill", driver.fill, name, .names = fills),
        NAMED_FIELD(with_path, "seed", driver.seed, seed),
        NAMED_FIELD(with_path, "tells_stacks", driver.tells_stacks, bool),
        NAMED_FIELD(with_path, "is_searching", driver.is_searching, bool),
        NAMED_FIELD(with_path, "first", driver.first_chosen, offset),
        NAMED_FIELD(with_path, "last", driver.last_chosen, offset),
        NAMED_FIELD(with_path, "last_submission", driver.last_submission, offset),
        NAMED_FIELD(with_path, "kept_image", driver.kept_image, offset),
        PLAIN_FIELD(with_path, kept_path, text),
        {0},
    };
    with_path read = {.driver = {.last_chosen = UINT64_MAX, .last_submission = UINT64_MAX}, .kept_path = ""};
    read_options(c, index, "the driver", fields, &read);
    snprintf(read.driver.kept_path, sizeof read.driver.kept_path, "%s", read.kept_path);
    return read.driver;
}

// open(dev, path, submits_are_frames, driver): the channel, and the variable that must hold the path.
static int open_channel(lua_State *L) {
    call c = begin(L);
    const char *path = luaL_checkstring(L, 2);
    bool submits_are_frames = lua_toboolean(L, 3);
    driver_settings driver = read_driver(&c, 4);
    channel_handle *handle = lua_newuserdatauv(L, sizeof *handle, 0);
    luaL_setmetatable(L, channel_type);
    *handle = (channel_handle){churn_channel_open(c.dev->mirror, path, submits_are_frames, &driver), c.dev};
    churn_lua_check(&c, handle->core);
    lua_pushstring(L, CHANNEL_VARIABLE);
    return 2;
}

static int close_channel(lua_State *L) {
    call c = begin(L);
    channel_handle *handle = channel_argument(&c);
    churn_channel_close(handle->core);
    handle->core = NULL;
    return 0;
}

// describe(dev, channel): a vkchurn.ChannelInfo.
static int describe_channel(lua_State *L) {
    call c = begin(L);
    churn_channel_info info = churn_describe_channel(channel_argument(&c)->core);
    lua_createtable(L, 0, 7);
    set_integer(L, "descriptor", (uint64_t)info.descriptor);
    set_integer(L, "using_vulkan", info.using_vulkan);
    set_integer(L, "vanished", info.vanished);
    set_integer(L, "instances", info.instances);
    set_integer(L, "devices", info.devices);
    set_boolean(L, "has_timelines", info.has_timelines);
    churn_lua_push_checked(L, &info.checked);
    lua_setfield(L, -2, "checked");
    return 1;
}

static void push_crash(lua_State *L, const crash_report *crash) {
    lua_createtable(L, 0, 3);
    set_string(L, "program", crash->program);
    set_integer(L, "signal", (uint64_t)crash->signal);
    churn_lua_set_stack(L, crash->frames, crash->depth);
}

static void push_refusal(lua_State *L, const churn_refusal *refusal) {
    lua_createtable(L, 0, 5);
    set_integer(L, "size", refusal->block_size);
    set_integer(L, "memory_type", refusal->memory_type);
    set_string(L, "residency", churn_residency_names[refusal->residency]);
    set_boolean(L, "by_limits", refusal->by_limits);
    set_boolean(L, "by_driver", refusal->by_driver);
    lua_createtable(L, 0, 6);
    set_integer(L, "size", refusal->size);
    set_integer(L, "alignment", refusal->alignment);
    set_string(L, "kind", refusal->image ? "image" : "buffer");
    set_string(L, "name", refusal->name);
    set_string(L, "site", refusal->site);
    if (refusal->dedicated) set_boolean(L, "dedicated", true);
    lua_setfield(L, -2, "request");
}

static void push_exposure(lua_State *L, const churn_exposure *exposed) {
    static const char *const names[] = {[EXPOSED_TO_LATE_READ] = "late_read",
                                        [EXPOSED_TO_LATE_WRITE] = "late_write",
                                        [EXPOSED_BY_ITS_END] = "early_end",
                                        [EXPOSED_TO_GARBAGE] = "garbage",
                                        [EXPOSED_AFTER_ITS_END] = "dangling"};
    lua_createtable(L, 0, 9);
    set_integer(L, "identity", exposed->identity);
    set_string(L, "how", names[exposed->how]);
    set_string(L, "name", exposed->name);
    set_string(L, "made_at", exposed->made_at.label);
    set_boolean(L, "has_line", exposed->made_at.place.file);
    set_string(L, "kind", exposed->is_image ? "image" : "buffer");
    set_integer(L, "size", exposed->size);
    set_integer(L, "submission", exposed->work.number);
    set_integer(L, "frame", exposed->work.frame);
}

static void push_stack(lua_State *L, const churn_asking_stack *stack) {
    lua_createtable(L, 0, 2);
    if (stack->hash) set_integer(L, "hash", stack->hash);
    set_string(L, "site", stack->site.label);
}

// Returns nothing; "frame"; "refusal", its fault and what was asked; "note" and its text; "ceiling";
// "crash" and a vkchurn.Crash; "lost"; "image" and its hash; "exposure" and a vkchurn.Exposure; "stack" and a
// vkchurn.AskingStack; or "finding" or "fault", and the fault.
static int return_news(const call *c, churn_news news) {
    static const char *const names[] = {
        [CHURN_HEARD_FRAME] = "frame",       [CHURN_HEARD_REFUSAL] = "refusal", [CHURN_HEARD_NOTE] = "note",
        [CHURN_HEARD_CEILING] = "ceiling",   [CHURN_HEARD_CRASH] = "crash",     [CHURN_HEARD_LOST] = "lost",
        [CHURN_HEARD_FINDING] = "finding",   [CHURN_HEARD_FAULT] = "fault",     [CHURN_HEARD_IMAGE] = "image",
        [CHURN_HEARD_EXPOSURE] = "exposure", [CHURN_HEARD_STACK] = "stack"};
    lua_State *L = c->L;
    lua_settop(L, 1);
    lua_pushstring(L, names[news]);
    if (news == CHURN_HEARD_CRASH) push_crash(L, churn_last_crash(c->dev->mirror));
    if (news == CHURN_HEARD_IMAGE) lua_pushinteger(L, (lua_Integer)churn_last_image_hash(c->dev->mirror));
    if (news == CHURN_HEARD_EXPOSURE) push_exposure(L, churn_last_exposure(c->dev->mirror));
    if (news == CHURN_HEARD_STACK) push_stack(L, churn_last_stack(c->dev->mirror));
    if (news == CHURN_HEARD_NOTE) lua_pushstring(L, churn_last_note(c->dev->mirror));
    if (news == CHURN_HEARD_REFUSAL || news == CHURN_HEARD_FAULT) churn_lua_push_last_fault(c);
    if (news == CHURN_HEARD_FINDING) churn_lua_push_finding(L, c->dev);
    if (news == CHURN_HEARD_REFUSAL) push_refusal(L, churn_last_refusal(c->dev->mirror));
    return lua_gettop(L) - 1;
}

// serve(dev, channel, holds_frames): the channel's next news.
static int serve(lua_State *L) {
    call c = begin(L);
    return return_news(&c, churn_channel_serve(channel_argument(&c)->core, lua_toboolean(L, 3)));
}

// tell(dev, type, fields): hands the mirror a message as the layer would, and gives the news.
static int tell(lua_State *L) {
    static const char *const type_names[] = {"allocate",   "frame",      "free",        "abandon", "map",
                                             "name_block", "bind",       "unseen_bind", "name",    "destroy",
                                             "unmap",      "bind_pages", NULL};
    static const message_type types[] = {MESSAGE_ALLOCATE, MESSAGE_FRAME,       MESSAGE_FREE,
                                         MESSAGE_ABANDON,  MESSAGE_MAP,         MESSAGE_NAME_BLOCK,
                                         MESSAGE_BIND,     MESSAGE_UNSEEN_BIND, MESSAGE_NAME,
                                         MESSAGE_DESTROY,  MESSAGE_UNMAP,       MESSAGE_BIND_PAGES};
    typedef struct {
        message told;
        const char *text;
        bool dedicated_block, driver_refused;
    } with_text;
    static const field fields[] = {
        NAMED_FIELD(with_text, "block", told.block, offset),
        NAMED_FIELD(with_text, "block_size", told.block_size, size),
        NAMED_FIELD(with_text, "memory_type", told.memory_type, index),
        PLAIN_FIELD(with_text, dedicated_block, bool),
        PLAIN_FIELD(with_text, driver_refused, bool),
        NAMED_FIELD(with_text, "resource", told.resource, offset),
        NAMED_FIELD(with_text, "address", told.payload, offset),
        NAMED_FIELD(with_text, "offset", told.offset, offset),
        NAMED_FIELD(with_text, "size", told.needs.size, offset),
        NAMED_FIELD(with_text, "alignment", told.needs.alignment, size),
        NAMED_FIELD(with_text, "memory_types", told.needs.memory_types, index),
        NAMED_FIELD(with_text, "usage", told.needs.usage, index),
        NAMED_FIELD(with_text, "kind", told.needs.is_optimal, kind),
        NAMED_FIELD(with_text, "dedicated", told.needs.prefers_dedicated, bool),
        NAMED_FIELD(with_text, "name", text, text),
        {0},
    };
    call c = begin(L);
    with_text read = {.told = {.type = (uint8_t)types[churn_lua_name(L, 2, "type", type_names, UINT32_MAX)],
                               .needs.memory_types = UINT32_MAX}};
    read_options(&c, 3, "the message", fields, &read);
    read.told.driver_refused = read.driver_refused;
    read.told.dedicated = read.dedicated_block;
    read.told.needs.is_image = read.told.needs.is_optimal;
    return return_news(&c, churn_mirror_tell(c.dev->mirror, &read.told, read.text));
}

static int settle(lua_State *L) {
    call c = begin(L);
    churn_lua_check(&c, churn_mirror_settle(c.dev->mirror));
    return 0;
}

// totals(dev): the aliases, the containers, and the length of the recording at the fullest moment.
static int get_totals(lua_State *L) {
    const churn_mirror_totals *totals = churn_totals_of_mirror(churn_lua_device(L, 1)->mirror);
    lua_createtable(L, 0, 3);
    set_integer(L, "aliases", totals->aliases);
    set_integer(L, "spilled", totals->spilled);
    set_integer(L, "containers", totals->containers);
    set_integer(L, "fullest", totals->fullest.calls);
    return 1;
}

static void push_family(lua_State *L, const resource_family *family) {
    const family_traits *traits = &family->traits;
    lua_newtable(L);
    set_integer(L, "number", family->number);
    set_string(L, "name", family->name);
    set_string(L, "site", family->site);
    set_string(L, "kind", traits->is_image ? "image" : "buffer");
    set_boolean(L, "is_optimal", traits->is_optimal);
    set_integer(L, "usage", traits->usage);
    set_integer(L, "memory_type_bits", traits->memory_types);
    set_integer(L, "memory_type", traits->memory_type);
    set_boolean(L, "in_mapped_block", traits->in_mapped_block);
    set_integer(L, "least_block", family->least_block);
    set_integer(L, "largest_block", family->largest_block);
    set_integer(L, "repeated_block", family->repeated_block);
    set_integer(L, "circle", family->circle);
    lua_newtable(L);
    for (size_t bit = 0; churn_sign_names[bit]; bit++)
        if (family->signs >> bit & 1) set_boolean(L, churn_sign_names[bit], true);
    lua_setfield(L, -2, "signs");
}

// families(dev): a vkchurn.SeenFamilies.
static int list_families(lua_State *L) {
    const churn_families *families = churn_families_of_mirror(churn_lua_device(L, 1)->mirror);
    lua_newtable(L);
    for (size_t i = 0; i < families->all.count; i++) {
        if (!families->all.items[i]->has_members) continue;
        push_family(L, families->all.items[i]);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    set_integer(L, "abandoned_types", families->abandoned_types);
    set_integer(L, "mapped_types", families->mapped_types);
    set_boolean(L, "reads_budgets", families->reads_budgets);
    lua_newtable(L);
    for (int type = 0; type < CHURN_MAX_TYPES; type++) {
        lua_pushinteger(L, families->fallbacks[type]);
        lua_rawseti(L, -2, type + 1);
    }
    lua_setfield(L, -2, "fallbacks");
    return 1;
}

// residency(memory_type, mapped), for a memory type as a profile lists it.
static int get_residency(lua_State *L) {
    static const field fields[] = {
        {.key = "flags", .read = churn_lua_read_flags, .names = churn_memory_flag_names, .mask = UINT32_MAX},
        {.key = "heap", .read = churn_lua_read_by_caller},
        {0},
    };
    uint32_t flags = 0;
    churn_lua_read_options(&(reader){L, NULL}, 1, "the memory type", fields, &flags);
    lua_pushstring(L, churn_residency_names[churn_residency_of_block(flags, lua_toboolean(L, 2))]);
    return 1;
}

// matches_glob(pattern, text)
static int matches_glob(lua_State *L) {
    lua_pushboolean(L, fnmatch(luaL_checkstring(L, 1), luaL_checkstring(L, 2), 0) == 0);
    return 1;
}

// digest(text, so_far): the 64-bit FNV-1a hash of a stream, which is the same however that is cut into texts.
static int digest(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    uint64_t hash = (uint64_t)luaL_optinteger(L, 2, (lua_Integer)0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (uint8_t)text[i]) * 0x100000001b3;
    lua_pushinteger(L, (lua_Integer)hash);
    return 1;
}

static int passed_ceiling(lua_State *L) {
    lua_pushboolean(L, churn_passed_ceiling(churn_lua_device(L, 1)->ledger));
    return 1;
}

static int count_grants(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)churn_mirror_grants(churn_lua_device(L, 1)->mirror));
    return 1;
}

// Adds to the list on top of the stack.
static void add_item(void *context, const churn_mirrored *item) {
    const call *c = context;
    lua_createtable(c->L, 0, 5);
    set_string(c->L, "kind", item->kind == CHURN_ALLOCATION ? "block" : churn_kind_names[item->kind]);
    set_string(c->L, "name", item->name);
    set_integer(c->L, "size", item->size);
    set_site(c->L, c->dev, item->site);
    lua_rawseti(c->L, -2, (lua_Integer)lua_rawlen(c->L, -2) + 1);
}

static int list_peak(lua_State *L) {
    call c = begin(L);
    lua_newtable(L);
    churn_visit_peak(c.dev->mirror, add_item, &c);
    return 1;
}

void churn_lua_add_unfreed(call *c) {
    churn_visit_unfreed(c->dev->mirror, add_item, c);
}

// record(dev, recording): the device's mirror adds to it from now on. With nil it stops.
static int record(lua_State *L) {
    churn_mirror_record(churn_lua_device(L, 1)->mirror, lua_isnil(L, 2) ? NULL : churn_lua_recording(L, 2));
    return 0;
}

void churn_lua_open_mirror(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", open_channel},
        {"close", close_channel},
        {"describe", describe_channel},
        {"serve", serve},
        {"tell", tell},
        {"settle", settle},
        {"totals", get_totals},
        {"families", list_families},
        {"residency", get_residency},
        {"grants", count_grants},
        {"passed_ceiling", passed_ceiling},
        {"matches_glob", matches_glob},
        {"digest", digest},
        {"peak", list_peak},
        {"record", record},
        {0},
    };
    luaL_newmetatable(L, channel_type);
    lua_pop(L, 1);
    luaL_newlib(L, functions);
    lua_setfield(L, -2, "mirror");
}

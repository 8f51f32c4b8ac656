#include "finding.h"

#include "fault.h"
#include "table.h"

static void push_frame(lua_State *L, const crash_frame *frame) {
    lua_pushfstring(L, "%s%s%s", frame->symbol, *frame->symbol ? " at " : "", frame->place);
}

void churn_lua_set_stack(lua_State *L, const crash_frame *frames, uint32_t depth) {
    lua_createtable(L, (int)depth, 0);
    for (uint32_t i = 0; i < depth; i++) {
        push_frame(L, &frames[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "stack");
}

// A stack may be longer than a churn_fault's message has room for, so it joins the message here.
static void set_message_with_stack(lua_State *L, const char *message, const race_report *race) {
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    luaL_addstring(&text, message);
    for (uint32_t i = 0; i < race->depth; i++) {
        lua_pushfstring(L, "\n  #%d ", (int)i);
        luaL_addvalue(&text);
        push_frame(L, &race->stack[i]);
        luaL_addvalue(&text);
    }
    luaL_pushresult(&text);
    lua_setfield(L, -2, "message");
}

// Sets a vkchurn.ProgramCall, unless there is no such submission.
static void set_call(lua_State *L, const churn_device *dev, const char *key, const vulkan_call *call,
                     call_site site, submission_id submission) {
    if (!submission.number) return;
    lua_createtable(L, 0, 6);
    set_string(L, "name", *call->name ? call->name : NULL);
    set_string(L, "site", site.label);
    set_site(L, dev, site.place);
    set_integer(L, "submission", submission.number);
    set_integer(L, "frame", submission.frame);
    lua_setfield(L, -2, key);
}

// Sets a list of vkchurn.ProgramEvent.
static void set_timeline(lua_State *L, const churn_finding *found) {
    lua_createtable(L, (int)found->race->event_count, 0);
    for (uint32_t i = 0; i < found->race->event_count; i++) {
        const race_event *event = &found->race->events[i];
        lua_createtable(L, 0, 5);
        set_integer(L, "frame", event->frame);
        set_integer(L, "submission", event->submission);
        set_integer(L, "queue", event->queue);
        set_string(L, "wait", *event->wait.name ? event->wait.name : NULL);
        set_string(L, "site", found->waited_at[i].label);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "timeline");
}

void churn_lua_push_finding(lua_State *L, const churn_device *dev) {
    const churn_fault *fault = churn_last_fault(dev->sink);
    const churn_finding *found = churn_last_finding(dev->mirror);
    churn_lua_push_fault(L, dev, fault);
    set_string(L, "made_at", found->made_at.label);
    if (found->neighbour) {
        lua_createtable(L, 1, 0);
        lua_pushstring(L, found->neighbour);
        lua_rawseti(L, -2, 1);
        lua_setfield(L, -2, "others");
    }
    if (found->call) {
        lua_createtable(L, 0, 1);
        set_string(L, "name", found->call);
        lua_setfield(L, -2, "command");
    }
    const race_report *race = found->race;
    if (!race) return;
    set_string(L, "cause", churn_race_names[race->kind]);
    set_integer(L, "frame", race->frame);
    if (race->size) {
        set_integer(L, "offset", race->offset);
        set_integer(L, "size", race->size);
        set_integer(L, "resource_size", race->resource.size);
    }
    if (race->work.number) set_timeline(L, found);
    set_call(L, dev, "command", &race->command, found->command_at, race->work);
    set_call(L, dev, "known", &race->learned_by, found->learned_at, race->known);
    if (race->rewritten_for.number) {
        set_integer(L, "written_for", race->rewritten_for.number);
        set_integer(L, "slots", race->slots);
        set_integer(L, "in_flight", race->in_flight);
    }
    churn_lua_set_stack(L, race->stack, race->depth);
    set_message_with_stack(L, fault->message, race);
}

void churn_lua_push_checked(lua_State *L, const race_totals *checked) {
    lua_createtable(L, 0, 8);
    set_integer(L, "submissions", checked->submissions);
    set_integer(L, "certain_bytes", checked->certain_bytes);
    set_integer(L, "unwatched_bytes", checked->unwatched_bytes);
    set_integer(L, "suspects", checked->suspects);
    set_integer(L, "with_unknown_command", checked->with_unknown_command);
    set_integer(L, "with_shared_signal", checked->with_shared_signal);
    set_integer(L, "never_waited_for", checked->never_waited_for);
    set_string(L, "unknown_command", *checked->unknown_command ? checked->unknown_command : NULL);
}

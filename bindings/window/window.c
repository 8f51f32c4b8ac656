// vkchurn.window: a canvas and its events. What is drawn on it is in scripts/vkchurn/views/.
//
// SDL's software renderer draws it, so nothing here touches the device under test.
#include "font.h"

#include <SDL.h>
#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

// One for the process, as each scenario has a Lua state of its own and the window outlasts them.
static struct {
    SDL_Window *window;
    SDL_Renderer *renderer;
    char settings[128];
} screen;

static bool connect_display(void) {
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, "0");
    SDL_SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
    // With no display SDL falls back to a driver that shows nothing, where a paused run would wait for ever.
    const char *driver = SDL_Init(SDL_INIT_VIDEO) ? NULL : SDL_GetCurrentVideoDriver();
    if (driver && strcmp(driver, "offscreen") != 0 && strcmp(driver, "dummy") != 0) return true;
    char reason[256];
    SDL_strlcpy(reason, driver ? "neither DISPLAY nor WAYLAND_DISPLAY leads to one" : SDL_GetError(),
                sizeof reason);
    SDL_SetError("there is no display (%s); --report FILE.html needs none", reason);
    return false;
}

static void close_window(void) {
    if (screen.renderer) SDL_DestroyRenderer(screen.renderer);
    if (screen.window) SDL_DestroyWindow(screen.window);
    font_close_all();
    SDL_Quit();
    memset(&screen, 0, sizeof screen);
}

// Closes the window, and returns nil and SDL's last error to Lua.
static int close_with_error(lua_State *L) {
    lua_pushnil(L);
    lua_pushstring(L, SDL_GetError());
    close_window();
    return 2;
}

// true, or nil and why no window can be shown.
static int window_probe(lua_State *L) {
    if (!connect_display() || !font_for("")) return close_with_error(L);
    if (!screen.window) close_window();
    lua_pushboolean(L, true);
    return 1;
}

// (width, height): true, or nil and why not. Keeps a window that is open already.
static int window_open(lua_State *L) {
    int width = (int)luaL_checkinteger(L, 1), height = (int)luaL_checkinteger(L, 2);
    if (!screen.window) {
        if (!connect_display()) return close_with_error(L);
        screen.window = SDL_CreateWindow("vkchurn", SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED, width,
                                         height, SDL_WINDOW_RESIZABLE);
        if (screen.window) screen.renderer = SDL_CreateRenderer(screen.window, -1, SDL_RENDERER_SOFTWARE);
        if (!screen.renderer || !font_for("")) return close_with_error(L);
        SDL_SetWindowMinimumSize(screen.window, 720, 480);
    }
    lua_pushboolean(L, true);
    return 1;
}

static int check_int(lua_State *L, int index) {
    return (int)luaL_checkinteger(L, index);
}

static SDL_Color check_colour(lua_State *L, int index) {
    lua_Integer rgb = luaL_checkinteger(L, index);
    return (SDL_Color){(uint8_t)(rgb >> 16), (uint8_t)(rgb >> 8), (uint8_t)rgb, SDL_ALPHA_OPAQUE};
}

static int window_size(lua_State *L) {
    int width = 0, height = 0;
    SDL_GetWindowSize(screen.window, &width, &height);
    lua_pushinteger(L, width);
    lua_pushinteger(L, height);
    return 2;
}

// (x, y, width, height, 0xRRGGBB)
static int window_rect(lua_State *L) {
    SDL_Rect rect = {check_int(L, 1), check_int(L, 2), check_int(L, 3), check_int(L, 4)};
    SDL_Color colour = check_colour(L, 5);
    SDL_SetRenderDrawColor(screen.renderer, colour.r, colour.g, colour.b, colour.a);
    if (!SDL_RectEmpty(&rect)) SDL_RenderFillRect(screen.renderer, &rect);
    return 0;
}

// (x, y, text, 0xRRGGBB): draws one line of UTF-8.
static int window_text(lua_State *L) {
    int x = check_int(L, 1), y = check_int(L, 2);
    const char *text = luaL_checkstring(L, 3);
    SDL_Color colour = check_colour(L, 4);
    SDL_Surface *pixels = TTF_RenderUTF8_Blended(font_for(text), text, colour);
    if (!pixels) return 0; // the text has no width
    SDL_Texture *texture = SDL_CreateTextureFromSurface(screen.renderer, pixels);
    SDL_RenderCopy(screen.renderer, texture, NULL, &(SDL_Rect){x, y, pixels->w, pixels->h});
    SDL_DestroyTexture(texture);
    SDL_FreeSurface(pixels);
    return 0;
}

// (text): how many pixels wide it is drawn.
static int window_text_width(lua_State *L) {
    const char *text = luaL_checkstring(L, 1);
    int width = 0;
    TTF_SizeUTF8(font_for(text), text, &width, NULL);
    lua_pushinteger(L, width);
    return 1;
}

// (title): shows what was drawn.
static int window_present(lua_State *L) {
    SDL_RenderPresent(screen.renderer);
    SDL_SetWindowTitle(screen.window, luaL_checkstring(L, 1));
    return 0;
}

static int push_event(lua_State *L, const SDL_Event *event) {
    switch (event->type) {
    case SDL_QUIT: lua_pushliteral(L, "quit"); return 1;
    case SDL_KEYDOWN:
        lua_pushliteral(L, "key");
        lua_pushstring(L, SDL_GetKeyName(event->key.keysym.sym));
        return 2;
    case SDL_MOUSEMOTION:
        lua_pushliteral(L, "pointer");
        lua_pushinteger(L, event->motion.x);
        lua_pushinteger(L, event->motion.y);
        return 3;
    case SDL_WINDOWEVENT:
        lua_pushstring(L, event->window.event == SDL_WINDOWEVENT_LEAVE ? "pointer" : "redraw");
        return 1;
    default: return 0;
    }
}

// (milliseconds to wait): "quit"; "key", name; "pointer", x, y (nil outside); "redraw"; or nothing.
static int window_event(lua_State *L) {
    SDL_Event event;
    for (int wait = check_int(L, 1); SDL_WaitEventTimeout(&event, wait); wait = 0) {
        int results = push_event(L, &event);
        if (results) return results;
    }
    return 0;
}

// (text?): keeps the user's settings, as a short string, for the next scenario's Lua state. Returns the last
// given.
static int window_settings(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) SDL_strlcpy(screen.settings, luaL_checkstring(L, 1), sizeof screen.settings);
    lua_pushstring(L, screen.settings);
    return 1;
}

static const luaL_Reg functions[] = {
    {"probe", window_probe},     {"open", window_open},
    {"size", window_size},       {"rect", window_rect},
    {"text", window_text},       {"text_width", window_text_width},
    {"event", window_event},     {"settings", window_settings},
    {"present", window_present}, {NULL, NULL},
};

__attribute__((visibility("default"))) int luaopen_vkchurn_window(lua_State *L);

int luaopen_vkchurn_window(lua_State *L) {
    luaL_newlib(L, functions);
    return 1;
}

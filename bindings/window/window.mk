# The live window. Without SDL2's headers it is left out, and --window says so.

WINDOW_MODULE := $(BUILD)/lib/vkchurn/window.so
WINDOW_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bindings/window/*.c))
SDL_CFLAGS ?= $(shell pkg-config --cflags sdl2 2>/dev/null)
SDL_LIBS ?= $(shell pkg-config --libs sdl2 2>/dev/null)

RUN_PACKAGES += libsdl2-dev

all: $(if $(SDL_LIBS),$(WINDOW_MODULE))

$(WINDOW_OBJECTS): C_OPTIONS += $(LUA_CFLAGS) $(SDL_CFLAGS)

# The window outlives the Lua state that opened it, so its code must never be unloaded.
$(WINDOW_MODULE): $(WINDOW_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-z,nodelete $^ $(SDL_LIBS) -lm -o $@

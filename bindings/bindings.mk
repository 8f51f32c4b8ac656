MODULE := $(BUILD)/lib/vkchurn/core.so
MODULE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bindings/*.c bindings/history/*.c))
LUA_ENV := LUA_PATH='$(CURDIR)/scripts/?.lua;$(CURDIR)/scripts/?/init.lua;;' LUA_CPATH='$(abspath $(BUILD))/lib/?.so;;'

all: $(MODULE)

$(MODULE_OBJECTS): C_OPTIONS += $(LUA_CFLAGS) -Ibindings -fno-plt

$(MODULE): $(MODULE_OBJECTS) $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

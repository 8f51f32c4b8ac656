SOURCE_MODULES := $(BUILD)/lib/vkchurn/lines.so $(BUILD)/lib/vkchurn/literal.so

all: $(SOURCE_MODULES)

$(SOURCE_MODULES): $(BUILD)/lib/vkchurn/%.so: bindings/source/%.c
	@mkdir -p $(@D)
	$(filter-out -MMD -MP,$(COMPILE)) $(LUA_CFLAGS) -shared $(LDFLAGS) $< -o $@

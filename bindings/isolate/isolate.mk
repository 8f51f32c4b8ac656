ISOLATE_MODULE := $(BUILD)/lib/vkchurn/isolate.so

all: $(ISOLATE_MODULE)

$(ISOLATE_MODULE): bindings/isolate/isolate.c
	@mkdir -p $(@D)
	$(filter-out -MMD -MP,$(COMPILE)) $(LUA_CFLAGS) -shared $(LDFLAGS) $< -o $@

PROBE := $(BUILD)/lib/bench/probe.so

bench: $(PROBE)

$(BUILD)/tests/bench/lib/probe.o: C_OPTIONS += $(LUA_CFLAGS) -Ibindings

$(PROBE): $(BUILD)/tests/bench/lib/probe.o
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@

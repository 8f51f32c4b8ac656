BUFFERS := $(BUILD)/lib/bench/buffers.so

bench: $(BUFFERS)

$(BUILD)/tests/bench/lib/buffers.o: C_OPTIONS += $(LUA_CFLAGS) -Ibindings

$(BUFFERS): $(BUILD)/tests/bench/lib/buffers.o $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

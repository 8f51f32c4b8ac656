FLOOR := $(BUILD)/lib/bench/floor.so

bench: $(FLOOR)

$(BUILD)/tests/bench/lib/floor.o: C_OPTIONS += $(LUA_CFLAGS) -Ibindings

$(FLOOR): $(BUILD)/tests/bench/lib/floor.o $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

bench: $(BUILD)/tests/bench/lib/bare_device

$(BUILD)/tests/bench/lib/bare_device: %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) $< -lvulkan -o $@

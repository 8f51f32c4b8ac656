# make         builds build/vkchurn
# make run     builds it and runs the sample
# make test    runs every test
# make bench   runs the benchmarks
# make install, deb, dist, lint, format, sanitize: see the .mk files that are included below

BUILD ?= build
LUA ?= lua5.4
CFLAGS ?= -O2 -g
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)
VULKAN_REGISTRY ?= /usr/share/vulkan/registry/vk.xml
VOLK_SOURCE ?= /usr/include/volk.c

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
C_OPTIONS = -std=c11 -D_POSIX_C_SOURCE=200809L -Icore -I$(BUILD)/generated
COMPILE = $(CC) $(C_OPTIONS) $(WARNINGS) -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

include core/core.mk
include $(wildcard bindings/*.mk bindings/*/*.mk scripts/*.mk scripts/*/*.mk tests/*.mk tests/*/*.mk)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -type f -name '*.d' 2>/dev/null)

# The programs of tests/applications/races/, which test the search for races between the CPU and the GPU.
# `make applications` builds them.
#
# make race-oracle  compares vkchurn with the model in tests/race_oracle/ on random programs. For each entry of
#                   RACE_DEVICES it tries RACE_COUNT legal ones and as many with a mistake, from the seed RACE_FIRST

RACE_COUNT ?= 1000
RACE_FIRST ?= 1
# Each is a profile or `native`. With `+queues`, lavapipe's one queue is shown as three, and with `+late` the
# driver is late.
RACE_DEVICES ?= native mali adreno mali+queues mali+queues+late

RACES := tests/applications/races
RACE_PROGRAMS := $(addprefix $(BUILD)/$(RACES)-,twins presenting player frames hidden sparse)

# Shows lavapipe's one queue as three families.
FAMILIES := $(BUILD)/tests/layer/families.so

$(FAMILIES): tests/layer/families.c tests/layer/families.json
	install -D -m 644 $(<:.c=.json) $(@:.so=.json)
	$(CC) -shared -fPIC -Wl,-Bsymbolic $(PLAIN_CFLAGS) $(WARNINGS) $< -o $@

applications: $(RACE_PROGRAMS) $(FAMILIES)

# A shader's name is its source file, then the variant that it defines.
RACE_SHADERS := vertex vertex_quiet fragment bindless $(addprefix compute_,uniform storage function element padded rejoined indexed branch \
	returned loop specialized address scatter poke gather)

$(BUILD)/generated/races/%.spirv: $(wildcard $(RACES)/shaders/*)
	@mkdir -p $(@D)
	glslangValidator --quiet --target-env vulkan1.2 --vn spirv_$* -o $@ -DVARIANT_$(lastword $(subst _, ,$*)) \
		$(wildcard $(RACES)/shaders/$(firstword $(subst _, ,$*)).*)

$(BUILD)/generated/race_shaders.inc: $(RACE_SHADERS:%=$(BUILD)/generated/races/%.spirv)
	grep -hv '#pragma once' $^ > $@

$(BUILD)/$(RACES)/shared/pipelines.o: $(BUILD)/generated/race_shaders.inc

# Like the other applications, these load a layer that has no sanitizer, and have none themselves.
$(BUILD)/$(RACES)/%.o: $(RACES)/%.c
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -g $(call source_options,$<) $(WARNINGS) -MMD -MP -c $< -o $@

$(BUILD)/$(RACES)-twins: $(call objects,$(RACES)/twins/*.c)
$(BUILD)/$(RACES)-presenting: $(call objects,$(RACES)/presenting.c)
$(BUILD)/$(RACES)-presenting: RACE_LIBS := -lxcb
$(BUILD)/$(RACES)-player: $(call objects,$(RACES)/player.c)
$(BUILD)/$(RACES)-frames: $(call objects,$(RACES)/frames.c)
$(BUILD)/$(RACES)-hidden: $(call objects,$(RACES)/hidden.c)
$(BUILD)/$(RACES)-sparse: $(call objects,$(RACES)/sparse.c)

$(RACE_PROGRAMS): $(call objects,$(RACES)/shared/*.c)
	$(CC) $(PLAIN_CFLAGS) $^ -lvulkan -pthread $(RACE_LIBS) -o $@

.PHONY: race-oracle

race-oracle: all applications
	@status=0; for device in $(RACE_DEVICES); do \
	    $(RUN_LUA) tests/race_oracle/run.lua $(RACE_COUNT) $(RACE_FIRST) "$(BUILD)/race-oracle/$$device" \
	        $$(echo $$device | tr + ' ') || status=1; done; exit $$status

# The example of docs/stress.md is built by that page's commands. `make lint` needs its shader too.
$(BUILD)/examples/flicker.o: $(BUILD)/generated/flicker.h

$(BUILD)/generated/flicker.h: examples/flicker.comp
	@mkdir -p $(@D)
	glslangValidator -V --quiet --vn flicker_shader -o $@ $<

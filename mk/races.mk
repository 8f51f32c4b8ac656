# The programs of tests/applications/races/, which test the search for races between the CPU and the GPU.
# `make applications` builds them.

RACES := tests/applications/races
RACE_PROGRAMS := $(addprefix $(BUILD)/$(RACES)-,twins presenting)

applications: $(RACE_PROGRAMS)

# A shader's name is its source file, then the variant that it defines.
RACE_SHADERS := vertex fragment $(addprefix compute_,uniform storage function element padded rejoined indexed branch \
	returned loop specialized address scatter poke)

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

$(RACE_PROGRAMS): $(call objects,$(RACES)/shared/*.c)
	$(CC) $(PLAIN_CFLAGS) $^ -lvulkan -pthread $(RACE_LIBS) -o $@

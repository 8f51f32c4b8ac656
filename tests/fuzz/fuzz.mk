# make fuzz      fuzzes the API; FUZZ="--seed 7 --calls 10000000" makes one run of your own
# make inject    fails each allocation and each Vulkan call in turn
# make soak      churns for FRAMES frames, and checks that the host's memory stays flat
# Under the sanitizers: make sanitize SANITIZED_TARGETS=fuzz FUZZ=...

RIG := $(BUILD)/tests/fuzz/rig.so
RIG_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/rig/*.c))
RIG_WRAPS := malloc calloc realloc strdup free volkInitialize volkLoadInstanceOnly volkLoadDeviceTable churn_choose_type
RIGGED = $(LUA_ENV) VKCHURN_BUILD="$(abspath $(BUILD))" $(LUA)
FRAMES ?= 5000

TEST_TARGETS += fuzz inject soak
SANITIZED_TARGETS += fuzz inject

.PHONY: fuzz inject soak

$(RIG_OBJECTS): C_OPTIONS += $(LUA_CFLAGS) -Ibindings

$(RIG): $(RIG_OBJECTS) $(MODULE_OBJECTS) $(CORE_LIBRARY)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $(RIG_WRAPS:%=-Wl,--wrap=%) $^ $(CORE_LIBS) -o $@

fuzz: all $(RIG)
ifdef FUZZ
	$(RIGGED) tests/fuzz/api.lua $(FUZZ)
else
	$(RIGGED) tests/fuzz/api.lua --calls 60000
	$(RIGGED) tests/fuzz/api.lua --calls 20000 --seed 1000 --validate --pretend
endif

inject: all $(RIG)
	$(RIGGED) tests/fuzz/inject.lua
	$(RIGGED) $(BUSTED) tests/fuzz/rigged_spec.lua

soak: $(RIG)
	$(RIGGED) tests/fuzz/soak.lua $(FRAMES)

# The Vulkan layer under `vkchurn exec` and dev:launch, and the small programs that its tests run.
#
# make applications       builds those programs
# make application-tests  runs real programs under the layer; PROFILES=all tries each on every built-in profile
# make vulkan14-tests     runs the scenarios and the layer's specs on a newer lavapipe, and tests/vulkan14/

# The loader finds a manifest in vulkan/explicit_layer.d/ under any folder of XDG_DATA_DIRS.
LAYER := $(MODULES)/layer.so
LAYER_MANIFEST := $(MODULES)/vulkan/explicit_layer.d/vkchurn.json
SUPERVISOR := $(MODULES)/supervisor
LAYER_OBJECTS := $(call objects,layer/*.c layer/commands/*.c layer/hostile/*.c layer/races/*.c)
CORE_IN_LAYER := $(addprefix core/,base/array.c base/map.c base/rng.c base/text.c base/tree.c gpu/format.c ledger/range_tree.c \
	profile/vulkan.c sync/clock.c) $(wildcard core/reflect/*.c)
CORE_OBJECTS_IN_LAYER := $(CORE_IN_LAYER:%.c=$(BUILD)/layer/%.o)

# What core/reflect/ needs. SPIRV-Tools is C++, and an application may bring other versions of it and of libstdc++, so
# both are linked statically and hidden.
REFLECT_LIBS := -Wl,--exclude-libs,ALL,--gc-sections -l:libSPIRV-Tools.a -l:libstdc++.a -static-libgcc -Wl,--as-needed -lm

# The layer is loaded into programs that have no sanitizer's runtime, so it never shares the core's object files.
PLAIN_CFLAGS = $(filter-out -fsanitize% -fno-sanitize% --coverage,$(CFLAGS))

all: $(LAYER) $(LAYER_MANIFEST) $(SUPERVISOR)

# libbacktrace's header is among GCC's own, where other compilers and clang-tidy do not look.
$(BUILD)/generated/gcc/backtrace.h:
	install -D -m 644 "$$(gcc -print-file-name=include/backtrace.h)" $@

$(BUILD)/generated/commands.inc: layer/commands/generate.lua layer/commands/table.lua layer/newer.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -P layer/newer.h | $(LUA) $(filter %.lua,$^) > $@

$(LAYER_OBJECTS) $(CORE_OBJECTS_IN_LAYER): COMPILE = $(CC) -fPIC -fvisibility=hidden $(CPPFLAGS) $(PLAIN_CFLAGS)
$(LAYER_OBJECTS): | $(BUILD)/generated/gcc/backtrace.h $(BUILD)/generated/commands.inc

$(CORE_OBJECTS_IN_LAYER): $(BUILD)/layer/%.o: %.c | $(BUILD)/generated/formats.inc
	@mkdir -p $(@D)
	$(COMPILE) $(call source_options,$<) $(WARNINGS) -ffunction-sections -MMD -MP -c $< -o $@

-include $(wildcard $(CORE_OBJECTS_IN_LAYER:.o=.d))

# It stays loaded between a program's instances, as its connection does.
$(LAYER): $(LAYER_OBJECTS) $(CORE_OBJECTS_IN_LAYER)
	@mkdir -p $(@D)
	$(CC) -shared $(PLAIN_CFLAGS) $(LDFLAGS) -Wl,-z,nodelete,-z,defs,--wrap=dl_iterate_phdr $^ -lbacktrace -liberty \
	    $(REFLECT_LIBS) -ldl -pthread -o $@

$(SUPERVISOR): layer/supervisor/main.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(PLAIN_CFLAGS) $(call source_options,$<) $(WARNINGS) $(LDFLAGS) $< -o $@

$(LAYER_MANIFEST): layer/manifest.json
	install -D -m 644 $< $@

APPLICATIONS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/applications/*.c))
PINNING := $(BUILD)/tests/applications/pinning

.PHONY: applications application-tests

# Without the header that `make tools` fetches, the tests of the program on VMA are skipped.
applications: $(APPLICATIONS) $(if $(wildcard $(VMA_HEADER)),$(PINNING))

$(APPLICATIONS): $(BUILD)/%: %.c $(wildcard tests/applications/*.h)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -g $(call source_options,$<) $(WARNINGS) $< -lvulkan -pthread -o $@

$(PINNING): examples/pinning.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -g1 -DNDEBUG -Wall -Wextra -isystem "$(TOOLS)/include/vma" $< -lvulkan -o $@

# The README's first example, which `make run` builds too.
applications: $(BUILD)/overrun

$(BUILD)/overrun: examples/overrun.c
	@mkdir -p $(@D)
	$(CC) -g $(WARNINGS) $< -lvulkan -o $@

application-tests: all applications real-applications
	PROFILES="$(PROFILES)" $(RUN_LUA) $(BUSTED) tests/applications

# ---- Vulkan 1.4 ----

VULKAN14 := $(BUILD)/tests/vulkan14
VULKAN14_PROGRAMS := $(VULKAN14)/on_lavapipe $(VULKAN14)/on_picky_driver
# These specs test the parts of the layer that depend on the driver.
LAYER_SPECS := $(patsubst %,tests/spec/%_spec.lua,launch layer_memory races keep_going application_replay stress)
ON_NEW_LAVAPIPE = VK_DRIVER_FILES="$(wildcard $(abspath $(LAVAPIPE))/share/vulkan/icd.d/lvp_icd.*.json)" \
	LD_LIBRARY_PATH="$(abspath $(LAVAPIPE))/lib" VK_XML="$(abspath $(LAVAPIPE_REGISTRY))"

.PHONY: vulkan14-programs vulkan14-tests sparse-scenarios

$(call objects,tests/vulkan14/*.c): $(LAVAPIPE_REGISTRY)

$(VULKAN14_PROGRAMS): %: %.o
	$(LINK) -L"$(LAVAPIPE)/lib" -lvulkan -ldl

$(VULKAN14)/picky_driver.o: OPTIMIZATIONS := -fvisibility=default
$(VULKAN14)/picky_driver.so: $(VULKAN14)/picky_driver.o
	$(LINK_MODULE)

vulkan14-programs: $(VULKAN14_PROGRAMS) $(VULKAN14)/picky_driver.so

vulkan14-tests: all applications vulkan14-programs
	@$(INSTALL_PACKAGES) lua-expat
	$(ON_NEW_LAVAPIPE) $(RUN_LUA) $(BUSTED) tests/vulkan14
	$(ON_NEW_LAVAPIPE) $(RUN_LUA) $(BUSTED) --exclude-tags=long $(LAYER_SPECS)
	$(ON_NEW_LAVAPIPE) $(RUN_LUA) $(BUSTED) tests/spec/record_spec.lua --filter scenarios/sparse
	$(ON_NEW_LAVAPIPE) $(COMMAND) run scenarios --quiet
	$(ON_NEW_LAVAPIPE) VK_LAYER_PATH="$(abspath $(TOOLS))/share/vulkan/explicit_layer.d" \
	    LD_LIBRARY_PATH="$(abspath $(LAVAPIPE))/lib:$(abspath $(TOOLS))/lib" \
	    $(COMMAND) run scenarios/*/particles.lua scenarios/resources/shaders.lua --validate --quiet

# `make sanitize` runs these, as Debian's lavapipe skips them.
sparse-scenarios: all $(LAVAPIPE_REGISTRY)
	$(ON_NEW_LAVAPIPE) $(COMMAND) run scenarios/sparse --quiet

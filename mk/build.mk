# make all    builds the core, the Lua modules that are written in C, and the command
# make run    installs what is missing, builds, and runs the sample
# make clean  removes the build folder

COMMAND := $(BUILD)/vkchurn
SAMPLE := scenarios/defrag/frame_loop.lua

.PHONY: all run clean

run: packages
	@$(MAKE) $(AFTER_INSTALL) -s all $(BUILD)/overrun
	$(COMMAND) run $(SAMPLE) --report $(BUILD)/sample.html
	@echo
	@echo "Next: open $(BUILD)/sample.html to watch the blocks empty, and read $(SAMPLE)."
	@echo "To try your own engine, allocator or application, start from the three jobs in README.md."

clean:
	rm -rf $(BUILD)

# ---- Compiling and linking ----

C_SOURCES := $(sort $(shell find adapters core bindings layer examples tests -name '*.c'))
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla

# The object files of the sources that match some patterns.
objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))

# The options of one source file. The core is compiled without the headers of Lua and SDL, so it cannot use them.
source_options = -std=c11 -D_POSIX_C_SOURCE=200809L -Icore -I$(BUILD)/generated \
	$(if $(filter core/%,$(1)),,-Ibindings $(patsubst -I%,-isystem%,$(LUA_CFLAGS))) \
	$(if $(filter adapters/% examples/% tests/plugins/%,$(1)),-Icore/interface -isystem "$(TOOLS)/include/vma") \
	$(if $(filter core/gpu/physical.c core/mirror/% layer/%,$(1)),-D_GNU_SOURCE -isystem $(BUILD)/generated/gcc) \
	$(if $(filter layer/%,$(1)),-DVK_NO_PROTOTYPES) \
	$(if $(filter tests/vulkan14/%,$(1)),-D_GNU_SOURCE -isystem "$(LAVAPIPE)/include") \
	$(if $(filter bindings/window/%,$(1)),$(patsubst -I%,-isystem%,$(SDL_CFLAGS)))

COMPILE = $(CC) -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
LINK_MODULE = mkdir -p $(@D) && $(LINK) -shared

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(call source_options,$<) $(WARNINGS) $(OPTIMIZATIONS) -MMD -MP -c $< -o $@

# At -O2, GCC 12 does not vectorize the loops of the pattern and the checksum.
$(BUILD)/core/%/pattern.o: OPTIMIZATIONS := -ftree-vectorize

-include $(wildcard $(C_SOURCES:%.c=$(BUILD)/%.d))

# ---- Generated sources: the table of formats, and the shaders as SPIR-V ----

GENERATED := $(BUILD)/generated/formats.inc $(BUILD)/generated/spirv.inc

# A kernel's name is its source file, then the variants that it defines.
each_numeric_type = $(foreach name,$(1),$(addprefix $(name)_,float uint sint))
each_texel_size = $(foreach name,$(1),$(addprefix $(name)_,r8 r16 r32 rg32 rgba32))
# Those of cmd:read are also compiled as vertex and as fragment shaders.
READING_KERNELS := bytes_sum_8bit bytes_sum_32bit $(addprefix buffer_,storage uniform texel) \
	$(call each_numeric_type,$(addprefix sample_,1d 2d 3d ms))
KERNELS := point_vertex $(READING_KERNELS:%=%_vertex) $(READING_KERNELS:%=%_fragment) \
	$(foreach job,sum verify fill copy,bytes_$(job)_8bit bytes_$(job)_32bit) \
	$(addprefix buffer_,storage uniform texel write) \
	$(call each_numeric_type,texels_sum texels_verify $(addprefix sample_,1d 2d 3d ms)) \
	$(call each_texel_size,texels_fill texels_copy $(addprefix store_,1d 2d 3d))

$(BUILD)/generated/formats.inc: core/resource/formats.lua
	@mkdir -p $(@D)
	$(LUA) $^ > $@

$(BUILD)/generated/spirv.inc: $(KERNELS:%=$(BUILD)/generated/%.spirv)
	grep -hv '#pragma once' $^ > $@

$(BUILD)/generated/%.spirv: $(wildcard core/shaders/*)
	@mkdir -p $(@D)
	glslangValidator --quiet --target-env vulkan1.2 --vn spirv_$* -o $@ \
		-S $(if $(filter %_vertex,$*),vert,$(if $(filter %_fragment,$*),frag,comp)) \
		$(addprefix -DVARIANT_,$(subst _, ,$*)) $(wildcard core/shaders/$(firstword $(subst _, ,$*)).*)

# ---- The core ----

CORE_LIBRARY := $(BUILD)/libchurn.a
CORE_OBJECTS := $(call objects,core/*/*.c)
# SPIRV-Tools is hidden, as a driver or a validation layer may bring another version of it.
CORE_LIBS = -Wl,--exclude-libs,libSPIRV-Tools.a:libstdc++.a -l:libSPIRV-Tools.a $(CXX_RUNTIME) -ldl -lm -pthread
# Tests take the system's, so that it is out of reach of the failures that they inject into malloc.
CXX_RUNTIME := -lstdc++

$(CORE_OBJECTS): | $(GENERATED)

$(CORE_LIBRARY): $(CORE_OBJECTS) $(BUILD)/volk.o
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/volk.o: $(VOLK_SOURCE)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# ---- Lua modules ----

MODULES := $(BUILD)/lib/vkchurn
BINDING_OBJECTS := $(call objects,bindings/*.c bindings/chronicle/*.c)

all: $(MODULES)/core.so $(MODULES)/isolate.so

# The portable folder takes only libc from the system, and cannot carry a libstdc++.so that may be older than the driver's.
# The static one never frees its reserve for exceptions, so the module stays loaded.
$(MODULES)/core.so: CXX_RUNTIME := -l:libstdc++.a -static-libgcc -Wl,--gc-sections,-z,nodelete
$(MODULES)/core.so: $(BINDING_OBJECTS) $(CORE_LIBRARY)
	$(LINK_MODULE) $(CORE_LIBS)

$(MODULES)/isolate.so: $(call objects,bindings/isolate/*.c)
	$(LINK_MODULE)

# Without the headers of SDL2_ttf and fontconfig the live window is left out, and --window says so.
all: $(if $(SDL_LIBS),$(MODULES)/window.so)

# The window outlives the Lua state that opened it, so its code must never be unloaded.
$(MODULES)/window.so: $(call objects,bindings/window/*.c)
	$(LINK_MODULE) -Wl,-z,nodelete $(SDL_LIBS)

# ---- The command ----

all: $(COMMAND)

$(COMMAND): scripts/launcher.lua
	@mkdir -p $(@D)
	sed -e '1s|lua5.4|$(LUA)|' -e "s|\.\./share/lua/5.4|$$(realpath --relative-to=$(@D) scripts)|" \
	    -e 's|\.\./lib/lua/5.4|lib|' $< >$@
	chmod +x $@

# The interpreter, set to find this build's modules and tools. Tests, benchmarks and page writers run in it. VMA's
# adapters and the driver's shaders are cached in the build folder, and stay out of the user's home.
RUN_LUA = XDG_CACHE_HOME="$(abspath $(CACHE))" LUA_PATH='$(CURDIR)/scripts/?.lua;$(CURDIR)/scripts/?/init.lua;;' \
	LUA_CPATH='$(abspath $(BUILD))/lib/?.so;;' VKCHURN_BUILD="$(abspath $(BUILD))" TOOLS="$(abspath $(TOOLS))" $(LUA)

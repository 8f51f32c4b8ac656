CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard core/*/*.c))
CORE_LIBRARY := $(BUILD)/libchurn.a
CORE_LIBS := -ldl -lm -pthread
GENERATED := $(BUILD)/generated/formats.inc $(BUILD)/generated/spirv.inc

# A kernel's name is its source file, then the variants that it defines.
KERNELS := $(addprefix pieces_,sum verify fill copy) $(addprefix buffer_,storage uniform texel write) \
	$(addprefix store_,1d 2d 3d) $(foreach shape,1d 2d 3d ms,$(addprefix sample_$(shape)_,float uint sint))

all: $(CORE_LIBRARY)

$(CORE_LIBRARY): $(CORE_OBJECTS) $(BUILD)/volk.o
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/volk.o: $(VOLK_SOURCE)
	@mkdir -p $(@D)
	$(CC) -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/core/resource/format.o: $(BUILD)/generated/formats.inc
$(BUILD)/core/shaders/kernels.o: $(BUILD)/generated/spirv.inc
$(BUILD)/core/transfer/pattern.o: C_OPTIONS += -ftree-vectorize

$(BUILD)/generated/formats.inc: core/resource/formats.lua $(VULKAN_REGISTRY)
	@mkdir -p $(@D)
	$(LUA) $^ > $@

$(BUILD)/generated/spirv.inc: $(KERNELS:%=$(BUILD)/generated/%.spirv)
	grep -hv '#pragma once' $^ > $@

$(BUILD)/generated/%.spirv: $(wildcard core/shaders/*.comp core/shaders/*.glsl)
	@mkdir -p $(@D)
	glslangValidator --quiet --target-env vulkan1.2 --vn spirv_$* -o $@ \
		$(addprefix -DVARIANT_,$(subst _, ,$*)) core/shaders/$(firstword $(subst _, ,$*)).comp

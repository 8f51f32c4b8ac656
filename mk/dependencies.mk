# make packages  installs the Debian packages that building and running need
# make tools     fetches from conda-forge what Debian lacks, with micromamba

RUN_PACKAGES := build-essential pkg-config glslang-tools libvulkan-dev libvulkan-volk-dev mesa-vulkan-drivers \
	spirv-tools spirv-headers liblua5.4-dev lua5.4 lua-argparse lua-cjson lua-luv \
	libxxhash-dev libiberty-dev libsdl2-ttf-dev libfontconfig-dev fonts-dejavu-core

# The importer's specs capture vkcube, with gfxreconstruct under Xvfb.
TEST_PACKAGES := $(RUN_PACKAGES) libcmocka-dev lua-busted vulkan-validationlayers libxml2-utils parallel perl \
	bsdutils gfxreconstruct vulkan-tools xvfb xauth libxcb1-dev

# The layer is tested on these programs.
APPLICATION_PACKAGES := vulkan-tools ffmpeg vkd3d-demos glmark2-x11 libgl1-mesa-dri gfxreconstruct xvfb time \
	wine wine64 gcc-mingw-w64-x86-64-win32

LONG_TEST_PACKAGES := $(TEST_PACKAGES) $(APPLICATION_PACKAGES) patchelf git luarocks chromium firefox-esr xdotool x11-apps lua-expat

CI_PACKAGES := $(LONG_TEST_PACKAGES) ca-certificates clang-format clang-tidy lua-check

TOOL_PACKAGES := stylua=2.5.2 lua-language-server=3.17.1 vulkan-validation-layers=1.4.341 \
	vulkan-memory-allocator=3.3.0 biome=2.4.10

VMA_HEADER := $(TOOLS)/include/vma/vk_mem_alloc.h

# A lavapipe with Vulkan 1.4. It has a folder of its own, so that its loader stays out of the other tests.
LAVAPIPE_PACKAGES := mesa-lavapipe=26.2.3 libvulkan-loader=1.4.341 libvulkan-headers=1.4.341
LAVAPIPE_REGISTRY := $(LAVAPIPE)/share/vulkan/registry/vk.xml

INSTALL_PACKAGES := scripts/packaging/install-packages
WITH_TOOLS = PATH="$(abspath $(TOOLS))/bin:$$PATH"

# What follows an install runs in a new make, which sees the new headers and tools from its start.
AFTER_INSTALL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: packages tools tools-if-missing valgrind real-applications

packages:
	@$(INSTALL_PACKAGES) $(RUN_PACKAGES)

valgrind:
	@$(INSTALL_PACKAGES) valgrind

real-applications:
	@$(INSTALL_PACKAGES) $(APPLICATION_PACKAGES)

$(LAVAPIPE_REGISTRY):
	micromamba create -q -y -p "$(abspath $(LAVAPIPE))" --override-channels -c conda-forge $(LAVAPIPE_PACKAGES)

tools: $(LAVAPIPE_REGISTRY)
	micromamba create -y -p "$(abspath $(TOOLS))" --override-channels -c conda-forge $(TOOL_PACKAGES)

tools-if-missing:
	@test -x "$(TOOLS)/bin/stylua" -a -x "$(TOOLS)/bin/biome" || $(MAKE) --no-print-directory tools

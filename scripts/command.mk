# make packages  installs the Debian packages that building and running need
# make run       does that, builds, and runs the sample

COMMAND := $(BUILD)/vkchurn
SAMPLE := scenarios/defrag/frame_loop.lua
INSTALL_PACKAGES := scripts/packaging/install-packages

RUN_PACKAGES += build-essential pkg-config liblua5.4-dev lua5.4 libvulkan-dev libvulkan-volk-dev \
	mesa-vulkan-drivers glslang-tools lua-expat lua-argparse lua-luv lua-cjson

# What follows an install runs in a new make, which sees the new headers and tools from its start.
SUBMAKE_OPTIONS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: packages run

all: $(COMMAND)

$(COMMAND): scripts/launcher.lua
	@mkdir -p $(@D)
	sed -e '1s|lua5.4|$(LUA)|' -e "s|\.\./share/lua/5.4|$$(realpath --relative-to=$(@D) scripts)|" \
	    -e 's|\.\./lib/lua/5.4|lib|' $< >$@
	chmod +x $@

packages:
	@$(INSTALL_PACKAGES) $(sort $(RUN_PACKAGES))

run: packages
	@$(MAKE) $(SUBMAKE_OPTIONS) -s all
	$(COMMAND) run $(SAMPLE)

# make tools      fetches from conda-forge what Debian lacks, with micromamba
# make format     formats all C and Lua; here and in lint, FILES=PATHS picks some
# make lint       checks the format, and runs luacheck and clang-tidy
# make typecheck  runs lua-language-server's check on scripts/

TOOLS ?= $(BUILD)/tools
TOOL_PACKAGES := stylua=2.5.2 lua-language-server=3.17.1 vulkan-validation-layers=1.4.341 \
	vulkan-memory-allocator=3.3.0
WITH_TOOLS = PATH="$(abspath $(TOOLS))/bin:$$PATH"

CI_PACKAGES += ca-certificates clang-format clang-tidy lua-check

FILES ?= $(wildcard core bindings scripts scenarios tests docs)
C_FILES = $(shell find $(FILES) -name '*.[ch]' -o -name '*.cpp')
# Fixtures are kept as an older release wrote them.
LUA_FILES = $(filter-out tests/fixtures/%,$(shell find $(FILES) -name '*.lua'))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
TIDY_OPTIONS = $(C_OPTIONS) -Ibindings $(patsubst -I%,-isystem%,$(LUA_CFLAGS) $(shell pkg-config --cflags sdl2))

.PHONY: tools format lint lint-format lint-lua lint-c typecheck

tools:
	micromamba create -y -p "$(abspath $(TOOLS))" --override-channels -c conda-forge $(TOOL_PACKAGES)

format:
	@$(if $(C_FILES),clang-format -i $(C_FILES))
	@$(WITH_TOOLS) $(LUA) tests/support/stylua.lua $(LUA_FILES)

lint: lint-format lint-lua lint-c

lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))
	@$(WITH_TOOLS) $(LUA) tests/support/stylua.lua --check $(LUA_FILES)

lint-lua:
	@$(if $(LUA_FILES),luacheck --quiet $(LUA_FILES))

lint-c: $(TIDY_STAMPS)

# After `all`, for the generated headers.
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES)) | all
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_OPTIONS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

typecheck:
	@$(WITH_TOOLS) lua-language-server --check=scripts --configpath="$(CURDIR)/.luarc.json" --checklevel=Warning \
	    --logpath="$(abspath $(BUILD))/luals/log" --metapath="$(abspath $(BUILD))/luals/meta"

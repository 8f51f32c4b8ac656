# make format     formats all C, Lua and JavaScript; here and in lint, FILES=PATHS picks some
# make lint       checks the format and the direction of dependencies, and runs luacheck, Biome and clang-tidy
# make typecheck  runs lua-language-server's check on scripts/

FILES ?= adapters core bindings layer examples scripts scenarios tests docs
C_FILES := $(shell find $(FILES) -name '*.[ch]' -o -name '*.cpp')
# Fixtures are kept as an older release wrote them.
LUA_FILES = $(filter-out tests/fixtures/%,$(shell find $(FILES) -name '*.lua'))
JS_FILES = $(shell find $(FILES) -name '*.js')

.PHONY: format lint lint-format lint-lua lint-js lint-dependencies lint-c typecheck

format:
	@$(if $(C_FILES),clang-format -i $(C_FILES))
	@$(WITH_TOOLS) $(LUA) tests/support/stylua.lua $(LUA_FILES)
	@$(if $(JS_FILES),$(WITH_TOOLS) biome check --write --linter-enabled=false $(JS_FILES))

lint: lint-format lint-lua lint-js lint-dependencies lint-c

lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))
	@$(WITH_TOOLS) $(LUA) tests/support/stylua.lua --check $(LUA_FILES)

lint-lua:
	@$(if $(LUA_FILES),luacheck --quiet $(LUA_FILES))

# The folders of core/, lowest first. A file may include only from its own folder and from those before it.
CORE_LAYERS := interface base reflect profile placement planner builtin ledger sync allocator mirror plugin gpu resource \
	commands encode submit defrag device

# The same for the files and folders of scripts/vkchurn/, where `init` is the module that scripts require.
LUA_LAYERS := version base profile allocator device record application import summary scenario init profiles workloads \
	definitions recorder views reporters runner shrink tune stress faults cli

lint-dependencies: $(call objects,bindings/*.c bindings/*/*.c layer/*.c layer/*/*.c)
	@$(RUN_LUA) tests/support/check_dependencies.lua $(BUILD) "$(CORE_LAYERS)" "$(LUA_LAYERS)"

# Biome checks the format too.
lint-js:
	@$(if $(JS_FILES),$(WITH_TOOLS) biome check --error-on-warnings $(JS_FILES))

# The analyzer takes most of the time. This is a sixth of its usual number of steps for each function.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=37500

lint-c: $(patsubst %.c,$(BUILD)/%.tidy,$(filter %.c,$(C_FILES)))

# The object file is rebuilt whenever its source or a header that it includes changes, and only then is the source
# checked again.
$(C_SOURCES:%.c=$(BUILD)/%.tidy): $(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@clang-tidy --quiet $< -- $(call source_options,$<) $(ANALYZER_BUDGET) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

typecheck:
	@$(WITH_TOOLS) lua-language-server --check=scripts --configpath="$(CURDIR)/.luarc.json" --checklevel=Warning \
	    --logpath="$(abspath $(BUILD))/luals/log" --metapath="$(abspath $(BUILD))/luals/meta"

# make oracle     compares the checker with the oracle on COUNT random programs, from the seed FIRST
# make mutants    shows that the oracle notices each of a list of changes to the checker's rules
# make layer      shows that the current validation layer is on, and silent on random programs
# make faults-doc rewrites docs/faults.md, and measures its table anew

INSIDER := $(BUILD)/lib/insider.so
COUNT ?= 100000
FIRST ?= 1
WITH_LAYER = $(LUA_ENV) VKCHURN_BUILD="$(abspath $(BUILD))" TOOLS="$(abspath $(TOOLS))"

CI_TARGETS += layer

.PHONY: oracle mutants layer faults-doc layer-tools valgrind

specs: $(INSIDER)
ci: $(INSIDER)
ifneq ($(filter %/checking.lua,$(BENCH_CHOSEN)),)
bench: $(INSIDER) layer-tools valgrind
bench: export TOOLS := $(TOOLS)
endif

$(BUILD)/tests/support/insider.o: CPPFLAGS += $(LUA_CFLAGS)

$(INSIDER): $(BUILD)/tests/support/insider.o $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

layer-tools:
	@test -d "$(TOOLS)/share/vulkan/explicit_layer.d" || $(MAKE) --no-print-directory tools

valgrind:
	@$(INSTALL_PACKAGES) valgrind

oracle: all
	VKCHURN_BUILD="$(BUILD)" $(LUA) tests/oracle/run.lua $(COUNT) $(FIRST)

mutants: all
	$(WITH_LAYER) $(LUA) tests/oracle/mutants.lua

layer: all $(INSIDER) layer-tools
	$(WITH_LAYER) $(LUA) $(BUSTED) tests/layer

faults-doc: all $(INSIDER) layer-tools
	$(WITH_LAYER) $(LUA) tests/layer/write_page.lua

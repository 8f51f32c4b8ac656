# make test           installs what is missing, and runs the next six
# make core-tests     the cmocka tests of the core
# make specs          the busted specs; SPECS=FILE picks some
# make scenarios      everything under scenarios/
# make fuzz           fuzzes the API; FUZZ="--seed 7 --calls 10000000" makes one run of your own
# make inject         fails each allocation and each Vulkan call in turn
# make soak           churns for FRAMES frames, and checks that the host's memory stays flat
#
# make sanitize       the same but soak, under ASan and UBSan; SANITIZED_TARGETS=fuzz picks some
# make coverage       the same under gcov; lists the lines that no test ran. It needs Debian's gcovr
# make every-profile  the scenarios under each built-in profile
# make validate       the scenarios under a current validation layer
# make layer          shows that this layer is on, and silent on random programs
# make oracle         compares the checker with the oracle on COUNT random programs, from the seed FIRST
# make mutants        shows that the oracle notices each of a list of changes to the checker's rules
# make view-tests     drives the report in Chromium and the window under Xvfb
# make install-tests  installs vkchurn in each way, into scratch folders, and runs the sample from there

TEST_TARGETS := core-tests specs scenarios fuzz inject soak
SANITIZED_TARGETS ?= $(filter-out soak,$(TEST_TARGETS))
SPECS ?= tests/spec
FRAMES ?= 5000
COUNT ?= 100000
FIRST ?= 1

.PHONY: test test-programs $(TEST_TARGETS) sanitize coverage every-profile validate layer oracle mutants \
	view-tests install-tests

test:
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(AFTER_INSTALL) -s test-programs
	@$(MAKE) --no-print-directory --output-sync=none $(TEST_TARGETS)

# ---- What the tests need built ----

CORE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/core/*_test.c))
# Lets a spec reach into the core.
INSIDER := $(BUILD)/lib/insider.so
# The Lua module again, with these functions replaced by ones that can fail on demand.
RIG := $(BUILD)/tests/fuzz/rig.so
RIG_WRAPS := malloc calloc realloc strdup free volkInitialize volkLoadInstanceOnly volkLoadDeviceTable \
	churn_choose_staging_type

test-programs: all applications $(CORE_TESTS) $(INSIDER) $(RIG)

$(CORE_TESTS): %: %.o $(CORE_LIBRARY)
	$(LINK) $(TEST_WRAPS:%=-Wl,--wrap=%) $(CORE_LIBS) -lcmocka

# The library comes again, as it must follow what uses it.
$(BUILD)/tests/core/type_map_test: $(BUILD)/layer/type_map.o
$(BUILD)/tests/core/type_map_test: CORE_LIBS += $(CORE_LIBRARY)

# A test named NAME_memory_test.c makes the host's allocations fail.
$(BUILD)/tests/core/%_memory_test: TEST_WRAPS := malloc calloc realloc

$(INSIDER): $(call objects,tests/support/insider.c) $(CORE_LIBRARY)
	$(LINK_MODULE) $(CORE_LIBS)

$(RIG): $(call objects,tests/fuzz/rig/*.c) $(BINDING_OBJECTS) $(CORE_LIBRARY)
	$(LINK_MODULE) $(RIG_WRAPS:%=-Wl,--wrap=%) $(CORE_LIBS)

# ---- The parts of make test ----

core-tests: $(CORE_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

specs: all $(INSIDER) applications
	$(RUN_LUA) $(BUSTED) $(BUSTED_OPTIONS) $(SPECS)

scenarios: all
	$(COMMAND) run scenarios

fuzz: all $(RIG)
ifdef FUZZ
	$(RUN_LUA) tests/fuzz/api.lua $(FUZZ)
else
	$(RUN_LUA) tests/fuzz/api.lua --calls 60000
	$(RUN_LUA) tests/fuzz/api.lua --calls 20000 --seed 1000 --validate --pretend
endif

inject: all $(RIG)
	$(RUN_LUA) tests/fuzz/inject.lua
	$(RUN_LUA) $(BUSTED) tests/fuzz/rigged_spec.lua
	$(RUN_LUA) $(BUSTED) tests/fuzz/features_spec.lua

soak: $(RIG)
	$(RUN_LUA) tests/fuzz/soak.lua $(FRAMES)

# ---- Further tests ----

# The sample is long, so it takes one profile, which has a BAR, a large granularity, and separate heaps.
every-profile: all
	$(COMMAND) run scenarios --profile all --skip-tags sample --quiet
	$(COMMAND) run $(SAMPLE) --profile nvidia-bar --seed 2 --quiet

# Debian 12's layer is old, and misses much of synchronization.
validate: all tools-if-missing
	VK_LAYER_PATH="$(abspath $(TOOLS))/share/vulkan/explicit_layer.d" LD_LIBRARY_PATH="$(abspath $(TOOLS))/lib" \
	    $(COMMAND) run scenarios --validate --quiet

# Shows lavapipe's one queue as three families.
FAMILIES := $(BUILD)/tests/layer/families.so

$(FAMILIES): tests/layer/families.c tests/layer/families.json
	install -D -m 644 $(<:.c=.json) $(@:.so=.json)
	$(CC) -shared -fPIC -Wl,-Bsymbolic $(PLAIN_CFLAGS) $(WARNINGS) $< -o $@

layer: all $(INSIDER) $(FAMILIES) tools-if-missing
	$(RUN_LUA) $(BUSTED) tests/layer

oracle: all
	$(RUN_LUA) tests/oracle/run.lua $(COUNT) $(FIRST)

mutants: all
	$(RUN_LUA) tests/oracle/mutants.lua

view-tests: all applications
	$(RUN_LUA) $(BUSTED) tests/views

# These run without RUN_LUA's search paths, as an installed copy must not find the checkout.
install-tests: deb dist applications
	$(WITH_TOOLS) VKCHURN_BUILD="$(abspath $(BUILD))" $(LUA) $(BUSTED) tests/install

# ---- Sanitizers ----

SANITIZED := $(BUILD)/sanitize
SANITIZER_LOGS = $(abspath $(SANITIZED))/logs
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

# ASan's runtime must be loaded first. LD_PRELOAD would reach every program that a test starts, so a copy of the
# interpreter links it.
$(SANITIZED)/bin/$(notdir $(LUA)): tests/support/keep_loaded.c
	@mkdir -p $(@D)
	$(CC) -shared -fPIC $< -o $(@D)/keep_loaded.so
	cp "$$(command -v $(LUA))" $@
	patchelf --add-needed "$(abspath $(@D))/keep_loaded.so" $@
	patchelf --add-needed "$$($(CC) -print-file-name=libasan.so)" $@

# Reports go to files, so that one from a worker process fails the run though every result was good.
# The runtime guesses at the extent of a loaded library's thread-local data, and crashes when the guess is wrong.
sanitize: $(SANITIZED)/bin/$(notdir $(LUA))
	@rm -rf "$(SANITIZER_LOGS)" && mkdir "$(SANITIZER_LOGS)"
	@PATH="$(abspath $(<D)):$$PATH" VKCHURN_SANITIZED=1 \
	ASAN_OPTIONS="log_path='$(SANITIZER_LOGS)/asan':allocator_may_return_null=1:intercept_tls_get_addr=0" \
	LSAN_OPTIONS="suppressions='$(CURDIR)/tests/support/leaks.supp':print_suppressions=0" \
	UBSAN_OPTIONS="print_stacktrace=1" \
	$(MAKE) --no-print-directory -s BUILD=$(SANITIZED) CFLAGS="$(SANITIZER_FLAGS)" \
	    BUSTED_OPTIONS="--exclude-tags=nosanitize" $(SANITIZED_TARGETS); \
	status=$$?; \
	for log in "$(SANITIZER_LOGS)"/*; do [ ! -e "$$log" ] || { cat "$$log"; status=1; }; done; \
	exit $$status

# ---- Coverage ----

COVERED := $(BUILD)/coverage

# A test that fails has still run its lines.
coverage:
	@mkdir -p $(COVERED) && find $(COVERED) -name '*.gcda' -delete
	-@$(MAKE) --no-print-directory -k -s BUILD=$(COVERED) CFLAGS="-O0 -g --coverage" $(TEST_TARGETS)
	gcovr --root . --filter core/ --filter bindings/ --sort-uncovered --txt - --print-summary \
	    --html-details $(COVERED)/index.html $(COVERED)/core $(COVERED)/bindings

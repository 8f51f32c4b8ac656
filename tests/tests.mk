# make test       installs what is missing and runs the three parts below
# make core-tests the cmocka tests of the core
# make specs      the busted specs; SPECS=FILE picks some
# make scenarios  everything under scenarios/
# make sanitize   all three again, under ASan and UBSan

BUSTED ?= /usr/bin/busted
SPECS ?= tests/spec
CORE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/core/*_test.c))

TEST_TARGETS += core-tests specs scenarios
TEST_PACKAGES += libcmocka-dev lua-busted vulkan-validationlayers libxml2-utils parallel perl bsdutils
CI_PACKAGES += patchelf

.PHONY: test core-tests specs scenarios sanitize

test:
	@$(INSTALL_PACKAGES) $(sort $(RUN_PACKAGES) $(TEST_PACKAGES))
	@$(MAKE) $(SUBMAKE_OPTIONS) -s all $(CORE_TESTS)
	@$(MAKE) --no-print-directory --output-sync=none $(TEST_TARGETS)

$(CORE_TESTS): %: %.o $(CORE_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(CORE_LIBRARY) $(CORE_LIBS) -lcmocka -o $@

core-tests: $(CORE_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

specs: all
	$(LUA_ENV) VKCHURN_BUILD="$(abspath $(BUILD))" $(LUA) $(BUSTED) $(BUSTED_OPTIONS) $(SPECS)

scenarios: all
	$(COMMAND) run scenarios

# ---- Sanitizers ----

SANITIZED := $(BUILD)/sanitize
SANITIZER_LOGS = $(abspath $(SANITIZED))/logs
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED_TARGETS ?= core-tests specs scenarios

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

# make sanitize  most of the quick tests and a few more, under ASan and UBSan; SANITIZED_JOBS=fuzz picks some
# make coverage  the same under gcov; lists the lines that no test ran. It needs Debian's gcovr

# These specs spend their time in the layer, which is never built with a sanitizer.
IN_THE_LAYER := $(patsubst %,tests/spec/%_spec.lua,races race_oracle stress verdict)
# These are slow, and other specs run the same C code.
REPETITIVE := $(patsubst %,tests/spec/%_spec.lua,tune docs)
SANITIZED_JOBS ?= hidden-features sparse-scenarios $(filter-out soak $(IN_THE_LAYER) $(REPETITIVE),$(QUICK_JOBS))

.PHONY: sanitize sanitized-jobs sanitizer-reports coverage

# ---- Sanitizers ----

SANITIZED ?= $(BUILD)/sanitize
SANITIZER_LOGS = $(abspath $(SANITIZED))/logs
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

SANITIZED_SETTINGS = BUILD=$(SANITIZED) CFLAGS="$(SANITIZER_FLAGS)" TOOLS="$(TOOLS)" LAVAPIPE="$(LAVAPIPE)" \
	CACHE="$(CACHE)" RESULTS="$(RESULTS)" SANITIZED=$(SANITIZED) BUSTED_OPTIONS=--exclude-tags=long,nosanitize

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
	@$(MAKE) $(AFTER_INSTALL) -s $(SANITIZED_SETTINGS) test-programs
	@rm -rf "$(SANITIZER_LOGS)" && mkdir "$(SANITIZER_LOGS)"
	@PATH="$(abspath $(<D)):$$PATH" VKCHURN_SANITIZED=1 \
	ASAN_OPTIONS="log_path='$(SANITIZER_LOGS)/asan':allocator_may_return_null=1:intercept_tls_get_addr=0" \
	LSAN_OPTIONS="suppressions='$(CURDIR)/tests/support/leaks.supp':print_suppressions=0" \
	UBSAN_OPTIONS="print_stacktrace=1" \
	$(MAKE) -s $(SANITIZED_SETTINGS) sanitized-jobs

sanitized-jobs:
	@$(call start_jobs,sanitize,$(SANITIZED_JOBS)) && $(MAKE) -s GROUP=sanitize job/sanitizer-reports; \
	$(call tally,sanitize)

sanitizer-reports:
	@! find "$(SANITIZER_LOGS)" -type f -exec cat {} + | grep ''

# ---- Coverage ----

COVERED := $(BUILD)/coverage
COVERED_SETTINGS = BUILD=$(COVERED) CFLAGS="-O0 -g --coverage" TOOLS="$(TOOLS)" LAVAPIPE="$(LAVAPIPE)"

# A test that fails has still run its lines.
coverage:
	@mkdir -p $(COVERED) && find $(COVERED) -name '*.gcda' -delete
	@$(MAKE) $(AFTER_INSTALL) -s $(COVERED_SETTINGS) test-programs
	@$(MAKE) $(AFTER_INSTALL) -s $(COVERED_SETTINGS) $(addprefix job/,$(SANITIZED_JOBS)) GROUP=coverage
	gcovr --root . --filter core/ --filter bindings/ --sort-uncovered --txt - --print-summary \
	    --html-details $(COVERED)/index.html $(COVERED)/core $(COVERED)/bindings

# make coverage  runs the tests under gcov, and lists the lines of core/ and bindings/ that none of them ran.
#                It needs Debian's gcovr.

COVERED := $(BUILD)/coverage

.PHONY: coverage

# A test that fails has still run its lines.
coverage:
	@mkdir -p $(COVERED) && find $(COVERED) -name '*.gcda' -delete
	-@$(MAKE) --no-print-directory -k -s BUILD=$(COVERED) CFLAGS="-O0 -g --coverage" $(TEST_TARGETS)
	gcovr --root . --filter core/ --filter bindings/ --sort-uncovered --txt - --print-summary \
	    --html-details $(COVERED)/index.html $(COVERED)/core $(COVERED)/bindings

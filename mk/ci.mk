# The two steps of .ci/run.
# make ci-setup  installs all packages and tools
# make ci        runs every part, as many at once as -j allows

# The longest come first, so that the cores finish together.
CI_PARTS := sanitize test layer view-tests application-tests vulkan14-tests install-tests validate every-profile typecheck \
	lint-format lint-lua lint-js lint-dependencies

.PHONY: ci-setup ci

ci-setup:
	@$(INSTALL_PACKAGES) $(CI_PACKAGES)
	@$(MAKE) --no-print-directory tools-if-missing $(LAVAPIPE_REGISTRY)

# One build comes first, as the parts share it. clang-tidy comes last and is a job for each file, so that it fills
# whichever cores are idle while the last parts end.
ci:
	@$(MAKE) -s test-programs $(call objects,$(C_SOURCES)) CFLAGS="$(CFLAGS) -Werror"
	@$(MAKE) --no-print-directory --output-sync=target $(addprefix ci/,$(CI_PARTS)) lint-c

# Each part is a serial make of its own. The variable hides that from this make, which would otherwise not hold a
# part's output back until it ends.
SERIAL_MAKE := MAKEFLAGS= $(MAKE) --no-print-directory --keep-going
ci/%:
	@echo "==== $*"; start=$$(date +%s); $(SERIAL_MAKE) $* && verdict=passed || verdict=FAILED; \
	echo "==== $* $$verdict in $$(($$(date +%s) - start)) s"; [ $$verdict = passed ]

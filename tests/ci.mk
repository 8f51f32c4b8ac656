# The parts of .ci/run. Any .mk file may add to CI_TARGETS and CI_PACKAGES.

CI_TARGETS += typecheck validate

.PHONY: ci ci-setup validate

ci-setup:
	@$(INSTALL_PACKAGES) $(sort $(RUN_PACKAGES) $(TEST_PACKAGES) $(CI_PACKAGES))
	@test -x "$(TOOLS)/bin/stylua" || $(MAKE) --no-print-directory tools

# One build first, as the parts share it; then the longest parts first.
ci:
	@$(MAKE) -s all $(CORE_TESTS) CFLAGS="$(CFLAGS) -Werror"
	@$(MAKE) --output-sync=target $(addprefix ci/,sanitize test lint $(CI_TARGETS))

# Each part is a serial make of its own. Its name is hidden here, or make would not hold a part's output back until it ends.
ONE_MAKE := MAKEFLAGS= $(MAKE) --no-print-directory --keep-going
ci/%:
	@echo "==== $*"; start=$$(date +%s); $(ONE_MAKE) $* && verdict=passed || verdict=FAILED; \
	echo "==== $* $$verdict in $$(($$(date +%s) - start)) s"; [ $$verdict = passed ]

# Debian 12's layer is old, and misses much of synchronization.
validate: all layer-tools
	VK_LAYER_PATH="$(abspath $(TOOLS))/share/vulkan/explicit_layer.d" LD_LIBRARY_PATH="$(abspath $(TOOLS))/lib" \
	    $(COMMAND) run scenarios --validate --quiet

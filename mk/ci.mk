# The steps of .ci/run, beside `make test` and `make test-all`.
# make ci-setup  installs all packages and tools, and builds everything with warnings as errors
# make ci-lint   runs the linters and the type checker side by side

LINT_JOBS := lint-c typecheck lint-format lint-lua lint-js lint-dependencies

.PHONY: ci-setup ci-lint

ci-setup:
	@$(INSTALL_PACKAGES) $(CI_PACKAGES)
	@$(MAKE) -s tools-if-missing $(LAVAPIPE_REGISTRY)
	@$(MAKE) $(AFTER_INSTALL) -s test-programs $(call objects,$(C_SOURCES)) CFLAGS="$(CFLAGS) -Werror"

ci-lint:
	@$(call run_jobs,lint,$(LINT_JOBS))

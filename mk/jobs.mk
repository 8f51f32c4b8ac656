# Runs tests side by side. A *job* is a spec file or a target, and prints one line unless it fails.
# AT_ONCE=1 runs one at a time, and SKIPS=fail makes a pending spec a failure.

RESULTS ?= $(BUILD)/results
# There is one job more than cores, as many tests spend their time waiting for a timeout or a child.
AT_ONCE ?= $(shell echo $$(($$(nproc) + 1)))

# Each of these takes the name of a group of jobs, whose results share a folder. Jobs start in the order given.
start_jobs = rm -rf "$(RESULTS)/$(1)" && $(MAKE) -s -j$(AT_ONCE) GROUP=$(1) $(addprefix job/,$(2))
tally = $(LUA) tests/support/tally.lua $$? $(foreach group,$(1),"$(RESULTS)/$(group)"/*)
run_jobs = $(call start_jobs,$(1),$(2)); $(call tally,$(1))

# Some tests run make themselves, and must not inherit this one's options.
# Nor do they get RUN_LUA's search paths from here, as the tests of an installed copy must not find the checkout.
JOB = MAKEFLAGS= XDG_CACHE_HOME="$(abspath $(CACHE))" $(LUA) tests/support/job.lua "$(RESULTS)/$(GROUP)"

job/%_spec.lua:
	@$(JOB) $*_spec.lua env $(RUN_LUA) $(BUSTED) $(BUSTED_OPTIONS) $*_spec.lua

job/%:
	@$(JOB) $* $(MAKE) -s -k -j$(AT_ONCE) $*

# make test             installs what is missing, and runs the next six side by side
# make core-tests       the cmocka tests of the core
# make specs            the busted specs; SPECS=FILE picks some. `make test` leaves out those tagged #long
# make scenarios        everything under scenarios/
# make fuzz             fuzzes the API; FUZZ="--seed 7 --calls 10000000" makes one run of your own
# make inject           fails each allocation and each Vulkan call in turn. `make test` leaves the calls to sanitize
# make soak             churns for FRAMES frames, and checks that the host's memory stays flat
#
# make test-all         test, long-tests and sanitize. It needs micromamba
# make long-tests       the specs tagged #long, application-tests, vulkan14-tests, and the next five
# make every-profile    the scenarios under each built-in profile
# make validate         the scenarios under a current validation layer
# make layer            shows that this layer is on, and silent on random programs; checks the README's comparison
# make view-tests       drives the report in Chromium and Firefox, and the window under Xvfb
# make install-tests    installs vkchurn in each way, into scratch folders, and runs the sample from there
#
# make hidden-features  the shaders, with each optional feature of the device hidden. `make sanitize` runs it
# make oracle           compares the checker with the oracle on COUNT random programs, from the seed FIRST
# make mutants          shows that the oracle notices each of a list of changes to the checker's rules
# make public-dumps     imports other projects' dumps from the folder DUMPS

SPECS ?= tests/spec
FRAMES ?= 5000
COUNT ?= 100000
FIRST ?= 1

# The slowest jobs start first, so that the cores finish together.
ALL_SPECS := $(wildcard tests/spec/*_spec.lua)
SLOW_SPECS := $(foreach name,oracle shrink record exec tune allocator vma,$(wildcard tests/spec/$(name)_spec.lua))
QUICK_JOBS := $(SLOW_SPECS) inject scenarios fuzz $(filter-out $(SLOW_SPECS),$(ALL_SPECS)) core-tests soak
LONG_JOBS = layer view-tests application-tests vulkan14-tests install-tests validate every-profile \
	$(shell grep -l ' \#long' $(ALL_SPECS))
ALL_TESTS ?= test long-tests sanitize

# Without a GPU only lavapipe can answer, and loading the other drivers is a quarter of each short run.
LAVAPIPE_ALONE = $(if $(wildcard /dev/dri /dev/dxg /dev/nvidia*)$(VK_ICD_FILENAMES),,\
	$(addprefix VK_ICD_FILENAMES=,$(wildcard /usr/share/vulkan/icd.d/lvp_icd.$(shell uname -m).json)))

.PHONY: test test-all long-tests test-programs core-tests specs scenarios fuzz inject soak hidden-features \
	every-profile validate layer oracle mutants view-tests install-tests public-dumps

test:
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(AFTER_INSTALL) -s test-programs
	@export BUSTED_OPTIONS=--exclude-tags=long INJECT="lua lost" $(LAVAPIPE_ALONE); \
	$(call run_jobs,test,$(QUICK_JOBS))

long-tests:
	@$(INSTALL_PACKAGES) $(LONG_TEST_PACKAGES)
	@$(MAKE) -s tools-if-missing
	@$(MAKE) $(AFTER_INSTALL) -s test-programs vulkan14-programs
	@export BUSTED_OPTIONS=--tags=long; $(call run_jobs,long-tests,$(LONG_JOBS))

# The tools come first, as the quick tests skip VMA without them.
test-all:
	@$(MAKE) -s tools-if-missing
	@status=0; for part in $(ALL_TESTS); do echo "==== $$part"; $(MAKE) -s $$part || status=1; done; \
	echo "==== In all"; [ $$status = 0 ]; $(call tally,$(ALL_TESTS))

# ---- What the tests need built ----

CORE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/core/*_test.c))
# Lets a spec reach into the core.
INSIDER := $(BUILD)/lib/insider.so
# The Lua module again, with these functions replaced by ones that can fail on demand.
RIG := $(BUILD)/tests/fuzz/rig.so
RIG_WRAPS := malloc calloc realloc strdup free volkInitialize volkLoadInstanceOnly volkLoadDeviceTable \
	churn_choose_staging_type

# VMA takes seconds to compile, so the specs share these. Without its header they are skipped.
DIRECT_VMA := $(BUILD)/tests/plugins/direct_vma
ON_VMA := $(if $(wildcard $(VMA_HEADER)),$(DIRECT_VMA) $(BUILD)/tests/plugins/vma.o)

test-programs: all applications $(CORE_TESTS) $(INSIDER) $(RIG) $(ON_VMA)

$(DIRECT_VMA): tests/plugins/direct_vma.cpp | tools-if-missing
	@mkdir -p $(@D)
	$(CXX) -O1 -DNDEBUG -isystem "$(dir $(VMA_HEADER))" $< -lvulkan -o $@

$(BUILD)/tests/plugins/vma.o: $(VMA_HEADER)
	@mkdir -p $(@D)
	$(CXX) -c -xc++ -w -DVMA_IMPLEMENTATION $< -o $@

$(CORE_TESTS): %: %.o $(CORE_LIBRARY)
	$(LINK) $(TEST_WRAPS:%=-Wl,--wrap=%) $(CORE_LIBS) -lcmocka

# The library comes again, as it must follow what uses it.
$(BUILD)/tests/core/type_map_test: $(BUILD)/layer/type_map.o
$(BUILD)/tests/core/type_map_test: CORE_LIBS += $(CORE_LIBRARY)

# The shaders of reflect_test. Inlining the calls of calls.frag would never end.
REFLECTED := $(patsubst %,$(BUILD)/%,$(wildcard tests/core/reflect/*))
OPTIMIZABLE := $(filter-out %.spvasm %/calls.frag,$(REFLECTED))
COMPILE_SHADER = mkdir -p $(@D) && glslangValidator --quiet -V $(if $(filter %.hlsl,$<),-D -e main) $< -o $@

$(BUILD)/tests/core/reflect_test: | $(REFLECTED:=.plain.spv) $(OPTIMIZABLE:=.optimized.spv) $(OPTIMIZABLE:=.debug.spv)

$(BUILD)/%.spvasm.plain.spv: %.spvasm
	mkdir -p $(@D) && spirv-as --target-env vulkan1.1 $< -o $@

$(BUILD)/%.plain.spv: %
	$(COMPILE_SHADER)

$(BUILD)/%.debug.spv: %
	$(COMPILE_SHADER) -gV --target-env vulkan1.3

$(BUILD)/%.optimized.spv: $(BUILD)/%.plain.spv
	spirv-opt -O $< -o $@

# A test named NAME_memory_test.c makes the host's allocations fail.
$(BUILD)/tests/core/%_memory_test: TEST_WRAPS := malloc calloc realloc

$(INSIDER): $(call objects,tests/support/insider.c) $(CORE_LIBRARY)
	$(LINK_MODULE) $(CORE_LIBS)

vulkan14-tests: $(RIG)

$(RIG): $(call objects,tests/fuzz/rig/*.c) $(BINDING_OBJECTS) $(CORE_LIBRARY)
	$(LINK_MODULE) $(RIG_WRAPS:%=-Wl,--wrap=%) $(CORE_LIBS)

# ---- The parts of make test ----

core-tests: $(CORE_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

specs: all $(INSIDER) applications $(ON_VMA)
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
	$(RUN_LUA) tests/fuzz/inject.lua $(INJECT)
	$(RUN_LUA) $(BUSTED) tests/fuzz/rigged_spec.lua

soak: $(RIG)
	$(RUN_LUA) tests/fuzz/soak.lua $(FRAMES)

# ---- Further tests ----

# It is slow because the driver compiles every shader.
hidden-features: all $(RIG)
	$(RUN_LUA) $(BUSTED) tests/fuzz/features_spec.lua

public-dumps: all
	$(RUN_LUA) $(BUSTED) tests/dumps

# The sample is long, so it takes one profile, which has a BAR, a large granularity, and separate heaps.
every-profile: all
	$(COMMAND) run scenarios --profile all --skip-tags sample --quiet
	$(COMMAND) run $(SAMPLE) --profile nvidia-bar --seed 2 --quiet

# Debian 12's layer is old, and misses much of synchronization.
validate: all tools-if-missing
	VK_LAYER_PATH="$(abspath $(TOOLS))/share/vulkan/explicit_layer.d" LD_LIBRARY_PATH="$(abspath $(TOOLS))/lib" \
	    $(COMMAND) run scenarios --validate --quiet

layer: all applications $(INSIDER) tools-if-missing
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

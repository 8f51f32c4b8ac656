# make bench  runs every NAME.lua in tests/bench; ONLY=NAME picks some.
#             SEEDS="1 2 3" and SCALE=1 shape the workloads.

BENCHMARKS := $(sort $(basename $(notdir $(wildcard tests/bench/*.lua))))
CHOSEN_BENCHMARKS := $(or $(ONLY),$(BENCHMARKS))

# Each C file of tests/bench/lib/ is a Lua module, but for bare_device.c, which is a program.
BARE_DEVICE := $(BUILD)/tests/bench/lib/bare_device
BENCH_MODULES := $(patsubst tests/bench/lib/%.c,$(BUILD)/lib/bench/%.so, \
	$(filter-out %/bare_device.c,$(wildcard tests/bench/lib/*.c)))
VMA_MODULE := $(BUILD)/lib/bench/vma.so
VMA_DUMP := $(BUILD)/tests/bench/vma_dump

# What needs a download is made only for the benchmarks that use it.
NEEDED_BY_allocation := $(VMA_MODULE)
NEEDED_BY_planning := tools-if-missing
NEEDED_BY_allocators := $(DIRECT_VMA) tools-if-missing valgrind
NEEDED_BY_tuning := tools-if-missing
NEEDED_BY_reproducing := $(VMA_DUMP)
NEEDED_BY_applications := applications real-applications
NEEDED_BY_races := applications tools-if-missing
NEEDED_BY_checking := $(INSIDER) tools-if-missing valgrind

.PHONY: bench

bench: all $(BENCH_MODULES) $(BARE_DEVICE) $(foreach name,$(CHOSEN_BENCHMARKS),$(NEEDED_BY_$(name)))
	$(if $(filter-out $(BENCHMARKS),$(CHOSEN_BENCHMARKS)),$(error ONLY takes $(BENCHMARKS)))
	@status=0; for name in $(CHOSEN_BENCHMARKS); do \
	    VKCHURN_VMA="$(abspath $(TOOLS))/include/vma" $(RUN_LUA) tests/bench/$$name.lua || status=1; done; exit $$status

$(BENCH_MODULES): $(BUILD)/lib/bench/%.so: $(BUILD)/tests/bench/lib/%.o $(CORE_LIBRARY)
	$(LINK_MODULE) $(CORE_LIBS)

$(BARE_DEVICE): %: %.o
	$(LINK) -lvulkan

COMPILE_WITH_VMA = $(CXX) -std=c++17 -DNDEBUG -Wall -Wextra -isystem "$(TOOLS)/include/vma"

$(VMA_MODULE): tests/bench/lib/vma.cpp tests/bench/lib/trace.h | tools-if-missing
	@mkdir -p $(@D)
	$(COMPILE_WITH_VMA) -O2 -shared -fPIC -fvisibility=hidden $(LUA_CFLAGS) $< -lvulkan -o $@

$(VMA_DUMP): tests/bench/vma_dump.cpp | tools-if-missing
	@mkdir -p $(@D)
	$(COMPILE_WITH_VMA) -O1 $< -lvulkan -o $@

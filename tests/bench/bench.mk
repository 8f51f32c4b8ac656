# make bench  runs every NAME.lua and NAME_bench.c in tests/bench; ONLY=NAME picks some.
#             SEEDS="1 2 3" and SCALE=1 shape the workloads.

BENCH := $(BUILD)/tests/bench
BENCH_SOURCES := $(sort $(wildcard tests/bench/*.lua tests/bench/*_bench.c))
BENCH_CHOSEN := $(if $(ONLY),$(filter $(foreach name,$(ONLY),%/$(name).lua %/$(name)_bench.c),$(BENCH_SOURCES)),$(BENCH_SOURCES))
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(BENCH_SOURCES)))
BENCH_NEEDS := $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(BENCH_CHOSEN)))
ifneq ($(filter %/allocation.lua %/planning.lua,$(BENCH_CHOSEN)),)
BENCH_NEEDS += $(BUILD)/lib/bench/replay.so $(BUILD)/lib/bench/vma.so
endif

.PHONY: bench

bench: all $(BENCH_NEEDS)
	$(if $(BENCH_CHOSEN),,$(error ONLY takes $(patsubst %_bench,%,$(basename $(notdir $(BENCH_SOURCES))))))
	@status=0; for source in $(BENCH_CHOSEN); do \
	    case $$source in \
	        *.lua) $(LUA_ENV) VKCHURN_BUILD="$(abspath $(BUILD))" $(LUA) $$source ;; \
	        *) $(BUILD)/$${source%.c} ;; \
	    esac || status=1; \
	done; exit $$status

$(BENCH_PROGRAMS): %: %.o $(CORE_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

$(BENCH)/lib/replay.o: CPPFLAGS += $(LUA_CFLAGS)

$(BUILD)/lib/bench/replay.so: $(BENCH)/lib/replay.o $(CORE_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

$(BUILD)/lib/bench/vma.so: tests/bench/lib/vma.cpp tests/bench/lib/trace.h
	@test -f "$(TOOLS)/include/vma/vk_mem_alloc.h" || $(MAKE) --no-print-directory tools
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O2 -DNDEBUG -Wall -Wextra -shared -fPIC -fvisibility=hidden \
	    -isystem "$(TOOLS)/include/vma" $(LUA_CFLAGS) $< -lvulkan -o $@

ifneq ($(filter %/reproducing.lua,$(BENCH_CHOSEN)),)
bench: $(BENCH)/vma_dump
endif

$(BENCH)/vma_dump: tests/bench/vma_dump.cpp
	@test -f "$(TOOLS)/include/vma/vk_mem_alloc.h" || $(MAKE) --no-print-directory tools
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O1 -DNDEBUG -Wall -Wextra -isystem "$(TOOLS)/include/vma" $< -lvulkan -o $@

# make          builds build/vkchurn
# make run      installs what is missing, builds, and runs the sample
# make test     runs the quick tests
# make test-all runs those, the long ones, and the sanitizers
# make bench    runs the benchmarks
#
# Each included file lists its own targets at its top. A variable is set in one place, and a file uses only its own
# variables and those of the files above it.

# ---- Settings, which the command line may change ----

BUILD ?= build
PREFIX ?= /usr/local
TOOLS ?= $(BUILD)/tools
CACHE ?= $(BUILD)/cache
LAVAPIPE ?= $(BUILD)/lavapipe
LUA ?= lua5.4
BUSTED ?= /usr/bin/busted
CFLAGS ?= -O2 -g
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)
SDL_CFLAGS ?= $(shell pkg-config --cflags SDL2_ttf fontconfig 2>/dev/null)
SDL_LIBS ?= $(shell pkg-config --libs SDL2_ttf fontconfig 2>/dev/null)
VOLK_SOURCE ?= /usr/include/volk.c

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include mk/dependencies.mk
include mk/build.mk
include mk/layer.mk
include mk/races.mk
include mk/package.mk
include mk/jobs.mk
include mk/test.mk
include mk/sanitize.mk
include mk/lint.mk
include mk/docs.mk
include mk/bench.mk
include mk/ci.mk

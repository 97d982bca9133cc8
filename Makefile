# make              build/labfuzz and both executors
# make demo         run the emulated lab
# make install      under PREFIX and DESTDIR; `make uninstall` undoes it
# make deb          the Debian package, in build/
# make check        the tests that need no guest
# make test         those under the sanitizers, then the tests that boot guests or drive a browser
# make test-long    the slow tests, then `make test-sanitized`: guests' tests under ASan, and the daemon under TSan
# make fuzz         libFuzzer on each parser for ten minutes; `make test-fuzz` is the short run of `make test`
# make bench        the quick benchmarks; `make bench-NAME` runs bench/NAME.c or bench/long/NAME.c
# make lint         formatting, clang-tidy, shellcheck, flake8, Biome and the type checker; `make format` fixes the first
# make analyze      static analysis
# make SANITIZE=address,undefined   (or thread) builds into a folder of its own under build/
# make CROSS=arm64  (or x86_64) does so for a lab host of that architecture

MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(V),,--silent) $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
.DELETE_ON_ERROR:
.SECONDARY:

comma := ,
OUT := build$(if $(CROSS),/host-$(CROSS))$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@)

ARCHES := x86_64 arm64
CC_x86_64 ?= x86_64-linux-gnu-gcc
CC_arm64 ?= aarch64-linux-gnu-gcc

include cross.mk

CFLAGS ?= -O2 -g
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Iinclude
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wstrict-prototypes \
	-Wmissing-prototypes -Wmissing-declarations -Wold-style-definition -Wredundant-decls -Wno-unused-parameter
HARDENING := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer,\
	-D_FORTIFY_SOURCE=2 -fstack-protector-strong)
HOST_CFLAGS := $(LANGUAGE) $(WARNINGS) $(HARDENING) -pthread $(CFLAGS)
LDLIBS := -Wl,--as-needed -lssh -lsqlite3 -lcivetweb -lcurl -linih -ljansson -lpcre2-8 -ldw -lelf -lbpf -larchive -lzstd -lz \
	-lxxhash -lgpiod -lserialport -lusb-1.0 -lcrypto -lnats -lsystemd -lm

find = $(sort $(shell find $(wildcard $(1)) -type f $(if $(2),\( $(2) \))))
objects = $(1:%.c=$(OUT)/%.o)

LIBRARY_SOURCES := $(call find,base sys power console prog report board-agents daemon web,-name '*.c')
CLI_SOURCES := $(wildcard cli/*.c)
EXECUTOR_SOURCES := $(call find,executor,-name '*.c')
SUPPORT_SOURCES := $(wildcard tests/support/*.c bench/support/*.c)
EXECUTORS := $(ARCHES:%=build/labfuzz-executor-%)
DASHBOARD := $(addprefix build/web/assets/,app.js app.css licences.txt)
ASSETS := $(call find,sys/linux web/assets web/openapi demo executor/runtime include) $(DASHBOARD)

# A test's name says when it runs. A *.board.c file is a static program that a test or benchmark runs in a guest.
programs = $(patsubst %.c,$(OUT)/%,$(filter-out %.board.c,$(1)))
UNIT_TESTS := $(call programs,$(call find,tests,-name 'test_*.c'))
GUEST_TESTS := $(call programs,$(call find,tests,-name 'guest_*.c' -o -name 'browser_*.c'))
LONG_TESTS := $(call programs,$(call find,tests,-name 'long_*.c'))
BENCHMARKS := $(call programs,$(wildcard bench/*.c))
LONG_BENCHMARKS := $(call programs,$(wildcard bench/long/*.c))
BOARD_SOURCES := $(call find,tests bench,-name '*.board.c')
BOARD_PROGRAMS := $(foreach arch,$(ARCHES),$(BOARD_SOURCES:%.board.c=build/$(arch)/%))
HOST_PROGRAMS := $(UNIT_TESTS) $(GUEST_TESTS) $(LONG_TESTS) $(BENCHMARKS) $(LONG_BENCHMARKS)

.PHONY: all deps kernels demo check unit-tests test test-long test-sanitized bench lint lint-dashboard format analyze clean FORCE

all: $(OUT)/labfuzz $(EXECUTORS)

## The host

$(OUT)/%.o: %.c Makefile
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(HOST_CFLAGS) -MMD -MP -c -o $@ $<

# The list changes only when a file comes or goes, which no timestamp would show.
$(OUT)/files.list: FORCE
	@mkdir -p $(@D)
	@echo $(LIBRARY_SOURCES) $(ASSETS) | cmp -s - $@ || echo $(LIBRARY_SOURCES) $(ASSETS) >$@

$(OUT)/embedded.o: scripts/embed $(ASSETS) $(EXECUTORS) $(OUT)/files.list
	$(call say,EMBED)
	$(Q)scripts/embed $(EXECUTORS) $(ASSETS) | $(CC) -x assembler -c -o $@ -

$(OUT)/liblabfuzz.a: $(call objects,$(LIBRARY_SOURCES)) $(OUT)/embedded.o $(OUT)/files.list
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsP --thin $@ $(filter %.o,$^)

$(OUT)/labfuzz: $(call objects,$(CLI_SOURCES)) $(OUT)/liblabfuzz.a
	$(call say,LINK)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(OUT)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsP --thin $@ $^

$(HOST_PROGRAMS): %: %.o $(OUT)/libsupport.a $(OUT)/liblabfuzz.a
	$(call say,LINK)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

## The dashboard

NPM_PACKAGES := node_modules/.package-lock.json

$(NPM_PACKAGES): package.json package-lock.json
	$(call say,NPM)
	$(Q)npm ci --include=dev --loglevel=error >&2 && touch $@

$(DASHBOARD) &: scripts/build-dashboard.mjs tsconfig.json $(call find,web/dashboard) $(NPM_PACKAGES)
	$(call say,BUNDLE)
	$(Q)node $< bundle && touch $(DASHBOARD)

build/web/openapi.d.ts: scripts/build-dashboard.mjs $(call find,web/openapi) $(NPM_PACKAGES)
	$(call say,TYPES)
	$(Q)node $< types

## The boards: static, with libc only

BOARD_CFLAGS := $(LANGUAGE) $(WARNINGS) -O2 -pthread

define board_rules
build/$(1)/%.o: %.c Makefile
	$$(call say,CC)
	@mkdir -p $$(@D)
	$(Q)$(CC_$(1)) $(BOARD_CFLAGS) -MMD -MP -c -o $$@ $$<

build/labfuzz-executor-$(1): $(EXECUTOR_SOURCES:%.c=build/$(1)/%.o)
	$$(call say,LINK)
	$(Q)$(CC_$(1)) $(BOARD_CFLAGS) -static -s -o $$@ $$^

$(BOARD_SOURCES:%.board.c=build/$(1)/%): %: %.board.o
	$$(call say,LINK)
	$(Q)$(CC_$(1)) $(BOARD_CFLAGS) -static -s -o $$@ $$^
endef
$(foreach arch,$(ARCHES),$(eval $(call board_rules,$(arch))))

include gpiod.mk install.mk tests/fuzz/fuzz.mk

## Running things

deps:
	@scripts/install-packages --tests

kernels: deps
	@for arch in $(ARCHES); do { demo/prepare $$arch && demo/build-driver $$arch small loader; } >/dev/null || exit; done
	@demo/fetch-stock-kernel x86_64 >/dev/null

demo:
	@scripts/install-packages
	@$(MAKE) all
	@$(OUT)/labfuzz demo $(ARGS) || [ $$? = 1 ] # finding a bug is what the demo is for

unit-tests: $(OUT)/labfuzz $(UNIT_TESTS)

check: unit-tests
	@tests/run --crowd $(UNIT_TESTS)

test: kernels
	@$(MAKE) SANITIZE=address,undefined unit-tests
	@$(MAKE) all $(GUEST_TESTS) $(BOARD_PROGRAMS) $(LONG_TESTS) $(BENCHMARKS) $(LONG_BENCHMARKS) $(FUZZ_TARGETS)
	@tests/run $(UNIT_TESTS:$(OUT)/%=build/address-undefined/%) $(FUZZ_TARGETS) $(GUEST_TESTS)

# What `make test` leaves out of the sanitizers. TSan gets the tests that start a lab's threads.
ADDRESS_TESTS := $(GUEST_TESTS:$(OUT)/%=build/address-undefined/%)
THREAD_TESTS := $(patsubst $(OUT)/%,build/thread/%,\
	$(filter $(addprefix $(OUT)/tests/,$(addsuffix /%,board-agents cli console daemon web)),$(UNIT_TESTS)) \
	$(filter $(addprefix $(OUT)/tests/daemon/guest_,campaign demo repro),$(GUEST_TESTS)))
BUILD_SANITIZED = $(MAKE) SANITIZE=address,undefined all $(ADDRESS_TESTS) $(BOARD_PROGRAMS) && \
	$(MAKE) SANITIZE=thread all $(THREAD_TESTS)

test-long: kernels
	@$(MAKE) all $(LONG_TESTS) $(BOARD_PROGRAMS)
	+@$(BUILD_SANITIZED)
	@tests/run --long $(LONG_TESTS) $(ADDRESS_TESTS) $(THREAD_TESTS)

test-sanitized: kernels
	+@$(BUILD_SANITIZED)
	@tests/run --long $(ADDRESS_TESTS) $(THREAD_TESTS)

bench: kernels
	@$(MAKE) all $(BENCHMARKS) $(BOARD_PROGRAMS)
	@status=0; for benchmark in $(BENCHMARKS); do $$benchmark || status=1; done; exit $$status

bench-%: kernels
	@$(MAKE) all $(filter %/$*,$(BENCHMARKS) $(LONG_BENCHMARKS)) $(BOARD_PROGRAMS)
	@$(or $(filter %/$*,$(BENCHMARKS) $(LONG_BENCHMARKS)),$(error there is no benchmark named $*)) $(ARGS)

## Checking the code

SOURCES := $(LIBRARY_SOURCES) $(CLI_SOURCES) $(EXECUTOR_SOURCES)
TEST_SOURCES := $(call find,tests bench,-name '*.c')
DEMO_SOURCES := $(call find,demo contrib,-name '*.c')
HEADERS := $(call find,$(filter-out build/ node_modules/,$(wildcard */)),-name '*.h')
SCRIPTS = $(shell grep -rlE --exclude-dir=seeds --exclude='*.txt' '^(#!.*sh|# shellcheck shell)' .ci debian scripts demo tests)

build/tidy/%.ok: %.c $(HEADERS) .clang-tidy
	$(call say,TIDY)
	$(Q)scripts/tidy $< -- $(LANGUAGE)
	@mkdir -p $(@D) && touch $@

build/analyze/%.ok: %.c $(HEADERS)
	$(call say,SCAN)
	$(Q)scripts/tidy --analyze $< -- $(LANGUAGE)
	@mkdir -p $(@D) && touch $@

lint-dashboard: build/web/openapi.d.ts
	@node_modules/.bin/biome ci --error-on-warnings --colors=off
	@node_modules/.bin/tsc

lint: lint-dashboard $(patsubst %.c,build/tidy/%.ok,$(SOURCES) $(TEST_SOURCES) $(DEMO_SOURCES))
	@clang-format --dry-run --Werror $(SOURCES) $(TEST_SOURCES) $(DEMO_SOURCES) $(HEADERS)
	@shellcheck -x $(SCRIPTS)
	@flake8 --max-line-length 120 $(call find,tests scripts,-name '*.py')
	@scripts/check-includes

analyze: $(SOURCES:%.c=build/analyze/%.ok)

format: $(NPM_PACKAGES)
	@node_modules/.bin/biome check --write --linter-enabled=false
	@clang-format -i $(SOURCES) $(TEST_SOURCES) $(DEMO_SOURCES) $(HEADERS)

clean:
	rm -rf build

-include $(if $(wildcard build),$(call find,build,-name '*.d'))

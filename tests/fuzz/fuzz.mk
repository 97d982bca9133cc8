# make test-fuzz    a short run of each fuzz target, the same every time
# make fuzz         a long run of each, for FUZZ_SECONDS; `make fuzz-NAME` runs tests/fuzz/fuzz_NAME.c

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600

# Only these are compiled again, with coverage and the sanitizers. The rest of the library is linked as it is.
FUZZED_PATTERNS := \
	$(addprefix base/,arena.c buf.c conf*.c error.c map.c text.c) \
	$(filter-out $(addprefix sys/,audit.c btf.c compare.c dwarf.c extract.c probe.c tree.c unit.c),$(wildcard sys/*.c)) \
	$(addprefix prog/,arg.c c_calls.c c_labels.c c_memory.c c_text.c c_wire.c checksum.c conditions.c decode.c \
		dictionary.c encode.c format.c harm.c image.c layout.c lengths.c paragraph.c parse*.c prog.c repair.c \
		scanner.c settle.c squash.c validate.c) \
	$(addprefix report/,annotate.c crash.c frames.c guilty.c line.c maintainers.c match.c parser.c same.c saved.c stack.c) \
	$(addprefix power/,command.c gpio.c gpio_steps.c http.c ipmi.c lcus.c redfish.c request.c url.c usb_choice.c \
		usb_hub.c usb_list.c usb_relay.c ykush.c) \
	$(addprefix console/,rfc2217.c telnet.c) \
	$(addprefix board-agents/,emulated/qmp.c proof.c protocol.c pstore.c rig.c settings.c) \
	$(addprefix board-agents/deploy/,dfu.c dfu_link.c fastboot.c fastboot_link.c tftp.c tftp_screen.c uboot_prompt.c \
		uboot_tftp.c) \
	$(addprefix board-agents/harness/,binary.c death.c kit*.c) \
	$(addprefix daemon/,config*.c end_time.c */settings.c coverage/patch.c fuzz/corpus_db.c fuzz/signal.c \
		inquiry/patches.c kernels/options.c kernels/tool.c life/fix.c repro/recipe.c store/search_words.c \
		triage/timeline_read.c) \
	$(addprefix daemon/hub/,intake.c message.c parcel.c reproducer.c) web/api_input.c web/guard.c web/hex.c \
	$(addprefix executor/,ftrace_ring.c os.c program.c) \
	$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))
FUZZED_SOURCES := $(foreach pattern,$(FUZZED_PATTERNS),\
	$(or $(wildcard $(pattern)),$(error tests/fuzz/fuzz.mk lists $(pattern), and there is no such file)))

FUZZ_OUT := build/fuzz
FUZZ_TARGETS := $(patsubst %.c,$(FUZZ_OUT)/%,$(wildcard tests/fuzz/fuzz_*.c))
# The stack's depth differs from run to run, so it may not count as coverage.
FUZZ_CFLAGS := $(LANGUAGE) -O1 -gline-tables-only -fno-omit-frame-pointer -pthread -DARENA_GAP_BYTES=16 \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -fno-sanitize-coverage=stack-depth \
	-fsanitize-coverage-ignorelist=tests/fuzz/unwatched.txt
# A target's stand-ins come before the library's functions. Clang 14's sanitizers can collide with a randomly placed program.
FUZZ_LDFLAGS := -Wl,--allow-multiple-definition -Wl,--wrap=matcher_new,--wrap=matcher_free -no-pie

.PHONY: fuzz test-fuzz

$(FUZZ_OUT)/%.o: %.c tests/fuzz/fuzz.mk tests/fuzz/unwatched.txt
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_CC) $(FUZZ_CFLAGS) $(if $(filter tests/%,$<),$(WARNINGS)) -MMD -MP -c -o $@ $<

$(FUZZ_OUT)/libfuzzed.a: $(FUZZED_SOURCES:%.c=$(FUZZ_OUT)/%.o) \
		$(call objects,$(filter-out $(FUZZED_SOURCES),$(LIBRARY_SOURCES))) $(OUT)/embedded.o $(OUT)/files.list
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsP --thin $@ $(filter %.o,$^)

$(FUZZ_TARGETS): %: %.o $(FUZZ_OUT)/libfuzzed.a
	$(call say,LINK)
	$(Q)$(FUZZ_CC) $(FUZZ_CFLAGS) $(FUZZ_LDFLAGS) -o $@ $^ $(LDLIBS)

test-fuzz: $(FUZZ_TARGETS)
	@tests/run $^

fuzz: $(FUZZ_TARGETS:$(FUZZ_OUT)/tests/fuzz/fuzz_%=fuzz-%)

fuzz-%: $(FUZZ_OUT)/tests/fuzz/fuzz_%
	@tests/fuzz/run.py --long $(FUZZ_SECONDS) $<

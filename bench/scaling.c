/*
 * Gives each parser an input, and one ten times as large, and compares the CPU time. Then it times the refusal of
 * inputs that are past a limit. Exits 1 on a miss. An operand keeps only the cases whose names contain it.
 */
#include "base/file.h"
#include "base/text.h"
#include "bench/support/bench.h"
#include "board-agents/harness/kit.h"
#include "board-agents/protocol.h"
#include "board-agents/pstore.h"
#include "daemon/config.h"
#include "daemon/coverage/patch.h"
#include "daemon/fuzz/corpus_db.h"
#include "daemon/hub/message.h"
#include "daemon/kernels/options.h"
#include "prog/dictionary.h"
#include "prog/prog.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define GROWTH 10
/* Caches hold less of the larger input. Work that grows with the square gives 100. */
#define TARGET_RATIO 20
#define TARGET_REFUSAL_MS 500
#define SAMPLE_MS 15
#define SAMPLES 3

/* Says whether it took the input. */
typedef bool parser(struct buf *input, struct error *err);

struct shape {
	const char *name;
	parser *parse;
	/* Every second piece is repeated, with its number in place of each "~". */
	const char *pieces[6];
	size_t count;	   /* of the repeats, in the larger input */
	const char *error; /* part of the error that is expected, or NULL */
	/* Optional: turns that text into the input. */
	void (*encode)(struct buf *input);
};

#define CALL_NUMBERS "arches = amd64\n__NR_f = 1\n__NR_dup = 2\n__NR_close = 3\n__NR_write = 4\n__NR_writev = 5\n"

static const char calls[] = "resource fd[int32]\n"
			    "dup(fd fd) fd\n"
			    "close(fd fd)\n"
			    "write(fd fd, data buffer[in], size len[data])\n"
			    "writev(fd fd, pieces ptr[in, array[piece]], count len[pieces])\n"
			    "piece {\ndata buffer[in]\nsize len[data, intptr]\n}\n";
static struct sys *descriptions;

static bool parse_text(struct buf *input, struct error *err)
{
	text_normalize(input);
	return true;
}

static bool parse_config(struct buf *input, struct error *err)
{
	SCOPED(closep) int fd = memfd_create("lab.conf", MFD_CLOEXEC);
	SCOPED(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(buf_free) struct buf problems = { 0 };

	if (!file_write_all(fd, input->data, input->len))
		bench_fail("cannot write a file in memory");
	SCOPED(config_freep) struct config *config = config_load(path, &problems);

	const char *limit = strstr(buf_str(&problems), "limit");

	return config || error_set(err, ERROR_INPUT, "%s", limit ? limit : problems.data);
}

static bool parse_description(struct buf *input, struct error *err)
{
	SCOPED(sys_freep)
	struct sys *sys = sys_compile("a.txt", buf_str(input), CALL_NUMBERS, ARCH_X86_64, err);

	return sys;
}

static bool parse_consts(struct buf *input, struct error *err)
{
	SCOPED(sys_freep) struct sys *sys = sys_compile("a.txt", "f()\n", buf_str(input), ARCH_X86_64, err);

	return sys;
}

static bool parse_programs(struct buf *input, struct error *err)
{
	for (struct prog_text text = { .data = input->data, .len = input->len }; text.len;) {
		SCOPED(prog_freep) struct prog *prog = prog_parse_next(descriptions, &text, err);

		if (!prog)
			return false;
	}
	return true;
}

static bool repair_program(struct buf *input, struct error *err)
{
	SCOPED(prog_freep)
	struct prog *prog =
		prog_parse_repairing(descriptions, input->data, input->len, &(struct prog_repairs){ 0 }, err);

	return prog;
}

static bool parse_console(struct buf *input, struct error *err)
{
	struct report_parser *reader = report_parser_new();

	report_parser_feed(reader, input->data, input->len);
	report_parser_flush(reader);
	report_parser_free(reader);
	return true;
}

static bool parse_pstore(struct buf *input, struct error *err)
{
	crash_free(pstore_find_crash(input->data, input->len));
	return true;
}

/* A result of one call, whose signal has the text's bytes as its gaps. */
static void encode_reply(struct buf *input)
{
	struct buf frame = { 0 };

	buf_add(&frame, (uint8_t[]){ 0, 0, 0, 0, WIRE_RESULT, 1, WIRE_DONE, 0, 0, 1, 0, 1, 0, 1, 0 }, 15);
	buf_put_varint(&frame, input->len);
	buf_add(&frame, input->data, input->len);
	buf_putc(&frame, 0);
	for (unsigned i = 0; i < WIRE_FRAME_HEADER_BYTES; i++)
		frame.data[i] = (char)((frame.len - WIRE_FRAME_HEADER_BYTES) >> 8 * i);
	buf_free(input);
	*input = frame;
}

static bool parse_reply(struct buf *input, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct reply reply;
	size_t used;

	return protocol_take_reply(input->data, input->len, &used, &arena, &reply, err);
}

/* Each line is a record. */
static void encode_corpus(struct buf *input)
{
	struct buf file = { 0 };

	corpus_db_put_header(&file);
	for (char *rest = buf_str(input), *line; (line = strsep(&rest, "\n"));)
		corpus_db_put_program(&file, line, strlen(line));
	buf_free(input);
	*input = file;
}

static bool pass_record(void *ctx, size_t offset, const char *text, size_t len, struct error *err)
{
	return true;
}

static bool parse_corpus(struct buf *input, struct error *err)
{
	return corpus_db_read(input->data, input->len, pass_record, NULL, err);
}

static bool parse_message(struct buf *input, struct error *err)
{
	SCOPED(hub_message_free) struct hub_message message = { 0 };

	return hub_message_read(&message, input->data, input->len, err);
}

/* Each line names a file. */
static bool fill_pack(struct buf *input, struct error *err)
{
	SCOPED(kit_free) struct kit kit = { 0 };

	for (char *rest = buf_str(input), *line; *(line = strsep(&rest, "\n"));)
		if (!kit_add(&kit, line, &(struct buf){ 0 }, err))
			return false;
	return true;
}

static bool parse_dictionary(struct buf *input, struct error *err)
{
	SCOPED(dictionary_free) struct dictionary dictionary = { 0 };

	return dictionary_parse(&dictionary, input->data, input->len, err);
}

static bool parse_patch(struct buf *input, struct error *err)
{
	SCOPED(patch_free) struct patch patch = { 0 };

	return patch_parse(&patch, input, err);
}

static bool parse_options(struct buf *input, struct error *err)
{
	json_auto_t *options = json_object();

	return options_parse(options, input, ".config", err);
}

#define BOARD \
	"[board b~]\narch = arm64\npower = http\npower.on-url = http://pdu.invalid/~/on\n" \
	"power.off-url = http://pdu.invalid/~/off\nconsole = serial\nconsole.port = /dev/ttyUSB~\n" \
	"deploy = uboot-tftp\nssh.host = b~.invalid\n"
#define MESSAGE "{\"format\":1,\"lab\":\"a\",\"name\":\"a\",\"arch\":\"arm64\",\"kind\":\"programs\",\"programs\":[\""
#define WARNING "WARNING: CPU: 0 PID: 7 at cam.c:3 cam_read+0x10/0x20\nCall Trace:\n"
#define WRITEV "writev(0x1, &AUTO=["

/* clang-format off */
static const struct shape growing[] = {
	{ "text: line ends", parse_text, { "", "line\r\n" }, .count = 500000 },
	{ "text: byte-order marks", parse_text, { "", "\xef\xbb\xbf" }, .count = 100000 },
	{ "lab.conf: boards", parse_config, { "", BOARD }, .count = 1000 },
	{ "lab.conf: kernels and campaigns", parse_config,
	  { "[board b]\narch = arm64\npower = qemu\nconsole = qemu\ndeploy = qemu\n",
	    "[kernel k~]\narch = arm64\ngit = /k\nconfig = /c\n[campaign c~]\nkernels = k~\nboards = b\nduration = 1h\n" },
	  .count = 490 },
	{ "lab.conf: a list", parse_config, { "[template t]\ntags = ", "t~, " }, .count = 100000 },
	{ "lab.conf: unknown keys", parse_config, { "[lab]\n", "key~ = 1\n" }, .count = 200, .error = "unknown key" },
	{ "lab.conf: unknown names", parse_config, { "[campaign c]\nduration = 1h\nboards = ", "b~ ", "\nkernels = ", "k~ " },
	  .count = 490, .error = "there is no" },
	{ "lab.conf: lines that are no keys", parse_config, { "[lab]\n", "line ~\n" }, .count = 990, .error = "expected" },
	{ "descriptions: calls", parse_description, { "", "f$v~(a ptr[in, s~])\ns~ {\n\ta int8\n}\n" }, .count = 10000 },
	{ "descriptions: fields", parse_description, { "f(a ptr[in, s])\ns {\n", "\ta~ int8\n\tn~ len[a~, int8]\n", "}\n" },
	  .count = 10000 },
	{ "descriptions: options", parse_description, { "f(a ptr[in, u])\nu [\n", "\ta~ const[~, int32]\n", "]\n" },
	  .count = 20000 },
	{ "descriptions: flags", parse_description, { "f(a flags[v])\nv = 0", ", ~", "\n" }, .count = 50000 },
	{ "descriptions: resources", parse_description, { "", "resource r~[int32]\nf$m~() r~\nf$u~(a r~)\n" }, .count = 8000 },
	{ "descriptions: templates", parse_description,
	  { "type t[N] {\n\ta const[N, int32]\n}\n", "f$v~(a ptr[in, t[~]])\n" }, .count = 10000 },
	{ "descriptions: unknown names", parse_description, { "", "type t~ int8\nf$v~(a u~)\n" }, .count = 10000,
	  .error = "unknown" },
	{ "descriptions: constants", parse_consts, { "arches = amd64\n__NR_f = 1\n", "C~ = ~\n" }, .count = 50000 },
	{ "programs: many", parse_programs, { "", "r0 = dup(0x~)\nclose(r0)\n\n" }, .count = 20000 },
	{ "programs: elements", parse_programs, { WRITEV, "{0x0, 0x0}, ", "{0x0, 0x0}], AUTO)\n" }, .count = 4000 },
	{ "programs: pointers", parse_programs, { WRITEV, "{&AUTO='a', AUTO}, ", "{}], AUTO)\n" }, .count = 2000 },
	{ "programs: a buffer", parse_programs, { "write(0x1, &AUTO=\"", "00ff", "\", AUTO)\n" }, .count = 100000 },
	{ "programs: unknown calls to drop", repair_program, { "close(0x1)\n", "gone~(0x1)\n" }, .count = 10000 },
	{ "programs: arguments to repair", repair_program, { WRITEV, "{@a=[1], r~, 0x1}, ", "{}], AUTO)\n" }, .count = 2000 },
	{ "console: reports", parse_console, { "", WARNING " f~+0x1/0x2\n---[ end trace 0 ]---\n" }, .count = 5000 },
	{ "console: frames of one report", parse_console, { WARNING, " f~+0x1/0x2\n" }, .count = 14000 },
	{ "console: one line", parse_console, { "", "BUG: [ 1." }, .count = 1000000 },
	{ "console: pstore records", parse_pstore, { "", "\n" PSTORE_HEADING "dmesg\nOops#1 Part~\nline\n" }, .count = 50000 },
	{ "replies: signal", parse_reply, { "", "a" }, .count = 4000000, .encode = encode_reply },
	{ "corpus.db: records", parse_corpus, { "", "close(0x~)\n" }, .count = 20000, .encode = encode_corpus },
	{ "hub: a message", parse_message, { MESSAGE, "sync()\\n", "\"]}" }, .count = 100000 },
	{ "packs: files", fill_pack, { "", "data/~\n" }, .count = KIT_MAX_FILES },
	{ "dictionaries: words", parse_dictionary, { "", "\"w~\\x00\"\n" }, .count = DICTIONARY_MAX_WORDS },
	{ "patches: hunks", parse_patch, { "--- a/f\n+++ b/f\n", "@@ -~ +~ @@\n-a\n+b\n" }, .count = 50000 },
	{ "kernel configs: options", parse_options, { "", "CONFIG_A~=y\n" }, .count = 200000 },
};

static const struct shape refused[] = {
	{ "lab.conf: size", parse_config, { "", "# comment\n" }, .count = 1000000, .error = "limit" },
	{ "lab.conf: sections", parse_config, { "", "[board b~]\n" }, .count = 200000, .error = "limit" },
	{ "lab.conf: keys", parse_config, { "[lab]\n", "key~ = 1\n" }, .count = 200000, .error = "limit" },
	{ "descriptions: nesting", parse_description, { "f(a ", "ptr[in, ", "int8", "]", ")\n" }, .count = 400000,
	  .error = "limit" },
	{ "descriptions: calls", parse_description, { "", "f$v~()\n" }, .count = 100000, .error = "limit" },
	{ "programs: calls", parse_programs, { "", "close(0x1)\n" }, .count = 1000000, .error = "at most" },
	{ "programs: elements", parse_programs, { WRITEV, "{}, ", "{}], AUTO)\n" }, .count = 1000000, .error = "large" },
	{ "programs: large lines to drop", repair_program, { "", "write(0x1, &AUTO=\"\"/250000, AUTO) x\n" },
	  .count = 10000, .error = "1:" },
	{ "replies: size", parse_reply, { "", "a" }, .count = 5000000, .error = "frame of", .encode = encode_reply },
	{ "corpus.db: a record", parse_corpus, { "", "aaaaaaaaaa" }, .count = 2000000, .error = "limit",
	  .encode = encode_corpus },
	{ "hub: size", parse_message, { MESSAGE, "sync()\\n", "\"]}" }, .count = 1000000, .error = "limit" },
	{ "hub: nesting", parse_message, { "", "[" }, .count = 1000000, .error = "depth" },
	{ "packs: files", fill_pack, { "", "data/~\n" }, .count = 100000, .error = "more than" },
	{ "dictionaries: words", parse_dictionary, { "", "\"w~\"\n" }, .count = 1000000, .error = "more than" },
};
/* clang-format on */

static struct buf make_input(const struct shape *shape, size_t count)
{
	struct buf input = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(shape->pieces) && shape->pieces[i]; i++) {
		for (size_t number = 1; number <= (i % 2 ? count : 1); number++) {
			for (const char *at = shape->pieces[i]; *at; at++) {
				if (*at == '~')
					buf_printf(&input, "%zu", number);
				else
					buf_putc(&input, *at);
			}
		}
	}
	if (shape->encode)
		shape->encode(&input);
	return input;
}

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Some parsers cut up their input, so each run gets a copy. */
static double time_once(const struct shape *shape, const struct buf *input)
{
	SCOPED(buf_free) struct buf copy = { 0 };
	struct error err = { 0 };

	buf_add(&copy, input->data, input->len);
	double start_ms = cpu_ms();
	bool taken = shape->parse(&copy, &err);
	double took_ms = cpu_ms() - start_ms;

	if (shape->error ? taken || !strstr(err.text, shape->error) : !taken)
		bench_fail("scaling: %s: %s", shape->name, taken ? "it was not refused" : err.text);
	return took_ms;
}

/* The fastest of several runs. */
static double measure(const struct shape *shape, size_t count)
{
	SCOPED(buf_free) struct buf input = make_input(shape, count);
	double best_ms = INFINITY, total_ms = 0;

	for (unsigned runs = 0; runs < SAMPLES || total_ms < SAMPLE_MS; runs++) {
		double took_ms = time_once(shape, &input);

		best_ms = MIN(best_ms, took_ms);
		total_ms += took_ms;
	}
	return best_ms;
}

int main(int argc, char **argv)
{
	char **operands = bench_read_options(argc, argv, &(struct bench_option){ 0 }, 0, 1, "scaling [NAME]");
	const char *wanted = operands[0] ? operands[0] : "";
	size_t measured = 0, met = 0;
	struct error err;

	/* Otherwise only the larger input would pay for fresh pages in every run. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	bench_check(descriptions = sys_compile("a.txt", calls, CALL_NUMBERS, ARCH_X86_64, &err), &err);
	for (const struct shape *shape = growing; shape < growing + ARRAY_LEN(growing); shape++) {
		if (!strstr(shape->name, wanted))
			continue;
		double small_ms = measure(shape, shape->count / GROWTH), large_ms = measure(shape, shape->count);
		SCOPED(freep) char *label = xasprintf("%s: %zu in %.1f ms", shape->name, shape->count, large_ms);

		met += bench_verdict(label, large_ms / small_ms, AT_MOST, TARGET_RATIO, " times");
		measured++;
	}
	for (const struct shape *shape = refused; shape < refused + ARRAY_LEN(refused); shape++) {
		SCOPED(freep) char *label = xasprintf("past a limit: %s", shape->name);

		if (!strstr(label, wanted))
			continue;
		met += bench_verdict(label, measure(shape, shape->count), UNDER, TARGET_REFUSAL_MS, " ms");
		measured++;
	}
	sys_free(descriptions);
	if (!measured)
		bench_fail("scaling: no case is named like '%s'", wanted);
	return met < measured;
}

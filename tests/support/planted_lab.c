#include "tests/support/planted_lab.h"

#include "base/clock.h"
#include "base/file.h"
#include "daemon/repro/settings.h"
#include "daemon/triage/bugs.h"
#include "tests/support/demo.h"

#include <fnmatch.h>
#include <stdatomic.h>

#define OPEN "r900 = openat$planted(AUTO, &AUTO='/dev/planted\\x00', 0x2, AUTO)\n"
#define BARE(name) "ioctl$PLANTED_" #name "(r900, AUTO)\n"
#define WITH(name, arg) "ioctl$PLANTED_" #name "(r900, AUTO, &AUTO=" arg ")\n"
#define ALLOC(size, flags) WITH(ALLOC_BUFFER, "{" #size ", " #flags ", <r901=>0x0}")

#define TRAFFIC_CALLS 12
#define PADDING_CALLS 16
/* Between triggers. A generated call may spoil one, so they go on until the kernel reports. */
#define GAP_MS 3000
#define TIMEOUT_MS 300000

const struct planted_bug planted_bugs[] = {
	{ "error-path", "planted_resize_buffer",
	  .program = OPEN ALLOC(0x1000, 0x1) WITH(RESIZE_BUFFER, "{r901, 0x10, 0x1}") },
	{ "use-after-free", "planted_get_status",
	  .program = OPEN ALLOC(0x10, 0x0) WITH(WRITE_BUFFER, "{r901, AUTO, &AUTO=\"01\"}") WITH(FREE_BUFFER, "r901")
		  WITH(GET_STATUS, "{}") },
	{ "sequence", "planted_resume",
	  .program = OPEN BARE(START) BARE(PAUSE) WITH(SET_CHANNELS, "0x2") BARE(RESUME) },
	{ "magic", "planted_set_vendor_register", .program = OPEN WITH(SET_REGISTER, "{0xd3, 0x6b, 0x9e}") },
	{ "race", "planted_finish_frame",
	  .program = OPEN ALLOC(0x10, 0x0) BARE(START) WITH(CAPTURE, "{r901, 0x186a0}") BARE(STOP) },
	{ "two-programs", "planted_apply_calibration",
	  .earlier = OPEN WITH(SET_CHANNELS, "0x2") BARE(START) BARE(CALIBRATE),
	  .program = OPEN BARE(START) BARE(APPLY_CALIBRATION) },
	{ 0 },
};

/* The traffic uses the driver too, but for the calls that would end it with a crash of its own. */
static const char *const left_out[] = {
	"*$PLANTED_RESIZE_BUFFER", "*$PLANTED_FREE_BUFFER", "*$PLANTED_RESUME",
	"*$PLANTED_CAPTURE",	   "*$PLANTED_*CALIBRAT*",
};

struct traffic {
	const struct planted_bug *bug;
	struct scene scene;
	struct bugs *bugs;
	struct call_table *table;
	struct rng rng;
	uint64_t trigger_ms, filing_ms;
	unsigned before_trigger, sent, triggers;
	struct error trouble;
	atomic_bool ended;
};

const struct planted_bug *planted_bug_named(const char *name)
{
	for (const struct planted_bug *bug = planted_bugs; bug->name; bug++)
		if (strcmp(bug->name, name) == 0)
			return bug;
	test_fail("there is no planted bug %s", name);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* Each keeps its own order. */
static struct prog *shuffle_into(struct traffic *traffic, const char *trigger)
{
	SCOPED(prog_freep) struct prog *padding = prog_generate(traffic->table, &traffic->rng, PADDING_CALLS);
	SCOPED(buf_free) struct buf padding_text = { 0 };
	SCOPED(buf_free) struct buf text = { 0 };

	prog_format(padding, &padding_text);

	const char *rest[] = { trigger, buf_str(&padding_text) };

	for (size_t left = count_lines(rest[0]) + count_lines(rest[1]); left; left--) {
		const char **from = &rest[rng_next(&traffic->rng) % left >= count_lines(rest[0])];
		size_t len = strcspn(*from, "\n") + 1;

		buf_add(&text, *from, len);
		*from += len;
	}
	return prog_parse(traffic->scene.sys, text.data, text.len, &traffic->trouble);
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct traffic *traffic = ctx;

	traffic->sent = 0;
	traffic->trigger_ms = 0;
}

static bool on_next(void *ctx, struct job *job)
{
	struct traffic *traffic = ctx;
	const struct planted_bug *bug = traffic->bug;
	SCOPED(prog_freep) struct prog *prog = NULL;

	if (++traffic->sent > traffic->before_trigger && clock_ms() >= traffic->trigger_ms) {
		prog = shuffle_into(traffic,
				    bug->earlier && traffic->triggers++ % 2 == 0 ? bug->earlier : bug->program);
		traffic->trigger_ms = clock_ms() + GAP_MS;
	} else {
		prog = prog_generate(traffic->table, &traffic->rng, TRAFFIC_CALLS);
	}
	if (prog)
		job->board_len = prog_encode(prog, job->wire);
	return prog;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
}

static void on_lost(void *ctx, void *tag)
{
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct traffic *traffic = ctx;
	SCOPED(buf_free) struct buf wire = { 0 };
	uint64_t start_ms = clock_ms();
	struct filing filing;
	struct error err;

	if (traffic->ended || !incident->crash || !strstr(incident->crash->title, traffic->bug->function)) {
		error_format(&traffic->trouble, ERROR_KERNEL, "%s", incident->detail);
		return;
	}
	bool named = incident->named_seq && record_find_program(incident->record, incident->named_seq, &wire);
	SCOPED(prog_freep)
	struct prog *culprit = named ? prog_decode(traffic->scene.sys, wire.data, wire.len, &err) : NULL;

	traffic->scene.culprit = culprit;
	traffic->ended = bugs_file(traffic->bugs, incident, &traffic->scene, &filing);
	traffic->scene.culprit = NULL;
	traffic->filing_ms = clock_ms() - start_ms;
}

static struct call_table *traffic_calls(const struct sys *sys)
{
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(bool));
	struct error err;

	for (size_t i = 0; i < sys->ncalls; i++) {
		enabled[i] = true;
		for (size_t j = 0; j < ARRAY_LEN(left_out); j++)
			enabled[i] &= fnmatch(left_out[j], sys->calls[i].name, 0) != 0;
	}
	sys_restrict(sys, enabled);

	struct call_table *table = call_table_new(sys, enabled, &err);

	assert_ok(table, &err);
	return table;
}

static void run_until_crash(struct traffic *traffic, const struct config *config, const struct image *image)
{
	static const struct agent_client client = {
		.ready = on_ready, .next = on_next, .result = on_result, .incident = on_incident, .lost = on_lost
	};
	struct error err;
	struct agent *agent = agent_new(config->boards[0].section, config->state_dir, &err);

	assert_ok(agent, &err);
	agent_start(agent, image, &client, traffic);
	for (uint64_t deadline_ms = clock_ms() + TIMEOUT_MS; !traffic->ended && clock_ms() < deadline_ms;)
		clock_sleep_ms(20);
	agent_free(agent);
	if (!traffic->ended)
		test_fail("no crash in %s; the last trouble was: %s", traffic->bug->function, traffic->trouble.text);
}

static uint64_t crash_and_file(const struct config *config, const struct planted_options *options)
{
	struct error err;
	struct kernel_build *build = prebuilt_open(&config->kernels[0], &err);

	assert_ok(build && file_make_dirs(config->state_dir, 0700, &err), &err);

	struct store *store = store_open(config->state_dir, &err);
	SCOPED(sys_freep) struct sys *sys = store ? sys_load(NULL, NULL, build->image.arch, NULL, &err) : NULL;
	struct traffic traffic = {
		.bug = options->bug,
		.before_trigger = options->traffic,
		.scene = { .board = "first",
			   .model = "first",
			   .kernel = "first",
			   .identity = build->identity,
			   .sys = sys },
		.bugs = sys ? bugs_open(store, config->state_dir, &err) : NULL,
		.rng = { options->seed },
	};

	assert_ok(traffic.bugs, &err);
	traffic.scene.origin = origin_new(build);
	traffic.table = traffic_calls(sys);
	run_until_crash(&traffic, config, &build->image);
	call_table_free(traffic.table);
	origin_free(traffic.scene.origin);
	bugs_close(traffic.bugs);
	assert_ok(store_close(store, &err), &err);
	prebuilt_close(build);
	return traffic.filing_ms;
}

char *planted_lab_sections(const char *name, enum arch arch, bool with_module)
{
	return xasprintf("[board %s]\narch = %s\npower = qemu\nconsole = qemu\ndeploy = qemu\nqemu.snapshot = off\n%s"
			 "[kernel %s]\narch = %s\nimage = %s\nvmlinux = %s\nroot = %s\n%s%s\n",
			 name, arch_names[arch], with_module ? "devices = /dev/planted\n" : "", name, arch_names[arch],
			 demo_kernel(arch), demo_vmlinux(arch), demo_root(arch), with_module ? "modules = " : "",
			 with_module ? demo_module(arch) : "");
}

struct planted_lab planted_lab_crash(const char *name, struct planted_options options)
{
	SCOPED(freep) char *first = planted_lab_sections("first", options.arch, true);
	SCOPED(freep)
	char *text =
		xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n%s%s%s",
			  options.lab_keys ? options.lab_keys : "", first, options.sections ? options.sections : "");
	SCOPED(freep) char *conf_name = xasprintf("%s/lab.conf", name);
	SCOPED(freep) char *state_name = xasprintf("%s/state", name);
	SCOPED(buf_free) struct buf problems = { 0 };
	struct planted_lab lab = { .conf = test_write(conf_name, text), .state_dir = test_path(state_name) };
	SCOPED(config_freep) struct config *config = config_load(lab.conf, &problems);

	if (!config)
		test_fail("%s", buf_str(&problems));
	lab.filing_ms = crash_and_file(config, &options);
	return lab;
}

#include "tests/support/guest.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "board-agents/agent.h"
#include "board-agents/listener.h"
#include "board-agents/ssh/shell.h"
#include "tests/support/demo.h"

#include <inttypes.h>
#include <stdio.h>

/* Generous: it only ends a test that has failed already. */
#define PATIENCE_MS 120000
#define SHOWN_CONSOLE_BYTES 8192
#define MAX_UPLOAD_BYTES (1U << 30)

struct guest {
	struct arena arena;
	struct conf_section *board;
	struct dut dut;
	struct link *link;
	bool uploaded;
	uint64_t last_seq;
};

const char *guest_console(struct guest *guest)
{
	SCOPED(buf_free) struct buf output = { 0 };
	uint64_t cursor = guest->dut.console_start;

	console_read(rig_console(guest->dut.rig), &cursor, &output, 0);
	for (size_t i = 0; i < output.len; i++)
		if (!output.data[i])
			output.data[i] = ' ';
	return arena_strdup(&guest->arena, buf_str(&output));
}

__attribute__((noreturn)) static void fail_with_console(struct guest *guest, const char *doing, const char *cause)
{
	struct buf shown = { 0 };
	const char *console = guest_console(guest);
	size_t len = strlen(console), tail = MIN(len, SHOWN_CONSOLE_BYTES);

	for (const char *line = console + len - tail; *line; line += strspn(line, "\r\n")) {
		text_add_printable(&shown, line, strcspn(line, "\r\n"), true);
		buf_putc(&shown, '\n');
		line += strcspn(line, "\r\n");
	}
	fprintf(stderr, "The guest's console ends:\n%s", buf_str(&shown));
	buf_free(&shown);
	test_fail("%s: %s", doing, cause);
}

struct conf_section *guest_board_section(const char *name, enum arch arch, const char *const *keys)
{
	static const struct conf_key arch_key[] = { { "arch", CONF_CHOICE, .choices = arch_names }, { 0 } };
	struct conf_section *board = conf_section_new("board", name, "test", 1);
	struct conf_problems *problems = conf_problems_new();

	conf_set(board, "arch", arch_names[arch], 1);
	conf_set(board, "power", "qemu", 1);
	conf_set(board, "console", "qemu", 1);
	conf_set(board, "deploy", "qemu", 1);
	conf_set(board, "qemu.snapshot", "off", 1);
	for (; keys && keys[0]; keys += 2)
		conf_set(board, keys[0], keys[1], 1);
	conf_declare(board, arch_key, problems);
	agent_declare(board, problems);
	conf_finish(board, problems);
	if (conf_problem_count(problems))
		test_fail("%s", conf_problem_text(problems, 0));
	conf_problems_free(problems);
	return board;
}

static bool has_key(const char *const *keys, const char *key)
{
	for (; keys && keys[0]; keys += 2)
		if (strcmp(keys[0], key) == 0)
			return true;
	return false;
}

/* The test's own keys, and those of the full kernel's that it does not replace. */
static const char *const *keys_for(struct arena *arena, const struct guest_options *options)
{
	SCOPED(buf_free) struct buf keys = { 0 };

	if (!options->full)
		return options->keys;
	for (const char *const *key = options->keys; key && key[0]; key += 2)
		buf_add(&keys, key, 2 * sizeof(*key));
	for (const char *const *key = demo_full_keys(options->arch, options->with_module); key[0]; key += 2)
		if (!has_key(options->keys, key[0]))
			buf_add(&keys, key, 2 * sizeof(*key));
	buf_add(&keys, &(const char *){ NULL }, sizeof(const char *));
	return arena_memdup(arena, keys.data, keys.len);
}

bool guest_bring_up(struct dut *dut, struct error *err)
{
	if (!dut_power_off(dut, err) || !dut_deploy(dut, err))
		return false;
	dut_forget_boot(dut);
	return rig_power(dut->rig, true, err) && dut_lead(dut, err) && dut_log_in(dut, err) && dut_prove(dut, err);
}

struct guest *guest_boot(const struct guest_options *options)
{
	static const char *const planted[] = { "/dev/planted", NULL };
	static unsigned booted;
	struct guest *guest = xcalloc(1, sizeof(*guest));
	const struct image *stock = (options->full ? demo_full_image : demo_image)(options->arch, options->with_module);
	struct image *image = arena_memdup(&guest->arena, stock, sizeof(*image));
	struct dut *dut = &guest->dut;
	struct error err;

	image->cmdline = options->cmdline;
	guest->board = guest_board_section(arena_printf(&guest->arena, "guest%u", ++booted), options->arch,
					   keys_for(&guest->arena, options));
	assert_ok(dut_init(dut, guest->board, test_path("guests"), (struct interrupt){ 0 }, &err), &err);
	if (options->with_module && !conf_has(guest->board, "devices"))
		dut->settings.devices = planted;
	dut->image = image;
	dut->rig = rig_open(guest->board, dut->dir, &err);
	assert_ok(dut->rig, &err);
	if (!guest_bring_up(dut, &err) || !dut_prepare(dut, options->no_panic ? SURVIVE_ALL : SURVIVE_NOTHING, &err))
		fail_with_console(guest, "boot the guest", err.text);
	return guest;
}

void guest_close(struct guest *guest)
{
	if (!guest)
		return;
	link_close(guest->link);
	rig_close(guest->dut.rig);
	dut_free(&guest->dut);
	conf_section_free(guest->board);
	arena_free(&guest->arena);
	free(guest);
}

static const char *keep_text(struct guest *guest, const struct buf *text)
{
	char *kept = arena_array(&guest->arena, text->len + 1, 1);

	return text->len ? memcpy(kept, text->data, text->len) : kept;
}

PRINTF_LIKE(3, 0) static struct outcome run_shell(struct guest *guest, bool must_work, const char *format, va_list args)
{
	SCOPED(buf_free) struct buf command = { 0 };
	struct error err;

	buf_vprintf(&command, format, args);
	SCOPED(exec_closep)
	struct exec *channel =
		shell_exchange(guest->dut.remote, buf_str(&command), NULL, 0, clock_ms() + PATIENCE_MS, &err);

	if (!channel || (must_work && exec_status(channel) != 0 && !exec_failed(channel, &err)))
		fail_with_console(guest, buf_str(&command), err.text);
	return (struct outcome){
		.status = exec_status(channel),
		.out = keep_text(guest, exec_output(channel)),
		.err = keep_text(guest, exec_errors(channel)),
	};
}

struct outcome guest_shell(struct guest *guest, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct outcome outcome = run_shell(guest, false, format, args);

	va_end(args);
	return outcome;
}

const char *guest_output(struct guest *guest, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct outcome outcome = run_shell(guest, true, format, args);

	va_end(args);
	return outcome.out;
}

void guest_upload(struct guest *guest, const char *host_path, const char *guest_path)
{
	SCOPED(buf_free) struct buf file = { 0 };
	struct error err;

	assert_ok(file_read(host_path, MAX_UPLOAD_BYTES, &file, &err), &err);
	if (!shell_upload(guest->dut.remote, guest_path, file.data, file.len, 0755, clock_ms() + PATIENCE_MS, &err))
		fail_with_console(guest, host_path, err.text);
}

void guest_await_console(struct guest *guest, const char *text)
{
	struct listener listener = listener_at(rig_console(guest->dut.rig), guest->dut.console_start, text);

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !listener_wait(&listener, INTERRUPT_POLL_MS);)
		if (clock_ms() >= deadline_ms)
			fail_with_console(guest, text, "never appeared on the console");
}

void guest_stop_executor(struct guest *guest)
{
	struct error err;

	if (guest->link && !link_finish(guest->link, clock_ms() + PATIENCE_MS, &err))
		fail_with_console(guest, "guest", err.text);
	link_close(guest->link);
	guest->link = NULL;
}

const struct executor_info *guest_try_executor(struct guest *guest, const char *wrapper, struct error *err)
{
	guest_stop_executor(guest);
	if (!guest->uploaded && !dut_upload_executor(&guest->dut, err))
		fail_with_console(guest, "guest", err->text);
	guest->uploaded = true;
	guest->link = dut_start_executor(&guest->dut, wrapper, err);
	return guest->link ? link_info(guest->link) : NULL;
}

const struct executor_info *guest_start_executor(struct guest *guest, const char *wrapper)
{
	struct error err;
	const struct executor_info *info = guest_try_executor(guest, wrapper, &err);

	if (!info)
		fail_with_console(guest, "guest", err.text);
	return info;
}

static struct buf *outbox(struct guest *guest)
{
	if (!guest->link)
		guest_start_executor(guest, NULL);
	return link_outbox(guest->link);
}

static struct run_result keep_result(struct guest *guest, const struct run_result *result)
{
	struct call_result *calls = arena_array(&guest->arena, result->ncalls, sizeof(*calls));
	struct run_result kept = *result;

	for (size_t i = 0; i < result->ncalls; i++) {
		calls[i] = result->calls[i];
		if (calls[i].nsignal)
			calls[i].signal =
				arena_memdup(&guest->arena, calls[i].signal, calls[i].nsignal * sizeof(uint64_t));
	}
	kept.calls = calls;
	return kept;
}

static const struct run_result *await_result(struct guest *guest)
{
	const struct run_result *result = NULL;
	struct error err;

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; clock_ms() < deadline_ms;) {
		if (!link_take(guest->link, &result, &err) ||
		    (!result && !link_exchange(guest->link, INTERRUPT_POLL_MS, &err)))
			fail_with_console(guest, "run programs", err.text);
		if (result)
			return result;
	}
	fail_with_console(guest, "run programs", "no result in time");
}

const struct run_result *guest_run_many(struct guest *guest, const struct guest_program *programs, size_t count)
{
	struct run_result *results = arena_array(&guest->arena, count, sizeof(*results));
	uint64_t first_seq = guest->last_seq + 1;

	for (size_t i = 0; i < count; i++)
		protocol_put_run(outbox(guest), ++guest->last_seq, programs[i].flags, programs[i].wire,
				 programs[i].len);
	for (size_t answered = 0; answered < count; answered++) {
		const struct run_result *result = await_result(guest);
		uint64_t index = result->seq - first_seq;

		if (index >= count || results[index].seq)
			test_fail("a result for program %" PRIu64 ", which is not awaited", result->seq);
		results[index] = keep_result(guest, result);
	}
	return results;
}

const struct run_result *guest_run(struct guest *guest, const void *wire, size_t len, unsigned flags)
{
	return guest_run_many(guest, &(struct guest_program){ wire, len, flags }, 1);
}

void guest_set_known(struct guest *guest, const uint64_t *signal, size_t count, bool known)
{
	protocol_put_known(outbox(guest), signal, count, known);
}

struct dut *guest_dut(struct guest *guest)
{
	return &guest->dut;
}

struct link *guest_link(struct guest *guest)
{
	return guest->link;
}

#include "tests/support/standin_lab.h"

#include "base/clock.h"
#include "base/file.h"
#include "tests/support/api.h"
#include "tests/support/demo.h"

#define PATIENCE_MS 240000
#define POLL_MS 10

/* As much of an arm64 Image as it takes to be identified. */
static void write_image(const char *path)
{
	const struct {
		char before[56], magic[8];
		struct standin_note note;
	} image = { "", "ARM\x64", standin_note };
	struct error err;

	assert_ok(file_write(path, &image, sizeof(image), 0644, &err), &err);
}

struct standin_lab standin_lab_new(const char *name, unsigned count)
{
	SCOPED(freep) char *conf = xasprintf("%s/lab.conf", name), *state = xasprintf("%s/state", name);
	SCOPED(freep) char *image = xasprintf("%s/Image", name);
	SCOPED(buf_free) struct buf text = { 0 };
	struct standin_lab lab = { .rack = standins_start(count), .count = count };

	buf_puts(&text, "[lab]\nstate = state\nlisten = 127.0.0.1:0\n[kernel k]\narch = arm64\nimage = Image\n"
			"[campaign all]\nkernels = k\nboards = tag:standin\nrepro.share = 0\nretest.budget = 0s\n");
	standins_add_sections(lab.rack, &text);
	lab.host = (struct mock_lab){ name, test_write(conf, buf_str(&text)), .state_dir = test_path(state) };
	write_image(test_path(image));
	return lab;
}

/* Puts more in front of the first `mark`, or at the end for NULL. */
static void insert(struct standin_lab *lab, const char *mark, const char *more)
{
	const char *old = test_read(lab->host.conf), *rest = mark ? strstr(old, mark) : strchr(old, '\0');
	SCOPED(freep) char *text = xasprintf("%.*s%s%s", (int)(rest - old), old, more, rest);
	struct error err;

	assert_ok(file_write(lab->host.conf, text, strlen(text), 0644, &err), &err);
}

void standin_lab_add(struct standin_lab *lab, const char *sections)
{
	insert(lab, NULL, sections);
}

/* The template comes just before the first board. */
void standin_lab_set(struct standin_lab *lab, const char *keys)
{
	insert(lab, "[board s0]", keys);
}

void standin_lab_add_guest(struct standin_lab *lab, bool with_snapshots)
{
	SCOPED(freep)
	char *text = xasprintf("[board guest]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n%s"
			       "[kernel demo]\narch = x86_64\nimage = %s\nvmlinux = %s\nroot = %s\n"
			       "[campaign guest]\nkernels = demo\nboards = guest\nrepro.share = 0\n",
			       with_snapshots ? "" : "qemu.snapshot = off\n", demo_kernel(ARCH_X86_64),
			       demo_vmlinux(ARCH_X86_64), demo_root(ARCH_X86_64));

	standin_lab_add(lab, text);
}

static void await_count(struct standin_lab *lab, unsigned board, uint64_t programs)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; standin_counts(lab->rack, board).programs < programs;)
		if (clock_ms() > deadline_ms || process_wait(lab->host.daemon.process, POLL_MS, NULL))
			test_fail("board s%u gets no programs:\n%s", board, test_read(lab->host.daemon.err_path));
}

void standin_lab_await_programs(struct standin_lab *lab, unsigned board, uint64_t more)
{
	await_count(lab, board, standin_counts(lab->rack, board).programs + more);
}

void standin_lab_start(struct standin_lab *lab)
{
	SCOPED(freep) uint64_t *before = xcalloc(lab->count, sizeof(*before));

	for (unsigned i = 0; i < lab->count; i++)
		before[i] = standin_counts(lab->rack, i).programs;
	mock_lab_start(&lab->host);
	api_meet(lab->host.state_dir);
	if (api_post("campaigns", "{'name': 'all'}") != 201)
		test_fail("%s", api.body);
	lab->campaign = (unsigned)number_at(api.json, "id");
	for (unsigned i = 0; i < lab->count; i++)
		await_count(lab, i, before[i] + 1);
}

const json_t *standin_lab_campaign(const struct standin_lab *lab)
{
	SCOPED(freep) char *route = xasprintf("campaigns/%u", lab->campaign);

	if (api_get(route) != 200)
		test_fail("%s", api.body);
	return api.json;
}

const char *standin_lab_stop(struct standin_lab *lab)
{
	SCOPED(freep) char *route = xasprintf("campaigns/%u/stop", lab->campaign);

	if (api_post(route, "") != 202)
		test_fail("%s", api.body);

	const char *log = mock_lab_stop(&lab->host);

	for (unsigned i = 0; i < lab->count; i++)
		if (standin_counts(lab->rack, i).puzzles)
			test_fail("board s%u was sent what it does not understand:\n%s", i, log);
	return log;
}

uint64_t standin_lab_programs(const struct standin_lab *lab)
{
	uint64_t programs = 0;

	for (unsigned i = 0; i < lab->count; i++)
		programs += standin_counts(lab->rack, i).programs;
	return programs;
}

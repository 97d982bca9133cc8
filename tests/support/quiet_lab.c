#include "tests/support/quiet_lab.h"

#include "base/file.h"
#include "daemon/store/store.h"
#include "tests/support/http.h"
#include "tests/support/test.h"

const char quiet_lab_details[] =
	"{\"model\": \"quiet\", \"arch\": \"arm64\", \"build_id\": \"00\", \"banner\": null, \"commit\": \"c0ffee\","
	" \"title\": null, \"unsymbolized\": null, \"guilty_file\": \"drivers/x.c\", \"syscall\": null, \"frames\": [],"
	" \"maintainers\": [\"x@example.org\\nBcc: y@example.org\"], \"lists\": [], \"config_file\": null,"
	" \"build\": null, \"parts\": [{\"component\": \"cam\", \"commit\": \"decade\", \"title\": \"A\\nB\"}]}";

static void file_a_bug(const char *state_dir)
{
	const struct bug_row bug = { .id = 1,
				     .title = QUIET_LAB_TITLE,
				     .kind = "warning",
				     .crashes = 3,
				     .traits = "{\"alt_titles\": [], \"frames\": []}" };
	const struct sample_row sample = {
		.number = 3,
		.campaign = 1,
		.board = "quiet",
		.kernel = "k",
		.identity = "0",
		.report = "first line\nsecond\033]0;title\a line\n",
		.log = "the console\n",
		.program = "getpid()\n",
		.details = quiet_lab_details,
	};
	struct error err;

	assert_ok(file_make_dirs(state_dir, 0700, &err), &err);
	struct store *store = store_open(state_dir, &err);

	assert_ok(store, &err);
	store_put_crash(store, &bug, &sample, 0);
	assert_ok(store_close(store, &err), &err);
}

/* As much of an arm64 Image as it takes to be identified: the header's magic, and a note with a build ID. */
static void write_image(const char *path)
{
	static const struct {
		char before[56], magic[8];
		uint32_t name_size, id_size, type;
		char name[4], id[20];
	} image = { "", "ARM\x64", 4, 20, 3, "GNU", "never booted" };
	struct error err;

	assert_ok(file_write(path, &image, sizeof(image), 0644, &err), &err);
}

const char *quiet_lab_write(const char *name, unsigned listen_port)
{
	/* Held until the program ends, so that the board's SSH address is nobody else's. */
	static unsigned ssh_port;

	if (!ssh_port)
		test_hold_port(&ssh_port);

	SCOPED(freep) char *conf_name = xasprintf("%s/lab.conf", name);
	SCOPED(freep) char *image_name = xasprintf("%s/Image", name);
	SCOPED(freep) char *state_name = xasprintf("%s/state", name);
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:%u\n"
			       "[board quiet]\narch = arm64\npower = command\npower.on = true\npower.off = true\n"
			       "power.off-time = 0s\nconsole = command\nconsole.command = sleep 600\ndeploy = none\n"
			       "ssh.host = 127.0.0.1\nssh.port = %u\n"
			       "[kernel k]\narch = arm64\nimage = Image\n"
			       "[campaign night]\nkernels = k\nboards = quiet\n",
			       listen_port, ssh_port);

	file_a_bug(test_path(state_name));
	write_image(test_path(image_name));
	return test_write(conf_name, text);
}

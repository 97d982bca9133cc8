#include "tests/support/toy.h"

#include "base/file.h"
#include "tests/support/test.h"

static const char descriptions[] = "getpid()\n"
				   "sync()\n"
				   "alarm(seconds int32)\n"
				   "ioctl$A(value int32)\n"
				   "ioctl$B(value int32)\n"
				   "ioctl$C(value int32)\n";
static const char constants[] = "arches = amd64\n__NR_getpid = 1\n__NR_sync = 2\n__NR_alarm = 3\n__NR_ioctl = 4\n";

static void close_store(struct toy *toy)
{
	struct error err;

	corpus_close(toy->corpus);
	assert_ok(store_close(toy->store, &err), &err);
}

void toy_reopen(struct toy *toy, const char *identity)
{
	struct error err;

	close_store(toy);
	toy->store = store_open(toy->dir, &err);
	assert_ok(toy->store, &err);
	toy->corpus = corpus_open(toy->store, toy->sys, &(struct build_row){ identity, "toy", "x86_64", "00" }, &err);
	assert_ok(toy->corpus, &err);
}

int toy_setup(void **state)
{
	struct toy *toy = xcalloc(1, sizeof(*toy));
	struct error err;

	toy->dir = test_path("toy");
	assert_ok(file_remove_tree(toy->dir, &err) && file_make_dirs(toy->dir, 0755, &err), &err);
	toy->sys = sys_compile("toy.txt", descriptions, constants, ARCH_X86_64, &err);
	assert_ok(toy->sys, &err);
	toy_reopen(toy, "first");
	*state = toy;
	return 0;
}

int toy_teardown(void **state)
{
	struct toy *toy = *state;

	close_store(toy);
	sys_free(toy->sys);
	free(toy);
	return 0;
}

struct prog *toy_prog(const struct toy *toy, const char *text)
{
	struct error err;
	struct prog *prog = prog_parse(toy->sys, text, strlen(text), &err);

	assert_ok(prog, &err);
	return prog;
}

void assert_prog_is(const struct prog *prog, const char *text)
{
	SCOPED(buf_free) struct buf printed = { 0 };

	assert_non_null(prog);
	prog_format(prog, &printed);
	assert_string_equal(buf_str(&printed), text);
}

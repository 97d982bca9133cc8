/* Which form of a stored reproducer a board gets, and which it is refused. */
#include "daemon/repro/specimen.h"
#include "tests/support/test.h"

#define C_FILE "int main(void) { return 0; }\n"
#define PROGRAM "getpid()\n"

static const char lab_conf[] =
	"[lab]\nstate = state\n"
	"[board guest]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
	"[board rack]\narch = x86_64\npower = command\npower.on = true\npower.off = true\nconsole = command\n"
	"console.command = true\ndeploy = none\nssh.host = 127.0.0.1\n";

enum { GUEST, RACK };

static void a_board_gets_only_what_it_may_run(void **state)
{
	static const struct {
		int board;
		bool fenced;
		enum wire_sandbox campaign;
		const char *model, *arch, *c, *program;
		const char *outcome; /* c, programs, or a part of the error */
	} cases[] = {
		{ GUEST, false, 0, "guest", "x86_64", C_FILE, PROGRAM, "c" },
		{ RACK, false, 0, "guest", "x86_64", C_FILE, PROGRAM, "programs" },
		{ RACK, true, 0, "rack", "x86_64", C_FILE, PROGRAM, "c" },
		{ RACK, true, 0, "guest", "x86_64", C_FILE, PROGRAM, "programs" },
		{ GUEST, false, 0, "guest", "arm64", C_FILE, PROGRAM, "programs" },
		{ GUEST, false, 0, "guest", "x86_64", "no C", PROGRAM, "programs" },
		{ GUEST, false, 0, "guest", "x86_64", C_FILE, "gone()\n", "c" },
		{ RACK, false, 0, "guest", "x86_64", C_FILE, "gone()\n", "do not fit the reproducer" },
		{ RACK, true, 0, "rack", "x86_64", C_FILE, "# options: sandbox=root\n" PROGRAM,
		  "needs the sandbox 'root'" },
		{ RACK, true, WIRE_SANDBOX_ROOT, "rack", "x86_64", C_FILE, "# options: sandbox=root\n" PROGRAM, "c" },
	};
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep) struct config *config = config_load(test_write("lab.conf", lab_conf), &problems);
	struct error err;
	SCOPED(sys_freep) struct sys *sys = sys_load(NULL, NULL, ARCH_X86_64, NULL, &err);

	if (!config || !sys)
		test_fail("%s", config ? err.text : buf_str(&problems));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct site site = { .triage.settings = config->section,
					   .board = &config->boards[cases[i].board],
					   .sys = sys,
					   .sandbox = cases[i].campaign };
		json_auto_t *bug = json_pack("{s:{s:{s:s, s:b, s:s, s:s, s:s, s:s}}}", "repro", "reproducer", "kind",
					     "c", "fenced", cases[i].fenced, "model", cases[i].model, "arch",
					     cases[i].arch, "c", cases[i].c, "program", cases[i].program);
		SCOPED(specimen_free) struct specimen specimen = { 0 };
		bool ready = specimen_prepare(&specimen, &site, bug, &err);
		const char *outcome = !ready ? err.text : specimen.trial.form ? "c" : "programs";

		if (ready ? strcmp(outcome, cases[i].outcome) != 0
			  : !strchr(cases[i].outcome, ' ') || !strstr(outcome, cases[i].outcome))
			test_fail("case %zu: %s", i, outcome);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_board_gets_only_what_it_may_run) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

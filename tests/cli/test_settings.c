/* What the commands take from a lab.conf, and from a state directory that a killed daemon has left. */
#include "daemon/lab.h"
#include "tests/support/test.h"

#include <unistd.h>

static void descriptions_come_from_a_named_file(void **state)
{
	const char *conf = test_write("own/lab.conf", "[lab]\ndescriptions = calls\n");

	test_write("own/calls/only.txt", "getpid$only()\n");
	test_write("own/calls/only.txt.const", "arches = amd64, arm64\n__NR_getpid = 39\n");
	assert_contains(run_labfuzz(NULL, "prog", "gen", "--seed", "1", "-c", conf).out, "getpid$only()");
	assert_contains(run_labfuzz(NULL, "sys", "check", "--json", "-c", conf).out, "\"calls\": 1,");
	assert_null(
		strstr(run_labfuzz(NULL, "prog", "gen", "--seed", "1", "--descriptions", "sys/linux", "-c", conf).out,
		       "$only"));
	assert_int_equal(run_labfuzz(NULL, "prog", "gen", "-c", test_path("absent.conf")).status, 2);
}

static void a_new_holder_removes_the_last_address(void **state)
{
	const char *conf = test_write("left/lab.conf", "[lab]\nstate = state\n");
	const char *address = test_write("left/state/" LAB_URL_FILE, "http://127.0.0.1:1\n");

	assert_int_equal(run_labfuzz(NULL, "token", "create", "first", "-c", conf).status, 0);
	assert_int_not_equal(access(address, F_OK), 0);
}

static void settings_in_a_backup_do_not_lead_to_the_live_lab(void **state)
{
	SCOPED(freep) char *text = xasprintf("[lab]\nstate = %s\n", test_path("live"));
	const char *conf = test_write("live.conf", text), *backup = test_path("backup");

	assert_int_equal(run_labfuzz(NULL, "token", "create", "first", "-c", conf).status, 0);
	assert_int_equal(run_labfuzz(NULL, "db", "backup", backup, "-c", conf).status, 0);
	test_write("backup/lab.conf", text);

	struct outcome refused = run_labfuzz(NULL, "token", "create", "second", "--state", backup);

	assert_int_equal(refused.status, 2);
	assert_contains(refused.err, "is for another state directory");
	assert_null(strstr(run_labfuzz(NULL, "token", "list", "-c", conf).out, "second"));
	assert_contains(run_labfuzz(NULL, "token", "list", "--state", backup).out, "first");
	assert_int_equal(run_labfuzz(NULL, "kernel", "list", "--state", backup).status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(descriptions_come_from_a_named_file),
		cmocka_unit_test(settings_in_a_backup_do_not_lead_to_the_live_lab),
		cmocka_unit_test(a_new_holder_removes_the_last_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

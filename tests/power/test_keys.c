/* Mistakes in the keys of the power drivers, as `labfuzz check` reports them. */
#include "tests/support/test.h"

#define GPIO "power = gpio\npower.chip = rack\npower.line = 1\n"
#define HTTP "power = http\npower.off-url = http://127.0.0.1/off\npower.on-url = "
#define PLUG HTTP "http://127.0.0.1/on\n"
#define BMC "power = redfish\npower.url = "

static struct outcome check(const char *keys)
{
	SCOPED(freep)
	char *text = xasprintf("[board a]\narch = arm64\nconsole = command\nconsole.command = cat\n"
			       "deploy = none\nssh.host = 127.0.0.1\n%s\n",
			       keys);

	return run_labfuzz(NULL, "check", "-c", test_write("lab.conf", text));
}

static void one_mistake_makes_one_problem_without_the_password(void **state)
{
	static const struct {
		const char *keys, *problem;
	} cases[] = {
		{ GPIO "power.on-sequence = 2=high", "power.on-sequence: needs the step 'on' once" },
		{ GPIO "power.off-sequence = off on", "'on' belongs only in power.on-sequence" },
		{ GPIO "power.reset-sequence = RUN=1", "'RUN=1' needs high, low or float" },
		{ GPIO "power.reset-sequence = =low", "needs a line's number or name" },
		{ GPIO "power.reset-sequence = RUN=low 200", "'200' needs a unit" },
		{ GPIO "power.reset-sequence = pulse", "'pulse' is not a step" },
		{ BMC "https://root:hunter2@127.0.0.1", "holds a user or a password" },
		{ BMC "https://root:hunter2/x@127.0.0.1", "holds a user or a password" },
		{ BMC "root:hunter2@127.0.0.1", "must start with http:// or https://" },
		{ BMC "file:///etc/hostname", "must start with http:// or https://" },
		{ BMC "https://127.0.0.1:99999", "the URL is not valid" },
		{ BMC "https://127.0.0.1\npower.user = root", "power.user needs power.password-file" },
		{ BMC "https://127.0.0.1\npower.password = hunter2", "the nearest is 'power.password-file'" },
		{ BMC "https://127.0.0.1\npower.ca-file = ca.pem\npower.verify-tls = no", "has no use" },
		{ HTTP "http://127.0.0.1/cm?user=a&Password=hunter2\npower.password-file = p",
		  "write password={password}" },
		{ HTTP "http://127.0.0.1/cm?cmnd=Power On", "write it as %20" },
		{ HTTP "http://{password}.example/", "only after the URL's host" },
		{ HTTP "http://127.0.0.1/{password}", "{password} needs power.password-file" },
		{ PLUG "power.password-file = p", "power.password-file needs power.user" },
		{ PLUG "power.auth = bearer", "bearer needs power.password-file" },
		{ PLUG "power.on-body = 1", "needs a power.method other than GET" },
		{ PLUG "power.done-pattern = (", "missing closing parenthesis" },
		{ PLUG "power.on-pattern = 1", "power.on-pattern needs power.status-url" },
		{ PLUG "power.on-pattern = 1\npower.status-url = http://127.0.0.1/", "needs power.off-pattern" },
		{ "power = ipmi\npower.host = a:hunter2@b\npower.user = a\npower.password-file = p",
		  "only a host's name" },
		{ "power = lcus\npower.port = card\npower.channel = 0", "below the minimum of 1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run = check(cases[i].keys);

		assert_contains(run.err, cases[i].problem);
		if (run.status != 2 || !strstr(run.err, ": 1 problem\n") || strstr(run.err, "hunter2"))
			test_fail("%s: status %d: %s", cases[i].keys, run.status, run.err);
	}
}

static void check_shows_the_password_file_and_not_its_contents(void **state)
{
	const char *path = test_write("bmc.password", "hunter2\n");
	struct outcome run = check(BMC "https://127.0.0.1\npower.user = root\npower.password-file = bmc.password");

	assert_int_equal(run.status, 0);
	assert_contains(run.out, path);
	assert_null(strstr(run.out, "hunter2"));
}

static void a_user_mode_network_must_be_restricted(void **state)
{
	static const struct {
		const char *args;
		bool refused;
	} cases[] = {
		{ "-nic model=e1000", true },
		{ "-netdev id=b,type=user", true },
		{ "-nic restrict=on,model=e1000", false },
		{ "-nic none", false },
		{ "-nic model=e1000,type=hubport,hubid=0", false },
		{ "-name user", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep)
		char *text = xasprintf("[board a]\narch = arm64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
				       "qemu.args = %s\n",
				       cases[i].args);
		struct outcome run = run_labfuzz(NULL, "check", "-c", test_write("lab.conf", text));

		if (cases[i].refused ? run.status != 2 || !strstr(run.err, "a route out") : run.status != 0)
			test_fail("%s: status %d: %s", cases[i].args, run.status, run.err);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_mistake_makes_one_problem_without_the_password),
		cmocka_unit_test(check_shows_the_password_file_and_not_its_contents),
		cmocka_unit_test(a_user_mode_network_must_be_restricted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

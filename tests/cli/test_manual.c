/* --version, and the manual page and the completion, each held against what --help says. */
#include "tests/support/test.h"

/* Runs a script in bash, with labfuzz in the PATH. It must succeed without a word on stderr. */
static const char *bash(const char *script, const char *argument)
{
	SCOPED(freep) char *whole = xasprintf("set -eo pipefail; PATH=${0%%/*}:$PATH; %s", script);
	struct outcome outcome =
		test_run(NULL, (const char *const[]){ "bash", "-c", whole, test_labfuzz_path(), argument, NULL });

	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
	return outcome.out;
}

static void for_each_command(void (*check)(const char *name))
{
	SCOPED(freep)
	char *names = xstrdup(bash("labfuzz --help | sed -nE 's/^  ([a-z][a-z -]*[a-z]) +[A-Z].*/\\1/p'", ""));
	size_t count = 0;

	for (char *rest = names, *name; (name = strtok_r(rest, "\n", &rest)); count++)
		check(name);
	assert_true(count > 50);
}

static void the_version_is_the_packages(void **state)
{
	assert_string_equal(bash("labfuzz --version", ""),
			    bash("sed -nE '1s/^labfuzz \\((.+)\\) .*/labfuzz \\1/p' debian/changelog", ""));
	assert_contains(bash("labfuzz --help", ""), "--version");
}

static const char *page;

static void check_section(const char *name)
{
	const char *section = bash("labfuzz $1 --help | sed -E '/^Options:|^  (-c,|--help) /d; s/^Usage: labfuzz//; "
				   "s/\\[OPTIONS\\]//' | tr -s ' \\n' ' '",
				   name);

	assert_contains(page, section);
}

static void the_page_has_the_help_of_every_command(void **state)
{
	/* On lines so long that none is broken. */
	page = bash("labfuzz --man-page | groff -man -ww -Tutf8 -P-cbou -rLL=400n | tr -s ' \\n' ' '", "");
	assert_contains(page, " -c, --config FILE the lab's settings ");
	assert_contains(page, " --version print the version ");
	for_each_command(check_section);
}

static int write_completion(void **state)
{
	return setenv("COMPLETION", test_write("completion", bash("labfuzz --bash-completion", "")), 1);
}

/* What Tab offers at the end of the line, which is given as bash cuts it into words. */
static const char *offers(const char *line)
{
	return bash(
		"source \"$COMPLETION\"; read -ra COMP_WORDS <<<\"labfuzz $1.\";"
		"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_WORDS[-1]=${COMP_WORDS[-1]%.};"
		"[[ $(complete -p labfuzz) =~ -F\\ ([a-z_]+) ]];"
		"${BASH_REMATCH[1]} labfuzz \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo -n \"${COMPREPLY[*]}\"",
		line);
}

static void check_offers(const char *name)
{
	SCOPED(freep) char *line = xasprintf("%s --", name);
	const char *space = strchr(name, ' ');

	assert_contains(offers(name), space ? space + 1 : name);
	assert_string_equal(
		offers(line),
		bash("echo -n $(labfuzz $1 --help | sed -nE 's/^  (-c, )?(--[a-z0-9-]+).*/\\2/p' | sort)", name));
}

static void every_command_and_option_is_completed(void **state)
{
	for_each_command(check_offers);
}

static void only_what_fits_is_offered(void **state)
{
	static const struct {
		const char *line, *offers;
	} cases[] = {
		{ "b", "board bug" },
		{ "--v", "--version" },
		{ "board d", "deploy discover dnsmasq" },
		{ "token ", "create list log revoke" },
		{ "demo --arch ", "arm64 x86_64" },
		{ "demo --arch = a", "arm64" },
		{ "demo --duration 1m --kernel ", "full small" },
		{ "token create me --role o", "operator" },
		{ "demo --state ", "" },
		{ "report ", "" },
		{ "board nonsense --", "" },
		{ "$(false)] --", "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		if (strcmp(offers(cases[i].line), cases[i].offers) != 0)
			test_fail("'%s' offers '%s'", cases[i].line, offers(cases[i].line));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_version_is_the_packages),
		cmocka_unit_test(the_page_has_the_help_of_every_command),
		cmocka_unit_test(every_command_and_option_is_completed),
		cmocka_unit_test(only_what_fits_is_offered),
	};

	return cmocka_run_group_tests(tests, write_completion, NULL);
}

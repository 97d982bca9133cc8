#include "board-agents/proof.h"
#include "tests/support/test.h"

#define HOST "00000000-0000-4000-8000-000000000001"
#define LAST "00000000-0000-4000-8000-000000000002"
#define NEW "00000000-0000-4000-8000-00000000000f"
/* Its type is that of a build ID, under another owner. */
#define OTHER_NOTE "\6\0\0\0\1\0\0\0\3\0\0\0Linux\0\0\0x\0\0\0"
#define BUILD_ID(bytes) "\4\0\0\0\4\0\0\0\3\0\0\0GNU\0" bytes
#define ANSWER(text) text, sizeof(text) - 1

static void only_a_new_boot_of_the_right_kernel_passes(void **state)
{
	static const struct expected_boot expected = { HOST, LAST, "01abcdef" };
	static const struct {
		const char *answer;
		size_t len;
		const char *error;
	} cases[] = {
		{ ANSWER(NEW "\n" OTHER_NOTE BUILD_ID("\x01\xab\xcd\xef") OTHER_NOTE), NULL },
		{ ANSWER(HOST "\n" BUILD_ID("\x01\xab\xcd\xef")), "the lab host itself" },
		{ ANSWER(LAST "\n" BUILD_ID("\x01\xab\xcd\xef")), "did not restart" },
		{ ANSWER(NEW "\n" BUILD_ID("\x01\xab\xcd\x00")), "build ID 01abcd00, expected 01abcdef" },
		{ ANSWER(NEW "\n" OTHER_NOTE), "no build ID" },
		{ ANSWER(NEW "\n" BUILD_ID("\x01")), "no build ID" },
		{ ANSWER(NEW "\n\xff\xff\xff\xff\xff\xff\xff\xff\3\0\0\0GNU\0"), "no build ID" },
		{ ANSWER("Welcome to this board, whose shell talks\n"), "other than a UUID" },
		{ ANSWER(""), "other than a UUID" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char boot_id[BOOT_ID_SIZE];
		struct error err = { 0 };
		bool ok = proof_check_identity(cases[i].answer, cases[i].len, &expected, boot_id, &err);

		if (cases[i].error ? ok || !strstr(err.text, cases[i].error) : !ok || strcmp(boot_id, NEW) != 0)
			test_fail("case %zu: got \"%s\"", i, err.text);
	}
}

static void a_banner_gives_another_build_away(void **state)
{
	static const char banner[] = "Linux version 6.12.0 (a@b) #2 SMP Tue";
	static const struct {
		const char *output, *banner, *error;
	} cases[] = {
		{ "[0.0] Linux version 6.12.0 (a@b) #2 SMP Tue\r\n", banner, NULL },
		{ "Linux version 6.1.0 #1\nLinux version 6.12.0 (a@b) #2 SMP Tue\n", banner, NULL },
		{ "Linux version 6.12.0 (a@b) #1 SMP Mon\r\n", banner, "another build: Linux version 6.12.0 (a@b) #1" },
		{ "Linux version 6.12.0 (a@b) #1 SMP Mon\r\n", NULL, NULL },
		{ "Linux version 6.1", banner, NULL },
		{ "Kernel panic\n", banner, NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err = { 0 };
		bool ok = proof_check_banner(cases[i].output, strlen(cases[i].output), cases[i].banner, &err);

		if (cases[i].error ? ok || !strstr(err.text, cases[i].error) : !ok)
			test_fail("case %zu: got \"%s\"", i, err.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_new_boot_of_the_right_kernel_passes),
		cmocka_unit_test(a_banner_gives_another_build_away),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

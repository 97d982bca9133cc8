/* The source map that the state directory keeps. read_slowly() stands in for a kernel's debug information. */
#define source_map_read read_slowly
#include "daemon/coverage/atlas.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/clock.h"
#include "tests/support/test.h"

#define NAME "cam_open"

static _Atomic unsigned readings;

bool read_slowly(struct source_map *map, const struct kernel_config *kernel, const struct kernel_build *build,
		 bool (*wanted)(const void *ctx, const char *file), const void *ctx, struct error *err)
{
	readings++;
	clock_sleep_ms(100);
	*map = (struct source_map){ .blocks = xcalloc(1, sizeof(uint64_t)),
				    .marks = xcalloc(1, sizeof(struct mark)),
				    .names = xstrdup(NAME),
				    .names_len = sizeof(NAME) };
	return true;
}

struct request {
	struct lab *lab;
	pthread_t thread;
	struct atlas atlas;
	struct error err;
	bool opened;
};

static void *open_atlas(void *arg)
{
	struct request *request = arg;

	request->opened = atlas_open(&request->atlas, request->lab, request->lab->first_config->kernels, &request->err);
	return NULL;
}

static void requests_that_come_together_share_one_map(void **state)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep)
	struct config *config = config_load(
		test_write("lab.conf",
			   "[lab]\nstate = .\n[kernel k]\narch = x86_64\nimage = i\nvmlinux = v\nroot = r\n"),
		&problems);
	struct lab lab = { .mode = LAB_WHOLE, .first_config = config };
	struct request requests[4] = { 0 };

	assert_string_equal(buf_str(&problems), "");
	for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
		requests[i].lab = &lab;
		assert_int_equal(pthread_create(&requests[i].thread, NULL, open_atlas, &requests[i]), 0);
	}
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		pthread_join(requests[i].thread, NULL);
	for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
		assert_ok(requests[i].opened, &requests[i].err);
		assert_string_equal(requests[i].atlas.map.names, NAME);
		atlas_close(&requests[i].atlas);
	}
	assert_int_equal(readings, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(requests_that_come_together_share_one_map) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

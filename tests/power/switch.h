/* A power driver under test, opened as a board's rig would. Main thread only. */
#ifndef TESTS_POWER_SWITCH_H
#define TESTS_POWER_SWITCH_H

#include "base/clock.h"
#include "power/driver.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <sys/eventfd.h>

/* Generous: it only ends a test that has failed already. */
#define PATIENCE_MS (120 * 1000)

#define await(condition) \
	for (uint64_t deadline_ = clock_ms() + PATIENCE_MS; !(condition); clock_sleep_ms(5)) { \
		if (clock_ms() > deadline_) \
			test_fail("gave up waiting for %s", #condition); \
	}

struct test_switch {
	struct power *power; /* NULL if it did not open */
	int stop_fd;
	struct error err;
};

static inline const struct power_ops *driver_named(const char *name)
{
	for (const struct power_ops *const *ops = power_drivers; *ops; ops++)
		if (strcmp((*ops)->name, name) == 0)
			return *ops;
	test_fail("there is no driver %s", name);
}

static inline const char *switch_problems(const char *driver, struct conf_section *conf)
{
	struct conf_problems *problems = conf_problems_new();

	power_declare(driver_named(driver), conf, problems);
	return section_problems(conf, problems);
}

static inline struct test_switch switch_try(const char *driver, struct conf_section *conf)
{
	struct test_switch sw = { .stop_fd = eventfd(0, EFD_CLOEXEC) };

	if (!conf_line(conf, "power.off-time"))
		conf_set(conf, "power.off-time", "0s", 1);
	assert_string_equal(switch_problems(driver, conf), "");
	sw.power = power_open(driver_named(driver), &(struct power_setup){ conf, sw.stop_fd, NULL }, &sw.err);
	return sw;
}

static inline struct test_switch switch_open(const char *driver, struct conf_section *conf)
{
	struct test_switch sw = switch_try(driver, conf);

	assert_ok(sw.power, &sw.err);
	return sw;
}

static inline void switch_close(struct test_switch *sw)
{
	power_close(sw->power);
	closep(&sw->stop_fd);
	*sw = (struct test_switch){ .stop_fd = -1 };
}

#define SWITCH SCOPED(switch_close) struct test_switch

static inline void switch_set(struct test_switch *sw, bool on)
{
	assert_ok(power_set(sw->power, on, &sw->err), &sw->err);
}

static inline enum power_state switch_state(struct test_switch *sw)
{
	enum power_state state;

	assert_ok(power_get(sw->power, &state, &sw->err), &sw->err);
	return state;
}

/* These return the error of a request that must fail. */
static inline const char *switch_set_error(struct test_switch *sw, bool on)
{
	assert_false(power_set(sw->power, on, &sw->err));
	return sw->err.text;
}

static inline const char *switch_state_error(struct test_switch *sw)
{
	enum power_state state;

	assert_false(power_get(sw->power, &state, &sw->err));
	return sw->err.text;
}

/* A power_set() on a thread of its own. */
struct switching {
	struct test_switch *sw;
	bool on, done;
	pthread_t thread;
};

static inline void *switching_thread(void *arg)
{
	struct switching *job = arg;

	job->done = power_set(job->sw->power, job->on, &job->sw->err);
	return NULL;
}

static inline struct switching *switching_start(struct test_switch *sw, bool on)
{
	struct switching *job = xmemdup(&(struct switching){ .sw = sw, .on = on }, sizeof(*job));

	assert_int_equal(pthread_create(&job->thread, NULL, switching_thread, job), 0);
	return job;
}

static inline bool switching_finish(struct switching *job)
{
	pthread_join(job->thread, NULL);
	bool done = job->done;

	free(job);
	return done;
}

static inline void switching_interrupt(struct switching *job)
{
	struct test_switch *sw = job->sw;

	assert_int_equal(eventfd_write(sw->stop_fd, 1), 0);
	assert_false(switching_finish(job));
	assert_contains(sw->err.text, "interrupted");
}

#endif

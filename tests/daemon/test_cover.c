/* Which entries a minimization keeps, and the order of a replay. */
#include "base/rng.h"
#include "daemon/coverage/cover.h"
#include "daemon/coverage/lineup.h"
#include "tests/support/test.h"

#include <ctype.h>

#define MAX_ENTRIES 12
#define ELEMENTS 20

/* Signal as letters; in stable, a capital is one that showed only once. A stable of NULL pins the entry, and a
 * witnessed of NULL means that it is dropped. */
struct row {
	const char *claimed, *stable, *witnessed;
};

static struct signal signal_of(const char *letters, bool capitals)
{
	uint64_t elements[ELEMENTS];
	size_t count = 0;

	for (; letters && *letters; letters++)
		if (!!isupper(*letters) == capitals)
			elements[count++] = tolower(*letters);
	return signal_from(elements, count);
}

static size_t choose(const struct row *rows, size_t count, char witnessed[][ELEMENTS + 1], bool *kept)
{
	struct candidate candidates[MAX_ENTRIES] = { 0 };
	struct signal claims[MAX_ENTRIES];

	for (size_t i = 0; i < count; i++) {
		SCOPED(signal_free) struct signal stable = signal_of(rows[i].stable, false);
		SCOPED(signal_free) struct signal flaky = signal_of(rows[i].stable, true);

		claims[i] = signal_of(rows[i].claimed, false);
		candidates[i] =
			(struct candidate){ .claimed = &claims[i], .cost = count - i, .pinned = !rows[i].stable };
		signal_encode(&stable, &candidates[i].stable);
		signal_encode(&flaky, &candidates[i].flaky);
	}
	size_t unproved = cover_choose(candidates, count);

	for (size_t i = 0; i < count; i++) {
		memset(witnessed[i], 0, ELEMENTS + 1);
		for (size_t k = 0; k < candidates[i].witnessed.len; k++)
			witnessed[i][k] = (char)candidates[i].witnessed.elements[k];
		kept[i] = candidates[i].kept;
		signal_free(&candidates[i].witnessed);
		buf_free(&candidates[i].stable);
		buf_free(&candidates[i].flaky);
		signal_free(&claims[i]);
	}
	return unproved;
}

static void the_choice_is_small_and_leaves_every_witness(void **state)
{
	static const struct {
		const char *what;
		size_t unproved;
		struct row rows[5];
	} cases[] = {
		{ "a later entry shows it all", 0, { { "ab", "ab", NULL }, { "c", "abc", "abc" } } },
		{ "flaky signal keeps its witness", 1, { { "ax", "a", "ax" }, { "b", "ab", "b" } } },
		{ "another's stable signal may stand in", 0, { { "ax", "a", NULL }, { "b", "abx", "abx" } } },
		{ "an entry that did not run stays as it is", 0, { { "a", NULL, "a" }, { "b", "ab", "ab" } } },
		{ "so does one that claims nothing", 0, { { "", NULL, "" }, { "b", "b", "b" } } },
		{ "unclaimed signal counts if two show it", 0, { { "a", "ayz", "az" }, { "b", "bz", "b" } } },
		{ "a second witness of much stays", 0, { { "abcd", "abcd", "abcd" }, { "e", "abcde", "e" } } },
		{ "the shorter of two equals", 0, { { "a", "ab", NULL }, { "b", "ab", "ab" } } },
		{ "flaky signal keeps spares, up to four sightings",
		  0,
		  { { "x", "x", "x" }, { "", "X", "" }, { "", "X", "" }, { "", "X", NULL } } },
		{ "what nobody claims keeps no spare", 0, { { "", "aX", NULL }, { "a", "a", "a" } } },
		{ "the first pick may become needless",
		  0,
		  { { "abc", "abc", NULL }, { "e", "ae", "ae" }, { "f", "bf", "bf" }, { "g", "cg", "cg" } } },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct row *rows = cases[i].rows;
		char witnessed[MAX_ENTRIES][ELEMENTS + 1];
		bool kept[MAX_ENTRIES];
		size_t count = 0;

		while (rows[count].claimed)
			count++;
		assert_int_equal(choose(rows, count, witnessed, kept), cases[i].unproved);
		for (size_t k = 0; k < count; k++)
			if (kept[k] != !!rows[k].witnessed ||
			    strcmp(witnessed[k], kept[k] ? rows[k].witnessed : "") != 0)
				test_fail("%s: entry %zu is %s with '%s'", cases[i].what, k,
					  kept[k] ? "kept" : "dropped", witnessed[k]);
	}
}

static void fill(char *letters, struct rng *rng, unsigned one_in)
{
	for (int i = 0; i < ELEMENTS; i++)
		if (rng_one_in(rng, one_in))
			*letters++ = (char)('a' + i);
	*letters = '\0';
}

static void nothing_is_lost_and_nothing_is_made_up(void **state)
{
	struct rng rng = { test_seed() };

	for (int round = 0; round < 2000; round++) {
		char claimed[MAX_ENTRIES][ELEMENTS + 1], stable[MAX_ENTRIES][ELEMENTS + 1],
			witnessed[MAX_ENTRIES][ELEMENTS + 1];
		struct row rows[MAX_ENTRIES];
		bool kept[MAX_ENTRIES];

		for (size_t i = 0; i < MAX_ENTRIES; i++) {
			fill(claimed[i], &rng, 10);
			fill(stable[i], &rng, 6);
			rows[i] = (struct row){ claimed[i], stable[i], NULL };
		}
		choose(rows, MAX_ENTRIES, witnessed, kept);
		for (int letter = 'a'; letter < 'a' + ELEMENTS; letter++) {
			bool is_claimed = false, has_witness = false;
			unsigned nstable = 0;

			for (size_t i = 0; i < MAX_ENTRIES; i++) {
				nstable += strchr(stable[i], letter) != NULL;
				is_claimed |= strchr(claimed[i], letter) != NULL;
			}
			for (size_t i = 0; i < MAX_ENTRIES; i++) {
				if (!strchr(witnessed[i], letter))
					continue;
				assert_true(kept[i]);
				assert_non_null(strchr(nstable ? stable[i] : claimed[i], letter));
				has_witness = true;
			}
			assert_int_equal(has_witness, nstable >= 2 || is_claimed);
		}
	}
}

static size_t take(struct lineup *lineup)
{
	size_t index;

	return lineup_next(lineup, &index) ? index : SIZE_MAX;
}

static void lost_programs_come_last_and_alone(void **state)
{
	SCOPED(lineup_free) struct lineup lineup = lineup_new(3);

	assert_int_equal(take(&lineup), 0);
	assert_int_equal(take(&lineup), 1);
	assert_true(lineup_lost(&lineup, 0, true));
	assert_true(lineup_lost(&lineup, 1, false));
	assert_int_equal(take(&lineup), 2);
	assert_int_equal(take(&lineup), SIZE_MAX);
	lineup_answered(&lineup);

	assert_int_equal(take(&lineup), 0);
	assert_int_equal(take(&lineup), SIZE_MAX);
	assert_false(lineup_lost(&lineup, 0, false));
	assert_int_equal(take(&lineup), 1);
	assert_true(lineup_lost(&lineup, 1, false));
	assert_int_equal(take(&lineup), 1);
	assert_false(lineup_lost(&lineup, 1, false));
	assert_int_equal(take(&lineup), SIZE_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_choice_is_small_and_leaves_every_witness),
		cmocka_unit_test(nothing_is_lost_and_nothing_is_made_up),
		cmocka_unit_test(lost_programs_come_last_and_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "daemon/coverage/catalog.h"

#include "base/arena.h"
#include "base/map.h"
#include "daemon/fields.h"
#include "daemon/fuzz/signal.h"
#include "daemon/json.h"
#include "daemon/kernels/workshop.h"
#include "daemon/lab_state.h"
#include "daemon/posting.h"
#include "daemon/store/catalog_rows.h"

#include <xxhash.h>

#define FINDER_BITS 64

/* Of the current build, or "" where the kernel has none. The caller frees it. */
static char *identity_of(struct lab *lab, const struct kernel_config *kernel, struct error *err)
{
	json_auto_t *current = kernel ? workshop_current(lab->workshop, kernel->name, err) : NULL;
	char *identity = NULL;

	if (json_is_object(current))
		return xstrdup(field_text(current, "identity"));
	if (!current || !store_last_fuzzed(lab->store, kernel->name, &identity, err))
		return NULL;
	return identity ? identity : xstrdup("");
}

static size_t count_signal(const void *data, size_t len)
{
	SCOPED(signal_free) struct signal signal = { 0 };

	return signal_decode(data, len, &signal) ? signal.len : 0;
}

json_t *catalog_programs(struct lab *lab, const struct catalog_query *query, struct error *err)
{
	const struct kernel_config *kernel = config_find_kernel(lab_config(lab), query->kernel, err);
	SCOPED(freep) char *identity = identity_of(lab, kernel, err);
	const struct program_filter filter = { identity, query->call, query->text };
	json_t *list = identity ? store_find_programs(lab->store, &filter, query->page, count_signal, err) : NULL;

	if (list)
		json_set_text(list, "kernel", kernel->name);
	return list;
}

struct call_row {
	const char *name, *why_off, *backoff;
	int64_t programs, coverage, runs, successes;
	size_t in_program, in_finders; /* the number of the last program that was counted for each */
};

struct census {
	struct arena arena;
	struct map places; /* by the hash of a name, its index plus one */
	struct call_row *rows;
	size_t count, programs;
};

static void census_free(struct census *census)
{
	arena_free(&census->arena);
	map_free(&census->places);
	free(census->rows);
}

/* It lasts until the next call. */
static struct call_row *row_of(struct census *census, const char *name, size_t len)
{
	uint64_t *place = map_put(&census->places, XXH3_64bits(name, len));

	if (!*place) {
		PUSH(census->rows, census->count,
		     (struct call_row){ .name = arena_strndup(&census->arena, name, len) });
		*place = census->count;
	}
	return &census->rows[*place - 1];
}

/* A stored program has a call on each line: "NAME(" or "rN = NAME(". */
static void count_program(void *ctx, const struct corpus_row *entry)
{
	struct census *census = ctx;
	size_t found = count_signal(entry->signal, entry->signal_len), index = 0;

	census->programs++;
	for (const char *line = entry->program, *end; *line; line = end + (*end == '\n')) {
		const char *bracket = line + strcspn(line, "(\n"), *blank = memrchr(line, ' ', bracket - line);
		const char *name = blank ? blank + 1 : line;

		end = strchrnul(bracket, '\n');
		if (*bracket != '(' || *line == '#')
			continue;
		struct call_row *row = row_of(census, name, bracket - name);

		row->programs += row->in_program != census->programs;
		row->in_program = census->programs;
		if (index < FINDER_BITS && entry->finders >> index & 1 && row->in_finders != census->programs) {
			row->coverage += (int64_t)found;
			row->in_finders = census->programs;
		}
		index++;
	}
}

static void count_runs(void *ctx, const char *call, int64_t runs, int64_t successes)
{
	struct call_row *row = row_of(ctx, call, strlen(call));

	row->runs = runs;
	row->successes = successes;
}

/* The rows borrow from probed and backoffs. */
static void add_reasons(struct census *census, const json_t *probed, const json_t *backoffs)
{
	const json_t *each, *name;
	size_t i, k;

	json_array_foreach(json_object_get(probed, "calls"), i, each)
		row_of(census, field_text(each, "name"), strlen(field_text(each, "name")))->why_off =
			json_string_value(json_object_get(each, "why_off"));
	json_array_foreach(backoffs, i, each)
		json_array_foreach(json_object_get(each, "calls"), k, name)
			row_of(census, json_string_value(name), json_string_length(name))->backoff =
				field_text(each, "title");
}

enum call_key { BY_NAME, BY_COVERAGE, BY_PROGRAMS, BY_RUNS, BY_SUCCESS };
enum call_choice { SHOW_ALL, SHOW_ON, SHOW_OFF, SHOW_BACKED_OFF };

struct call_order {
	unsigned key;
	bool descending;
};

static double figure_of(const struct call_row *row, enum call_key key)
{
	if (key == BY_SUCCESS)
		return row->runs ? (double)row->successes / (double)row->runs : 0;
	return (double)(key == BY_COVERAGE ? row->coverage : key == BY_PROGRAMS ? row->programs : row->runs);
}

static int compare_rows(const void *a, const void *b, void *ctx)
{
	const struct call_order *order = ctx;
	const struct call_row *left = a, *right = b;
	int by_name = strcmp(left->name, right->name);
	double ahead = order->key == BY_NAME ? by_name : figure_of(left, order->key) - figure_of(right, order->key);

	/* A call that has not run has no rate, and comes last either way. */
	if (order->key == BY_SUCCESS && !left->runs != !right->runs)
		return left->runs ? -1 : 1;
	if (ahead == 0)
		return by_name;
	return (ahead < 0) == order->descending ? 1 : -1;
}

/* A NULL word is the first choice. */
static bool choose(const char *what, const char *word, const char *const *choices, unsigned *index, struct error *err)
{
	SCOPED(buf_free) struct buf names = { 0 };

	for (*index = 0; choices[*index]; ++*index) {
		if (!word || strcmp(word, choices[*index]) == 0)
			return true;
		buf_printf(&names, "%s%s", names.len ? ", " : "", choices[*index]);
	}
	return error_set(err, ERROR_INPUT, "%s: '%.64s' is not one of %s", what, word, buf_str(&names));
}

static void keep_chosen(struct census *census, enum call_choice show, const char *text)
{
	size_t kept = 0;

	for (const struct call_row *row = census->rows; row < census->rows + census->count; row++) {
		const bool passes[] = { true, !row->why_off, row->why_off, row->backoff };

		if (passes[show] && (!text || strcasestr(row->name, text)))
			census->rows[kept++] = *row;
	}
	census->count = kept;
}

static json_t *describe_page(const struct census *census, struct page page)
{
	json_t *calls = json_array();

	for (size_t i = page.offset; census->rows && i < census->count && (int64_t)i - page.offset < page.limit; i++) {
		const struct call_row *row = &census->rows[i];

		json_array_append_new(
			calls, json_pack("{s:o, s:I, s:I, s:I, s:I, s:o, s:o}", "name", json_text(row->name),
					 "programs", (json_int_t)row->programs, "coverage", (json_int_t)row->coverage,
					 "runs", (json_int_t)row->runs, "successes", (json_int_t)row->successes,
					 "why_off", json_text(row->why_off), "backoff", json_text(row->backoff)));
	}
	return page_wrap("calls", calls, page, (int64_t)census->count);
}

/* What the named board found when it probed the kernel, or else the last that did; or null. */
static json_t *read_probed(struct lab *lab, const char *kernel, const char *named, struct error *err)
{
	SCOPED(freep) char *last = NULL;

	if (named ? !lab_board(lab, named, err) : !store_last_prober(lab->store, kernel, &last, err))
		return NULL;
	if (!named && !last)
		return json_null();
	json_auto_t *probed = store_get_calls(lab->store, named ? named : last, err);

	if (probed && !field_is(probed, "kernel", kernel)) {
		error_format(err, ERROR_INPUT, "board %s last ran kernel %s, not %s", named ? named : last,
			     field_text(probed, "kernel"), kernel);
		return NULL;
	}
	json_set_text(probed, "board", named ? named : last);
	return json_incref(probed);
}

json_t *catalog_calls(struct lab *lab, const struct catalog_query *query, struct error *err)
{
	static const char *const keys[] = { "name", "coverage", "programs", "runs", "success", NULL };
	static const char *const shown[] = { "all", "on", "off", "backed-off", NULL };
	struct call_order order = { .descending = query->sort && query->sort[0] == '-' };
	unsigned show;

	if (!choose("sort", query->sort ? query->sort + order.descending : NULL, keys, &order.key, err) ||
	    !choose("show", query->show, shown, &show, err))
		return NULL;
	const struct kernel_config *kernel = config_find_kernel(lab_config(lab), query->kernel, err);
	SCOPED(freep) char *identity = identity_of(lab, kernel, err);
	json_auto_t *probed = identity ? read_probed(lab, kernel->name, query->board, err) : NULL;
	json_auto_t *backoffs = json_array();
	SCOPED(census_free) struct census census = { 0 };

	if (!probed || !store_each_entry(lab->store, identity, count_program, &census, err) ||
	    !store_each_tally(lab->store, identity, count_runs, &census, err))
		return NULL;
	if (lab->targets)
		targets_list_backoffs(lab->targets, identity, backoffs);
	add_reasons(&census, probed, backoffs);
	if (census.rows) {
		keep_chosen(&census, show, query->text);
		qsort_r(census.rows, census.count, sizeof(*census.rows), compare_rows, &order);
	}
	json_t *list = describe_page(&census, query->page);

	json_set_text(list, "kernel", kernel->name);
	json_set_text(list, "board", field_text(probed, "board"));
	return list;
}

#include "web/metrics.h"

/* One series for each element of a list in the status, labelled with the element's name. */
struct metric {
	const char *name, *type, *help;
	const char *key;
};

static const struct metric board_metrics[] = {
	{ "labfuzz_board_boots_total", "counter", "Proved boots.", "boots" },
	{ "labfuzz_board_programs_total", "counter", "Programs run.", "programs" },
	{ 0 },
};

static const struct metric campaign_metrics[] = {
	{ "labfuzz_campaign_programs_total", "counter", "Programs run since the campaign started.", "programs" },
	{ "labfuzz_campaign_calls_total", "counter", "Calls made since the campaign started.", "calls" },
	{ "labfuzz_campaign_coverage_pcs", "gauge", "Distinct kernel PCs that the corpus reaches.", "coverage" },
	{ "labfuzz_campaign_corpus_programs", "gauge", "Programs in the corpus.", "corpus" },
	{ "labfuzz_campaign_elapsed_seconds", "gauge", "Time since the campaign started.", "seconds" },
	{ 0 },
};

static void add_heading(struct buf *out, const char *name, const char *type, const char *help)
{
	buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_label(struct buf *out, const char *label, const json_t *item, const char *key)
{
	buf_printf(out, "%s=\"", label);
	for (const char *at = json_string_value(json_object_get(item, key)); at && *at; at++) {
		if (*at == '"' || *at == '\\' || *at == '\n')
			buf_putc(out, '\\');
		buf_putc(out, *at == '\n' ? 'n' : *at);
	}
	buf_putc(out, '"');
}

static void add_series(struct buf *out, const struct metric *metrics, const char *label, const json_t *items)
{
	const json_t *item;
	size_t i;

	for (const struct metric *metric = metrics; metric->name; metric++) {
		add_heading(out, metric->name, metric->type, metric->help);
		json_array_foreach(items, i, item) {
			/* A run on a working tree may have the name of another that is running. */
			if (json_is_string(json_object_get(item, "tree")))
				continue;
			buf_printf(out, "%s{", metric->name);
			add_label(out, label, item, "name");
			buf_printf(out, "} %.15g\n", json_number_value(json_object_get(item, metric->key)));
		}
	}
}

static void add_quarantines(struct buf *out, const json_t *boards)
{
	const json_t *board;
	size_t i;

	add_heading(out, "labfuzz_board_quarantined", "gauge", "1 for each board in quarantine, with the cause.");
	json_array_foreach(boards, i, board) {
		if (!json_is_true(json_object_get(board, "quarantined")))
			continue;
		buf_puts(out, "labfuzz_board_quarantined{");
		add_label(out, "board", board, "name");
		buf_putc(out, ',');
		add_label(out, "cause", board, "cause");
		buf_puts(out, "} 1\n");
	}
}

void metrics_format(const json_t *status, struct buf *out)
{
	const json_t *boards = json_object_get(status, "boards"), *board;
	size_t i;

	add_heading(out, "labfuzz_bugs", "gauge", "Bugs on file.");
	buf_printf(out, "labfuzz_bugs %.15g\n", json_number_value(json_object_get(status, "bugs")));
	add_heading(out, "labfuzz_board_state", "gauge", "1 for the state that a board is in.");
	json_array_foreach(boards, i, board) {
		buf_puts(out, "labfuzz_board_state{");
		add_label(out, "board", board, "name");
		buf_putc(out, ',');
		add_label(out, "state", board, "state");
		buf_puts(out, "} 1\n");
	}
	add_quarantines(out, boards);
	add_heading(out, "labfuzz_config_reload_failed", "gauge", "1 if the last reload of lab.conf was refused.");
	buf_printf(out, "labfuzz_config_reload_failed %d\n",
		   json_is_false(json_object_get(json_object_get(status, "reload"), "applied")));
	add_series(out, board_metrics, "board", boards);
	add_series(out, campaign_metrics, "campaign", json_object_get(status, "campaigns"));
}

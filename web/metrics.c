#include "web/metrics.h"

#include "daemon/fields.h"

/* One series for each element of a list in the status, labelled with its name, or else its key of the label's name. */
struct metric {
	const char *name, *type, *help;
	const char *key;
};

static const struct metric board_metrics[] = {
	{ "labfuzz_board_boots_total", "counter", "Proved boots.", "boots" },
	{ "labfuzz_board_programs_total", "counter", "Programs run.", "programs" },
	{ "labfuzz_board_crashes_total", "counter", "Kernel crashes.", "crashes" },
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

static const struct metric last_run_metrics[] = {
	{ "labfuzz_campaign_last_run_failed", "gauge", "1 if the campaign's last run that ended has failed.",
	  "failed" },
	{ "labfuzz_campaign_last_run_ended_seconds", "gauge", "When that run ended, since 1970.", "ended" },
	{ 0 },
};

static const struct metric endpoint_metrics[] = {
	{ "labfuzz_undelivered_notices", "gauge", "Mails and webhooks that wait after a failed try.", "notices" },
	{ 0 },
};

static void add_heading(struct buf *out, const char *name, const char *type, const char *help)
{
	buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_gauge(struct buf *out, const char *name, const char *help, int64_t value)
{
	add_heading(out, name, "gauge", help);
	buf_printf(out, "%s %lld\n", name, (long long)value);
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
			add_label(out, label, item, json_object_get(item, "name") ? "name" : label);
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

	add_gauge(out, "labfuzz_bugs", "Bugs on file.", field_integer(status, "bugs"));
	add_heading(out, "labfuzz_board_state", "gauge", "1 for the state that a board is in.");
	json_array_foreach(boards, i, board) {
		buf_puts(out, "labfuzz_board_state{");
		add_label(out, "board", board, "name");
		buf_putc(out, ',');
		add_label(out, "state", board, "state");
		buf_puts(out, "} 1\n");
	}
	add_quarantines(out, boards);
	add_gauge(out, "labfuzz_config_reload_failed", "1 if the last reload of lab.conf was refused.",
		  json_is_false(json_object_get(json_object_get(status, "reload"), "applied")));
	add_gauge(out, "labfuzz_paused", "1 while the lab is paused for a full disk or a damaged database.",
		  json_is_object(json_object_get(status, "paused")));
	add_series(out, board_metrics, "board", boards);
	add_series(out, campaign_metrics, "campaign", json_object_get(status, "campaigns"));
}

static int64_t total_of(const json_t *overview, const char *list)
{
	return field_integer(json_object_get(json_object_get(overview, list), "page"), "total");
}

void metrics_format_attention(const json_t *overview, struct buf *out)
{
	json_auto_t *runs = json_array();
	const json_t *plan;
	size_t i;

	json_array_foreach(json_object_get(overview, "plans"), i, plan) {
		const json_t *run = json_object_get(plan, "last_run");

		if (json_is_object(run))
			json_array_append_new(runs, json_pack("{s:s, s:i, s:I}", "name", field_text(plan, "name"),
							      "failed", field_is(run, "state", "failed"), "ended",
							      (json_int_t)field_integer(run, "ended")));
	}
	add_gauge(out, "labfuzz_new_bugs", "Open bugs found in the last three days.", total_of(overview, "new_bugs"));
	add_gauge(out, "labfuzz_regressions", "Bugs that came back, or whose fix fails.",
		  total_of(overview, "regressions"));
	add_series(out, last_run_metrics, "campaign", runs);
	add_series(out, endpoint_metrics, "endpoint", json_object_get(overview, "undelivered"));
}

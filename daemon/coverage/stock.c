#include "daemon/coverage/stock.h"

#include "daemon/json.h"
#include "prog/input.h"

#include <string.h>

static struct prog *parse(const struct stock *stock, const char *text)
{
	struct error ignored;

	return prog_parse(stock->sys, text, strlen(text), &ignored);
}

static void add_entry(void *ctx, const struct corpus_row *row)
{
	struct stock *stock = ctx;
	struct stock_entry entry = { .hash = row->hash, .program = arena_strdup(&stock->arena, row->program) };
	SCOPED(prog_freep) struct prog *prog = parse(stock, row->program);

	if (!prog || prog_neutralize(prog) || !signal_decode(row->signal, row->signal_len, &entry.claimed)) {
		signal_free(&entry.claimed);
		entry.trouble = REPLAY_UNREADABLE;
	}
	PUSH(stock->entries, stock->count, entry);
}

bool stock_load(struct stock *stock, struct store *store, const struct config *config, const struct kernel_build *build,
		struct error *err)
{
	const struct kernel_build *stored = stock->harness ? &stock->harness->corpus_build : build;
	const struct image *image = &stored->image;

	stock->crashes = json_array();
	stock->identity = stored->identity;
	if (!stock->harness)
		stock->descriptions =
			sys_load(config->descriptions, config->extra_descriptions, image->arch, NULL, err);
	stock->sys = stock->harness ? input_sys(image->arch) : stock->descriptions;
	if (!stock->sys || !store_flush(store, err) || !store_each_entry(store, stock->identity, add_entry, stock, err))
		return false;
	for (size_t i = 0; i < stock->count; i++)
		if (stock->entries[i].claimed.len)
			return true;
	if (stock->count)
		return error_set(err, ERROR_INPUT, "none of the %zu programs of kernel %s fits the lab's descriptions",
				 stock->count, image->name);
	return error_set(err, ERROR_INPUT, "this build of kernel %s has no corpus: run a campaign on it first",
			 image->name);
}

void stock_free(struct stock *stock)
{
	for (size_t i = 0; i < stock->count; i++)
		signal_free(&stock->entries[i].claimed);
	free(stock->entries);
	json_decref(stock->crashes);
	sys_free(stock->descriptions);
	harness_close(stock->harness);
	arena_free(&stock->arena);
}

struct pass {
	struct stock *stock;
	const struct operation_site *site;
	const size_t *entries;
	stock_visitor *visit;
	void *ctx;
};

static struct prog *on_program(void *ctx, size_t index)
{
	const struct pass *pass = ctx;
	const struct stock_entry *entry = &pass->stock->entries[pass->entries[index]];

	return entry->trouble == REPLAY_UNREADABLE ? NULL : parse(pass->stock, entry->program);
}

static void on_result(void *ctx, size_t index, enum replay_outcome outcome, const struct signal *signal)
{
	const struct pass *pass = ctx;

	if (outcome == REPLAY_RAN)
		pass->visit(pass->ctx, pass->entries[index], signal);
	else
		pass->stock->entries[pass->entries[index]].trouble = outcome;
}

static void on_crash(void *ctx, const char *title)
{
	const struct pass *pass = ctx;

	json_array_append_new(pass->stock->crashes, json_text(*title ? title : "the board went down"));
}

static bool should_stop(void *ctx, size_t done)
{
	const struct pass *pass = ctx;

	return pass->site->should_stop(pass->site->ctx, pass->stock->replayed + done, pass->stock->planned);
}

bool stock_replay(struct stock *stock, const struct operation_site *site, const size_t *entries, size_t count,
		  stock_visitor *visit, void *ctx, struct error *err)
{
	struct pass pass = { stock, site, entries, visit, ctx };
	const struct replay_plan plan = { count,	  on_program,
					  on_result,	  on_crash,
					  should_stop,	  &pass,
					  stock->sandbox, stock->harness ? &stock->harness->kit : NULL };

	stock->planned = MAX(stock->planned, stock->replayed + count);
	if (!replay_run(site->agent, &site->build->image, &plan, err))
		return false;
	stock->replayed += count;
	return true;
}

json_t *stock_describe(const struct stock *stock)
{
	json_int_t counts[REPLAY_OUTCOMES] = { 0 };

	for (size_t i = 0; i < stock->count; i++)
		counts[stock->entries[i].trouble]++;
	return json_pack("{s:I, s:I, s:I, s:I, s:O}", "entries", (json_int_t)stock->count, "unreadable",
			 counts[REPLAY_UNREADABLE], "refused", counts[REPLAY_REFUSED], "lost", counts[REPLAY_LOST],
			 "crashes", stock->crashes);
}

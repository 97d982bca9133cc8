/* Bringing a running lab in line with its edited lab.conf. */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/data/limits.h"
#include "daemon/json.h"

#include <string.h>

struct reload {
	struct config *config;
	json_t *errors, *warnings;
	struct board **closed; /* those that were changed or removed */
	size_t nclosed;
};

static void add_message(json_t *list, const char *text)
{
	log_warn("reload: %s", text);
	json_array_append_new(list, json_text(text));
}

static const struct board_config *find_board_config(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->nboards; i++)
		if (strcmp(config->boards[i].name, name) == 0)
			return &config->boards[i];
	return NULL;
}

/* The first key of a that b sets otherwise. Tags and the template's name say nothing about the wiring. */
static const char *changed_key(const struct conf_section *a, const struct conf_section *b)
{
	const struct conf_key *key;

	for (size_t cursor = 0; (key = conf_next_key(a, &cursor));)
		if (strcmp(key->name, "tags") != 0 && strcmp(key->name, "template") != 0 && !conf_same(a, b, key->name))
			return key->name;
	return NULL;
}

static void warn_of_lab_keys(const struct lab *lab, struct reload *reload)
{
	const struct conf_section *in_force = lab->first_config->section;
	const struct conf_key *key;

	for (size_t cursor = 0; (key = conf_next_key(in_force, &cursor));) {
		if (limits_has_key(key->name) || conf_same(in_force, reload->config->section, key->name))
			continue;
		SCOPED(freep) char *text = xasprintf("[lab] %s has changed, which takes a restart", key->name);

		add_message(reload->warnings, text);
	}
}

/* Reading a new board's hold is the last thing that can fail, so it comes before any board is disturbed. */
static bool add_boards(struct lab *lab, struct reload *reload)
{
	struct error err;

	LOCKED(&lab->lock);
	for (size_t i = 0; i < reload->config->nboards; i++) {
		const struct board_config *config = &reload->config->boards[i];

		if (!lab_find_board(lab, config->name) && !lab_add_board(lab, config, &err)) {
			add_message(reload->errors, err.text);
			return false;
		}
	}
	return true;
}

/* All close before any opens, since two boards may have swapped a port. */
static void close_boards(struct lab *lab, struct reload *reload)
{
	const struct config *before = lab_config(lab);

	for (size_t i = 0; i < lab->nboards; i++) {
		const char *name = board_name(lab->boards[i]);
		const struct board_config *old = find_board_config(before, name);
		const struct board_config *new = find_board_config(reload->config, name);
		const char *key = old && new ? changed_key(old->section, new->section) : NULL;

		if (key)
			log_info("board %s: restarting, since %s has changed", name, key);
		else if (!old != !new)
			log_info("board %s: %s", name, new ? "added" : "removed");
		if (!key && !(old && !new))
			continue;
		/* The edit may well be the repair. */
		board_set_quarantine(lab->boards[i], NULL);
		board_recall(lab->boards[i]);
		PUSH(reload->closed, reload->nclosed, lab->boards[i]);
	}
	for (size_t i = 0; i < reload->nclosed; i++)
		board_close(reload->closed[i]);
}

/* A run whose section is gone keeps the selection that it has. */
static void select_boards(const struct lab *lab, struct lab_run *run, struct reload *reload)
{
	struct error gone;
	const struct campaign_config *selection = config_find_campaign(lab->config, run->selection->name, &gone);

	if (!selection || campaign_has_ended(run->campaign))
		return;
	run->selection = selection;
	for (size_t i = 0; i < selection->nseats; i++) {
		const struct board_config *board = selection->seats[i].board;

		if (campaign_has_kernel_for(run->campaign, board->arch))
			continue;
		SCOPED(freep)
		char *text = xasprintf("campaign %s: board %s is %s, and the run began without a kernel for that",
				       selection->name, board->name, arch_names[board->arch]);

		add_message(reload->warnings, text);
	}
}

static void put_in_force(struct lab *lab, struct reload *reload)
{
	LOCKED(&lab->lock);
	lab->config = reload->config;
	for (size_t i = 0; i < lab->nboards; i++)
		board_configure(lab->boards[i], find_board_config(lab->config, board_name(lab->boards[i])));
	for (size_t i = 0; i < lab->nruns; i++)
		select_boards(lab, &lab->runs[i], reload);
	queue_allot(lab);
	/* Only now, or a seat could take a board that no longer fits its kernel. */
	for (size_t i = 0; i < lab->nboards; i++)
		board_end_recall(lab->boards[i]);
	/* Again, for the boards that a run further down the queue has just let go of. */
	queue_allot(lab);
}

static bool apply(struct lab *lab, struct reload *reload)
{
	PUSH(lab->reloaded, lab->nreloaded, reload->config);
	if (!add_boards(lab, reload))
		return false;
	warn_of_lab_keys(lab, reload);
	close_boards(lab, reload);
	put_in_force(lab, reload);
	for (size_t i = 0; i < lab->nboards; i++)
		if (board_is_listed(lab->boards[i]))
			board_open(lab->boards[i]);
	for (const struct lab_service *const *service = lab_services; *service; service++)
		if ((*service)->reload)
			(*service)->reload(lab);
	return true;
}

static void publish(struct lab *lab, struct reload *reload, bool applied)
{
	LOCKED(&lab->lock);
	json_int_t number = json_integer_value(json_object_get(lab->last_reload, "number")) + 1;

	json_decref(lab->last_reload);
	lab->last_reload = json_pack("{s:I, s:I, s:b, s:o, s:o}", "number", number, "date", (json_int_t)clock_date(),
				     "applied", applied, "errors", reload->errors, "warnings", reload->warnings);
}

void lab_reload(struct lab *lab)
{
	const char *path = lab->first_config->path;
	struct reload reload = { .errors = json_array(), .warnings = json_array() };
	SCOPED(buf_free) struct buf problems = { 0 };

	LOCKED(&lab->reloading);
	if (strcmp(path, "-") == 0)
		buf_puts(&problems, "the settings came from standard input, which cannot be read again\n");
	else
		reload.config = config_load(path, &problems);
	for (char *rest = buf_str(&problems); rest && *rest;)
		add_message(reload.errors, strsep(&rest, "\n"));

	bool applied = reload.config && apply(lab, &reload);

	if (applied)
		log_info("reloaded %s", path);
	else
		log_error("%s was not reloaded: the old settings stay in force", path);
	publish(lab, &reload, applied);
	free(reload.closed);
}

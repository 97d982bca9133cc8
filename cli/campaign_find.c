/* Which run a command line means. */
#include "cli/campaign.h"

#include "base/text.h"
#include "daemon/fields.h"

#include <inttypes.h>

bool campaign_run_has_ended(const json_t *summary)
{
	return !field_is(summary, "state", "running") && !field_is(summary, "state", "queued");
}

static bool is_number(const char *word)
{
	return word[0] && !word[strspn(word, "0123456789")];
}

/* A developer's run does not hide the night's. */
static const json_t *find(const json_t *runs, const char *word, struct error *err)
{
	struct spelling spelling = { .word = word };
	const json_t *run, *latest = NULL;
	size_t i;

	json_array_foreach(runs, i, run) {
		if (is_number(word) && field_integer(run, "id") == strtoll(word, NULL, 10))
			return run;
		if (field_is(run, "name", word) &&
		    (!latest || (*field_text(latest, "tree") && !*field_text(run, "tree"))))
			latest = run;
		spelling_offer(&spelling, field_text(run, "name"));
	}
	if (is_number(word))
		error_format(err, ERROR_INPUT, "there is no run %.80s; 'labfuzz campaign list' shows them", word);
	else if (spelling.best)
		error_format(err, ERROR_INPUT, "no campaign named '%.80s' has run; the nearest is '%s'", word,
			     spelling.best);
	else
		error_format(err, ERROR_INPUT, "no campaign named '%.80s' has run, nor any other", word);
	return latest;
}

int64_t campaign_find_run(struct client *client, const char *word, struct error *err)
{
	json_auto_t *reply = client_get(client, "campaigns", err);

	return reply ? field_integer(find(json_object_get(reply, "campaigns"), word, err), "id") : 0;
}

int64_t campaign_find_unended_run(struct client *client, const char *word, struct error *err)
{
	json_auto_t *reply = client_get(client, "campaigns", err);
	const json_t *runs = json_object_get(reply, "campaigns"), *run = reply ? find(runs, word, err) : NULL;
	int64_t found = 0;
	size_t i;

	if (!run || (is_number(word) && field_integer(run, "id") == strtoll(word, NULL, 10)))
		return field_integer(run, "id");
	json_array_foreach(runs, i, run) {
		int64_t id = field_integer(run, "id");

		if (!field_is(run, "name", word) || campaign_run_has_ended(run))
			continue;
		if (found)
			return error_set(err, ERROR_INPUT,
					 "runs %" PRId64 " and %" PRId64 " are both of campaign %s: name one by its id",
					 id, found, word);
		found = id;
	}
	if (!found)
		error_format(err, ERROR_INPUT, "campaign %s is neither running nor queued", word);
	return found;
}

/* Which run a command line means. */
#include "cli/campaign.h"

#include "base/text.h"
#include "daemon/fields.h"

int64_t campaign_find_run(struct client *client, const char *word, struct error *err)
{
	json_auto_t *reply = client_get(client, "campaigns", err);
	struct spelling spelling = { .word = word };
	bool is_number = word[0] && !word[strspn(word, "0123456789")];
	int64_t latest = 0;
	const json_t *run;
	size_t i;

	if (!reply)
		return 0;
	json_array_foreach(json_object_get(reply, "campaigns"), i, run) {
		if (is_number && field_integer(run, "id") == strtoll(word, NULL, 10))
			return field_integer(run, "id");
		if (!latest && field_is(run, "name", word))
			latest = field_integer(run, "id");
		spelling_offer(&spelling, field_text(run, "name"));
	}
	if (latest)
		return latest;
	if (is_number)
		return error_set(err, ERROR_INPUT, "there is no run %.80s; 'labfuzz campaign list' shows them", word);
	if (spelling.best)
		return error_set(err, ERROR_INPUT, "no campaign named '%.80s' has run; the nearest is '%s'", word,
				 spelling.best);
	return error_set(err, ERROR_INPUT, "no campaign named '%.80s' has run, nor any other", word);
}

/* From the options of a run to the request that starts it. */
#include "cli/campaign.h"

#include "daemon/end_time.h"

#include <string.h>

#define DEFAULT_RECONNECT_MS 120000

static const struct {
	const char *name;
	unsigned set;
} fail_on_words[] = {
	{ "new", FAIL_ON_NEW },
	{ "regression", FAIL_ON_REGRESSION },
	{ "any", FAIL_ON_NEW | FAIL_ON_REGRESSION | FAIL_ON_KNOWN },
	{ "none", 0 },
};

static bool read_fail_on(const char *text, unsigned *set, struct error *err)
{
	SCOPED(freep) char *copy = xstrdup(text);

	*set = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		size_t i = 0;

		while (i < ARRAY_LEN(fail_on_words) && strcmp(word, fail_on_words[i].name) != 0)
			i++;
		if (i == ARRAY_LEN(fail_on_words))
			return error_set(err, ERROR_INPUT, "--fail-on: '%.80s' is not new, regression, any or none",
					 word);
		*set |= fail_on_words[i].set;
	}
	return true;
}

bool campaign_read_options(const struct cli_args *args, struct campaign_request *request, struct error *err)
{
	const char *duration = cli_value(args, "duration"), *fail_on = cli_value(args, "fail-on");
	const char *reconnect = cli_value(args, "reconnect");
	unsigned minute;

	request->json = cli_switch(args, "json");
	request->quiet = cli_switch(args, "quiet");
	request->remote = cli_switch(args, "url");
	request->end = cli_value(args, "end");
	request->tree = cli_value(args, "tree");
	request->fail_on = FAIL_ON_NEW | FAIL_ON_REGRESSION;
	request->reconnect_ms = DEFAULT_RECONNECT_MS;
	if (!request->name && !request->tree)
		return error_set(err, ERROR_INPUT, "name a campaign; 'labfuzz check' shows those of lab.conf");
	if (duration && !conf_parse_duration(duration, &request->duration_ms, err))
		return error_prefix(err, "--duration");
	if (duration && request->duration_ms < 1000)
		return error_set(err, ERROR_INPUT, "--duration: '%s' is below the minimum of 1s", duration);
	if (request->end && !end_time_parse(request->end, &minute, err))
		return error_prefix(err, "--end");
	if (reconnect && !conf_parse_duration(reconnect, &request->reconnect_ms, err))
		return error_prefix(err, "--reconnect");
	return !fail_on || read_fail_on(fail_on, &request->fail_on, err);
}

static bool add_tree(json_t *body, const struct campaign_request *request, struct error *err)
{
	bool as_given = request->remote && request->tree[0] == '/';
	SCOPED(freep) char *path = as_given ? xstrdup(request->tree) : realpath(request->tree, NULL);

	if (!path)
		return error_errno(err, ERROR_INPUT, "--tree: %s", request->tree);
	return json_object_set_new(body, "tree", json_string(path)) == 0 ||
	       error_set(err, ERROR_INPUT, "--tree: the path %s is not UTF-8", path);
}

json_t *campaign_submit(struct client *client, const struct campaign_request *request, struct error *err)
{
	json_auto_t *body = json_pack("{s:s*, s:s*}", "name", request->name, "end", request->end);

	if (request->name && !json_object_get(body, "name")) {
		error_format(err, ERROR_INPUT, "'%s' is not a campaign's name", request->name);
		return NULL;
	}
	if (request->tree && !add_tree(body, request, err))
		return NULL;
	if (request->duration_ms)
		json_object_set_new(body, "duration_seconds", json_real((double)request->duration_ms / 1000));
	return client_post(client, "campaigns", json_incref(body), err);
}

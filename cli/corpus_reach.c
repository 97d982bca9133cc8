#include "cli/corpus_reach.h"

#include "base/log.h"
#include "cli/board.h"

#include <ctype.h>
#include <unistd.h>

void reach_close(struct reach *reach)
{
	struct error err;

	client_close(reach->client);
	if (!lab_close(reach->lab, &err))
		log_warn("%s", err.text);
	config_free(reach->config);
}

static bool has_settings(const char *state_dir)
{
	SCOPED(freep) char *path = xasprintf("%s/lab.conf", state_dir);

	return access(path, F_OK) == 0;
}

bool reach_open(struct reach *reach, const struct cli_args *args, bool to_change, struct error *err)
{
	const char *state_dir = cli_value(args, "state");

	if (!client_check_options(args, err))
		return false;
	if (cli_switch(args, "url") ||
	    (state_dir && (lab_is_held(state_dir) || !(to_change || has_settings(state_dir))))) {
		reach->client = client_open(args, to_change ? CLIENT_DAEMON : CLIENT_STORED, err);
		return reach->client;
	}
	reach->config = board_load_settings(args, err);
	if (!reach->config)
		return false;
	if (lab_is_held(reach->config->state_dir)) {
		reach->client = client_of_daemon(reach->config->state_dir, err);
		return reach->client;
	}
	reach->lab = to_change ? lab_open_for_boards(reach->config, err) : lab_open_stored(reach->config, err);
	reach->client = reach->lab ? client_of_lab(reach->lab) : NULL;
	return reach->client;
}

void reach_add_variable(struct buf *path, const char *key, const char *value)
{
	if (!value)
		return;
	buf_printf(path, "&%s=", key);
	for (; *value; value++)
		buf_printf(path, isalnum((unsigned char)*value) ? "%c" : "%%%02x", (unsigned char)*value);
}

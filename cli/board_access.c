#include "cli/board.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "cli/settings.h"
#include "cli/signals.h"

#include <ctype.h>
#include <string.h>

/* Another command that uses this one's lab asks more often than this. */
#define OTHERS_GONE_MS 1000
/* A lab that is free just after it refused to open may have been held until that moment. */
#define MAX_UNEXPLAINED 3
#define TURN_WAIT_MS 10000

/* False with neither a lab nor a client. A holder that leaves without serving has given up its turn. */
static bool take_or_join(struct board_access *access, struct error *err)
{
	const char *state_dir = access->config->state_dir;
	uint64_t deadline_ms = clock_ms() + TURN_WAIT_MS;

	for (unsigned unexplained = 0; unexplained < MAX_UNEXPLAINED;) {
		access->service.lab = lab_open_for_boards(access->config, err);
		if (access->service.lab)
			return true;
		if (!lab_is_held(state_dir)) {
			unexplained++;
			continue;
		}
		access->client = client_of_daemon(state_dir, err);
		if (access->client || clock_ms() >= deadline_ms)
			return access->client;
		clock_sleep_ms(INTERRUPT_POLL_MS);
	}
	return false;
}

/* It serves the API too, so that a console and a power command can run side by side without a daemon. */
static struct client *open_own_lab(struct board_access *access, bool serves, struct error *err)
{
	struct service *service = &access->service;

	if (!take_or_join(access, err) || !service->lab)
		return access->client;
	service->web = serves ? web_start(service->lab, access->config->state_dir, "127.0.0.1:0", err) : NULL;
	return service->web || !serves ? client_of_lab(service->lab) : NULL;
}

/* The name becomes part of a path. */
static bool check_name(const char *name, struct error *err)
{
	bool plain = isalnum((unsigned char)name[0]);

	for (const char *at = name; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("._-", *at);
	return plain ||
	       error_set(err, ERROR_INPUT, "'%s' is not a board's name; 'labfuzz board list' shows them", name);
}

static bool reach_lab(struct board_access *access, const struct cli_args *args, bool serves, struct error *err)
{
	const char *state_dir = cli_value(args, "state");

	*access = (struct board_access){ .name = cli_operand(args, 0) };
	if (!client_check_options(args, err))
		return false;
	if (cli_switch(args, "url") || (state_dir && lab_is_held(state_dir))) {
		access->client = client_open(args, CLIENT_DAEMON, err);
	} else {
		access->config = settings_load(args, err);
		access->client = access->config ? open_own_lab(access, serves, err) : NULL;
	}
	return access->client != NULL;
}

bool board_access_open_lab(struct board_access *access, const struct cli_args *args, struct error *err)
{
	return reach_lab(access, args, true, err);
}

bool board_access_open_briefly(struct board_access *access, const struct cli_args *args, struct error *err)
{
	return reach_lab(access, args, false, err);
}

bool board_access_open(struct board_access *access, const struct cli_args *args, struct error *err)
{
	const char *name = cli_operand(args, 0);

	*access = (struct board_access){ 0 };
	return (!name || check_name(name, err)) && board_access_open_lab(access, args, err);
}

static void wait_for_others(struct service *service)
{
	uint64_t begun_ms = clock_ms();
	bool told = false;

	while (web_asked_ms(service->web) && (clock_ms() < web_asked_ms(service->web) + OTHERS_GONE_MS ||
					      operations_are_running(lab_operations(service->lab)))) {
		if (!told && clock_ms() > begun_ms + 2 * (uint64_t)OTHERS_GONE_MS) {
			log_info("waiting for other commands that use this one's lab; Ctrl-C ends them");
			told = true;
		}
		if (signals_wait(OTHERS_GONE_MS / 10))
			return;
	}
}

enum exit_status board_access_close(struct board_access *access, enum exit_status status)
{
	struct error err;

	client_close(access->client);
	if (access->service.web)
		wait_for_others(&access->service);
	if (access->service.lab && !service_stop(&access->service, &err))
		status = cli_fail(&err);
	config_free(access->config);
	*access = (struct board_access){ 0 };
	return status;
}

json_t *board_get(struct board_access *access, const char *route, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("boards/%s%s", access->name, route);

	return client_get(access->client, path, err);
}

json_t *board_post(struct board_access *access, const char *route, json_t *body, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("boards/%s%s", access->name, route);

	return client_post(access->client, path, body, err);
}

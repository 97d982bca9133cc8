/* labfuzz daemon */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/service.h"
#include "cli/settings.h"
#include "cli/signals.h"
#include "cli/watchdog.h"

#include <systemd/sd-daemon.h>

static enum exit_status run_daemon(const struct cli_args *args)
{
	struct error err;
	SCOPED(config_freep) struct config *config = settings_load(args, &err);
	struct service service;

	signals_block();
	signals_block_hangup();
	if (!config || !service_start(&service, config, SERVICE_DAEMON, &err))
		return cli_fail(&err);
	sd_notify(0, "READY=1");
	do
		watchdog_feed(service.lab);
	while (!service_wait(&service, watchdog_interval_ms()));
	sd_notify(0, "STOPPING=1");
	log_info("stopping");
	return service_stop(&service, &err) ? EXIT_DONE : cli_fail(&err);
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "Run the lab, its dashboard and its API until SIGINT or SIGTERM; SIGHUP reloads lab.conf",
	.run = run_daemon,
};

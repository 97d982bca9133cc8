#include "cli/service.h"

#include "base/log.h"
#include "cli/signals.h"

#include <systemd/sd-daemon.h>

bool service_start(struct service *service, const struct config *config, enum service_kind kind, struct error *err)
{
	struct error closing;

	service->lab = kind == SERVICE_DAEMON ? lab_open_daemon(config, err) : lab_open(config, err);
	if (!service->lab)
		return false;
	service->web = web_start(service->lab, config->state_dir, config->listen, err);
	if (!service->web && kind == SERVICE_RUN_ON_ANY_PORT) {
		log_info("%s; taking a free port", err->text);
		service->web = web_start(service->lab, config->state_dir, "127.0.0.1:0", err);
	}
	if (service->web) {
		log_info("dashboard: %s/", web_url(service->web));
		return true;
	}
	if (!lab_close(service->lab, &closing))
		log_error("%s", closing.text);
	return false;
}

bool service_wait(struct service *service, unsigned timeout_ms)
{
	int number = signals_wait(timeout_ms);

	if (number == SIGHUP) {
		sd_notify(0, "RELOADING=1");
		lab_reload(service->lab);
		sd_notify(0, "READY=1");
	}
	return number && number != SIGHUP;
}

bool service_stop(struct service *service, struct error *err)
{
	web_stop(service->web);
	return lab_close(service->lab, err);
}

#include "daemon/notify/settings.h"

void notify_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems)
{
	conf_finish(section, problems);
}

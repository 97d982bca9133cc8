/* The password of a switch. It is read for each request, so a changed file needs no reload. */
#ifndef POWER_SECRET_H
#define POWER_SECRET_H

#include "base/conf.h"

/* The one line of power.password-file, without blanks around it; or NULL where that key is unset. */
MUST_CHECK bool secret_read(const struct conf_section *conf, char **secret, struct error *err);

#endif

/* Passwords and certificates in the files that a section names. Read for each use, a changed file needs no reload. */
#ifndef POWER_SECRET_H
#define POWER_SECRET_H

#include "base/conf.h"

/* The one line of the key's file, without blanks around it; or NULL where the key is unset. */
MUST_CHECK bool secret_read_key(const struct conf_section *conf, const char *key, char **secret, struct error *err);
/* The same for power.password-file. */
MUST_CHECK bool secret_read(const struct conf_section *conf, char **secret, struct error *err);
/* Appends the certificates in the key's file, whichever editor saved it; nothing where the key is unset. */
MUST_CHECK bool secret_read_authorities(const struct conf_section *conf, const char *key, struct buf *pem,
					struct error *err);

#endif

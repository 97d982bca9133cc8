/* How the text of a setting becomes a typed value. Private to base/conf.c. */
#ifndef BASE_CONF_VALUE_H
#define BASE_CONF_VALUE_H

#include "base/arena.h"
#include "base/conf.h"

struct conf_value {
	const char *text;
	uint64_t number;
	const char **words; /* of a list or command, then NULL */
};

/* The result lives in arena. Relative paths start from the folder of file. */
MUST_CHECK bool conf_value_parse(struct arena *arena, const struct conf_key *key, const char *written, const char *file,
				 struct conf_value *value, struct error *err);

#endif

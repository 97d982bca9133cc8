/* Writes one command's argument as syzlang: its C type where that is known, refined by what the probing found. */
#ifndef DAEMON_DESCRIBE_SPELL_H
#define DAEMON_DESCRIBE_SPELL_H

#include "daemon/describe/survey.h"

/* stem names the device, and variant the command. The structs and flags that the type needs go to declarations. */
void spell_argument(const struct command *command, const char *stem, const char *variant, struct buf *type,
		    struct buf *declarations);

/* Appends the text with an underscore for all that a name cannot hold. */
void spell_name(struct buf *out, const char *text);

#endif

#include "cli/user.h"

#include "base/util.h"

#include <pwd.h>
#include <unistd.h>

char *user_name(void)
{
	const char *sudo_user = getenv("SUDO_USER");
	const struct passwd *entry = getpwuid(getuid());

	if (sudo_user && sudo_user[0])
		return xstrdup(sudo_user);
	return entry ? xstrdup(entry->pw_name) : xasprintf("uid %u", (unsigned)getuid());
}

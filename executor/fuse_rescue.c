#include "executor/fuse_rescue.h"

#include "executor/runtime/sandbox.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#define CONNECTIONS "/sys/fs/fuse/connections"
#define CONTROL_MAGIC 0x65735543
#define MINOR_BITS 20

static bool is_waiting(const char *connection)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CONNECTIONS "/%s/waiting", connection);
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	int digit = fgetc(file);
	fclose(file);
	return digit > '0';
}

/* A connection is named by the kernel's own form of its device number. When in doubt, it is the board's. */
static bool is_the_boards(const char *connection)
{
	unsigned long device = strtoul(connection, NULL, 10);
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char wanted[48], *line = NULL;
	size_t size = 0;
	bool found = false;

	if (!mounts)
		return true;
	snprintf(wanted, sizeof(wanted), " %lu:%lu ", device >> MINOR_BITS, device & ((1UL << MINOR_BITS) - 1));
	while (!found && getline(&line, &size, mounts) > 0)
		found = strstr(line, wanted);
	free(line);
	fclose(mounts);
	return found;
}

void fuse_rescue(void)
{
	struct statfs place;
	char path[PATH_MAX];

	/* The folder is there only if the kernel has FUSE. */
	if (statfs(CONNECTIONS, &place) ||
	    (place.f_type != CONTROL_MAGIC && mount("fusectl", CONNECTIONS, "fusectl", 0, NULL)))
		return;
	DIR *dir = opendir(CONNECTIONS);
	if (!dir)
		return;
	for (struct dirent *entry; (entry = readdir(dir));) {
		if (entry->d_name[0] == '.' || !is_waiting(entry->d_name) || is_the_boards(entry->d_name))
			continue;
		snprintf(path, sizeof(path), CONNECTIONS "/%s/abort", entry->d_name);
		sandbox_write_file(path, "1");
	}
	closedir(dir);
}

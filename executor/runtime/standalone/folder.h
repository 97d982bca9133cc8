/* Where programs make their files. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_FOLDER_H
#define EXECUTOR_RUNTIME_STANDALONE_FOLDER_H

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef WITH_PROCESSES
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#endif

static void enter_new_folder(void)
{
	char path[] = "/tmp/reproducer-XXXXXX";

	umask(0);
	if (!mkdtemp(path) || chdir(path))
		err(1, "cannot make a folder in /tmp");
}

#ifdef WITH_PROCESSES
/* The files go when the process ends. Removing them instead could follow a mount that the program made. */
static void cover_folder(void)
{
	char path[64];

	if (!getcwd(path, sizeof(path)) || unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("tmpfs", path, "tmpfs", 0, "size=16m") || chdir(path))
		err(1, "cannot mount a tmpfs for the program's files");
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)file;
	(void)kind;
	if (place->level)
		remove(path);
	return 0;
}

/* Only for a sandbox, where the folder is a file system of its own. */
static void empty_folder(const char *path)
{
	chmod(path, 0777);
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
#endif

#endif

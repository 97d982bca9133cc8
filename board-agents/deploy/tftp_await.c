/*
 * Firmware that fetches the kernel by itself may have no serial console, and a broken kernel prints nothing.
 * What tells the two apart is whether the TFTP server has read the files.
 */
#include "base/clock.h"
#include "board-agents/deploy/tftp.h"
#include "board-agents/deploy/tftp_screen.h"

#include <sys/inotify.h>
#include <unistd.h>

/* After the last read, for the firmware to say that it cannot start the kernel. */
#define SETTLE_MS 5000
/* For the rest of the line that begins with a failure. */
#define LAST_WORDS_MS 300

/* The second is for a command line that silences the first. */
static const char *const signs_of_life[] = { "Linux version ", "labfuzz: network is up", NULL };

struct downloads {
	int fd;	       /* -1 if inotify is used up: then the console alone decides */
	int unread[2]; /* a watch for each file, or 0 */
	uint64_t last_read_ms;
};

static void downloads_free(struct downloads *downloads)
{
	closep(&downloads->fd);
}

static int watch_file(int fd, const struct tftp *tftp, const char *name)
{
	SCOPED(freep) char *path = xasprintf("%s/%s/%s", tftp->root, tftp->name, name);

	return inotify_add_watch(fd, path, IN_ACCESS);
}

static struct downloads watch_downloads(const struct tftp *tftp, const struct boot_files *files)
{
	struct downloads downloads = { .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };

	downloads.unread[0] = watch_file(downloads.fd, tftp, TFTP_KERNEL);
	downloads.unread[1] = files->initrd ? watch_file(downloads.fd, tftp, TFTP_INITRD) : 0;
	return downloads;
}

/* The events of a watched file carry no name, so all have the same size. */
static bool downloads_are_over(struct downloads *downloads)
{
	struct inotify_event event;

	while (downloads->fd >= 0 && read(downloads->fd, &event, sizeof(event)) == sizeof(event)) {
		for (size_t i = 0; i < ARRAY_LEN(downloads->unread); i++)
			if ((event.mask & IN_ACCESS) && downloads->unread[i] == event.wd)
				downloads->unread[i] = 0;
		downloads->last_read_ms = clock_ms();
	}
	return !downloads->unread[0] && !downloads->unread[1] && clock_ms() - downloads->last_read_ms >= SETTLE_MS;
}

static bool shows_any(struct screen *screen, const char *const *texts)
{
	for (; *texts; texts++)
		if (screen_find(screen, *texts))
			return true;
	return false;
}

static const char *awaited(const struct downloads *downloads)
{
	if (downloads->unread[0])
		return "the firmware to fetch the kernel (check DHCP, TFTP and the boot order)";
	return downloads->unread[1] ? "the firmware to fetch the initrd" : "the firmware to finish its downloads";
}

bool tftp_await_kernel(const struct tftp *tftp, const struct boot_files *files, uint64_t cursor,
		       const char *const *failures, struct error *err)
{
	SCOPED(downloads_free) struct downloads downloads = watch_downloads(tftp, files);
	SCOPED(screen_free) struct screen screen = screen_at(&tftp->setup, cursor);

	while (!shows_any(&screen, signs_of_life)) {
		if (shows_any(&screen, failures)) {
			for (uint64_t until_ms = clock_ms() + LAST_WORDS_MS; clock_ms() < until_ms;)
				if (!screen_read(&screen, "", err))
					break;
			return screen_fail(&screen, err, "the firmware gave up");
		}
		if (downloads_are_over(&downloads))
			break;
		if (!screen_read(&screen, awaited(&downloads), err))
			return false;
	}
	return true;
}

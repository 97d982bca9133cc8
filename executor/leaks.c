#include "executor/leaks.h"

#include "executor/runtime/sandbox.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KMEMLEAK_PATH "/sys/kernel/debug/kmemleak"
#define OBJECT_START "unreferenced object"
/* kmemleak passes over objects of under five seconds. */
#define MIN_AGE_MS 5200
#define MAX_REPORTS 8
#define TICK_MS 100

bool leaks_prepare(struct leaks *leaks)
{
	if (!sandbox_write_file(KMEMLEAK_PATH, "scan=off"))
		return false;

	FILE *file = fopen("/proc/timer_list", "re");
	char line[256];
	while (file && !leaks->start_jiffies && fgets(line, sizeof(line), file))
		if (!strncmp(line, "jiffies: ", strlen("jiffies: ")))
			leaks->start_jiffies = strtoull(line + strlen("jiffies: "), NULL, 10);
	if (file)
		fclose(file);
	return true;
}

/* The kernel limits the rate of each open file, so each line gets its own. */
static void log_line(const char *line)
{
	char record[320];

	snprintf(record, sizeof(record), "<3>%s", line);
	sandbox_write_file("/dev/kmsg", record);
}

/* An object's second line is `comm "name", pid N, jiffies N`. */
static void log_leaks(const struct leaks *leaks)
{
	FILE *file = fopen(KMEMLEAK_PATH, "re");
	char line[256], second[256];
	unsigned reports = 0;
	bool wanted = false;

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, OBJECT_START, strlen(OBJECT_START)) != 0) {
			if (wanted)
				log_line(line);
			continue;
		}
		const char *born = fgets(second, sizeof(second), file) ? strstr(second, ", jiffies ") : NULL;
		wanted = born && strtoull(born + strlen(", jiffies "), NULL, 10) >= leaks->start_jiffies &&
			 reports++ < MAX_REPORTS;
		if (wanted) {
			log_line("BUG: memory leak\n");
			log_line(line);
			log_line(second);
		}
	}
	if (file)
		fclose(file);
}

static void scan(const struct leaks *leaks)
{
	/* An object is reported once two scans have found it unchanged. A third forgives a pointer on the move. */
	sandbox_write_file(KMEMLEAK_PATH, "scan");
	poll(NULL, 0, MIN_AGE_MS);
	sandbox_write_file(KMEMLEAK_PATH, "scan");
	FILE *file = fopen(KMEMLEAK_PATH, "re");
	bool suspect = file && fgetc(file) != EOF;
	if (file)
		fclose(file);
	if (!suspect)
		return;
	sandbox_write_file(KMEMLEAK_PATH, "scan");
	log_leaks(leaks);
	sandbox_write_file(KMEMLEAK_PATH, "clear");
}

void leaks_scan(const struct leaks *leaks, struct link *link)
{
	pid_t pid = fork();

	if (pid == 0) {
		scan(leaks);
		_exit(EXIT_SUCCESS);
	}
	for (unsigned waited_ms = 0; pid > 0 && !waitpid(pid, NULL, WNOHANG); waited_ms += TICK_MS) {
		if (waited_ms % WIRE_HEARTBEAT_MS == 0)
			link_heartbeat(link);
		poll(NULL, 0, TICK_MS);
	}
}

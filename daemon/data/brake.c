#include "daemon/data/brake.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/json.h"
#include "daemon/store/store.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#define MEGABYTE (1 << 20)
/* Unless lab.conf says otherwise, the lab leaves this much free, or on a small disk one part in so many. */
#define DEFAULT_MIN_FREE_BYTES (1U << 30)
#define DEFAULT_PARTS 20
#define MIN_FREE_INODES 100

enum reason { REASON_NONE, REASON_DISK, REASON_DATABASE };

static const struct {
	const char *name, *waiting_for;
} reasons[] = {
	[REASON_DISK] = { "disk", "room on the disk" },
	[REASON_DATABASE] = { "database", "the damaged database to be restored" },
};

struct brake {
	const char *state_dir;
	pthread_mutex_t lock;
	uint64_t min_free_bytes;
	enum reason reason;
	int64_t since;
	char *message;
};

struct brake *brake_new(const char *state_dir)
{
	const struct brake brake = { .state_dir = state_dir, .lock = PTHREAD_MUTEX_INITIALIZER };

	return xmemdup(&brake, sizeof(brake));
}

void brake_free(struct brake *brake)
{
	if (brake)
		free(brake->message);
	free(brake);
}

void brake_set_min_free(struct brake *brake, uint64_t bytes)
{
	LOCKED(&brake->lock);
	brake->min_free_bytes = bytes;
}

/* Needs the lock, and takes the message. */
static void set(struct brake *brake, enum reason reason, char *message)
{
	if (reason != brake->reason) {
		brake->since = clock_date();
		if (reason)
			log_error("the lab is paused: %s", message);
		else
			log_info("there is room on the disk, and the lab goes on");
	}
	free(brake->message);
	brake->message = message;
	brake->reason = reason;
}

/* NULL if there is room. It takes a quarter more to go on than to pause, so that the lab does not stutter. */
static char *explain_lack(const struct brake *brake, const struct statvfs *disk)
{
	uint64_t free_bytes = (uint64_t)disk->f_bavail * disk->f_frsize;
	uint64_t disk_bytes = (uint64_t)disk->f_blocks * disk->f_frsize;
	uint64_t usual_bytes = MIN(DEFAULT_MIN_FREE_BYTES, disk_bytes / DEFAULT_PARTS);
	uint64_t min_bytes = brake->min_free_bytes ? brake->min_free_bytes : usual_bytes;
	uint64_t enough_bytes = min_bytes + MIN(min_bytes / 4, UINT64_MAX - min_bytes);
	unsigned enough_inodes = MIN_FREE_INODES + MIN_FREE_INODES / 4;

	if (min_bytes > disk_bytes)
		return xasprintf("disk.min-free is more than the whole disk of %s, which has %" PRIu64
				 " MB: lower it and reload",
				 brake->state_dir, disk_bytes / MEGABYTE);
	if (free_bytes < (brake->reason ? enough_bytes : min_bytes))
		return xasprintf("the disk of %s is nearly full: %" PRIu64
				 " MB are free, and the lab goes on by itself at %" PRIu64 " MB (see disk.min-free)",
				 brake->state_dir, free_bytes / MEGABYTE, (enough_bytes - 1) / MEGABYTE + 1);
	/* Some file systems have no limit on inodes, and give 0. */
	if (disk->f_files && disk->f_favail < (brake->reason ? enough_inodes : MIN_FREE_INODES))
		return xasprintf("the disk of %s is nearly full: %" PRIu64
				 " inodes are free, and the lab goes on by itself at %u",
				 brake->state_dir, (uint64_t)disk->f_favail, enough_inodes);
	return NULL;
}

bool brake_check(struct brake *brake)
{
	struct statvfs disk;

	if (!brake)
		return false;
	LOCKED(&brake->lock);
	if (brake->reason != REASON_DATABASE && statvfs(brake->state_dir, &disk) == 0) {
		char *lack = explain_lack(brake, &disk);

		set(brake, lack ? REASON_DISK : REASON_NONE, lack);
	}
	return brake->reason != REASON_NONE;
}

void brake_note_damage(struct brake *brake, const char *fault)
{
	LOCKED(&brake->lock);
	set(brake, REASON_DATABASE,
	    xasprintf("%s/" DATABASE_FILE " is damaged (%s); " DATABASE_ADVICE, brake->state_dir, fault));
}

const char *brake_waiting_for(struct brake *brake)
{
	if (!brake)
		return NULL;
	LOCKED(&brake->lock);
	return reasons[brake->reason].waiting_for;
}

bool brake_can_lift(struct brake *brake, struct error *err)
{
	if (!brake)
		return true;
	LOCKED(&brake->lock);
	return brake->reason != REASON_DATABASE || error_set(err, ERROR_LAB, "%s", brake->message);
}

bool brake_wait(struct brake *brake, const struct interrupt *interrupt, struct error *err)
{
	for (; brake_waiting_for(brake); clock_sleep_ms(INTERRUPT_POLL_MS))
		if (!brake_can_lift(brake, err) || !interrupt_check(interrupt, err))
			return false;
	return true;
}

json_t *brake_describe(struct brake *brake)
{
	if (!brake)
		return json_null();
	LOCKED(&brake->lock);
	if (!brake->reason)
		return json_null();
	return json_pack("{s:I, s:s, s:o}", "since", (json_int_t)brake->since, "reason", reasons[brake->reason].name,
			 "message", json_text(brake->message));
}

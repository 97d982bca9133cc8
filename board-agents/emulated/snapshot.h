/*
 * A saved machine in the state directory, under a key that stands for all that went into it. Boards share it, and
 * it outlasts the process. One thread uses a struct snapshot at a time.
 */
#ifndef BOARD_AGENTS_EMULATED_SNAPSHOT_H
#define BOARD_AGENTS_EMULATED_SNAPSHOT_H

#include "board-agents/dut.h"

/* What the host knew of the boot when it was saved. */
struct snapshot_facts {
	char boot_id[BOOT_ID_SIZE], fingerprint[KEY_FINGERPRINT_SIZE];
	bool ticks, has_pstore;
	uint64_t globs; /* a hash of the patterns that the executor expanded */
};

/* A zeroed struct is none. */
struct snapshot {
	char *top, *dir, *memory_file, *devices_file;
	bool locked;
	int lock_fd;
	/* After snapshot_read() or snapshot_seal(). */
	struct snapshot_facts facts;
	struct buf ready_frame;
	uint64_t stamp; /* of its files as they were then, or 0 */
};

/* Touches no file, and keeps what it has read if the key is the same as before. */
void snapshot_locate(struct snapshot *snapshot, const char *state_dir, uint64_t key);
void snapshot_free(struct snapshot *snapshot);

/* Waits while another board reads or makes it, and sets *waited_ms. All that follows needs the lock, but the last. */
MUST_CHECK bool snapshot_lock(struct snapshot *snapshot, const struct interrupt *interrupt, uint64_t *waited_ms,
			      struct error *err);
/* Takes one that is not locked. */
void snapshot_unlock(struct snapshot *snapshot);

bool snapshot_exists(const struct snapshot *snapshot);
/* Holds the files against their checksums, unless they are as they last were. */
MUST_CHECK bool snapshot_read(struct snapshot *snapshot, struct error *err);
void snapshot_remove(struct snapshot *snapshot);
/* Leaves nothing of it but an empty memory file, and removes other snapshots that have gone out of use. */
MUST_CHECK bool snapshot_begin(struct snapshot *snapshot, struct error *err);
/* Once the machine has written both files, and facts and ready_frame are set: makes it exist. */
MUST_CHECK bool snapshot_seal(struct snapshot *snapshot, struct error *err);
/* Whether its files are still those that were read. It counts as a use. */
bool snapshot_is_unchanged(const struct snapshot *snapshot);

#endif

/*
 * A harness's pack in memory: its program, libraries and data, and how it is run. On disk that is a gzipped tar
 * archive, as docs/harnesses.md describes it. Once read it does not change, and any thread may use it.
 */
#ifndef BOARD_AGENTS_HARNESS_KIT_H
#define BOARD_AGENTS_HARNESS_KIT_H

#include "base/arch.h"
#include "base/buf.h"
#include "base/map.h"
#include "executor/wire.h"
#include "report/report.h"

#define KIT_MAX_BYTES (256U << 20)
#define KIT_MAX_FILES 10000

extern const char *const kit_input_names[WIRE_INPUTS];

struct kit_file {
	char *path; /* under bin/, lib/ or data/ */
	struct buf bytes;
};

/* A zeroed struct is empty. */
struct kit {
	enum arch arch;
	enum wire_input input;
	struct strings argv; /* the first is a file in bin/ */
	struct kit_file *files;
	size_t nfiles, bytes;
	uint64_t hash;	      /* of all the above, after kit_read() */
	struct map positions; /* from the hash of a path to its index in files */
	/* Its user sets these. */
	const char *name;
	unsigned timeout_ms;
};

MUST_CHECK bool kit_parse_input(const char *name, enum wire_input *input, struct error *err);
void kit_free(struct kit *kit);
/* Takes over the bytes, and leaves them empty. */
MUST_CHECK bool kit_add(struct kit *kit, const char *path, struct buf *bytes, struct error *err);
/* Of folder/name, or NULL. */
const struct buf *kit_find(const struct kit *kit, const char *folder, const char *name);

/* Whether it holds all that its programs need, for its architecture. */
MUST_CHECK bool kit_check(const struct kit *kit, struct error *err);
/* Reads and checks a pack. Free the kit whether or not this works. */
MUST_CHECK bool kit_read(struct kit *kit, const char *path, struct error *err);
/* Appends it as a pack, or with for_board as a plain tar archive. */
MUST_CHECK bool kit_write(const struct kit *kit, bool for_board, struct buf *out, struct error *err);

#endif

/* What is kept of one crash, and how it is stored. */
#ifndef DAEMON_TRIAGE_SAMPLE_H
#define DAEMON_TRIAGE_SAMPLE_H

#include "daemon/triage/bugs.h"

/* In the state directory. */
#define SAMPLE_RECORDS_DIR "records"

struct sample {
	struct sample_row row; /* it points into the rest */
	struct buf report, log, program, timeline;
	char *details;
	char *guilty_file;	   /* or NULL */
	struct strings alt_titles; /* the crash's, and those that its source lines add */
};

/* Takes a while: it symbolizes the report and exports the record. The scene must outlive the sample. */
void sample_take(struct sample *sample, const struct incident *incident, const struct scene *scene,
		 const char *state_dir);
void sample_free(struct sample *sample);
/* Stores it as the bug's latest crash, and drops the sample that this makes surplus. A failure is logged. */
void sample_store(struct sample *sample, struct store *store, const char *state_dir, const struct bug_row *bug);
/* Whose a file in SAMPLE_RECORDS_DIR is. False unless it has the name of a record. */
MUST_CHECK bool sample_read_record_name(const char *name, int64_t *bug, int64_t *number);

/* Between a crash's lists and JSON arrays. Anything but an array gives an empty list. */
json_t *sample_json_of(const struct strings *strings);
struct strings sample_strings_of(const json_t *array);

#endif

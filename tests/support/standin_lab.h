/* A daemon with a rack of stand-ins, the kernel "k" that they boot, and the campaign "all". Main thread only. */
#ifndef TESTS_SUPPORT_STANDIN_LAB_H
#define TESTS_SUPPORT_STANDIN_LAB_H

#include "tests/support/mock_lab.h"
#include "tests/support/standin.h"

struct standin_lab {
	struct mock_lab host;
	struct standins *rack;
	unsigned count;
	unsigned campaign; /* its id */
};

/* Starts the rack, and writes test_path(name)/lab.conf. */
struct standin_lab standin_lab_new(const char *name, unsigned count);
/* Appends to lab.conf. */
void standin_lab_add(struct standin_lab *lab, const char *sections);
/* Gives every stand-in these lines of keys. */
void standin_lab_set(struct standin_lab *lab, const char *keys);
/* Adds the emulated x86_64 board "guest" with the demo's kernel, and the campaign "guest". No bug is planted in it. */
void standin_lab_add_guest(struct standin_lab *lab, bool with_snapshots);
/* Starts the daemon, aims api.h at it and starts the campaign. Returns once each board has answered a program. */
void standin_lab_start(struct standin_lab *lab);
/* Ends the campaign and the daemon, and returns its log. No stand-in may have been puzzled. The rack stays. */
const char *standin_lab_stop(struct standin_lab *lab);

/* The running campaign's summary, which lasts until the next request to the API. */
const json_t *standin_lab_campaign(const struct standin_lab *lab);
/* Waits until that board has answered so many more programs. */
void standin_lab_await_programs(struct standin_lab *lab, unsigned board, uint64_t more);
/* That all boards have answered. */
uint64_t standin_lab_programs(const struct standin_lab *lab);

#endif

/* A lab without boards for tests of the hub. Its programs are numbered, so that sets of them can be compared. */
#ifndef TESTS_SUPPORT_HUB_LAB_H
#define TESTS_SUPPORT_HUB_LAB_H

#include "daemon/store/store.h"
#include "tests/support/hub_server.h"

#define HUB_LAB_PROGRAM "lseek(0xffffffffffffffff, 0x%x, 0x0)\n"

struct hub_lab {
	const char *name, *conf, *state_dir;
	struct background daemon;
};

/* Writes its lab.conf, with the x86_64 kernel "k". */
struct hub_lab hub_lab_new(const char *name, const struct hub_server *server, const char *keys);
/* server is NULL for no [hub]. keys is NULL, or ends the file; a url among them has PORT for the port. */
void hub_lab_write(const struct hub_lab *lab, const struct hub_server *server, const char *keys);
void hub_lab_start(struct hub_lab *lab);
/* Stops the daemon, which must exit 0, and returns its log. */
const char *hub_lab_stop(struct hub_lab *lab);
/* The same for two, side by side. Returns the log of the first. */
const char *hub_lab_stop_both(struct hub_lab *one, struct hub_lab *other);

/* Puts count programs, numbered from first on, into the corpus of a kernel. */
void hub_put_programs(struct store *store, const char *kernel, const char *arch, unsigned first, unsigned count);
/* These are for a lab that is not running, and the kernel "k". */
void hub_lab_find(const struct hub_lab *lab, unsigned first, unsigned count);
void hub_lab_find_reproducer(const struct hub_lab *lab, int64_t bug, const char *title, const char *text);

json_t *hub_lab_status(const struct hub_lab *lab);
double hub_lab_figure(const struct hub_lab *lab, const char *path);
/* Waits until the JSON of the value at path in the hub's status is text; or with a leading '~', holds the rest. */
void hub_lab_await(struct hub_lab *lab, const char *path, const char *text);
/* The imported programs for a kernel of arch, as a list of texts. */
json_t *hub_lab_imports(const struct hub_lab *lab, const char *arch);
/* Checks that for x86_64 they are exactly these, each once. */
void hub_lab_expect(const struct hub_lab *lab, unsigned first, unsigned count);

#endif

/* Programs that came from elsewhere, and programs to take elsewhere. The rules of store.h hold. */
#ifndef DAEMON_STORE_IMPORT_ROWS_H
#define DAEMON_STORE_IMPORT_ROWS_H

#include "daemon/store/store.h"

struct import_row {
	const char *arch;
	const char *program;
	uint64_t hash; /* of program */
	bool added;    /* set by store_import(), unless it was there already */
};

/*
 * Stores the rows for a kernel, or with NULL for all, and waits. Unlike a put, one that fails is
 * not tried again, and leaves nothing behind.
 */
MUST_CHECK bool store_import(struct store *store, const char *kernel, struct import_row *rows, size_t count,
			     struct error *err);

typedef void program_visitor(void *ctx, int64_t id, const char *program);

/* At most `limit` of the imported programs that are for the build and have an id above `after`, in order. */
MUST_CHECK bool store_each_import(struct store *store, const struct build_row *build, int64_t after, unsigned limit,
				  program_visitor *visit, void *ctx, struct error *err);
/* Notes that the build has tried the imported programs up to this id. */
void store_put_imports_tried(struct store *store, const char *identity, int64_t id);
MUST_CHECK bool store_get_imports_tried(struct store *store, const char *identity, int64_t *id, struct error *err);

struct export_filter {
	const char *kernel, *arch; /* NULL for any */
	bool confirmed;		   /* leave out what is only imported */
	const char *harness;	   /* whose inputs are wanted in place of programs, or NULL */
};

/* Each distinct program of each kernel's latest and largest corpus, and of the imported ones. Ids are 0. */
MUST_CHECK bool store_each_export(struct store *store, const struct export_filter *filter, program_visitor *visit,
				  void *ctx, struct error *err);
/* Whether a build or an import has the kernel's name. */
MUST_CHECK bool store_knows_kernel(struct store *store, const char *kernel, bool *known, struct error *err);

#endif

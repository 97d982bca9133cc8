#include "tests/support/stored.h"

#include "tests/support/test.h"

struct store *stored_open(const char *state_dir)
{
	struct error err;
	struct store *store = store_open(state_dir, &err);

	assert_ok(store, &err);
	return store;
}

void stored_close(struct store *store)
{
	struct error err;

	assert_ok(store_close(store, &err), &err);
}

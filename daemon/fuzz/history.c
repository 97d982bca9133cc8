#include "daemon/fuzz/history.h"

void history_add(struct history *history, unsigned worker, struct prog *prog)
{
	struct prog **progs = history->progs[worker % WIRE_MAX_WORKERS];

	prog_free(progs[0]);
	for (size_t i = 1; i < HISTORY_PROGRAMS; i++)
		progs[i - 1] = progs[i];
	progs[HISTORY_PROGRAMS - 1] = prog;
}

struct prog *history_in_front(const struct history *history, unsigned worker, const struct prog *prog)
{
	struct prog *const *progs = history->progs[worker % WIRE_MAX_WORKERS];

	for (size_t first = 0; first < HISTORY_PROGRAMS; first++) {
		if (!progs[first])
			continue;
		struct prog *joined = prog_clone(progs[first]);
		bool fits = true;

		for (size_t i = first + 1; i < HISTORY_PROGRAMS && fits; i++)
			fits = prog_append(joined, progs[i]);
		if (fits && prog_append(joined, prog))
			return joined;
		prog_free(joined);
	}
	return NULL;
}

void history_clear(struct history *history)
{
	for (size_t worker = 0; worker < WIRE_MAX_WORKERS; worker++)
		for (size_t i = 0; i < HISTORY_PROGRAMS; i++)
			prog_free(history->progs[worker][i]);
	*history = (struct history){ 0 };
}

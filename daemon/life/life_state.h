/* The insides of struct life, shared by life.c, which hears of builds, and life_set.c, which hears from people. */
#ifndef DAEMON_LIFE_LIFE_STATE_H
#define DAEMON_LIFE_LIFE_STATE_H

#include "daemon/life/dossier.h"
#include "daemon/life/fix.h"

#include <pthread.h>

struct life {
	struct store *store;
	struct bugs *bugs;
	struct desk *desk;
	struct fix_finder *finder;
	pthread_mutex_t lock; /* held from reading a dossier until it is written, and never while git runs */
};

/* With the lock. Writes the dossier, and has the bug list and the desk follow it. */
MUST_CHECK bool life_save(struct life *life, struct dossier *dossier, struct error *err);

#endif

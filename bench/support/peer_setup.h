/* How syzkaller is set up for the comparison: its manager's configuration, and its guest. */
#ifndef BENCH_SUPPORT_PEER_SETUP_H
#define BENCH_SUPPORT_PEER_SETUP_H

#include "sys/sys.h"

#include <jansson.h>

#define PEER_MANAGER "bin/syz-manager"
#define PEER_EXECUTOR "bin/linux_amd64/syz-executor"

struct peer {
	const char *tree;      /* the absolute path of a built checkout */
	const struct sys *sys; /* its descriptions, as labfuzz reads them */
	const char *cmdline;
	uint64_t procs;
	uint64_t edges; /* whether its signal is edges or PCs */
};

/* What decides a run's result, as text that the caller frees. */
char *peer_setup(const struct peer *peer);
/* Writes all that a manager needs into dir. Returns the configuration's path, which the caller frees. */
char *peer_prepare(const struct peer *peer, const char *dir, unsigned http_port);

#endif

/* What console.c, reader.c and writer.c share. */
#ifndef CONSOLE_STATE_H
#define CONSOLE_STATE_H

#include "console/driver.h"
#include "console/logfile.h"
#include "console/ring.h"

#include <pthread.h>
#include <stdatomic.h>

struct console {
	const struct console_ops *ops;
	struct console_setup setup;
	uint64_t char_delay_ms;
	uint64_t appear_ms; /* 0 unless the device exists only while the board is on */
	atomic_bool interrupted;
	atomic_bool delivering; /* the thread may hold bytes that the listener has not had */
	pthread_t thread;
	struct console_log *log;

	/* Held while writing. Only the thread changes `driver`, so it reads the device without the lock. */
	pthread_mutex_t driver_lock;
	void *driver; /* NULL while the device is away */

	pthread_mutex_t listener_lock;
	void (*listen)(void *ctx, const char *data, size_t len);
	void *listen_ctx;

	/* Only ever held briefly, and taken last. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool away;
	struct error why_away;
	bool powered;
	uint64_t powered_ms;
	struct console_ring ring;
};

/* Unlike console_healthy(), it makes no allowance for a board that is off. */
MUST_CHECK bool console_is_present(struct console *con, struct error *err);

/* Tries to open the device. */
void console_attach(struct console *con);
/* Closes it. why is NULL unless it went away. */
void console_detach(struct console *con, struct error *why);
/* The thread: reads, and reopens, until the console that arg points to closes. */
void *console_read_device(void *arg);

#endif

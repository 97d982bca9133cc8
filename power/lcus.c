/*
 * power = lcus: a channel of an LCUS relay card behind a USB serial chip. The port is open only
 * during a request, so boards can share a card, and a card that is plugged back gets its old name.
 */
#include "base/clock.h"
#include "base/lock.h"
#include "base/serial.h"
#include "power/driver.h"
#include "power/pause.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define BAUD 9600
#define FRAME_START 0xa0
#define FRAME_BYTES 4
#define OPERATION_QUERY 5
#define QUERY_ALL 0xff
/* A card loses a command that follows another too closely. */
#define GAP_MS 50
#define OPEN_ATTEMPTS 4
#define MAX_REPLY_BYTES 512

/* Cards of different makers take the same commands, but answer in these ways or not at all. */
enum read_back { READ_NONE, READ_TEXT, READ_BYTES, READ_FRAME };

static const char *const read_backs[] = {
	[READ_NONE] = "none", [READ_TEXT] = "text", [READ_BYTES] = "bytes", [READ_FRAME] = "frame", NULL
};

static const struct conf_key keys[] = {
	{ .name = "power.port", .type = CONF_PATH, .required = true },
	{ .name = "power.channel", .type = CONF_NUMBER, .required = true, .min = 1, .max = 16 },
	{ .name = "power.normally-closed", .type = CONF_BOOL, .fallback = "no" },
	{ .name = "power.read-back", .type = CONF_CHOICE, .fallback = "none", .choices = read_backs },
	{ .name = "power.timeout", .type = CONF_DURATION, .fallback = "2s", .min = 1, .max = 60 * 1000 },
	{ 0 },
};

/* One for all cards, since several paths can lead to the same one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct lcus {
	const char *path;
	uint8_t channel;
	bool normally_closed;
	enum read_back read_back;
	uint64_t timeout_ms;
	int stop_fd;
};

struct reply {
	uint8_t bytes[MAX_REPLY_BYTES];
	size_t len;
};

/* A child between fork and exec, or another labfuzz, can hold the port for a moment. */
static struct serial *open_port(const struct lcus *lcus, struct error *err)
{
	for (unsigned attempt = 1;; attempt++) {
		struct serial *port = serial_open(&(struct serial_settings){ .path = lcus->path, .baud = BAUD }, err);

		if (port || attempt == OPEN_ATTEMPTS || !power_pause(lcus->stop_fd, 2ULL * GAP_MS, err))
			return port;
	}
}

static void *lcus_open(const struct power_setup *setup, struct error *err)
{
	struct lcus lcus = {
		.path = conf_text(setup->conf, "power.port"),
		.channel = conf_number(setup->conf, "power.channel"),
		.normally_closed = conf_bool(setup->conf, "power.normally-closed"),
		.read_back = conf_number(setup->conf, "power.read-back"),
		.timeout_ms = conf_number(setup->conf, "power.timeout"),
		.stop_fd = setup->stop_fd,
	};

	LOCKED(&lock);
	SCOPED(serial_closep) struct serial *port = open_port(&lcus, err);

	return port ? xmemdup(&lcus, sizeof(lcus)) : NULL;
}

static void make_frame(uint8_t frame[FRAME_BYTES], uint8_t channel, uint8_t operation)
{
	memcpy(frame, (uint8_t[]){ FRAME_START, channel, operation, FRAME_START + channel + operation }, FRAME_BYTES);
}

static bool await_drain(const struct lcus *lcus, int fd, struct error *err)
{
	uint64_t deadline = clock_ms() + lcus->timeout_ms;

	for (int queued;;) {
		if (ioctl(fd, TIOCOUTQ, &queued) != 0)
			return error_errno(err, ERROR_LAB, "%s", lcus->path);
		if (!queued)
			return true;
		if (clock_ms() >= deadline)
			return error_set(err, ERROR_LAB, "%s: the card does not take the command", lcus->path);
		if (!power_pause(lcus->stop_fd, 2, err))
			return false;
	}
}

static bool send_command(const struct lcus *lcus, int fd, const uint8_t *command, size_t len, struct error *err)
{
	tcflush(fd, TCIFLUSH);
	errno = EIO; /* for a short write */
	if (write(fd, command, len) != (ssize_t)len)
		return error_errno(err, ERROR_LAB, "%s", lcus->path);
	if (await_drain(lcus, fd, err))
		return true;
	/* Closing would wait for it. */
	tcflush(fd, TCOFLUSH);
	return false;
}

static bool lcus_set(void *state, bool on, struct error *err)
{
	const struct lcus *lcus = state;
	uint8_t frame[FRAME_BYTES];

	make_frame(frame, lcus->channel, on != lcus->normally_closed);
	LOCKED(&lock);
	SCOPED(serial_closep) struct serial *port = open_port(lcus, err);

	if (!port || !send_command(lcus, serial_fd(port), frame, sizeof(frame), err))
		return false;
	clock_sleep_ms(GAP_MS);
	return true;
}

/* Whether the reply so far says that this channel's coil is in that state. */
static bool reply_shows(const struct lcus *lcus, const struct reply *reply, bool energized)
{
	uint8_t frame[FRAME_BYTES];
	char line[16];

	if (lcus->read_back == READ_BYTES)
		return reply->len >= lcus->channel && reply->bytes[lcus->channel - 1] == energized;
	if (lcus->read_back == READ_FRAME) {
		make_frame(frame, lcus->channel, energized);
		return memmem(reply->bytes, reply->len, frame, sizeof(frame));
	}
	snprintf(line, sizeof(line), "CH%u: %s", lcus->channel, energized ? "ON" : "OFF");
	return memmem(reply->bytes, reply->len, line, strlen(line));
}

/* It reads on until the card is quiet, or the other channels' part would pass for the next reply. */
static bool receive(const struct lcus *lcus, int fd, struct reply *reply, struct error *err)
{
	struct pollfd polls[] = { { fd, POLLIN, 0 }, { lcus->stop_fd, POLLIN, 0 } };
	uint64_t deadline = clock_ms() + lcus->timeout_ms;

	while (reply->len < sizeof(reply->bytes)) {
		bool answered = reply_shows(lcus, reply, true) || reply_shows(lcus, reply, false);
		int ready = poll(polls, ARRAY_LEN(polls), MIN(clock_left_ms(deadline), answered ? GAP_MS : INT_MAX));

		if (ready == 0)
			break;
		if (ready < 0)
			continue;
		if (polls[1].revents)
			return error_set(err, ERROR_LAB, "interrupted");
		ssize_t got = read(fd, reply->bytes + reply->len, sizeof(reply->bytes) - reply->len);

		if (got > 0)
			reply->len += got;
		else if (got == 0 || errno != EAGAIN)
			return error_set(err, ERROR_LAB, "%s was unplugged", lcus->path);
	}
	return true;
}

static bool lcus_get(void *state, enum power_state *now, struct error *err)
{
	const struct lcus *lcus = state;
	uint8_t query[FRAME_BYTES] = { QUERY_ALL };
	struct reply reply = { .len = 0 };

	*now = POWER_UNKNOWN;
	if (lcus->read_back == READ_NONE)
		return true;
	if (lcus->read_back == READ_FRAME)
		make_frame(query, lcus->channel, OPERATION_QUERY);
	LOCKED(&lock);
	SCOPED(serial_closep) struct serial *port = open_port(lcus, err);

	if (!port || !send_command(lcus, serial_fd(port), query, query[0] == QUERY_ALL ? 1 : sizeof(query), err) ||
	    !receive(lcus, serial_fd(port), &reply, err))
		return false;
	bool energized = reply_shows(lcus, &reply, true);

	if (energized == reply_shows(lcus, &reply, false))
		return error_set(err, ERROR_LAB,
				 "%s answered with %zu bytes that give no state for channel %u; check power.read-back",
				 lcus->path, reply.len, lcus->channel);
	*now = energized != lcus->normally_closed ? POWER_ON : POWER_OFF;
	return true;
}

const struct power_ops power_lcus_ops = {
	.name = "lcus",
	.keys = keys,
	.address = (const char *const[]){ "power.port", "power.channel", NULL },
	.off_ms = 2000,
	.open = lcus_open,
	.set = lcus_set,
	.get = lcus_get,
	.close = free,
};

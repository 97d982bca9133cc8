/* Waiting for a snapshot to be taken, and answering after each restore of it. */
#include "executor/boot.h"
#include "executor/supervisor.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void move_to_line(struct link *link)
{
	struct sockaddr_in line = { AF_INET, htons(WIRE_LINE_PORT), { inet_addr(WIRE_LINE_ADDRESS) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	link_flush(link);
	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    connect(fd, (struct sockaddr *)&line, sizeof(line)))
		link_fatal(link, "cannot connect to the emulator: %s", strerror(errno));
	dup2(fd, STDOUT_FILENO);
	os_move_fd(fd, STDIN_FILENO);
	os_move_fd(open("/dev/null", O_WRONLY), STDERR_FILENO);
}

/* Level 0 passes any console log level but silence. */
static void announce(struct link *link, const char *message)
{
	char line[WIRE_MAX_TEXT_BYTES + sizeof("<0>\n")];

	snprintf(line, sizeof(line), "<0>%s\n", message);
	if (!sandbox_write_file("/dev/kmsg", line))
		link_fatal(link, "cannot write to /dev/kmsg: %s", strerror(errno));
}

void park(struct link *link)
{
	char message[WIRE_MAX_TEXT_BYTES + 1];
	struct reader frame;

	move_to_line(link);
	link_heartbeat(link);
	while (!link_peek(link, &frame))
		link_receive(link);
	frame.failed = reader_byte(&frame) != WIRE_WAKE;
	link_take_text(&frame, message);
	if (frame.failed)
		link_fatal(link, "the host did not wake a parked executor first");
	link_drop(link, &frame);
	if (message[0])
		announce(link, message);
	link_begin(link, WIRE_AWAKE);
	link_put_text(link, boot_id());
	link_end(link);
	/* Where a program has come along, its result takes the answer with it. */
	if (message[0] || !link_peek(link, &frame))
		link_flush(link);
}

/*
 * Sockets of the families that exist only in the board's own network namespace. A broker makes them
 * there, as a user without capabilities, and passes them in.
 */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"
#include "executor/runtime/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define BROKER_UID (SANDBOX_FIRST_UID - 1)
#define BROKER_MAX_INHERITED_FDS 1024

int pseudo_broker_fd = -1;

/* A request comes with a socket for the answer, and an answer without an error with the new socket. */
struct broker_note {
	int family, type, protocol, error;
};

union broker_control {
	struct cmsghdr header;
	char bytes[CMSG_LEN(sizeof(int))]; /* no room for a second descriptor */
};

static long broker_send(long channel, struct broker_note *note, int fd, int flags)
{
	union broker_control control = { .header = { sizeof(control.bytes), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { note, sizeof(*note) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control };

	memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));
	message.msg_controllen = fd < 0 ? 0 : sizeof(control.bytes);
	return raw(SYS_sendmsg, channel, &message, flags | MSG_NOSIGNAL);
}

/* Returns the descriptor that came with the note, or minus an error number. */
static long broker_receive(long channel, struct broker_note *note)
{
	union broker_control control = { .bytes = "" };
	struct iovec data = { note, sizeof(*note) };
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control.bytes)
	};
	int fd;

	memset(note, 0, sizeof(*note));
	long len = raw(SYS_recvmsg, channel, &message, 0);
	if (len <= 0 && control.header.cmsg_type != SCM_RIGHTS)
		return len ? len : -EPIPE;
	if (control.header.cmsg_type != SCM_RIGHTS)
		return note->error > 0 ? -note->error : -EMFILE;
	memcpy(&fd, control.bytes + CMSG_LEN(0), sizeof(fd));
	return fd;
}

/* Whether a class in /sys has a device that is not emulated. It is asked each time, since radios are plugged in. */
static bool broker_has_real(const char *class)
{
	DIR *dir = opendir(class);
	bool real = !dir && errno != ENOENT;

	for (struct dirent *entry; dir && !real && (entry = readdir(dir));) {
		char target[256] = "";

		real = readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1) > 0 &&
		       !strstr(target, "/devices/virtual/") && !strstr(target, "/devices/platform/mac802154_hwsim");
	}
	if (dir)
		closedir(dir);
	return real;
}

/* None of these sends on an Ethernet interface, or changes one, without a capability. LLC would. */
static bool broker_allows(const struct broker_note *note)
{
	switch (note->family) {
	case AF_NETLINK:
		/* Older kernels let anybody control NFC through generic netlink. */
		return note->protocol == NETLINK_RDMA ||
		       (note->protocol == NETLINK_GENERIC && !broker_has_real("/sys/class/nfc"));
	case AF_BLUETOOTH:
		return !broker_has_real("/sys/class/bluetooth");
	case AF_IEEE802154:
		return !broker_has_real("/sys/class/ieee802154");
	case AF_NFC:
		return !broker_has_real("/sys/class/nfc");
	case AF_AX25:
	case AF_NETROM:
	case AF_ROSE:
	case AF_X25:
		return true;
	default:
		return false;
	}
}

static void broker_serve(int channel)
{
	struct pollfd waiting = { .fd = channel, .events = POLLIN | POLLRDHUP };
	struct broker_note note;

	while (raw(SYS_ppoll, &waiting, 1) == 1 && waiting.revents == POLLIN) {
		long asker = broker_receive(channel, &note);

		if (raw_failed(asker))
			continue;
		long made = broker_allows(&note) ? raw(SYS_socket, note.family, note.type, note.protocol) : -EACCES;
		note.error = made < 0 ? (int)-made : 0;
		broker_send(asker, &note, (int)made, MSG_DONTWAIT);
		raw(SYS_close, made);
		raw(SYS_close, asker);
	}
}

static void broker_main(int channel)
{
	for (int fd = 0; fd < BROKER_MAX_INHERITED_FDS; fd++)
		if (fd != channel)
			raw(SYS_close, fd);
	raw(SYS_prctl, PR_SET_NAME, "labfuzz-broker");
	if (!raw(SYS_setgroups, 0) && !raw(SYS_setresgid, BROKER_UID, BROKER_UID, BROKER_UID) &&
	    !raw(SYS_setresuid, BROKER_UID, BROKER_UID, BROKER_UID))
		broker_serve(channel);
}

int pseudo_broker_start(void)
{
	int ends[2] = { -1, -1 };

	if (raw(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET, 0, ends))
		return -1;
	/* It is a grandchild, so that the caller never has to wait for it. */
	long child = raw(SYS_clone, SIGCHLD);
	if (child == 0) {
		if (raw(SYS_clone, SIGCHLD) == 0)
			broker_main(ends[1]);
		raw(SYS_exit_group, 0);
	}
	raw(SYS_close, ends[1]);
	if (raw_failed(child)) {
		raw(SYS_close, ends[0]);
		return -1;
	}
	raw(SYS_wait4, child);
	return ends[0];
}

long syz_init_net_socket(const long *args)
{
	struct broker_note note = { (int)args[0], (int)args[1], (int)args[2], 0 };
	int ends[2] = { -1, -1 };

	if (pseudo_broker_fd < 0)
		return -EPERM;
	long result = raw(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET, 0, ends);
	if (result)
		return result;
	result = broker_send(pseudo_broker_fd, &note, ends[1], 0);
	raw(SYS_close, ends[1]);
	if (!raw_failed(result))
		result = broker_receive(ends[0], &note);
	raw(SYS_close, ends[0]);
	return result;
}

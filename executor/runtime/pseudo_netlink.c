/* Requests to the kernel over netlink, and the lookup of a generic netlink family. */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>
#include <sys/socket.h>

/* Tells our answer from those that the program has left unread on its socket. */
#define MESSAGE_SEQUENCE 0x6c66757a

void pseudo_message_start(struct pseudo_message *message, unsigned type, unsigned flags, const void *head, size_t len)
{
	memset(message, 0, sizeof(*message));
	message->header.nlmsg_len = NLMSG_SPACE(len);
	message->header.nlmsg_type = (uint16_t)type;
	message->header.nlmsg_flags = (uint16_t)(NLM_F_REQUEST | flags);
	message->header.nlmsg_seq = MESSAGE_SEQUENCE;
	memcpy(message->body, head, len);
}

void pseudo_message_add(struct pseudo_message *message, unsigned type, const void *value, size_t len)
{
	struct nlattr attribute = { .nla_len = (uint16_t)(NLA_HDRLEN + len), .nla_type = (uint16_t)type };
	unsigned char *end = message->body + (message->header.nlmsg_len - NLMSG_HDRLEN);

	memcpy(end, &attribute, sizeof(attribute));
	memcpy(end + NLA_HDRLEN, value, len);
	message->header.nlmsg_len += NLA_ALIGN(attribute.nla_len);
}

long pseudo_message_exchange(long fd, struct pseudo_message *message)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	long len = raw(SYS_sendto, fd, message, message->header.nlmsg_len, 0, &kernel, sizeof(kernel));
	int error = 0;

	/* The kernel has answered by the time the request is sent. */
	while (!raw_failed(len)) {
		len = raw(SYS_recvfrom, fd, message, sizeof(*message), MSG_DONTWAIT);
		if (len < (long)NLMSG_LENGTH(sizeof(error)) || message->header.nlmsg_seq != MESSAGE_SEQUENCE)
			continue;
		message->header.nlmsg_len = (uint32_t)pseudo_min(message->header.nlmsg_len, len);
		if (message->header.nlmsg_type == NLMSG_ERROR)
			memcpy(&error, message->body, sizeof(error));
		return error;
	}
	return len;
}

static long genetlink_find_id(const struct pseudo_message *answer)
{
	struct nlattr attribute;
	uint16_t id;

	for (size_t at = GENL_HDRLEN; NLMSG_LENGTH(at + NLA_HDRLEN + sizeof(id)) <= answer->header.nlmsg_len;
	     at += NLA_ALIGN(attribute.nla_len)) {
		memcpy(&attribute, answer->body + at, sizeof(attribute));
		if (attribute.nla_len < NLA_HDRLEN)
			break;
		if (attribute.nla_type == CTRL_ATTR_FAMILY_ID) {
			memcpy(&id, answer->body + at + NLA_HDRLEN, sizeof(id));
			return id;
		}
	}
	return -EBADMSG;
}

static bool genetlink_has_option(long fd, int option, int wanted)
{
	int value = -1;
	socklen_t len = sizeof(value);

	return raw(SYS_getsockopt, fd, SOL_SOCKET, option, &value, &len) == 0 && value == wanted;
}

long syz_genetlink_get_family_id(const long *args)
{
	struct genlmsghdr head = { .cmd = CTRL_CMD_GETFAMILY, .version = 1 };
	struct pseudo_message message;
	char name[GENL_NAMSIZ] = "";
	size_t len = strnlen((const char *)args[0], sizeof(name) - 1);

	memcpy(name, (const char *)args[0], len);
	pseudo_message_start(&message, GENL_ID_CTRL, 0, &head, sizeof(head));
	pseudo_message_add(&message, CTRL_ATTR_FAMILY_NAME, name, len + 1);

	bool given = genetlink_has_option(args[1], SO_DOMAIN, AF_NETLINK) &&
		     genetlink_has_option(args[1], SO_PROTOCOL, NETLINK_GENERIC);
	long fd = given ? (int)args[1] : raw(SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	if (raw_failed(fd))
		return fd;
	long result = pseudo_message_exchange(fd, &message);
	if (!given)
		raw(SYS_close, fd);
	return result ? result : genetlink_find_id(&message);
}

/* The server's side of a FUSE mount, with answers that the program has laid out beforehand. */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/major.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define FUSE_DEVICE_MINOR 229
#define FUSE_MAX_FDS 128
/* Opcodes that older headers lack. */
#define FUSE_OPCODE_TMPFILE 51
#define FUSE_OPCODE_STATX 52

/* The program's table of answers is in this order. */
enum fuse_answer {
	FUSE_ANSWER_INIT,
	FUSE_ANSWER_LSEEK,
	FUSE_ANSWER_BMAP,
	FUSE_ANSWER_POLL,
	FUSE_ANSWER_XATTR_SIZE,
	FUSE_ANSWER_LOCK,
	FUSE_ANSWER_STATFS,
	FUSE_ANSWER_WRITE,
	FUSE_ANSWER_DATA,
	FUSE_ANSWER_OPEN,
	FUSE_ANSWER_ATTR,
	FUSE_ANSWER_ENTRY,
	FUSE_ANSWER_LISTING,
	FUSE_ANSWER_LISTING_PLUS,
	FUSE_ANSWER_CREATE,
	FUSE_ANSWER_IOCTL,
	FUSE_ANSWER_STATX,
	FUSE_ANSWER_COUNT,
	FUSE_ANSWER_EMPTY,   /* a header alone */
	FUSE_ANSWER_NOTHING, /* the kernel waits for none */
};

struct fuse_request_start {
	struct fuse_in_header header;
	uint32_t first_word;
};

static enum fuse_answer fuse_answer_for(const struct fuse_request_start *request)
{
	switch (request->header.opcode) {
	case FUSE_INIT:
		return FUSE_ANSWER_INIT;
	case FUSE_LSEEK:
		return FUSE_ANSWER_LSEEK;
	case FUSE_BMAP:
		return FUSE_ANSWER_BMAP;
	case FUSE_POLL:
		return FUSE_ANSWER_POLL;
	case FUSE_GETXATTR:
	case FUSE_LISTXATTR:
		/* With no room offered, the caller wants to know how much it needs. */
		return request->first_word ? FUSE_ANSWER_DATA : FUSE_ANSWER_XATTR_SIZE;
	case FUSE_GETLK:
		return FUSE_ANSWER_LOCK;
	case FUSE_STATFS:
		return FUSE_ANSWER_STATFS;
	case FUSE_WRITE:
	case FUSE_COPY_FILE_RANGE:
		return FUSE_ANSWER_WRITE;
	case FUSE_READ:
	case FUSE_READLINK:
		return FUSE_ANSWER_DATA;
	case FUSE_OPEN:
	case FUSE_OPENDIR:
		return FUSE_ANSWER_OPEN;
	case FUSE_GETATTR:
	case FUSE_SETATTR:
		return FUSE_ANSWER_ATTR;
	case FUSE_LOOKUP:
	case FUSE_SYMLINK:
	case FUSE_MKNOD:
	case FUSE_MKDIR:
	case FUSE_LINK:
		return FUSE_ANSWER_ENTRY;
	case FUSE_READDIR:
		return FUSE_ANSWER_LISTING;
	case FUSE_READDIRPLUS:
		return FUSE_ANSWER_LISTING_PLUS;
	case FUSE_CREATE:
	case FUSE_OPCODE_TMPFILE:
		return FUSE_ANSWER_CREATE;
	case FUSE_IOCTL:
		return FUSE_ANSWER_IOCTL;
	case FUSE_OPCODE_STATX:
		return FUSE_ANSWER_STATX;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
	case FUSE_NOTIFY_REPLY:
		return FUSE_ANSWER_NOTHING;
	default:
		return FUSE_ANSWER_EMPTY;
	}
}

static long fuse_send(long fd, struct fuse_out_header header, uintptr_t payload)
{
	if (header.error || header.len < sizeof(header))
		header.len = sizeof(header);

	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)payload, header.len - sizeof(header) } };
	long written = raw(SYS_writev, fd, parts, 2);
	return raw_failed(written) ? written : 0;
}

long syz_fuse_handle_req(const long *args)
{
	struct fuse_out_header headers[FUSE_ANSWER_COUNT];
	uintptr_t answers[FUSE_ANSWER_COUNT];
	struct fuse_request_start request = { .first_word = 0 };

	/* Whatever can fault comes first: the sender of a request that has been read cannot be killed. */
	memcpy(answers, (const void *)args[3], sizeof(answers));
	for (size_t i = 0; i < FUSE_ANSWER_COUNT; i++) {
		headers[i] = (struct fuse_out_header){ .error = -ENOSYS };
		if (answers[i])
			memcpy(&headers[i], (const void *)answers[i], sizeof(headers[i]));
	}

	long len = raw(SYS_read, args[0], args[1], args[2]);
	if (len < (long)sizeof(request.header))
		return len < 0 ? len : -EBADMSG;
	memcpy(&request, (const void *)args[1], pseudo_min(len, sizeof(request)));

	enum fuse_answer kind = fuse_answer_for(&request);
	struct fuse_out_header bare = { .unique = request.header.unique };
	if (kind == FUSE_ANSWER_NOTHING)
		return 0;
	if (kind == FUSE_ANSWER_EMPTY)
		return fuse_send(args[0], bare, 0);
	headers[kind].unique = bare.unique;
	long result = fuse_send(args[0], headers[kind], answers[kind] + sizeof(bare));
	if (result) {
		bare.error = -EIO;
		fuse_send(args[0], bare, 0);
	}
	return result;
}

void pseudo_fuse_hang_up(void)
{
	for (int fd = 0; fd < FUSE_MAX_FDS; fd++) {
		struct statx file = { .stx_mode = 0 };

		/* An ordinary stat of a file in the mount would itself send a request. */
		if (!raw(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &file) &&
		    S_ISCHR(file.stx_mode) && file.stx_rdev_major == MISC_MAJOR &&
		    file.stx_rdev_minor == FUSE_DEVICE_MINOR)
			raw(SYS_close, fd);
	}
}

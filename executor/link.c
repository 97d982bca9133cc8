#include "executor/link.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void link_receive(struct link *link)
{
	memmove(link->in, link->in + link->in_start, link->in_end - link->in_start);
	link->in_end -= link->in_start;
	link->in_start = 0;

	ssize_t len = read(STDIN_FILENO, link->in + link->in_end, sizeof(link->in) - link->in_end);
	if (len > 0)
		link->in_end += len;
	else if (len == 0 || errno != EINTR)
		exit(len ? EXIT_FAILURE : EXIT_SUCCESS);
}

bool link_peek(struct link *link, struct reader *frame)
{
	size_t have = link->in_end - link->in_start;
	uint32_t len;

	if (have < sizeof(len))
		return false;
	memcpy(&len, link->in + link->in_start, sizeof(len));
	if (!len || len > WIRE_MAX_FRAME_BYTES)
		link_fatal(link, "the host sent a frame of %u bytes", len);
	if (have - sizeof(len) < len)
		return false;
	*frame = reader_of(link->in + link->in_start + sizeof(len), len);
	return true;
}

void link_drop(struct link *link, const struct reader *frame)
{
	link->in_start = frame->end - link->in;
}

void link_take_text(struct reader *frame, char *text)
{
	uint64_t len = reader_varint(frame);
	const uint8_t *bytes = reader_bytes(frame, len);

	frame->failed |= len > WIRE_MAX_TEXT_BYTES;
	text[0] = '\0';
	if (!frame->failed)
		*(char *)mempcpy(text, bytes, len) = '\0';
}

void link_begin(struct link *link, enum wire_frame type)
{
	if (link->frame_start > sizeof(link->out) / 2)
		link_flush(link);
	link->out_len = link->frame_start + WIRE_FRAME_HEADER_BYTES;
	link_put(link, type);
}

void link_put_text(struct link *link, const char *text)
{
	size_t len = strnlen(text, WIRE_MAX_TEXT_BYTES);

	link_put(link, len);
	memcpy(link->out + link->out_len, text, len);
	link->out_len += len;
}

void link_end(struct link *link)
{
	uint32_t len = link->out_len - link->frame_start - WIRE_FRAME_HEADER_BYTES;

	memcpy(link->out + link->frame_start, &len, sizeof(len));
	link->frame_start = link->out_len;
	link->may_repeat = false;
	link->repeats = 0;
}

void link_repeat(struct link *link)
{
	uint16_t count = link->repeats + 1;

	if (count <= 1) {
		count = 1;
		link_begin(link, WIRE_REPEAT);
		link->out_len += sizeof(count);
		link_end(link);
	}
	memcpy(link->out + link->frame_start - sizeof(count), &count, sizeof(count));
	link->repeats = count;
}

void link_note(struct link *link, enum wire_note kind, uint64_t number, const char *name, const void *bytes, size_t len)
{
	len = MIN(len, WIRE_MAX_NOTE_BYTES);
	link_begin(link, WIRE_NOTE);
	link_put(link, kind);
	link_put(link, number);
	link_put_text(link, name);
	link_put(link, len);
	memcpy(link->out + link->out_len, bytes, len);
	link->out_len += len;
	link_end(link);
}

void link_flush(struct link *link)
{
	for (size_t sent = 0; sent < link->frame_start;) {
		ssize_t len = write(STDOUT_FILENO, link->out + sent, link->frame_start - sent);

		if (len < 0 && errno != EINTR)
			exit(EXIT_FAILURE);
		sent += MAX(len, 0);
	}
	link->frame_start = link->out_len = link->repeats = 0;
}

void link_heartbeat(struct link *link)
{
	link_begin(link, WIRE_HEARTBEAT);
	link_end(link);
	link_flush(link);
}

void link_fatal(struct link *link, const char *format, ...)
{
	char text[WIRE_MAX_TEXT_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	link_begin(link, WIRE_FATAL);
	link_put_text(link, text);
	link_end(link);
	link_flush(link);
	exit(EXIT_FAILURE);
}

#include "board-agents/deploy/fastboot_link.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <string.h>

#define TAG_BYTES 4
#define CHUNK_BYTES (256 * 1024)

/* The packet that ends a step. Its text and the last remark before it are printable. */
struct reply {
	char tag[TAG_BYTES + 1];
	struct buf text, remark;
};

static void reply_free(struct reply *reply)
{
	buf_free(&reply->text);
	buf_free(&reply->remark);
}

static bool has_tag(const struct reply *reply, const char *tag)
{
	return strcmp(reply->tag, tag) == 0;
}

static void set_text(struct buf *to, const char *text, size_t len)
{
	len = strnlen(text, len);
	while (len && strchr(" \r\n", text[len - 1]))
		len--;
	to->len = 0;
	text_add_printable(to, text, len, false);
}

static bool await_reply(struct fastboot_link *link, struct reply *reply, struct error *err)
{
	while (clock_ms() < link->deadline_ms) {
		char packet[FASTBOOT_MAX_REPLY] = "";
		size_t len = 0;

		if (!link->transport->receive(link, packet, &len, err))
			return false;
		if (!len)
			continue;
		memcpy(reply->tag, packet, TAG_BYTES);
		bool is_remark = has_tag(reply, "INFO") || has_tag(reply, "TEXT");

		if (!is_remark && !has_tag(reply, "OKAY") && !has_tag(reply, "FAIL") && !has_tag(reply, "DATA")) {
			set_text(&reply->text, packet, len);
			return error_set(err, ERROR_LAB, "\"%s\" is not a fastboot reply", buf_str(&reply->text));
		}
		set_text(is_remark ? &reply->remark : &reply->text, packet + TAG_BYTES, len - TAG_BYTES);
		if (!is_remark)
			return true;
		log_debug("board %s: fastboot: %s", link->board, buf_str(&reply->remark));
	}
	return error_set(err, ERROR_LAB, "no answer in time");
}

static bool ask(struct fastboot_link *link, const char *command, struct reply *reply, struct error *err)
{
	return link->transport->send(link, command, strlen(command), err) && await_reply(link, reply, err);
}

static bool expect(struct reply *reply, const char *tag, struct error *err)
{
	if (has_tag(reply, "FAIL"))
		return error_set(err, ERROR_LAB, "the device refused: \"%s\"", buf_str(&reply->text));
	return has_tag(reply, tag) ||
	       error_set(err, ERROR_LAB, "the device answered %s instead of %s", reply->tag, tag);
}

/* Bootloaders often give the reason in an INFO packet, and then FAIL without one. */
static bool blame(const char *command, struct reply *reply, struct error *err)
{
	if (reply->remark.len)
		return error_prefix(err, "%s, after \"%s\"", command, buf_str(&reply->remark));
	return error_prefix(err, "%s", command);
}

bool fastboot_command(struct fastboot_link *link, const char *command, struct error *err)
{
	SCOPED(reply_free) struct reply reply = { 0 };

	return (ask(link, command, &reply, err) && expect(&reply, "OKAY", err)) || blame(command, &reply, err);
}

bool fastboot_getvar(struct fastboot_link *link, const char *name, struct buf *value, struct error *err)
{
	SCOPED(freep) char *command = xasprintf("getvar:%s", name);
	SCOPED(reply_free) struct reply reply = { 0 };

	if (!ask(link, command, &reply, err))
		return blame(command, &reply, err);
	if (has_tag(&reply, "FAIL"))
		return true;
	buf_puts(value, buf_str(&reply.text));
	return expect(&reply, "OKAY", err) || blame(command, &reply, err);
}

/* Where the limit is absent or makes no sense, the device still has its say on the download itself. */
static bool fits(struct fastboot_link *link, size_t len, struct error *err)
{
	SCOPED(buf_free) struct buf value = { 0 };
	char *end = NULL;

	if (!fastboot_getvar(link, "max-download-size", &value, err))
		return false;
	const char *text = buf_str(&value);
	unsigned long long limit = strtoull(text, &end, strcasestr(text, "0x") ? 16 : 10);

	/* Eight digits without 0x may be hexadecimal too. */
	if (strlen(text) == 8)
		limit = strtoull(text, &end, 16);
	return *end || !limit || len <= limit ||
	       error_set(err, ERROR_LAB, "the image has %zu bytes, and the device's max-download-size is %llu", len,
			 limit);
}

static bool send_image(struct fastboot_link *link, const struct buf *image, struct reply *reply, struct error *err)
{
	char *end = NULL;

	if (strtoull(buf_str(&reply->text), &end, 16) != image->len || *end)
		return error_set(err, ERROR_LAB, "the device asks for another size: \"%s\"", buf_str(&reply->text));
	for (size_t sent = 0; sent < image->len; sent += CHUNK_BYTES)
		if (!link->transport->send(link, image->data + sent, MIN(image->len - sent, CHUNK_BYTES), err))
			return false;
	return await_reply(link, reply, err) && expect(reply, "OKAY", err);
}

bool fastboot_download(struct fastboot_link *link, const struct buf *image, struct error *err)
{
	SCOPED(freep) char *command = xasprintf("download:%08zx", image->len);
	SCOPED(reply_free) struct reply reply = { 0 };

	if (!fits(link, image->len, err))
		return false;
	return (ask(link, command, &reply, err) && expect(&reply, "DATA", err) &&
		send_image(link, image, &reply, err)) ||
	       blame(command, &reply, err);
}

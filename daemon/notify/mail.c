/* A message as mail, over SMTP. libcurl makes the MIME parts and encodes them. */
#include "daemon/notify/transfer.h"

#include "base/text.h"
#include "base/utf8.h"
#include "daemon/fields.h"
#include "daemon/notify/settings.h"
#include "daemon/notify/wording.h"
#include "power/secret.h"

#include <openssl/evp.h>
#include <time.h>

/* With its marks, the base64 of this many bytes fits the 76 columns of RFC 2047 after "Subject: ". */
#define WORD_BYTES 39
#define MAX_REPLY_BYTES 200

/* A reader would decode "=?" in a plain subject, and drop a blank at its end. */
static bool is_plain(const char *text)
{
	for (const char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
			return false;
	return !strstr(text, "=?") && !text_ends_with(text, " ");
}

static void add_encoded_words(struct buf *out, const char *text)
{
	for (const char *at = text; *at;) {
		unsigned char word[WORD_BYTES / 3 * 4 + 1];
		size_t len = utf8_fit(at, WORD_BYTES);

		EVP_EncodeBlock(word, (const unsigned char *)at, (int)len);
		buf_printf(out, "%s=?UTF-8?B?%s?=", at == text ? "" : "\r\n ", word);
		at += len;
	}
}

static struct curl_slist *make_headers(const struct transfer *transfer)
{
	const char *from = conf_text(transfer->endpoint, "mail.from");
	time_t date = field_integer(transfer->message, "date");
	SCOPED(buf_free) struct buf to = { 0 };
	SCOPED(buf_free) struct buf subject = { 0 };
	SCOPED(buf_free) struct buf encoded = { 0 };
	struct curl_slist *headers = NULL;
	char when[64];
	struct tm utc;

	for (const char *const *address = conf_words(transfer->endpoint, "mail.to"); *address; address++)
		buf_printf(&to, "%s%s", to.len ? ",\r\n " : "", *address);
	buf_puts(&subject, "[labfuzz] ");
	wording_add_subject(&subject, transfer->message);
	add_encoded_words(&encoded, buf_str(&subject));
	strftime(when, sizeof(when), "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&date, &utc));

	transfer_add_header(&headers, "Date: %s", when);
	transfer_add_header(&headers, "From: labfuzz <%s>", from);
	transfer_add_header(&headers, "To: %s", buf_str(&to));
	transfer_add_header(&headers, "Subject: %s", buf_str(is_plain(buf_str(&subject)) ? &subject : &encoded));
	transfer_add_header(&headers, "Message-ID: <%s%s>", field_text(transfer->message, "id"), strchr(from, '@'));
	transfer_add_header(&headers, "Auto-Submitted: auto-generated");
	transfer_add_header(&headers, "X-Labfuzz-Event: %s", field_text(transfer->message, "event"));
	return headers;
}

/* name is NULL for the body. Only CRLF is a line's end to the encoder. */
static void add_part(curl_mime *mime, const char *name, const char *text)
{
	SCOPED(buf_free) struct buf lines = { 0 };

	if (!text[0])
		return;
	for (const char *at = text; *at; at++) {
		if (*at == '\n')
			buf_putc(&lines, '\r');
		buf_putc(&lines, *at);
	}
	curl_mimepart *part = curl_mime_addpart(mime);

	curl_mime_data(part, lines.data, lines.len);
	curl_mime_type(part, "text/plain; charset=UTF-8");
	curl_mime_encoder(part, "quoted-printable");
	curl_mime_filename(part, name);
}

static curl_mime *make_parts(CURL *curl, const json_t *message)
{
	const json_t *reproducer =
		json_object_get(json_object_get(json_object_get(message, "bug"), "repro"), "reproducer");
	SCOPED(buf_free) struct buf body = { 0 };
	curl_mime *mime = curl_mime_init(curl);

	wording_add_body(&body, message);
	add_part(mime, NULL, buf_str(&body));
	add_part(mime, "repro.c", field_text(reproducer, "c"));
	add_part(mime, "repro.syz", field_text(reproducer, "program"));
	return mime;
}

static void mime_freep(curl_mime **mime)
{
	curl_mime_free(*mime);
}

/* Keeps the first reply that refuses something. */
static size_t note_refusal(char *line, size_t size, size_t count, void *arg)
{
	struct buf *refusal = arg;
	size_t len = MIN(count, MAX_REPLY_BYTES);

	while (len && (line[len - 1] == '\r' || line[len - 1] == '\n'))
		len--;
	if (len && !refusal->len && (line[0] == '4' || line[0] == '5'))
		text_add_printable(refusal, line, len, false);
	return count;
}

static void set_server(CURL *curl, const struct conf_section *endpoint, const char *password)
{
	static const long ports[] = { [NOTIFY_STARTTLS] = 587, [NOTIFY_SMTPS] = 465, [NOTIFY_PLAIN] = 25 };
	enum notify_tls tls = conf_number(endpoint, "mail.tls");
	const char *server = conf_text(endpoint, "mail.server");
	SCOPED(freep) char *url = xasprintf("%s://%s", tls == NOTIFY_SMTPS ? "smtps" : "smtp", server);

	curl_easy_setopt(curl, CURLOPT_URL, url);
	if (!strchr(server, ':') || text_ends_with(server, "]"))
		curl_easy_setopt(curl, CURLOPT_PORT, ports[tls]);
	curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(tls == NOTIFY_PLAIN ? CURLUSESSL_NONE : CURLUSESSL_ALL));
	curl_easy_setopt(curl, CURLOPT_USERNAME, conf_text(endpoint, "mail.user"));
	curl_easy_setopt(curl, CURLOPT_PASSWORD, password);
	curl_easy_setopt(curl, CURLOPT_MAIL_FROM, conf_text(endpoint, "mail.from"));
}

static bool submit(struct transfer *transfer, const char *password, struct error *err)
{
	SCOPED(buf_free) struct buf refusal = { 0 };
	SCOPED(transfer_list_freep) struct curl_slist *headers = make_headers(transfer);
	SCOPED(transfer_list_freep) struct curl_slist *recipients = NULL;
	SCOPED(mime_freep) curl_mime *mime = NULL;
	SCOPED(transfer_handle_freep) CURL *curl = transfer_new_handle();
	curl_off_t sent = 0;
	CURLcode code;

	for (const char *const *address = conf_words(transfer->endpoint, "mail.to"); *address; address++)
		recipients = curl_slist_append(recipients, *address);
	mime = make_parts(curl, transfer->message);
	set_server(curl, transfer->endpoint, password);
	curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_MIMEPOST, mime);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, note_refusal);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, &refusal);
	if (transfer_perform(transfer, curl, &code, err))
		return true;
	/* The server's own words might repeat the password. */
	if (code == CURLE_LOGIN_DENIED)
		return error_set(err, ERROR_LAB, "the login was refused; check mail.user and mail.password-file");
	if (code == CURLE_USE_SSL_FAILED)
		return error_set(err, ERROR_LAB, "the server does not do STARTTLS; check mail.tls and the port");
	curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
	transfer->message_refused = refusal.len && (sent || text_starts_with(buf_str(&refusal), "552"));
	return refusal.len && error_set(err, ERROR_LAB, "the server answered: %s", buf_str(&refusal));
}

bool mail_send(struct transfer *transfer, struct error *err)
{
	SCOPED(freep) char *password = NULL;

	if (!secret_read_key(transfer->endpoint, "mail.password-file", &password, err))
		return false;
	return submit(transfer, password, err) || error_prefix(err, "%s", conf_text(transfer->endpoint, "mail.server"));
}

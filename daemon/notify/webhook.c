/* A message as a JSON POST. */
#include "daemon/notify/transfer.h"

#include "daemon/fields.h"
#include "daemon/notify/settings.h"
#include "daemon/notify/wording.h"
#include "power/secret.h"
#include "power/url.h"

#include <openssl/hmac.h>

static char *make_body(const json_t *message)
{
	json_auto_t *body = json_deep_copy(message);
	SCOPED(buf_free) struct buf text = { 0 };

	wording_add_chat(&text, message);
	json_object_set_new(body, "text", json_string(buf_str(&text)));
	return json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(10));
}

static bool add_credentials(struct curl_slist **headers, const struct conf_section *endpoint, const char *body,
			    struct error *err)
{
	SCOPED(freep) char *token = NULL;
	SCOPED(freep) char *secret = NULL;
	SCOPED(buf_free) struct buf hex = { 0 };
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned len = 0;

	if (!secret_read_key(endpoint, "webhook.token-file", &token, err) ||
	    !secret_read_key(endpoint, "webhook.secret-file", &secret, err))
		return false;
	if (token)
		transfer_add_header(headers, "Authorization: Bearer %s", token);
	if (!secret)
		return true;
	if (!HMAC(EVP_sha256(), secret, (int)strlen(secret), (const unsigned char *)body, strlen(body), digest, &len))
		return error_set(err, ERROR_LAB, "OpenSSL cannot make an HMAC with SHA-256");
	for (unsigned i = 0; i < len; i++)
		buf_printf(&hex, "%02x", digest[i]);
	transfer_add_header(headers, "X-Labfuzz-Signature: sha256=%s", buf_str(&hex));
	return true;
}

static bool judge(struct transfer *transfer, long status, struct error *err)
{
	bool denied = status == 401 || status == 403, moved = status / 100 == 3;

	if (status / 100 == 2)
		return true;
	/* A 500 may well be a receiver that chokes on this one body. */
	transfer->message_refused = status == 400 || status == 409 || status == 413 || status == 422 || status == 500;
	return error_set(err, ERROR_LAB, "HTTP status %ld%s", status,
			 denied	 ? "; check the URL, webhook.token-file and webhook.secret-file"
			 : moved ? "; redirects are not followed, so give the final URL"
				 : "");
}

static bool post(struct transfer *transfer, const char *url, struct error *err)
{
	SCOPED(freep) char *body = make_body(transfer->message);
	SCOPED(transfer_list_freep) struct curl_slist *headers = NULL;
	SCOPED(transfer_handle_freep) CURL *curl = transfer_new_handle();
	const char *proxy = conf_text(transfer->endpoint, "webhook.proxy");
	CURLcode code;
	long status = 0;

	transfer_add_header(&headers, "Content-Type: application/json");
	transfer_add_header(&headers, "Expect:");
	transfer_add_header(&headers, "X-Labfuzz-Event: %s", field_text(transfer->message, "event"));
	transfer_add_header(&headers, "X-Labfuzz-Id: %s", field_text(transfer->message, "id"));
	if (!add_credentials(&headers, transfer->endpoint, body, err))
		return false;
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROXY, proxy ? proxy : "");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "labfuzz");
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	if (!transfer_perform(transfer, curl, &code, err))
		return false;
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	return judge(transfer, status, err);
}

bool webhook_send(struct transfer *transfer, struct error *err)
{
	SCOPED(freep) char *from_file = NULL;

	if (!secret_read_key(transfer->endpoint, "webhook.url-file", &from_file, err))
		return false;
	if (from_file && !notify_check_url(from_file, err))
		return error_prefix(err, "webhook.url-file");

	const char *url = from_file ? from_file : conf_text(transfer->endpoint, "webhook.url");
	SCOPED(freep) char *origin = url_origin(url);

	return post(transfer, url, err) || error_prefix(err, "%s", origin ? origin : "the URL");
}

/* What mail and webhooks share of libcurl. */
#include "daemon/notify/transfer.h"

#include "base/clock.h"
#include "power/secret.h"

struct watch {
	const struct interrupt *interrupt;
	uint64_t deadline_ms;
	struct error cause;
};

static size_t drop(char *data, size_t size, size_t count, void *arg)
{
	return count;
}

CURL *transfer_new_handle(void)
{
	CURL *curl = curl_easy_init();

	if (!curl)
		abort();
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, drop);
	/* Otherwise curl_easy_cleanup() waits for the answer to QUIT, and nothing can end that wait. */
	curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Otherwise a stop waits for a name lookup to end. */
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	return curl;
}

void transfer_add_header(struct curl_slist **headers, const char *format, ...)
{
	SCOPED(buf_free) struct buf line = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&line, format, args);
	va_end(args);
	*headers = curl_slist_append(*headers, buf_str(&line));
}

/* libcurl blocks while it waits for the last replies of an SMTP server, and then only this is heard. */
static int keep_watch(void *arg, curl_off_t down_total, curl_off_t down, curl_off_t up_total, curl_off_t up)
{
	struct watch *watch = arg;

	return clock_ms() >= watch->deadline_ms || !interrupt_check(watch->interrupt, &watch->cause);
}

static bool set_trust(const struct conf_section *endpoint, CURL *curl, struct error *err)
{
	SCOPED(buf_free) struct buf pem = { 0 };

	if (!secret_read_authorities(endpoint, "ca-file", &pem, err))
		return false;
	if (pem.len) {
		struct curl_blob blob = { pem.data, pem.len, CURL_BLOB_COPY };

		curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
		curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	return true;
}

bool transfer_perform(const struct transfer *transfer, CURL *curl, CURLcode *code, struct error *err)
{
	uint64_t timeout_ms = conf_number(transfer->endpoint, "timeout");
	struct watch watch = { .interrupt = &transfer->interrupt, .deadline_ms = clock_ms() + timeout_ms };
	char detail[CURL_ERROR_SIZE] = "";

	*code = CURLE_SSL_CACERT_BADFILE;
	if (!set_trust(transfer->endpoint, curl, err))
		return false;
	error_format(&watch.cause, ERROR_LAB, "no full reply within the timeout of %g s", (double)timeout_ms / 1000);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, keep_watch);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &watch);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
	*code = curl_easy_perform(curl);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);

	switch (*code) {
	case CURLE_OK:
		return true;
	case CURLE_ABORTED_BY_CALLBACK:
	case CURLE_OPERATION_TIMEDOUT:
		*err = watch.cause;
		return false;
	case CURLE_PEER_FAILED_VERIFICATION:
		return error_set(err, ERROR_LAB, "%s; check ca-file and the host's name", detail);
	default:
		return error_set(err, ERROR_LAB, "%s", detail[0] ? detail : curl_easy_strerror(*code));
	}
}

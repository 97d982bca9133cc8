/* The routes for bisections and tests of patches. */
#include "web/api_call.h"

#include "daemon/inquiry/inquiries.h"
#include "daemon/lab_bugs.h"

#include <openssl/evp.h>
#include <string.h>

/* Patches travel in base64. */
#define MAX_TEST_BYTES (48 << 20)

static bool read_place(const json_t *body, struct inquiry_request *request, struct error *err)
{
	return api_body_name(body, "kernel", &request->kernel, err) &&
	       api_body_name(body, "component", &request->component, err) &&
	       api_body_name(body, "board", &request->board, err);
}

static bool read_bisection(const json_t *body, struct inquiry_request *request, struct error *err)
{
	bool fix;

	if (!api_body_switch(body, "fix", &fix, err))
		return false;
	request->kind = fix ? INQUIRY_FIX : INQUIRY_CAUSE;
	return api_body_name(body, "good", &request->good, err) && api_body_name(body, "bad", &request->bad, err) &&
	       api_body_switch(body, "fresh", &request->fresh, err);
}

static bool decode(const char *base64, struct buf *out)
{
	EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
	int len = (int)strlen(base64), body = 0, end = 0;
	uint8_t *room = (uint8_t *)buf_reserve(out, EVP_DECODE_LENGTH(len));

	if (!decoder)
		abort();
	EVP_DecodeInit(decoder);

	/* OpenSSL takes a dash for the end, as in PEM. */
	bool decoded = !strchr(base64, '-') &&
		       EVP_DecodeUpdate(decoder, room, &body, (const uint8_t *)base64, len) >= 0 &&
		       EVP_DecodeFinal(decoder, room + body, &end) == 1;

	EVP_ENCODE_CTX_free(decoder);
	out->len += body + end;
	return decoded;
}

static bool read_patch(const json_t *json, struct saved_patch *patch, struct error *err)
{
	const char *text = json_string_value(json_object_get(json, "text"));
	const char *base64 = json_string_value(json_object_get(json, "base64"));

	if (!api_body_name(json, "name", &patch->name, err))
		return false;
	if (!patch->name || !text == !base64 || json_object_size(json) != 2)
		return error_set(err, ERROR_INPUT, "each of 'patches' must have 'name', and 'text' or 'base64'");
	if (text)
		buf_puts(&patch->text, text);
	return text || decode(base64, &patch->text) ||
	       error_set(err, ERROR_INPUT, "%s: 'base64' is not base64", patch->name);
}

static bool read_test(const json_t *body, struct inquiry_request *request, struct error *err)
{
	const json_t *patches = json_object_get(body, "patches");

	request->kind = INQUIRY_TEST;
	if (patches && !json_is_array(patches))
		return error_set(err, ERROR_INPUT, "'patches' must be an array");
	request->npatches = json_array_size(patches);
	request->patches = xcalloc(request->npatches + 1, sizeof(*request->patches));
	for (size_t i = 0; i < request->npatches; i++)
		if (!read_patch(json_array_get(patches, i), &request->patches[i], err))
			return false;
	return api_body_name(body, "branch", &request->branch, err) &&
	       api_body_name(body, "repository", &request->repository, err);
}

static void inquire(const struct api_call *call, struct api_reply *reply, const char *const *keys,
		    bool (*read)(const json_t *body, struct inquiry_request *request, struct error *err))
{
	struct inquiry_request request = { .bug = call->id };
	struct error err;
	json_auto_t *bug = lab_bug_without_logs(call->lab, call->id, &err);
	json_auto_t *body = bug ? api_read_optional_body(call, keys, &err) : NULL;
	json_t *inquiry = body && read_place(body, &request, &err) && read(body, &request, &err)
				  ? lab_inquire(call->lab, &request, &err)
				  : NULL;

	if (inquiry || !bug)
		api_send(call, reply, 202, inquiry, &err);
	else
		api_fail(reply, err.kind == ERROR_INPUT ? 400 : 503, "%s", err.text);
	for (size_t i = 0; i < request.npatches; i++)
		buf_free(&request.patches[i].text);
	free(request.patches);
}

static void bisect(const struct api_call *call, struct api_reply *reply)
{
	inquire(call, reply,
		(const char *const[]){ "good", "bad", "fix", "fresh", "kernel", "component", "board", NULL },
		read_bisection);
}

static void test(const struct api_call *call, struct api_reply *reply)
{
	inquire(call, reply,
		(const char *const[]){ "patches", "branch", "repository", "kernel", "component", "board", NULL },
		read_test);
}

static void get_inquiry(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 200, lab_inquiry(call->lab, call->id, &err), &err);
}

static void stop_inquiry(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send(call, reply, 202, lab_inquiry_stop(call->lab, call->id, &err), &err);
}

const struct api_route api_inquiry_routes[] = {
	{ "POST", "/api/v1/bugs/{id}/bisect", .handle = bisect },
	{ "POST", "/api/v1/bugs/{id}/test", test, .max_body_bytes = MAX_TEST_BYTES },
	{ "GET", "/api/v1/inquiries/{id}", .handle = get_inquiry },
	{ "POST", "/api/v1/inquiries/{id}/stop", .handle = stop_inquiry },
	{ 0 },
};

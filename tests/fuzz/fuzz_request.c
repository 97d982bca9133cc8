/* The query of an API request, then its body, and a console's bytes in it. No route is called. */
#include "tests/fuzz/fuzz.h"
#include "web/api_call.h"
#include "web/hex.h"

static void check_query(struct api_call *call)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct error err;

	if (!explained(api_read_query(call, &arena, &err), &err))
		return;
	struct page page = api_page(call);
	const char *search = api_text(call, "search");

	require(page.limit >= 1 && page.limit <= API_MAX_PAGE && page.offset <= INT64_MAX);
	require(!search || (search[0] && strlen(search) <= API_MAX_VALUE_BYTES));
}

static void check_body(const struct api_call *call)
{
	SCOPED(buf_free) struct buf bytes = { 0 };
	json_auto_t *body = NULL;
	struct error err;

	if (!explained(body = api_read_optional_body(call, (const char *const[]){ "url", "hex", NULL }, &err), &err))
		return;
	require(fuzz_is_printable(json_string_value(json_object_get(call->details, "url")), false));
	if (!hex_decode(json_object_get(body, "hex"), &bytes))
		return;
	json_auto_t *hex = hex_encode(bytes.data, bytes.len);

	require(strcasecmp(json_string_value(hex), json_string_value(json_object_get(body, "hex"))) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct api_route route = { .path = "/fuzzed", QUERY(PAGING, TEXT("search"), SWITCH("all")) };
	struct reader in = reader_of(data, size);
	SCOPED(buf_free) struct buf query = fuzz_next_part(&in);
	SCOPED(buf_free) struct buf body = fuzz_next_part(&in);
	const struct api_request request = { .query = query.data, .body = body.data, .body_len = body.len };
	json_auto_t *details = json_object();
	struct api_call call = { .request = &request, .route = &route, .details = details };

	check_query(&call);
	check_body(&call);
	return 0;
}

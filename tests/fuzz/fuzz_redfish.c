/* A BMC's Redfish replies, one in each part of the input. One that starts with "!" has an error's status. */
#include "power/request.h"
#include "power/url.h"
#include "tests/fuzz/fuzz.h"

#define ORIGIN "https://bmc.invalid:443"

extern const struct power_ops power_redfish_ops;

static struct reader input;

bool request_send(const struct power_setup *setup, const struct request *request, struct buf *reply, struct error *err)
{
	SCOPED(buf_free) struct buf part = fuzz_next_part(&input);
	SCOPED(freep) char *origin = url_origin(request->url);
	bool failed = part.data[0] == '!';

	/* Each request carries the password, so no reply may lead one elsewhere. */
	require(origin && strcasecmp(origin, ORIGIN) == 0);
	buf_add(reply, part.data + failed, part.len - failed);
	return !failed || error_set(err, ERROR_LAB, "status 400");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct power_ops *ops = &power_redfish_ops;
	static struct power_setup setup = { .stop_fd = -1 };
	enum power_state state;
	struct error err;

	if (!setup.conf)
		setup.conf = fuzz_section(ops->keys, (const char *const[]){ "power.url", ORIGIN, NULL });
	input = reader_of(data, size);
	void *driver = ops->open(&setup, &err);

	require_ok(driver, &err);
	if (!explained(ops->get(driver, &state, &err) && ops->set(driver, state != POWER_ON, &err) &&
			       ops->reset(driver, &err),
		       &err))
		require(fuzz_is_printable(err.text, false));
	ops->close(driver);
	return 0;
}

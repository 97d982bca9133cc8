#include "daemon/discover.h"

#include "base/text.h"
#include "daemon/json.h"

static void ask(json_t *drivers, const char *kind, const char *name, bool (*discover)(struct buf *, struct error *))
{
	SCOPED(buf_free) struct buf found = { 0 };
	SCOPED(buf_free) struct buf lines = { 0 };
	struct error err;

	if (!discover)
		return;
	bool looked = discover(&found, &err);

	text_add_printable(&lines, found.data, found.len, true);
	json_array_append_new(drivers, json_pack("{s:s, s:s, s:s, s:o}", "kind", kind, "driver", name, "lines",
						 buf_str(&lines), "error", json_text(looked ? NULL : err.text)));
}

json_t *discover_with(const struct console_ops *const *consoles, const struct power_ops *const *switches)
{
	json_t *drivers = json_array();

	for (; *consoles; consoles++)
		ask(drivers, "console", (*consoles)->name, (*consoles)->discover);
	for (; *switches; switches++)
		ask(drivers, "power", (*switches)->name, (*switches)->discover);
	return json_pack("{s:o}", "drivers", drivers);
}

json_t *discover_hardware(void)
{
	return discover_with(console_drivers, power_drivers);
}

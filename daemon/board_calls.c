#include "daemon/board_calls.h"

#include "base/log.h"
#include "daemon/json.h"

void board_calls_note(struct store *store, const char *board, const char *kernel, const struct sys *sys,
		      const char *const *why_off)
{
	json_auto_t *calls = json_array();
	size_t on = 0;

	for (size_t i = 0; i < sys->ncalls; i++) {
		json_t *call = json_pack("{s:s}", "name", sys->calls[i].name);

		json_set_text(call, "why_off", why_off[i]);
		json_array_append_new(calls, call);
		on += !why_off[i];
	}
	for (size_t i = 0; i < sys->nomissions; i++) {
		SCOPED(freep) char *why = xasprintf("%s lacks %s", arch_names[sys->arch], sys->omissions[i].lacks);

		json_array_append_new(
			calls, json_pack("{s:s, s:o}", "name", sys->omissions[i].call, "why_off", json_text(why)));
	}
	store_put_calls(store, board, kernel, calls);
	if (on)
		log_info("board %s: can run %zu of %zu calls; 'labfuzz board calls %s' says why", board, on,
			 json_array_size(calls), board);
	else
		log_error("board %s: no call is left to fuzz; 'labfuzz board calls %s' says why", board, board);
}

#include "daemon/blame.h"

#include "base/log.h"

#include <inttypes.h>
#include <xxhash.h>

static char *model_of(const struct board_config *board)
{
	const char *template = conf_text(board->section, "template");

	return template && template[0] ? xasprintf("template %s", template) : xasprintf("board %s", board->name);
}

/* A command line, root or device tree can keep a good build from booting, and no board is to blame for that. */
static char *image_of(const struct kernel_build *build)
{
	const struct image *image = &build->image;
	SCOPED(buf_free) struct buf rest = { 0 };
	const char *const parts[] = { image->cmdline, image->root, image->dtbs, image->module_tree, image->firmware };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		buf_printf(&rest, "%s\n", parts[i] ? parts[i] : "");
	return xasprintf("%s-%016" PRIx64, build->identity, (uint64_t)XXH3_64bits(rest.data, rest.len));
}

void blame_note_boot(struct store *store, const struct board_config *board, const struct kernel_build *build)
{
	SCOPED(freep) char *model = model_of(board);
	SCOPED(freep) char *image = build ? image_of(build) : xstrdup("");

	store_put_boot(store, &(struct boot_row){ board->name, model, image });
}

enum blame blame_for_failed_boot(struct store *store, const struct board_config *board,
				 const struct kernel_build *build)
{
	SCOPED(freep) char *model = model_of(board);
	SCOPED(freep) char *image = image_of(build);
	struct boot_history history;
	struct error err;

	if (!store_flush(store, &err) ||
	    !store_get_boot_history(store, &(struct boot_row){ board->name, model, image }, &history, &err)) {
		log_error("board %s: %s", board->name, err.text);
		return BLAME_BOARD;
	}
	if (history.model_booted_image || history.board_is_broken)
		return BLAME_BOARD;
	return history.board_booted_any ? BLAME_KERNEL : BLAME_KERNEL_OR_NEW_BOARD;
}

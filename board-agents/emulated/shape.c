#include "board-agents/emulated/shape.h"

#include "base/file.h"
#include "board-agents/emulated/qemu.h"
#include "board-agents/harness/kit.h"
#include "board-agents/ramroot.h"
#include "board-agents/ramroot_pack.h"

#include <string.h>
#include <xxhash.h>

static void add(uint64_t *hash, const void *data, size_t len)
{
	*hash = XXH3_64bits_withSeed(data, len, *hash + len);
}

static void add_text(uint64_t *hash, const char *text)
{
	add(hash, text ? text : "", text ? strlen(text) : 0);
}

/* The root is taken without the host key, in which alone two boards' copies of it differ. */
static bool hash_image(const struct dut *dut, uint64_t *hash, struct error *err)
{
	const struct embedded *executor = dut_find_executor(dut, err);
	SCOPED(buf_free) struct buf files = { 0 };

	if (!dut->image->root)
		return error_set(err, ERROR_INPUT, "it does not boot from a RAM root");
	if (!executor || !ramroot_build(dut->image, dut->login_key, NULL, &files, err) ||
	    !file_read(dut->image->kernel, PACK_MAX_BYTES, &files, err))
		return false;
	add(hash, files.data, files.len);
	add(hash, executor->data, executor->len);
	return true;
}

static bool is_of_the_machine(const char *key)
{
	static const char *const others[] = { "tags", "template", "sandbox", "resets", "record-size", "qemu.snapshot" };

	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		if (strcmp(key, others[i]) == 0)
			return false;
	return true;
}

static bool add_setup(const struct dut *dut, uint64_t *hash, struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };

	if (!file_read(dut->settings.setup, PACK_MAX_BYTES, &script, err))
		return false;
	add(hash, buf_str(&script), script.len);
	if (memmem(script.data, script.len, "LABFUZZ_BOARD", strlen("LABFUZZ_BOARD")))
		add_text(hash, conf_name(dut->board));
	add_text(hash, dut->image->name);
	return true;
}

bool shape_of_board(const struct dut *dut, const struct settings *settings, uint64_t *image_hash, uint64_t *shape,
		    struct error *err)
{
	const struct conf_key *key;

	if (!*image_hash && !hash_image(dut, image_hash, err))
		return false;
	*shape = *image_hash;
	add_text(shape, dut->cmdline);
	add_text(shape, wire_sandbox_name(settings->sandbox));
	add_text(shape, feedback_name(dut->image->feedback));
	add(shape, &(uint64_t){ shape_of_globs(settings->traced) }, sizeof(uint64_t));
	add_text(shape, qemu_counts_instructions(dut->board) ? "counted" : NULL);
	if (settings->harness)
		add(shape, (uint64_t[]){ settings->harness->hash, settings->harness->timeout_ms }, sizeof(uint64_t[2]));
	for (size_t cursor = 0; (key = conf_next_key(dut->board, &cursor));)
		if (is_of_the_machine(key->name))
			add_text(shape, conf_text(dut->board, key->name));
	return !settings->setup || add_setup(dut, shape, err);
}

uint64_t shape_of_globs(const char *const *globs)
{
	uint64_t hash = 0;

	while (globs && *globs)
		add_text(&hash, *globs++);
	return hash;
}

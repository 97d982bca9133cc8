/* A harness's pack. Each part of the input is a name, a newline and the file's bytes; it is also tried as an archive.
 */
#include "board-agents/harness/kit.h"
#include "board-agents/ramroot_pack.h"
#include "tests/fuzz/fuzz.h"

static bool make_archive(struct reader in, struct buf *archive)
{
	struct error err;
	SCOPED(pack_freep) struct pack *pack = pack_new(PACK_TAR, archive, &err);

	require_ok(pack, &err);
	while (reader_left(&in)) {
		SCOPED(buf_free) struct buf part = fuzz_next_part(&in);
		size_t name_len = strcspn(part.data, "\n");
		SCOPED(freep) char *path = xasprintf("/%.*s", (int)name_len, part.data);

		buf_consume(&part, name_len + 1);
		if (!pack_add(pack, path, 0644, &part, &err))
			return false;
	}
	return pack_finish(pack, &err);
}

static void check_archive(const void *data, size_t len)
{
	SCOPED(kit_free) struct kit kit = { 0 }, again = { 0 };
	SCOPED(buf_free) struct buf written = { 0 };
	struct error err;

	if (!explained(kit_read(&kit, fuzz_file(data, len), &err), &err))
		return;
	for (size_t i = 0; i < kit.nfiles; i++)
		require(kit.files[i].path[0] != '/' && !strstr(kit.files[i].path, "/../"));
	require_ok(kit_write(&kit, false, &written, &err), &err);
	require_ok(kit_read(&again, fuzz_file(written.data, written.len), &err), &err);
	require(kit.hash == again.hash);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf archive = { 0 };

	check_archive(data, size);
	if (make_archive(reader_of(data, size), &archive))
		check_archive(archive.data, archive.len);
	return 0;
}

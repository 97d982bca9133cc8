/*
 * Exchanges programs with syzkaller's tools: make bench-interop ARGS="FOLDER [COUNT]"
 *
 * FOLDER is a syzkaller tree with bin/syz-db and bin/syz-mutate built for linux/amd64. Both sides use its sys/linux.
 * No program is run. Exits 1 if either side refuses a program.
 */
#include "base/file.h"
#include "base/map.h"
#include "base/process.h"
#include "daemon/fuzz/corpus_db.h"
#include "prog/mutate.h"
#include "prog/tree.h"
#include "tests/support/test.h"

#include <jansson.h>
#include <stdio.h>
#include <xxhash.h>

#define USUAL_COUNT 10000
#define CALLS 10
/* A tool takes seconds to start, so each run of it handles this many programs. */
#define BATCH 1000
#define TOOL_TIMEOUT_MS 600000
#define MAX_DB_BYTES (1U << 30)
#define MAX_SHOWN 10

struct peer {
	const char *dir;
	const struct sys *sys;
	size_t count;
};

struct tally {
	const struct sys *sys;
	size_t read, refused;
	size_t lengths, other_lengths; /* the second where labfuzz works out another value */
	const struct map *wanted;      /* by the hash of the wire form */
	size_t found;
};

/* Gives false, and prints why, if it fails. */
#define run_tool(peer, out, name, ...) run_argv(peer, out, name, (const char *[]){ NULL, __VA_ARGS__, NULL })

static bool run_argv(const struct peer *peer, struct buf *out, const char *name, const char **argv)
{
	SCOPED(freep) char *path = xasprintf("%s/bin/%s", peer->dir, name);
	SCOPED(buf_free) struct buf errors = { 0 };
	struct error err;

	argv[0] = path;
	if (process_run(argv, TOOL_TIMEOUT_MS, out, &errors, &err))
		return true;
	printf("%s\n%.3000s\n", err.text, buf_str(&errors));
	return false;
}

static uint64_t wire_hash(const struct prog *prog)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	size_t len = prog_encode(prog, &wire);

	return XXH3_64bits(wire.data, len);
}

static bool read_program(void *ctx, size_t offset, const char *text, size_t len, struct error *err)
{
	struct tally *tally = ctx;
	struct error cause;
	SCOPED(prog_freep) struct prog *prog = prog_parse(tally->sys, text, len, &cause);
	struct walk walk;

	tally->read += len > 0;
	if (!prog || !prog_validate(prog, &cause)) {
		if (tally->refused++ < MAX_SHOWN)
			printf("the program at byte %zu is refused: %s\n", offset, cause.text);
		return true;
	}
	tally->found += tally->wanted && map_find(tally->wanted, wire_hash(prog));
	for (size_t i = 0; i < prog->ncalls; i++) {
		for (struct arg *arg = walk_first(&walk, prog->calls[i]); arg; arg = walk_next(&walk)) {
			tally->lengths += arg->type->kind == TYPE_LEN;
			tally->other_lengths += arg->pinned;
		}
	}
	return true;
}

/* Has syz-db parse the folder's programs and print each in its own way, and reads the database that it makes. */
static bool pack_and_read(const struct peer *peer, const char *folder, struct tally *tally)
{
	SCOPED(freep) char *path = xasprintf("%s.db", folder);
	SCOPED(buf_free) struct buf db = { 0 };
	struct error err;

	if (!run_tool(peer, NULL, "syz-db", "-os", "linux", "-arch", "amd64", "pack", folder, path))
		return false;
	assert_ok(file_read(path, MAX_DB_BYTES, &db, &err), &err);
	assert_ok(corpus_db_read(db.data, db.len, read_program, tally, &err), &err);
	return true;
}

/* syz-db passes on unread a file that is named by its own hash, so these get other names. */
static void write_numbered(const char *folder, size_t number, const char *text, size_t len)
{
	SCOPED(freep) char *path = xasprintf("%s/p%zu", folder, number);
	FILE *file = fopen(path, "w");

	if (!file || fwrite(text, 1, len, file) != len || fclose(file) != 0)
		test_fail("cannot write %s", path);
}

/* Every second one has been through each kind of mutation. */
static struct prog *make_program(const struct call_table *table, struct rng *rng, size_t number)
{
	SCOPED(prog_freep) struct prog *donor = prog_generate(table, rng, CALLS);
	const struct prog_source source = { .table = table, .rng = rng, .donor = donor };
	struct prog *prog = prog_generate(table, rng, CALLS);

	for (enum mutation_kind kind = 0; number % 2 && kind < MUTATION_KINDS; kind++)
		prog_mutate_as(prog, &source, kind);
	return prog;
}

/* The tool reads a batch as one long program. */
static bool parses_strictly(const struct peer *peer, struct buf *batch)
{
	const char *path = test_write("batch", buf_str(batch));

	batch->len = 0;
	return run_tool(peer, NULL, "syz-mutate", "-strict", "-enable", "getpid", "-hint-call", "0", path);
}

static bool count_record(void *count, size_t offset, const char *text, size_t len, struct error *err)
{
	++*(size_t *)count;
	return true;
}

/* A lab of its own, with the peer's descriptions. The path lasts until the program ends. */
static const char *make_lab(const struct peer *peer, const char *name)
{
	SCOPED(freep) char *dir = realpath(peer->dir, NULL), *file = xasprintf("%s/lab.conf", name);
	SCOPED(freep) char *text = xasprintf("[lab]\nstate = state\ndescriptions = %s/sys/linux\n", dir);

	return test_write(file, text);
}

/* How many programs `corpus import` takes. */
static size_t import(const char *lab, const char *source)
{
	struct outcome run = run_labfuzz(NULL, "corpus", "import", "-c", lab, "--arch", "x86_64", "--json", source);
	json_auto_t *reply = json_loads(run.out, 0, NULL);
	json_t *arch = json_array_get(json_object_get(reply, "arches"), 0);

	if (run.status)
		printf("corpus import: %s", run.err);
	return json_integer_value(json_object_get(arch, "added"));
}

/* The folder's programs go into a lab and out as a corpus.db, whose records syz-db copies into one of its own. */
static size_t export_and_merge(const struct peer *peer, const char *folder)
{
	const char *lab = make_lab(peer, "sender"), *exported = test_path("exported.db"),
		   *merged = test_path("merged.db");
	SCOPED(buf_free) struct buf copy = { 0 };
	struct error err;
	size_t count = 0;

	import(lab, folder);

	struct outcome run = run_labfuzz(NULL, "corpus", "export", "-c", lab, exported);

	if (run.status)
		printf("corpus export: %s", run.err);
	if (run.status || !run_tool(peer, NULL, "syz-db", "-os", "linux", "-arch", "amd64", "merge", merged, exported))
		return 0;
	assert_ok(file_read(merged, MAX_DB_BYTES, &copy, &err), &err);
	assert_ok(corpus_db_read(copy.data, copy.len, count_record, &count, &err), &err);
	return count;
}

static bool send_programs(const struct peer *peer, const struct call_table *table)
{
	SCOPED(buf_free) struct buf batch = { 0 }, text = { 0 };
	SCOPED(map_free) struct map sent = { 0 };
	struct tally tally = { .sys = peer->sys, .wanted = &sent };
	const char *folder = test_path("ours");
	struct rng rng = { 1 };
	struct error err;
	size_t strict = 0;

	assert_ok(file_make_dirs(folder, 0755, &err), &err);
	for (size_t i = 0; i < peer->count; i++) {
		SCOPED(prog_freep) struct prog *prog = make_program(table, &rng, i);

		text.len = 0;
		prog_format(prog, &text);
		write_numbered(folder, i, text.data, text.len);
		*map_put(&sent, wire_hash(prog)) = true;
		prog_format_full(prog, &batch);
		if (((i + 1) % BATCH == 0 || i + 1 == peer->count) && parses_strictly(peer, &batch))
			strict += i % BATCH + 1;
	}

	size_t merged = export_and_merge(peer, folder);

	pack_and_read(peer, folder, &tally);
	printf("labfuzz made %zu programs\n", peer->count);
	printf("  %zu parse in syz-mutate's strict mode, with defaults written out\n", strict);
	printf("  %zu are taken by syz-db from what corpus export writes\n", merged);
	printf("  %zu parse here again once syz-db has parsed and printed them; %zu of those send a board the same bytes\n",
	       tally.read - tally.refused, tally.found);
	return strict == peer->count && merged == peer->count && tally.read - tally.refused == peer->count;
}

/* Writes each CALLS lines as a program. syz-db later gives defaults to the variables that the cuts leave undefined. */
static void cut_program(const char *folder, const char *text, size_t *count, size_t wanted)
{
	for (const char *end = text; *text && *count < wanted; text = end) {
		for (int lines = 0; lines < CALLS && *end; lines++)
			end += strcspn(end, "\n") + (strchr(end, '\n') != NULL);
		write_numbered(folder, (*count)++, text, end - text);
	}
}

static bool receive_programs(const struct peer *peer)
{
	const char *folder = test_path("theirs");
	struct tally tally = { .sys = peer->sys };
	struct error err;

	assert_ok(file_make_dirs(folder, 0755, &err), &err);
	for (size_t count = 0; count < peer->count;) {
		size_t wanted = MIN(count + BATCH, peer->count);
		SCOPED(freep) char *seed = xasprintf("%zu", count), *len = xasprintf("%zu", (wanted - count) * CALLS);
		SCOPED(buf_free) struct buf text = { 0 };

		if (!run_tool(peer, &text, "syz-mutate", "-seed", seed, "-len", len) || !text.len)
			return false;
		cut_program(folder, buf_str(&text), &count, wanted);
	}

	bool packed = pack_and_read(peer, folder, &tally);
	size_t imported = packed ? import(make_lab(peer, "receiver"), test_path("theirs.db")) : 0;

	printf("syz-mutate made %zu programs, cut from longer ones\n", peer->count);
	printf("  %zu parse here without repair, from syz-db's corpus.db\n", tally.read - tally.refused);
	printf("  %zu are taken from it by corpus import\n", imported);
	printf("  %zu of their %zu lengths are what labfuzz works out\n", tally.lengths - tally.other_lengths,
	       tally.lengths);
	return tally.read - tally.refused == peer->count && imported == peer->count;
}

int main(int argc, char **argv)
{
	struct peer peer = { .dir = argv[1], .count = argc == 3 ? strtoul(argv[2], NULL, 10) : USUAL_COUNT };
	struct error err;

	if (argc < 2 || argc > 3 || !peer.count) {
		fprintf(stderr, "usage: make bench-interop ARGS=\"SYZKALLER_FOLDER [COUNT]\"\n");
		return 2;
	}

	SCOPED(freep) char *descriptions = xasprintf("%s/sys/linux", peer.dir);
	SCOPED(sys_freep) struct sys *sys = sys_load(descriptions, NULL, ARCH_X86_64, NULL, &err);
	SCOPED(call_table_freep) struct call_table *table = sys ? call_table_new(sys, NULL, &err) : NULL;

	if (!table) {
		fprintf(stderr, "%s\n", err.text);
		return 2;
	}
	peer.sys = sys;

	bool sent = send_programs(&peer, table), received = receive_programs(&peer);

	return sent && received ? 0 : 1;
}

#include "daemon/coverage/source_map.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "daemon/triage/origin.h"
#include "report/symbolizer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#define READ_TIMEOUT_MS (5 * 60 * 1000)
#define CHILD_FD 3

/* The child's answer. The three arrays follow it. */
struct head {
	bool ok;
	struct error err;
	size_t nblocks, nmarks, names_len;
	uint32_t identity, build_id;
};

struct builder {
	struct source_map map;
	struct buf names;
	struct map offsets; /* by the hash of a name */
	uint32_t next_block;
	bool (*wanted)(const void *ctx, const char *file);
	const void *ctx;
};

static uint32_t intern(struct builder *builder, const char *name)
{
	uint64_t *offset = map_put(&builder->offsets, XXH3_64bits(name, strlen(name)));

	if (!*offset) {
		*offset = builder->names.len;
		buf_add(&builder->names, name, strlen(name) + 1);
	}
	return (uint32_t)*offset;
}

static void add_marks(void *ctx, const struct located *located)
{
	struct builder *builder = ctx;

	for (const struct source_frame *frame = located->frames; frame < located->frames + located->frame_count;
	     frame++) {
		if (!frame->line || !builder->wanted(builder->ctx, frame->file))
			continue;
		struct mark mark = { .line = frame->line, .block = builder->next_block };

		mark.file = intern(builder, frame->file);
		mark.function = intern(builder, frame->function);
		PUSH(builder->map.marks, builder->map.nmarks, mark);
	}
	builder->next_block++;
}

static int compare_marks(const void *a, const void *b, void *ctx)
{
	const struct mark *left = a, *right = b;
	const char *names = ctx;

	if (left->file != right->file)
		return strcmp(names + left->file, names + right->file);
	if (left->line != right->line)
		return left->line < right->line ? -1 : 1;
	return (left->block > right->block) - (left->block < right->block);
}

/* It frees nothing: the process ends next. */
static bool build_map(struct builder *builder, const struct symbolizer *symbolizer, struct error *err)
{
	struct source_map *map = &builder->map;
	const char *tree = symbolizer_tree(symbolizer) ? symbolizer_tree(symbolizer) : "";

	buf_add(&builder->names, tree, strlen(tree) + 1);
	if (!symbolizer_kcov_sites(symbolizer, &map->blocks, &map->nblocks, err) ||
	    !symbolizer_locate(symbolizer, map->blocks, map->nblocks, add_marks, builder, err))
		return false;
	if (map->nmarks)
		qsort_r(map->marks, map->nmarks, sizeof(*map->marks), compare_marks, builder->names.data);
	return true;
}

static bool answer(struct builder *builder, const struct kernel_config *kernel, const struct kernel_build *build)
{
	const struct source_map *map = &builder->map;
	struct head head = { 0 };

	if (!build)
		build = prebuilt_open(kernel, &head.err);
	const struct symbolizer *symbolizer = build ? origin_open_symbolizer(build, &head.err) : NULL;

	head.ok = symbolizer && build_map(builder, symbolizer, &head.err);
	if (head.ok) {
		head.identity = intern(builder, build->identity);
		head.build_id = intern(builder, build->image.build_id);
	}
	head.nblocks = map->nblocks;
	head.nmarks = map->nmarks;
	head.names_len = builder->names.len;
	return file_write_all(CHILD_FD, &head, sizeof(head)) &&
	       file_write_all(CHILD_FD, map->blocks, map->nblocks * sizeof(*map->blocks)) &&
	       file_write_all(CHILD_FD, map->marks, map->nmarks * sizeof(*map->marks)) &&
	       file_write_all(CHILD_FD, builder->names.data, builder->names.len);
}

/* The child must not keep the state directory's lock, or a board's socket, open behind the daemon's back. */
static bool leave_parent(pid_t parent, int fd)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || dup2(fd, CHILD_FD) < 0)
		return false;
	closefrom(CHILD_FD + 1);
	return true;
}

static bool receive(int fd, void *data, size_t len, struct error *err)
{
	for (size_t have = 0; have < len;) {
		int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, READ_TIMEOUT_MS);
		ssize_t got = ready > 0 ? read(fd, (char *)data + have, len - have) : ready;

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return error_set(err, ERROR_LAB, "the process that reads the debug information %s",
					 ready ? "died, perhaps for lack of memory" : "took too long");
		have += got;
	}
	return true;
}

static bool receive_map(int fd, struct source_map *map, struct error *err)
{
	struct head head;

	if (!receive(fd, &head, sizeof(head), err))
		return false;
	if (!head.ok) {
		*err = head.err;
		return false;
	}
	*map = (struct source_map){
		.blocks = xcalloc(head.nblocks, sizeof(*map->blocks)),
		.nblocks = head.nblocks,
		.marks = xcalloc(head.nmarks, sizeof(*map->marks)),
		.nmarks = head.nmarks,
		.names = xmalloc(head.names_len),
		.names_len = head.names_len,
		.identity = head.identity,
		.build_id = head.build_id,
	};
	return receive(fd, map->blocks, map->nblocks * sizeof(*map->blocks), err) &&
	       receive(fd, map->marks, map->nmarks * sizeof(*map->marks), err) &&
	       receive(fd, map->names, map->names_len, err);
}

struct reading {
	struct source_map *map;
	const struct kernel_config *kernel;
	const struct kernel_build *build;
	struct builder builder;
	struct error *err;
};

static bool read_through_child(struct reading *reading, struct error *err)
{
	pid_t parent = getpid();
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_errno(err, ERROR_LAB, "cannot make a pipe");
	SCOPED(closep) int from_child = ends[0];
	pid_t child = fork();

	if (child == 0)
		_exit(!(leave_parent(parent, ends[1]) && answer(&reading->builder, reading->kernel, reading->build)));
	if (child < 0)
		error_format_errno(err, ERROR_LAB, "cannot start a process");
	close(ends[1]);
	if (child < 0)
		return false;

	bool ok = receive_map(from_child, reading->map, err);

	kill(child, SIGKILL);
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	return ok;
}

static void *run_reading(void *arg)
{
	struct reading *reading = arg;

	return read_through_child(reading, reading->err) ? reading : NULL;
}

/* A child has the stack of the thread that forked it, and that of an HTTP worker is too small for libdw. */
bool source_map_read(struct source_map *map, const struct kernel_config *kernel, const struct kernel_build *build,
		     bool (*wanted)(const void *ctx, const char *file), const void *ctx, struct error *err)
{
	struct reading reading = { map, kernel, build, { .wanted = wanted, .ctx = ctx }, err };
	pthread_t thread;
	void *done = NULL;

	errno = pthread_create(&thread, NULL, run_reading, &reading);
	if (errno)
		return error_errno(err, ERROR_LAB, "cannot start a thread");
	pthread_join(thread, &done);
	return done != NULL;
}

void source_map_free(struct source_map *map)
{
	free(map->blocks);
	free(map->marks);
	free(map->names);
}

size_t source_map_end_of_file(const struct source_map *map, size_t mark)
{
	size_t end = mark;

	while (end < map->nmarks && map->marks[end].file == map->marks[mark].file)
		end++;
	return end;
}

char *source_map_full_path(const struct source_map *map, uint32_t file)
{
	const char *tree = map->names, *name = map->names + file;

	return *tree && *name != '/' ? xasprintf("%s/%s", tree, name) : xstrdup(name);
}

const char *source_path_rest(const char *path, const char *file)
{
	while (text_starts_with(path, "./"))
		path += strlen("./");
	size_t len = strlen(path);

	while (len && path[len - 1] == '/')
		len--;
	if (!len || strcmp(path, ".") == 0)
		return file;
	for (const char *at = file; at;) {
		if (strncmp(at, path, len) == 0 && (!at[len] || at[len] == '/'))
			return at + len + (at[len] == '/');
		at = *file == '/' ? strchr(at, '/') : NULL;
		if (at)
			at++;
	}
	return NULL;
}

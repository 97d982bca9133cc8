/* The frame of a C file: its heading, the runtime that its programs need, and main(). */
#include "prog/csource.h"

#include "prog/c_calls.h"
#include "prog/c_runtime.h"
#include "prog/c_text.h"

#include <inttypes.h>
#include <string.h>

/* For a whole program, before what its descriptions add. */
#define BASE_TIMEOUT_MS 5000
#define MAX_TIMEOUT_MS 60000

/* These neither raise a signal nor change a mapping, so a file that has no others needs no handlers. */
#define QUIET_CALLS \
	" accept accept4 bind close connect dup dup2 dup3 epoll_create1 epoll_ctl eventfd2 getpid getsockname" \
	" getsockopt gettid ioctl listen lseek mkdirat open openat pipe2 poll ppoll pread64 read readv recvfrom" \
	" recvmsg setsockopt shutdown socket socketpair unlinkat "
/* Nor do these, unless there is a pipe or a socket to raise SIGPIPE. */
#define WRITING_CALLS " pwrite64 sendmsg sendto write writev "
#define PIPE_MAKERS " pipe2 socket socketpair "
#define TUN_CALLS " syz_emit_ethernet syz_extract_tcp_res "
#define FUSE_CALLS " syz_fuse_handle_req syz_mount_image "
#define MOUNTING_CALLS " fsopen fspick mount mount_setattr move_mount open_tree pivot_root syz_mount_image umount2 "
#define SOLITARY_CALLS " setns unshare "

#define PSEUDO_POSITION(name, nargs) POSITION_OF_##name,
enum { WIRE_PSEUDO_CALLS(PSEUDO_POSITION) PSEUDO_CALLS };

struct file {
	const struct csource_step *steps;
	struct c_program *programs;
	size_t count;
	const struct csource_options *options;
	enum arch arch;
	enum wire_sandbox sandbox; /* WIRE_SANDBOX_DEFAULT for none */
	bool pipes, signals, folder, processes, workers, proc_values, faults;
	bool tun, broker, mounts, fuse;
};

static void file_free(struct file *file)
{
	for (size_t i = 0; file->programs && i < file->count; i++)
		c_program_free(&file->programs[i]);
	free(file->programs);
}

static bool parse_sandbox(const char *name, enum wire_sandbox *sandbox, struct error *err)
{
	for (*sandbox = WIRE_SANDBOX_USER; *sandbox < WIRE_SANDBOXES; ++*sandbox)
		if (!strcmp(name, wire_sandbox_name(*sandbox)))
			return true;
	return error_set(err, ERROR_INPUT, "unknown sandbox \"%s\": use user, namespace or root", name);
}

static bool check(struct file *file, struct error *err)
{
	const struct csource_options *options = file->options;

	if (!file->count || file->count > CSOURCE_MAX_STEPS)
		return error_set(err, ERROR_INPUT, "a C file takes 1 to %d programs, not %zu", CSOURCE_MAX_STEPS,
				 file->count);
	if (options->procs > CSOURCE_MAX_PROCS)
		return error_set(err, ERROR_INPUT, "a C file runs at most %d copies side by side", CSOURCE_MAX_PROCS);
	if (options->worker >= WIRE_MAX_WORKERS)
		return error_set(err, ERROR_INPUT, "workers are numbered from 0 to %d", WIRE_MAX_WORKERS - 1);
	file->arch = file->steps[0].prog->sys->arch;
	for (size_t i = 0; i < file->count; i++) {
		const struct prog *prog = file->steps[i].prog;

		if (prog->sys->arch != file->arch)
			return error_set(err, ERROR_INPUT, "the programs are for different architectures");
		for (size_t k = 0; k < prog->ncalls; k++) {
			const struct syscall *desc = prog->calls[k]->desc;

			if (desc->number >= WIRE_PSEUDO_BASE + PSEUDO_CALLS)
				return error_set(err, ERROR_INPUT,
						 "%s cannot be written as C: labfuzz has no pseudo-call %s", desc->name,
						 desc->base_name);
		}
	}
	return !options->sandbox || parse_sandbox(options->sandbox, &file->sandbox, err);
}

static bool is_quiet(const struct call *call)
{
	if (!strcmp(call->desc->base_name, "syz_open_dev"))
		return call->desc->nargs && arg_has_pointee(&call->args[0]);
	return c_is_among(call->desc, QUIET_CALLS) || c_is_among(call->desc, WRITING_CALLS);
}

static void survey_call(struct file *file, const struct c_call *call)
{
	struct walk walk;

	file->pipes |= c_is_among(call->tree->desc, PIPE_MAKERS);
	file->signals |= !is_quiet(call->tree) || (file->pipes && c_is_among(call->tree->desc, WRITING_CALLS));
	file->tun |= c_is_among(call->tree->desc, TUN_CALLS);
	file->broker |= c_is_among(call->tree->desc, " syz_init_net_socket ");
	file->mounts |= c_is_among(call->tree->desc, MOUNTING_CALLS);
	file->fuse |= c_is_among(call->tree->desc, FUSE_CALLS);
	file->faults |= call->fail_nth != 0;
	for (const struct arg *arg = walk_first(&walk, call->tree); arg; arg = walk_next(&walk)) {
		bool is_path = arg->type->kind == TYPE_BUFFER && arg->data && arg->len && arg->data[0] == '.';

		file->folder |=
			is_path || (arg->type->kind == TYPE_BUFFER && arg->type->buffer.kind == BUFFER_FILENAME);
	}
	for (size_t i = 0; i < call->nargs; i++)
		file->proc_values |= call->args[i].kind == WIRE_VALUE_PROC;
	for (size_t i = 0; i < call->nwrites; i++)
		file->proc_values |= call->writes[i].value.kind == WIRE_VALUE_PROC;
}

/* Works out which parts of the runtime the file needs. */
static void survey(struct file *file)
{
	const struct csource_options *options = file->options;
	bool repeats = file->count > 1 || options->rounds > 1;

	file->programs = xcalloc(file->count, sizeof(*file->programs));
	for (size_t i = 0; i < file->count; i++) {
		c_program_read(&file->programs[i], file->steps[i].prog);
		for (size_t k = 0; k < file->programs[i].ncalls; k++)
			survey_call(file, &file->programs[i].calls[k]);
	}
	file->workers = file->sandbox || options->procs > 1;
	file->processes = file->workers || repeats || options->threads || options->trace || file->steps[0].pause_ms ||
			  file->tun || file->mounts;
	/* A new sandbox has an empty folder. */
	file->folder &= !file->sandbox || repeats;
}

static void put_heading(struct buf *out, const struct file *file)
{
	const char *heading = file->options->heading;

	if (heading && *heading) {
		c_put_comment(out, "", heading, strlen(heading));
		buf_puts(out, "//\n");
	}
	buf_printf(out,
		   "// DANGER: this is meant to crash a kernel, and may destroy data. Run it only on a test machine.\n"
		   "// Written by labfuzz for %s. Build it with `cc -static%s`, and run it as root.\n",
		   arch_names[file->arch], file->options->threads ? " -pthread" : "");
}

static bool is_first_use(const struct file *file, size_t step, size_t index)
{
	const char *name = file->programs[step].calls[index].tree->desc->base_name;

	for (size_t i = 0; i <= step; i++)
		for (size_t k = 0; k < (i == step ? index : file->programs[i].ncalls); k++)
			if (!strcmp(file->programs[i].calls[k].tree->desc->base_name, name))
				return false;
	return true;
}

/* The numbers are spelled out, since a libc's headers may be older than the kernel. */
static void put_constants(struct buf *out, const struct file *file)
{
	buf_printf(out, "\n#ifndef %s\n#error \"the numbers in this file are for %s\"\n#endif\n",
		   file->arch == ARCH_ARM64 ? "__aarch64__" : "__x86_64__", arch_names[file->arch]);
	for (size_t i = 0; i < file->count; i++) {
		for (size_t k = 0; k < file->programs[i].ncalls; k++) {
			const struct syscall *desc = file->programs[i].calls[k].tree->desc;

			if (c_is_pseudo(desc) || !is_first_use(file, i, k))
				continue;
			buf_puts(out, "#define NR_");
			c_put_name(out, desc->base_name);
			buf_printf(out, " %" PRIu64 "\n", desc->number);
		}
	}
	buf_printf(out, "#define DATA %#llxL\n#define DATA_SIZE %#llx\n", WIRE_DATA_BASE, WIRE_DATA_SIZE);
	if (file->workers || file->proc_values)
		buf_printf(out,
			   "\n/* Copies that run side by side differ in this. */\nstatic unsigned long worker = %u;\n",
			   file->options->worker);
}

static char *program_name(const struct file *file, size_t step)
{
	return file->count > 1 ? xasprintf("program_%zu", step) : xstrdup("program");
}

static void put_step(struct buf *out, const char *indent, const struct file *file, size_t step)
{
	const struct c_program *program = &file->programs[step];
	SCOPED(freep) char *name = program_name(file, step);
	uint64_t timeout_ms = BASE_TIMEOUT_MS, solitary = 0;

	for (size_t i = 0; i < program->ncalls; i++) {
		const struct syscall *desc = program->calls[i].tree->desc;

		timeout_ms += (uint64_t)desc->timeout_ms + desc->prog_timeout_ms;
		solitary |= (uint64_t)c_is_among(desc, SOLITARY_CALLS) << i;
	}
	if (file->steps[step].pause_ms)
		buf_printf(out, "%spause_ms(%u);\n", indent, file->steps[step].pause_ms);
	buf_printf(out, "%srun((struct step){ .program = %s", indent, name);
	if (file->options->threads)
		buf_printf(out, ", .ncalls = %zu", program->ncalls);
	if (file->options->threads && solitary)
		buf_printf(out, ", .solitary = %#" PRIx64, solitary);
	buf_printf(out, ", .data_bytes = %" PRIu64 ", .timeout_ms = %" PRIu64, program->extent,
		   MIN(timeout_ms, MAX_TIMEOUT_MS));
	if (file->options->trace)
		buf_printf(out, ", .number = %zu", step);
	buf_puts(out, " });\n");
}

static void put_sequence(struct buf *out, const struct file *file)
{
	uint32_t rounds = file->options->rounds;

	if (file->tun)
		buf_puts(out, "\tpseudo_tun_fd = keep_descriptor(pseudo_tun_open());\n");
	if (rounds == CSOURCE_FOREVER)
		buf_puts(out, "\tfor (;;) {\n");
	else if (rounds > 1)
		buf_printf(out, "\tfor (long round = 0; round < %" PRIu32 "; round++) {\n", rounds);
	for (size_t i = 0; i < file->count; i++)
		put_step(out, rounds > 1 ? "\t\t" : "\t", file, i);
	if (rounds > 1)
		buf_puts(out, "\t}\n");
}

static void put_paths(struct buf *out, const char *field, const char *const *paths)
{
	if (!paths || !*paths)
		return;
	buf_printf(out, "\t\t.%s = (const char *const[]){ ", field);
	for (; *paths; paths++) {
		c_put_string(out, "\t\t\t", *paths, strlen(*paths));
		buf_puts(out, ", ");
	}
	buf_puts(out, "NULL },\n");
}

static void put_sandbox(struct buf *out, const struct file *file)
{
	buf_printf(out, "\tstruct sandbox box = {\n\t\t.mode = %s,\n",
		   file->sandbox == WIRE_SANDBOX_USER	? "SANDBOX_USER"
		   : file->sandbox == WIRE_SANDBOX_ROOT ? "SANDBOX_ROOT"
							: "SANDBOX_NAMESPACE");
	put_paths(out, "devices", file->options->devices);
	put_paths(out, "writable_sysfs", file->options->writable_sysfs);
	buf_puts(out, "\t};\n\n");
}

static void put_main(struct buf *out, const struct file *file)
{
	if (file->workers) {
		buf_puts(out, "\nstatic void sequence(void)\n{\n");
		put_sequence(out, file);
		buf_puts(out, "}\n");
	}
	buf_puts(out, "\nint main(void)\n{\n");
	if (file->sandbox)
		put_sandbox(out, file);
	else if (file->folder)
		buf_puts(out, "\tenter_new_folder();\n");
	if (file->broker)
		buf_puts(out, "\tpseudo_broker_fd = keep_descriptor(pseudo_broker_start());\n");
	if (file->faults)
		buf_puts(out, "\tprepare_faults();\n");
	if (file->workers) {
		buf_printf(out, "\treturn run_workers(sequence, worker, %u%s);\n}\n", MAX(file->options->procs, 1),
			   file->sandbox ? ", &box" : "");
		return;
	}
	if (file->processes)
		put_sequence(out, file);
	else
		buf_printf(out, "%s\tmap_data(%" PRIu64 ");\n\tprogram();\n\tclose_descriptors();\n",
			   file->signals ? "\tcatch_signals();\n" : "", file->programs[0].extent);
	buf_puts(out, "\treturn 0;\n}\n");
}

static struct c_runtime *open_runtime(const struct file *file)
{
	const struct csource_options *options = file->options;

	return c_runtime_open((const struct c_switch[]){
		{ "__x86_64__", file->arch == ARCH_X86_64 },
		{ "__aarch64__", file->arch == ARCH_ARM64 },
		{ "WITH_BROKER", file->broker },
		{ "WITH_FOLDER", file->folder },
		{ "WITH_FUSE", file->fuse },
		{ "WITH_MOUNTS", file->mounts },
		{ "WITH_PROCESSES", file->processes },
		{ "WITH_PROGRESS", options->threads || options->trace },
		{ "WITH_SANDBOX", file->sandbox },
		{ "WITH_SIGNALS", file->signals },
		{ "WITH_THREADS", options->threads },
		{ "WITH_TRACE", options->trace },
		{ "WITH_TUN", file->tun },
		{ 0 },
	});
}

bool csource_write(const struct csource_step *steps, size_t nsteps, const struct csource_options *options,
		   struct buf *out, struct error *err)
{
	SCOPED(file_free) struct file file = { .steps = steps, .count = nsteps, .options = options };
	SCOPED(buf_free) struct buf code = { 0 };

	if (!check(&file, err))
		return false;
	survey(&file);
	for (size_t i = 0; i < nsteps; i++) {
		SCOPED(freep) char *name = program_name(&file, i);

		buf_putc(&code, '\n');
		c_put_program(&code, &file.programs[i], name, (struct c_style){ options->threads, options->trace });
	}
	put_main(&code, &file);

	SCOPED(c_runtime_closep) struct c_runtime *runtime = open_runtime(&file);

	c_runtime_pick_for(runtime, buf_str(&code));
	put_heading(out, &file);
	buf_puts(out, "#define _GNU_SOURCE 1\n");
	c_runtime_put_includes(runtime, out);
	put_constants(out, &file);
	c_runtime_put_definitions(runtime, out);
	buf_add(out, code.data, code.len);
	return true;
}

/* A frame is found by its function and offset, never by its address, so KASLR and load order do not matter. */
#include "report/annotate.h"

#include "base/text.h"
#include "report/rules.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Groups: the function, the offset, the function's size, and "module" or "module build-id". */
static const char frame_pattern[] =
	"(?<![\\w.])([A-Za-z_][\\w.]*+)\\+0x([0-9a-f]{1,8})/0x([0-9a-f]{1,8})\\b(?: \\[(\\w+(?: [0-9a-f]{40})?)\\])?";
/* What stands before a frame that is the instruction itself. Any other frame is the address after a call. */
static const char exact_lead[] = "\\A(?:R?IP:|pc :|WARNING: )";
/* The frame after one of these is where arm64 took the exception. */
static const char exception_entry[] = "\\A *el1h_64_(?:sync|irq|fiq|error)\\+";
/* Groups: the release, the build's number, and its ID with CONFIG_STACKTRACE_BUILD_ID. */
static const char version_pattern[] =
	"\\bComm: .* (?:Not tainted|Tainted: [A-Z ]+?) +(\\d+\\.\\d\\S*) (#\\S+)(?:.* ([0-9a-f]{40})$)?";

struct frame {
	struct span name, size_text, module, build_id;
	const char *end; /* of the size */
	uint64_t offset, size;
};

struct annotation {
	struct matcher *matcher;
	const struct build *build;
	struct open_file *files;
	bool kernel_proved; /* by its build ID */
	unsigned known_frames, unknown_frames;
	struct span first_unknown, exact_frame;
	struct strings missing_modules;
	struct buf text;
};

static uint64_t parse_hex(struct span digits)
{
	char text[17];

	snprintf(text, sizeof(text), "%.*s", (int)digits.len, digits.at);
	return strtoull(text, NULL, 16);
}

/* Whether `seen` is `whole`, or what a serial line that loses characters might leave of it. */
static bool is_remnant(struct span seen, const char *whole)
{
	size_t matched = 0;

	for (; *whole && matched < seen.len; whole++)
		matched += *whole == seen.at[matched];
	return matched == seen.len;
}

static bool another_build(const struct object *object, const char *what, struct span theirs, const char *ours,
			  struct error *err)
{
	return error_set(err, ERROR_INPUT, "%s is from another build: %s is %.*s in the report and %s there",
			 object->path, what, (int)MIN(theirs.len, 200), theirs.at, ours);
}

static bool check_kernel(struct annotation *work, const struct crash *crash, struct error *err)
{
	const struct object *kernel = work->files[0].object;
	struct match version;
	bool has_version = matcher_find(work->matcher, version_pattern, span_of(crash->text), &version);

	if (has_version && version.group[3].len && *kernel->build_id) {
		work->kernel_proved = span_equals(version.group[3], kernel->build_id);
		return work->kernel_proved ||
		       another_build(kernel, "the build ID", version.group[3], kernel->build_id, err);
	}
	if (!kernel->banner)
		return true;
	if (crash->banner && !is_remnant(span_of(crash->banner), kernel->banner))
		return another_build(kernel, "the banner", span_of(crash->banner), kernel->banner, err);
	if (!has_version)
		return true;
	SCOPED(freep) char *release = xasprintf("Linux version %.*s ", (int)version.group[1].len, version.group[1].at);
	SCOPED(freep) char *number = xasprintf(" %.*s ", (int)version.group[2].len, version.group[2].at);
	struct span both = { version.group[1].at, version.group[1].len + 1 + version.group[2].len };

	return (text_starts_with(kernel->banner, release) && strstr(kernel->banner, number)) ||
	       another_build(kernel, "the version", both, kernel->banner, err);
}

static bool read_frame(struct matcher *matcher, struct span line, struct frame *frame)
{
	struct match match;

	if (!span_contains(line, "+0x") || !matcher_find(matcher, frame_pattern, line, &match))
		return false;
	struct span module = match.group[4];
	const char *blank = memchr(module.at, ' ', module.len);

	*frame = (struct frame){ .name = match.group[1],
				 .size_text = match.group[3],
				 .module = { module.at, blank ? (size_t)(blank - module.at) : module.len },
				 .end = match.group[3].at + match.group[3].len,
				 .offset = parse_hex(match.group[2]),
				 .size = parse_hex(match.group[3]) };
	if (blank)
		frame->build_id = span_after(module, (struct span){ blank, 1 });
	return frame->offset <= frame->size;
}

static bool size_fits(const struct symbol *symbol, const struct frame *frame)
{
	return symbol->ends_section ? frame->size >= symbol->size : frame->size == symbol->size;
}

/* Sets *found to the frame's function. It is NULL if there is none, or several that nothing tells apart. */
static bool find_function(struct annotation *work, const struct object *object, const struct frame *frame,
			  const struct symbol **found, struct error *err)
{
	bool proved = frame->module.len ? frame->build_id.len && *object->build_id : work->kernel_proved;
	bool garbled = false;
	unsigned fitting = 0;
	char size[17] = "";

	*found = NULL;
	if (proved && frame->module.len && !span_equals(frame->build_id, object->build_id))
		return another_build(object, "the build ID", frame->build_id, object->build_id, err);
	for (const struct symbol *symbol = NULL; (symbol = object_next_symbol(object, frame->name, symbol));) {
		snprintf(size, sizeof(size), "%" PRIx64, symbol->size);
		garbled |= is_remnant(frame->size_text, size);
		if (size_fits(symbol, frame))
			*found = fitting++ ? NULL : symbol;
	}
	work->known_frames += fitting > 0;
	if (fitting || proved || garbled)
		return true;
	if (*size)
		return error_set(err, ERROR_INPUT,
				 "%s is from another build: %.*s is 0x%" PRIx64
				 " bytes long in the report and 0x%s there",
				 object->path, (int)MIN(frame->name.len, 200), frame->name.at, frame->size, size);
	if (!work->unknown_frames++)
		work->first_unknown = frame->name;
	return true;
}

static void add_source(struct buf *text, const struct source_frame *source)
{
	buf_putc(text, ' ');
	text_add_printable(text, source->file, strlen(source->file), false);
	buf_printf(text, ":%u", source->line);
}

/* As syzbot prints them: a line for each inlined function, then the frame with its file and line. */
static void add_frames(struct buf *text, struct span line, const struct frame *frame,
		       const struct source_frame *sources, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++) {
		buf_add(text, line.at, frame->name.at - line.at);
		text_add_printable(text, sources[i].function, strlen(sources[i].function), false);
		add_source(text, &sources[i]);
		buf_puts(text, " [inline]\n");
	}
	buf_add(text, line.at, frame->end - line.at);
	add_source(text, &sources[count - 1]);
	buf_add(text, frame->end, line.at + line.len - frame->end);
}

static bool is_exact(struct annotation *work, struct span line, struct span previous, const struct frame *frame)
{
	struct span text = { frame->name.at, (size_t)(frame->end - frame->name.at) };

	if (matcher_find(work->matcher, exact_lead, line, NULL))
		work->exact_frame = text;
	/* arm64 starts the stack with the faulting instruction again. */
	return !frame->offset ||
	       (text.len == work->exact_frame.len && !memcmp(text.at, work->exact_frame.at, text.len)) ||
	       matcher_find(work->matcher, exception_entry, previous, NULL);
}

static void note_missing(struct annotation *work, struct span module)
{
	char *name = xstrndup(module.at, module.len);

	/* The kernel lists code that it generated under names like these. */
	if (strcmp(name, "bpf") == 0 || text_starts_with(name, "__builtin__"))
		free(name);
	else
		strings_adopt(&work->missing_modules, name);
}

/* Fills sources and sets *count, which stays 0 for a frame that gets no source line. */
static bool locate_frame(struct annotation *work, const struct frame *frame, bool exact, struct source_frame *sources,
			 size_t *count, struct error *err)
{
	const struct build_file *file = build_module(work->build, frame->module);
	const struct symbol *symbol;

	if (!file) {
		note_missing(work, frame->module);
		return true;
	}
	struct open_file *open = &work->files[file - work->build->files];

	if (!build_open_debug_info(work->build, file, open, err) ||
	    !find_function(work, open->object, frame, &symbol, err))
		return false;
	if (symbol)
		*count = debug_info_locate(
			open->info,
			(struct place){ symbol->place.section, symbol->place.offset + frame->offset - !exact },
			sources);
	return true;
}

static bool add_line(struct annotation *work, struct span line, struct span previous, struct error *err)
{
	static const char has_source[] = OFFSET " \\(?" SOURCE_LINE;
	struct source_frame sources[DEBUG_MAX_FRAMES];
	struct frame frame;
	size_t count = 0;

	if (read_frame(work->matcher, line, &frame) && !matcher_find(work->matcher, has_source, line, NULL) &&
	    !locate_frame(work, &frame, is_exact(work, line, previous, &frame), sources, &count, err))
		return false;
	/* The unwinder's guesses help to check the build, but are not worth a source line. */
	if (count && !span_contains((struct span){ line.at, (size_t)(frame.name.at - line.at) }, "? "))
		add_frames(&work->text, line, &frame, sources, count);
	else
		buf_add(&work->text, line.at, line.len);
	buf_putc(&work->text, '\n');
	return true;
}

static bool add_lines(struct annotation *work, const struct crash *crash, struct error *err)
{
	struct span rest = span_of(crash->text), previous = { "", 0 }, line;

	if (!build_open_object(work->build, &work->build->files[0], &work->files[0], err) ||
	    !check_kernel(work, crash, err))
		return false;
	for (; span_take_line(&rest, &line); previous = line)
		if (!add_line(work, line, previous, err))
			return false;
	/* A few names may have lost characters, or be BPF programs. */
	if (work->unknown_frames * 4 <= work->known_frames)
		return true;
	return error_set(err, ERROR_INPUT,
			 "%s is from another build: it lacks %u of the report's functions, such as %.*s",
			 work->build->files[0].path, work->unknown_frames, (int)MIN(work->first_unknown.len, 200),
			 work->first_unknown.at);
}

bool annotate_text(struct matcher *matcher, const struct build *build, struct open_file *files, struct crash *crash,
		   struct error *err)
{
	struct annotation work = { .matcher = matcher, .build = build, .files = files, .exact_frame = { "", 0 } };

	if (!add_lines(&work, crash, err)) {
		buf_free(&work.text);
		strings_free(&work.missing_modules);
		return false;
	}
	free(crash->text);
	crash->text = buf_take(&work.text);
	strings_free(&crash->missing_modules);
	crash->missing_modules = work.missing_modules;
	return true;
}

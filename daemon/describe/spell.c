#include "daemon/describe/spell.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define MAX_NAME_BYTES 60
#define MAX_DECLARATIONS 64
#define MAX_GUESSED_WORDS 16
/* The offset of whatever lies behind a pointer, where nothing was probed. */
#define ELSEWHERE (1ULL << 32)

struct speller {
	const struct command *command;
	const char *stem, *variant;
	struct buf *declarations;
	unsigned count; /* of declarations, which numbers their names */
	struct arena arena;
};

/* A value's place: its struct or union, if any, and where both start in the argument. */
struct site {
	const struct ctype *holder;
	uint64_t holder_offset, offset;
	const char *name;
	bool last; /* nothing follows it, so it may vary in length */
};

void spell_name(struct buf *out, const char *text)
{
	for (size_t i = 0; text[i] && i < MAX_NAME_BYTES; i++)
		buf_putc(out,
			 isalnum((unsigned char)text[i]) && (i || !isdigit((unsigned char)text[i])) ? text[i] : '_');
}

static const char *declare_name(struct speller *speller, const char *name)
{
	SCOPED(buf_free) struct buf text = { 0 };

	spell_name(&text, name[0] ? name : "unnamed");
	buf_printf(&text, "$%s", speller->variant);
	if (speller->count++)
		buf_printf(&text, "_%u", speller->count);
	return arena_strdup(&speller->arena, buf_str(&text));
}

/* One with a role comes before a plain number, and then the widest. */
static const struct finding *finding_at(const struct command *command, uint64_t offset, uint64_t room)
{
	const struct finding *best = NULL;

	for (const struct finding *finding = command->findings; finding < command->findings + command->nfindings;
	     finding++)
		if (finding->place.offset == offset && finding->place.width <= room &&
		    (!best || (finding->role && !best->role) ||
		     (!best->role && finding->place.width > best->place.width)))
			best = finding;
	return best;
}

static const char *member_name(struct speller *speller, const struct ctype *group, size_t index)
{
	const char *name = group->members[index].name;
	SCOPED(buf_free) struct buf text = { 0 };

	spell_name(&text, name[0] ? name : "unnamed");
	if (!name[0] || strcmp(name, "parent") == 0 || strcmp(name, "syscall") == 0)
		buf_printf(&text, "_%zu", index);
	return arena_strdup(&speller->arena, buf_str(&text));
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void spell_values(struct speller *speller, const struct ctype *type, const struct finding *finding,
			 const char *field, struct buf *out)
{
	SCOPED(freep) uint64_t *values = NULL;
	const char *name = declare_name(speller, field);
	size_t count = 0;

	PUSH(values, count, 0);
	for (size_t i = 0; i < MIN(type->nvalues, FINDING_MAX_VALUES); i++)
		PUSH(values, count, type->values[i] & mask_of_width(type->size));
	for (size_t i = 0; finding && i < finding->nvalues; i++)
		PUSH(values, count, finding->values[i]);
	if (finding && finding->bounded) {
		PUSH(values, count, MAX(finding->min, 1));
		PUSH(values, count, finding->max);
	}
	qsort(values, count, sizeof(*values), compare_numbers);
	buf_printf(speller->declarations, "\n%s = 0", name);
	for (size_t i = 1; i < count; i++)
		if (values[i] != values[i - 1])
			buf_printf(speller->declarations, ", %#" PRIx64, values[i]);
	buf_putc(speller->declarations, '\n');
	buf_printf(out, "flags[%s, int%" PRIu64 "]", name, 8 * type->size);
}

static bool spell_length(struct speller *speller, const struct ctype *type, const struct finding *finding,
			 const struct site *site, struct buf *out)
{
	for (size_t i = 0; site->holder && site->holder->kind == CTYPE_STRUCT && i < site->holder->nmembers; i++) {
		const struct cmember *member = &site->holder->members[i];

		if (site->holder_offset + member->bit_offset / 8 != finding->partner || member->type->size != 8)
			continue;
		buf_printf(out, "len[%s, int%" PRIu64 "]", member_name(speller, site->holder, i), 8 * type->size);
		return true;
	}
	return false;
}

/* Every comparison with 0 is no news, and one inside a bound only narrows it. */
static bool has_news(const struct finding *finding)
{
	for (size_t i = 0; finding && i < finding->nvalues; i++)
		if (finding->values[i] > (finding->bounded && finding->max > UINT8_MAX ? finding->max : 0))
			return true;
	return false;
}

/* Returns the bytes that it takes: a handle may be narrower than its member. */
static uint64_t spell_integer(struct speller *speller, const struct ctype *type, const struct site *site,
			      struct buf *out)
{
	const struct finding *finding = finding_at(speller->command, site->offset, type->size);
	enum role role = finding ? finding->role : ROLE_NUMBER;

	if (role == ROLE_TAKES_HANDLE || role == ROLE_GIVES_HANDLE) {
		buf_printf(out, "%s_handle%u", speller->stem, finding->partner);
		if (site->holder)
			buf_puts(out, role == ROLE_GIVES_HANDLE ? "\t(out)" : "\t(in)");
		return finding->place.width;
	}
	if (role == ROLE_POINTER)
		buf_puts(out, "ptr64[inout, array[int8]]");
	else if (role == ROLE_LENGTH && spell_length(speller, type, finding, site, out))
		return type->size;
	else if (type->size == 4 && (strcmp(site->name, "fd") == 0 || text_ends_with(site->name, "_fd")))
		buf_puts(out, "fd[opt]");
	else if (type->nvalues || has_news(finding))
		spell_values(speller, type, finding, site->name, out);
	else if (finding && finding->bounded)
		buf_printf(out, "int%" PRIu64 "[%" PRIu64 ":%" PRIu64 "]", 8 * type->size, finding->min, finding->max);
	else
		buf_printf(out, "int%" PRIu64, 8 * type->size);
	return type->size;
}

static uint64_t spell_type(struct speller *speller, const struct ctype *type, const struct site *site, struct buf *out);

static bool is_integer(const struct ctype *type)
{
	return type->kind == CTYPE_INT && type->size && type->size <= 8 && !(type->size & (type->size - 1));
}

static void pad(struct buf *body, uint64_t *bit, uint64_t until)
{
	while (*bit < until) {
		uint64_t bytes = *bit % 8 ? 0 : (until - *bit) / 8, bits = MIN(until - *bit, 8 - *bit % 8);

		if (bytes)
			buf_printf(body, "\tpadding_%" PRIu64 "\tarray[const[0, int8], %" PRIu64 "]\n", *bit / 8,
				   bytes);
		else
			buf_printf(body, "\tpadding_bit_%" PRIu64 "\tconst[0, int8:%" PRIu64 "]\n", *bit, bits);
		*bit += bytes ? 8 * bytes : bits;
	}
}

/* Structs are packed, with their padding written out, so that they lie as the compiler had them. */
static void spell_members(struct speller *speller, const struct ctype *type, const struct site *site, struct buf *body)
{
	bool is_struct = type->kind == CTYPE_STRUCT;
	uint64_t bit = 0;

	for (size_t i = 0; i < type->nmembers; i++) {
		const struct cmember *member = &type->members[i];
		struct site inner = { type, site->offset, site->offset + member->bit_offset / 8,
				      member_name(speller, type, i),
				      site->last && is_struct && i + 1 == type->nmembers };
		bool flexible = member->type->kind == CTYPE_ARRAY && !member->type->count && inner.last;
		uint64_t end = member->bit_offset + (member->bit_len ? member->bit_len : 8 * member->type->size);

		if ((!member->type->size && !flexible) || member->bit_offset < bit || end > 8 * type->size ||
		    (member->bit_len && (!is_struct || !is_integer(member->type))))
			continue;
		if (is_struct)
			pad(body, &bit, member->bit_offset);
		buf_printf(body, "\t%s\t", inner.name);
		if (member->bit_len)
			buf_printf(body, "int%" PRIu64 ":%u", 8 * member->type->size, member->bit_len);
		else
			end = member->bit_offset + 8 * spell_type(speller, member->type, &inner, body);
		buf_putc(body, '\n');
		bit = is_struct ? end : 0;
		if (flexible)
			return;
	}
	if (is_struct)
		pad(body, &bit, 8 * type->size);
	else if (!body->len)
		buf_printf(body, "\tbytes\tarray[int8, %" PRIu64 "]\n", type->size);
}

static void spell_group(struct speller *speller, const struct ctype *type, const struct site *site, struct buf *out)
{
	const char *name = declare_name(speller, type->name);
	SCOPED(buf_free) struct buf body = { 0 };

	spell_members(speller, type, site, &body);
	if (type->kind == CTYPE_STRUCT)
		buf_printf(speller->declarations, "\n%s {\n%s} [packed]\n", name, buf_str(&body));
	else
		buf_printf(speller->declarations, "\n%s [\n%s] [size[%" PRIu64 "]]\n", name, buf_str(&body),
			   type->size);
	buf_puts(out, name);
}

static void spell_pointer(struct speller *speller, const struct ctype *target, struct buf *out)
{
	buf_puts(out, "ptr[inout, array[");
	if (target->size && target->size < REQUEST_MAX_BYTES)
		spell_type(speller, target, &(struct site){ .offset = ELSEWHERE, .name = "" }, out);
	else
		buf_puts(out, "int8");
	buf_puts(out, "]]");
}

static uint64_t spell_type(struct speller *speller, const struct ctype *type, const struct site *site, struct buf *out)
{
	if (is_integer(type))
		return spell_integer(speller, type, site, out);
	if (type->kind == CTYPE_POINTER) {
		spell_pointer(speller, type->target, out);
	} else if (ctype_is_group(type) && speller->count < MAX_DECLARATIONS) {
		spell_group(speller, type, site, out);
	} else if (type->kind == CTYPE_ARRAY && type->target->size) {
		/* What was found for a struct that starts an array holds for them all. */
		uint64_t offset = ctype_is_group(type->target) ? site->offset : ELSEWHERE;

		buf_puts(out, "array[");
		spell_type(speller, type->target, &(struct site){ .offset = offset, .name = "" }, out);
		if (type->count)
			buf_printf(out, ", %" PRIu64, type->count);
		buf_putc(out, ']');
	} else {
		buf_printf(out, "array[int8, %" PRIu64 "]", type->size);
	}
	return type->size;
}

static const struct ctype *new_type(struct speller *speller, struct ctype type)
{
	type.name = type.name ? type.name : "";
	return arena_memdup(&speller->arena, &type, sizeof(type));
}

/* Where nothing was found there are words, and bytes up to the next field. A long stretch is one array. */
static const struct ctype *guess_member(struct speller *speller, uint64_t offset, uint64_t size)
{
	const struct finding *finding = finding_at(speller->command, offset, size - offset);
	uint64_t gap = 1;

	if (finding)
		return new_type(speller, (struct ctype){ CTYPE_INT, .size = finding->place.width });
	while (offset + gap < size && !finding_at(speller->command, offset + gap, size - offset - gap))
		gap++;
	if (gap > 4ULL * MAX_GUESSED_WORDS)
		return new_type(speller, (struct ctype){ CTYPE_OPAQUE, .size = gap });
	return new_type(speller, (struct ctype){ CTYPE_INT, .size = gap >= 4 && offset % 4 == 0	  ? 4
								    : gap >= 2 && offset % 2 == 0 ? 2
												  : 1 });
}

static const struct ctype *guess_type(struct speller *speller)
{
	const struct request *request = &speller->command->request;
	SCOPED(freep) struct cmember *members = NULL;
	size_t count = 0;

	for (uint64_t offset = 0; offset < request->size; offset += members[count - 1].type->size) {
		struct cmember member = { arena_printf(&speller->arena, "at_%" PRIu64, offset),
					  guess_member(speller, offset, request->size), 8 * offset, 0 };

		PUSH(members, count, member);
	}
	if (count == 1)
		return members[0].type;
	return new_type(speller,
			(struct ctype){ CTYPE_STRUCT, "argument", request->size,
					.members = arena_memdup(&speller->arena, members, count * sizeof(*members)),
					.nmembers = count });
}

/* A number's direction may be wrong, so what the driver was seen to do counts too. */
static const char *direction_of(const struct command *command)
{
	enum dir dir = command->dir;

	for (size_t i = 0; i < command->nfindings; i++)
		if (command->findings[i].place.offset != PLACE_RESULT)
			dir |= command->findings[i].role == ROLE_GIVES_HANDLE ? DIR_OUT : DIR_IN;
	return dir == DIR_IN ? "in" : dir == DIR_OUT ? "out" : "inout";
}

void spell_argument(const struct command *command, const char *stem, const char *variant, struct buf *type,
		    struct buf *declarations)
{
	static const struct ctype in_register = { CTYPE_INT, "", .size = 8 };
	struct speller speller = { command, stem, variant, declarations, 0, { 0 } };
	const struct site whole = { .name = "values", .last = true };

	if (command->request.passing == PASS_VALUE) {
		spell_type(&speller, &in_register, &whole, type);
	} else {
		buf_printf(type, "ptr[%s, ", direction_of(command));
		spell_type(&speller, command->type ? command->type : guess_type(&speller), &whole, type);
		buf_putc(type, ']');
	}
	arena_free(&speller.arena);
}

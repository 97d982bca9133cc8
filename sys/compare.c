/*
 * A field that has a C member's name must lie where that member does. Any integer, whatever its name,
 * must lie within one C integer, so that a missing or extra field shows in those that follow it.
 */
#include "sys/compare.h"

#include <inttypes.h>
#include <string.h>

/* In bits, from the start of the outermost type. */
struct span {
	uint64_t start, len;
};

struct comparison {
	const struct ctype *c_type;
	struct buf *difference;
};

static struct span member_span(const struct cmember *member, uint64_t base)
{
	return (struct span){ base + member->bit_offset, member->bit_len ? member->bit_len : 8 * member->type->size };
}

static struct span field_span(const struct field *field, uint64_t base)
{
	return (struct span){ base + 8 * field->offset + field->bit_offset,
			      field->type->bit_len ? field->type->bit_len : 8 * field->type->size };
}

static bool contains(struct span outer, struct span inner)
{
	return inner.start >= outer.start && inner.start + inner.len <= outer.start + outer.len;
}

static bool overlap(struct span a, struct span b)
{
	return a.start < b.start + b.len && b.start < a.start + a.len;
}

static const struct cmember *find_member(const struct ctype *type, const char *name, uint64_t base, struct span *span)
{
	for (size_t i = 0; i < type->nmembers; i++) {
		const struct cmember *member = &type->members[i], *inner;

		*span = member_span(member, base);
		if (strcmp(member->name, name) == 0)
			return member;
		if (!member->name[0] && (inner = find_member(member->type, name, span->start, span)))
			return inner;
	}
	return NULL;
}

/* The member whose edge the span crosses, or NULL. A union needs only one option that suits, and bitfields may merge.
 */
static const struct cmember *find_crossed(const struct ctype *type, uint64_t base, struct span span)
{
	const struct cmember *first = NULL;

	if (type->kind == CTYPE_ARRAY && type->target->size) {
		uint64_t stride = 8 * type->target->size;

		return find_crossed(type->target, base + (span.start - base) / stride * stride, span);
	}
	for (size_t i = 0; i < type->nmembers; i++) {
		const struct cmember *member = &type->members[i], *crossed = NULL;
		struct span own = member_span(member, base);

		if (overlap(own, span) && !member->bit_len)
			crossed = contains(own, span) ? find_crossed(member->type, own.start, span) : member;
		if (!crossed && type->kind == CTYPE_UNION)
			return NULL;
		if (!first)
			first = crossed;
	}
	return first;
}

/* A constant of 0 may stand for several reserved members. Big-endian bitfields count their bits from the other end. */
static bool is_plain_number(const struct type *type)
{
	bool in_memory = type->kind == TYPE_BUFFER || type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT ||
			 type->kind == TYPE_UNION;

	return !in_memory && !type->format && !(type->kind == TYPE_CONST && !type->constant) &&
	       !(type->bit_len && type->big_endian);
}

static bool check_numbers(const struct comparison *comparison, const struct field *field, uint64_t base)
{
	const struct type *type = field->type;
	struct span span = field_span(field, base);
	const struct cmember *crossed = is_plain_number(type) ? find_crossed(comparison->c_type, 0, span) : NULL;

	if (crossed) {
		buf_printf(comparison->difference,
			   "'%s', of %" PRIu64 " bytes at offset %" PRIu64 ", crosses the edge of C's '%s'",
			   field->name, type->size, span.start / 8, crossed->name);
		return false;
	}
	for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->group.nfields; i++) {
		if (!check_numbers(comparison, &type->group.fields[i], span.start))
			return false;
		if (type->group.fields[i].type->varlen)
			break;
	}
	return true;
}

static void print_bits(struct buf *out, uint64_t bits)
{
	buf_printf(out, "%" PRIu64, bits / 8);
	if (bits % 8)
		buf_printf(out, " and %" PRIu64 " bits", bits % 8);
}

static bool differ(const struct comparison *comparison, const char *name, const char *what, uint64_t ours, uint64_t c)
{
	buf_printf(comparison->difference, "the %s of '%s' is ", what, name);
	print_bits(comparison->difference, ours);
	buf_puts(comparison->difference, ", but ");
	print_bits(comparison->difference, c);
	buf_puts(comparison->difference, " in C");
	return false;
}

/* A field may be the start of its member, where the next field goes on at once; and an array may fill a flexible one.
 */
static bool check_named(const struct comparison *comparison, const struct field *field, const struct field *next)
{
	const struct type *type = field->type;
	struct span ours = field_span(field, 0), c;
	const struct cmember *member = find_member(comparison->c_type, field->name, 0, &c);

	if (!member || (type->bit_len && type->big_endian))
		return true;
	if (ours.start != c.start)
		return differ(comparison, field->name, "offset", ours.start, c.start);
	bool split = ours.len < c.len && next && field_span(next, 0).start == ours.start + ours.len &&
		     !find_member(comparison->c_type, next->name, 0, &(struct span){ 0 });
	bool merged = ours.len > c.len && (member->bit_len || !is_plain_number(type));

	if (type->varlen || ours.len == c.len || split || merged || !c.len)
		return true;
	return differ(comparison, field->name, "size", ours.len, c.len);
}

static bool ends_in_flexible_array(const struct ctype *type)
{
	while (type->kind == CTYPE_STRUCT && type->nmembers)
		type = type->members[type->nmembers - 1].type;
	for (size_t i = 0; type->kind == CTYPE_UNION && i < type->nmembers; i++)
		if (ends_in_flexible_array(type->members[i].type))
			return true;
	return type->kind == CTYPE_ARRAY && !type->count;
}

bool compare_layouts(const struct type *type, const struct ctype *c_type, bool open_ended, size_t *nfields,
		     struct buf *difference)
{
	const struct comparison comparison = { c_type, difference };
	const struct field *fields = type->group.fields;

	for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->group.nfields; i++) {
		if (open_ended && fields[i].offset == c_type->size)
			return true;
		++*nfields;
		if (!check_named(&comparison, &fields[i], i + 1 < type->group.nfields ? &fields[i + 1] : NULL) ||
		    !check_numbers(&comparison, &fields[i], 0))
			return false;
		if (fields[i].type->varlen)
			break;
	}
	/* C pads a union. Where that matters, it shows in the struct that holds it. */
	uint64_t size = type->kind == TYPE_UNION ? roundup(type->size, type->align) : type->size;

	if (type->varlen || type->size == c_type->size || size == c_type->size ||
	    (type->size > c_type->size && ends_in_flexible_array(c_type)))
		return true;
	return differ(&comparison, type->name, "size", 8 * type->size, 8 * c_type->size);
}

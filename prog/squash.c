/* Pointees without a type: runs of bytes with resources between them, which the text form writes as =ANY=[...]. */
#include "base/map.h"
#include "prog/layout.h"

#include <string.h>

/* A larger pointee has too many bytes for a blind edit to find one that matters. */
#define MAX_SQUASHED_BYTES 4096

enum { ANY_BLOB, ANY_8, ANY_16, ANY_32, ANY_64, ANY_DEC, ANY_HEX, ANY_OCT };

static const uint64_t any_values[] = { UINT64_MAX, 0 };

const struct resource any_resource = { .name = "ANYRES", .values = any_values, .nvalues = ARRAY_LEN(any_values) };

#define RESOURCE_TYPE(bytes, spelling) \
	&(const struct type) \
	{ \
		.kind = TYPE_RESOURCE, .name = "ANYRES", .size = (bytes), .align = 1, .format = (spelling), \
		.value_size = 8, .resource = &any_resource \
	}

static const struct type any_blob = { .kind = TYPE_BUFFER, .name = "ANYBLOB", .align = 1, .varlen = true };

static const struct field any_options[] = {
	[ANY_BLOB] = { .name = "ANYBLOB", .type = &any_blob },
	[ANY_8] = { .name = "ANYRES8", .type = RESOURCE_TYPE(1, FORMAT_BINARY) },
	[ANY_16] = { .name = "ANYRES16", .type = RESOURCE_TYPE(2, FORMAT_BINARY) },
	[ANY_32] = { .name = "ANYRES32", .type = RESOURCE_TYPE(4, FORMAT_BINARY) },
	[ANY_64] = { .name = "ANYRES64", .type = RESOURCE_TYPE(8, FORMAT_BINARY) },
	[ANY_DEC] = { .name = "ANYRESDEC", .type = RESOURCE_TYPE(20, FORMAT_DEC) },
	[ANY_HEX] = { .name = "ANYRESHEX", .type = RESOURCE_TYPE(18, FORMAT_HEX) },
	[ANY_OCT] = { .name = "ANYRESOCT", .type = RESOURCE_TYPE(23, FORMAT_OCT) },
};

static const struct type any_union = { .kind = TYPE_UNION,
				       .name = "ANYUNION",
				       .align = 1,
				       .varlen = true,
				       .group = { .fields = any_options, .nfields = ARRAY_LEN(any_options) } };

const struct type any_type = {
	.kind = TYPE_ARRAY, .name = "ANY", .align = 1, .varlen = true, .array = { .elem = &any_union }
};

struct survey {
	struct map visited;
	bool varies, refused;
};

/* An array of nothing does not. */
static bool varies_itself(const struct type *type)
{
	if (type->kind == TYPE_ARRAY)
		return type->varlen && (type->array.elem->varlen || type->array.elem->size);
	return type->varlen && type->kind != TYPE_STRUCT;
}

static void survey_type(struct survey *survey, const struct type *type)
{
	if (type->kind == TYPE_ARRAY) {
		survey_type(survey, type->array.elem);
	} else if (type->kind == TYPE_BUFFER) {
		/* A path must not be open to edits. */
		survey->refused |= type->buffer.kind == BUFFER_FILENAME || type->buffer.glob || type->buffer.compressed;
	} else if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION) {
		survey->refused |= type->kind == TYPE_PTR || type->kind == TYPE_VMA || type->checksum;
	} else if (!(*map_put(&survey->visited, (uintptr_t)type))++) {
		for (size_t i = 0; i < type->group.nfields && !survey->refused; i++) {
			survey->varies |= type->kind == TYPE_STRUCT && varies_itself(type->group.fields[i].type);
			survey->refused = type->group.fields[i].dir & DIR_OUT;
			survey_type(survey, type->group.fields[i].type);
		}
	}
}

/*
 * Bytes cannot hold what is filled in later. And syzkaller reads =ANY= only in place of a type that has a struct of
 * varying size, so a corpus with any other would lose data there.
 */
static bool is_squashable(const struct type *type)
{
	struct survey survey = { 0 };

	survey_type(&survey, type);
	map_free(&survey.visited);
	return survey.varies && !survey.refused;
}

struct squasher {
	uint8_t *block;
	struct leaf *resources;
	size_t nresources;
	bool refused;
};

static void add_leaf(void *ctx, const struct leaf *leaf)
{
	struct squasher *squasher = ctx;

	squasher->refused |= leaf->arg->use && leaf->arg->type->big_endian;
	leaf_store(leaf, squasher->block);
	if (leaf->arg->use)
		PUSH(squasher->resources, squasher->nresources, *leaf);
}

static struct arg *add_option(struct prog *prog, struct arg *array, unsigned option, unsigned depth)
{
	struct arg *element = &array->items[array->nitems++];

	element->option = option;
	return arg_make_items(prog, element, 1, depth + 1) ? element->items : NULL;
}

static bool add_blob(struct prog *prog, struct arg *array, const uint8_t *bytes, size_t len, unsigned depth)
{
	if (!len)
		return true;

	struct arg *blob = add_option(prog, array, ANY_BLOB, depth);

	if (!blob || !arg_resize_buffer(prog, blob, len))
		return false;
	memcpy(blob->data, bytes, len);
	return true;
}

static bool add_resource(struct prog *prog, struct arg *array, const struct arg *original, unsigned depth)
{
	const struct type *type = original->type;
	unsigned option =
		type->format ? ANY_DEC + type->format - FORMAT_DEC : ANY_8 + (unsigned)__builtin_ctzll(type->size);
	struct arg *resource = add_option(prog, array, option, depth);

	if (!resource)
		return false;
	resource->use = original->use;
	resource->div = original->div;
	resource->add = original->add;
	return true;
}

static bool build_array(struct prog *prog, struct arg *array, const struct squasher *squasher, uint64_t size,
			unsigned depth)
{
	uint64_t done = 0;

	if (!arg_make_items(prog, array, 2 * squasher->nresources + 1, depth))
		return false;
	array->nitems = 0;
	for (size_t i = 0; i < squasher->nresources; i++) {
		const struct leaf *leaf = &squasher->resources[i];

		if (!add_blob(prog, array, squasher->block + done, leaf->offset - done, depth) ||
		    !add_resource(prog, array, leaf->arg, depth))
			return false;
		done = leaf->offset + leaf->arg->type->size;
	}
	return add_blob(prog, array, squasher->block + done, size - done, depth);
}

bool arg_squash(struct prog *prog, struct arg *pointer, unsigned depth)
{
	uint8_t block[MAX_SQUASHED_BYTES + sizeof(uint64_t)];
	struct squasher squasher = { .block = block };
	uint64_t size = arg_size(pointer->items);
	struct arg array = arg_blank_any();

	if (!size || size > MAX_SQUASHED_BYTES || pointer->items->dir != DIR_IN || !is_squashable(pointer->items->type))
		return false;
	memset(block, 0, size + sizeof(uint64_t));
	arg_visit_leaves(pointer->items, add_leaf, &squasher);

	bool built = !squasher.refused && build_array(prog, &array, &squasher, size, depth + 1);

	free(squasher.resources);
	if (built)
		*pointer->items = array;
	return built;
}

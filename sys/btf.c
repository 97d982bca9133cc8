#include "sys/btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

static const struct ctype opaque = { .name = "" };

void btf_file_open(struct btf_file *file, const char *path, const char *base_path)
{
	libbpf_set_print(NULL);
	/* BTF that stands alone starts its names with an empty one, and split BTF is refused for lacking that. */
	*file = (struct btf_file){ .btf = btf__parse_elf(path, NULL) };
	if (!file->btf && base_path && (file->base = btf__parse_elf(base_path, NULL)))
		file->btf = btf__parse_elf_split(path, file->base);
}

void btf_file_close(struct btf_file *file)
{
	btf__free(file->btf);
	btf__free(file->base);
	arena_free(&file->arena);
	map_free(&file->types);
	*file = (struct btf_file){ 0 };
}

static const char *name_at(const struct btf_file *file, uint32_t offset)
{
	const char *name = btf__name_by_offset(file->btf, offset);

	return name ? name : "";
}

static const struct ctype *convert(struct btf_file *file, uint32_t id, unsigned depth, unsigned pointers);

static void read_members(struct btf_file *file, const struct btf_type *from, unsigned depth, unsigned pointers,
			 struct ctype *type)
{
	struct cmember *members = arena_array(&file->arena, btf_vlen(from), sizeof(*members));

	type->kind = btf_is_union(from) ? CTYPE_UNION : CTYPE_STRUCT;
	type->members = members;
	for (uint32_t i = 0; i < btf_vlen(from); i++)
		members[type->nmembers++] =
			(struct cmember){ name_at(file, btf_members(from)[i].name_off),
					  convert(file, btf_members(from)[i].type, depth, pointers),
					  btf_member_bit_offset(from, i), btf_member_bitfield_size(from, i) };
}

static void read_values(struct btf_file *file, const struct btf_type *from, struct ctype *type)
{
	uint64_t *values = arena_array(&file->arena, btf_vlen(from), sizeof(*values));

	type->values = values;
	for (uint32_t i = 0; i < btf_vlen(from); i++)
		values[type->nvalues++] =
			btf_is_enum64(from) ? btf_enum64_value(&btf_enum64(from)[i]) : (uint32_t)btf_enum(from)[i].val;
}

static const struct ctype *convert(struct btf_file *file, uint32_t id, unsigned depth, unsigned pointers)
{
	uint64_t key = (uint64_t)id * (CTYPE_MAX_POINTERS + 1) + pointers;
	const uint64_t *known = map_find(&file->types, key);
	int bare_id = btf__resolve_type(file->btf, id);

	if (known)
		return (const struct ctype *)(uintptr_t)*known;
	if (bare_id <= 0 || depth++ >= CTYPE_MAX_DEPTH)
		return &opaque;
	const struct btf_type *bare = btf__type_by_id(file->btf, bare_id);
	struct ctype *type = arena_array(&file->arena, 1, sizeof(*type));
	int64_t size = btf__resolve_size(file->btf, bare_id);

	type->name = name_at(file, (bare->name_off ? bare : btf__type_by_id(file->btf, id))->name_off);
	type->size = MAX(size, 0);
	if (btf_is_int(bare) || btf_is_any_enum(bare))
		type->kind = CTYPE_INT;
	if (btf_is_any_enum(bare)) {
		read_values(file, bare, type);
	} else if (btf_is_composite(bare)) {
		read_members(file, bare, depth, pointers, type);
	} else if (btf_is_ptr(bare)) {
		type->kind = CTYPE_POINTER;
		type->target = pointers < CTYPE_MAX_POINTERS ? convert(file, bare->type, depth, pointers + 1) : &opaque;
	} else if (btf_is_array(bare)) {
		type->kind = CTYPE_ARRAY;
		type->target = convert(file, btf_array(bare)->type, depth, pointers);
		type->count = btf_array(bare)->nelems;
	}
	*map_put(&file->types, key) = (uintptr_t)type;
	return type;
}

void btf_file_visit_parameters(struct btf_file *file, const char *function, btf_visitor *visit, void *ctx)
{
	SCOPED(freep) char *name = xstrndup(function, strcspn(function, "."));
	int id = file->btf ? btf__find_by_name_kind(file->btf, name, BTF_KIND_FUNC) : -1;
	const struct btf_type *prototype =
		id > 0 ? btf__type_by_id(file->btf, btf__type_by_id(file->btf, id)->type) : NULL;

	for (uint32_t i = 0; prototype && btf_is_func_proto(prototype) && i < btf_vlen(prototype); i++) {
		int bare_id = btf__resolve_type(file->btf, btf_params(prototype)[i].type);
		const struct btf_type *bare = bare_id > 0 ? btf__type_by_id(file->btf, bare_id) : NULL;

		if (bare && btf_is_ptr(bare))
			visit(ctx, convert(file, bare->type, 0, 0));
	}
}

void btf_file_visit_sized(struct btf_file *file, uint64_t size, btf_visitor *visit, void *ctx)
{
	for (uint32_t id = file->base ? btf__type_cnt(file->base) : 1; file->btf && id < btf__type_cnt(file->btf);
	     id++) {
		const struct btf_type *type = btf__type_by_id(file->btf, id);

		if (btf_is_struct(type) && type->size == size && type->name_off)
			visit(ctx, convert(file, id, 0, 0));
	}
}

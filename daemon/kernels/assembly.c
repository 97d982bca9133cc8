/* A build's files, found from its record and opened. */
#include "daemon/kernels/workshop_state.h"

#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/kernels/prebuilt.h"

struct assembly {
	struct kernel_build build; /* first, so that the two pointers convert */
	struct kernel_build *files;
	struct kernel_config config;
	struct arena arena;
	struct pin pin;
};

static const char *copy_field(struct arena *arena, const json_t *object, const char *key)
{
	return field_text(object, key)[0] ? arena_strdup(arena, field_text(object, key)) : NULL;
}

static const char *path_in(const struct workshop *workshop, struct arena *arena, const json_t *part, const char *key)
{
	const char *path = copy_field(arena, part, key);

	return path && *path != '/' ? arena_printf(arena, "%s/%s", workshop->dir, path) : path;
}

static void use_if_there(struct arena *arena, const char *product, const char *name, const char **path)
{
	if (!*path && disk_has(product, name))
		*path = arena_printf(arena, "%s/%s", product, name);
}

static void find_kernel_files(struct assembly *assembly, const char *product)
{
	struct kernel_config *config = &assembly->config;
	struct arena *arena = &assembly->arena;
	const char *trees = arena_printf(arena, "%s/" PRODUCT_MODULE_TREE, product),
		   *release = disk_list(arena, trees)[0];

	/* lab.conf may have named prebuilt files since. */
	if (config->image)
		config->vmlinux = NULL;
	config->image = arena_printf(arena, "%s/" PRODUCT_IMAGE, product);
	use_if_there(arena, product, PRODUCT_VMLINUX, &config->vmlinux);
	use_if_there(arena, product, PRODUCT_ROOT, &config->root);
	if (release)
		use_if_there(arena, trees, release, &config->module_tree);
	use_if_there(arena, product, PRODUCT_DEBUG_TREE, &config->debug_tree);
	use_if_there(arena, product, PRODUCT_DTBS, &config->dtbs);
}

/* Those that lab.conf names as files come first, as a [module] may need them. */
static void find_modules(const struct workshop *workshop, struct assembly *assembly, const json_t *parts)
{
	SCOPED(freep) const char **paths = NULL;
	const json_t *part, *name;
	size_t count = 0, i, k;

	for (const char *const *path = assembly->config.modules; path && *path; path++)
		PUSH(paths, count, *path);
	json_array_foreach(parts, i, part)
		json_array_foreach(json_object_get(part, "modules"), k, name)
			PUSH(paths, count,
			     arena_printf(&assembly->arena, "%s/%s/" PRODUCT_MODULES "/%s", workshop->dir,
					  field_text(part, "product"), json_string_value(name)));
	PUSH(paths, count, NULL);
	assembly->config.modules = arena_memdup(&assembly->arena, paths, count * sizeof(*paths));
}

static void read_parts(const struct workshop *workshop, struct assembly *assembly, const json_t *parts)
{
	struct arena *arena = &assembly->arena;
	struct build_part *read = arena_array(arena, json_array_size(parts), sizeof(*read));
	const json_t *part;
	size_t i;

	json_array_foreach(parts, i, part)
		read[i] = (struct build_part){
			.component = copy_field(arena, part, "component"),
			.commit = copy_field(arena, part, "commit"),
			.title = copy_field(arena, part, "title"),
			.repository = path_in(workshop, arena, part, "repository"),
			.built = copy_field(arena, part, "built"),
			.compiled_in = path_in(workshop, arena, part, "compiled_in"),
			.changes = copy_field(arena, part, "changes"),
		};
	assembly->build.parts = read;
	assembly->build.nparts = json_array_size(parts);
}

struct kernel_build *assembly_open(struct workshop *workshop, const struct kernel_config *kernel, const json_t *record,
				   struct error *err)
{
	const json_t *parts = json_object_get(record, "parts");
	struct assembly *assembly = xcalloc(1, sizeof(*assembly));
	const char *product = path_in(workshop, &assembly->arena, json_array_get(parts, 0), "product");

	assembly->config = *kernel;
	if (product)
		find_kernel_files(assembly, product);
	find_modules(workshop, assembly, parts);
	if (assembly->config.image)
		assembly->files = prebuilt_open(&assembly->config, err);
	else
		error_format(err, ERROR_INPUT, "kernel %s no longer names prebuilt files", kernel->name);
	if (!assembly->files) {
		workshop_release(workshop, &assembly->build);
		return NULL;
	}
	assembly->build = *assembly->files;
	read_parts(workshop, assembly, parts);
	return &assembly->build;
}

void assembly_adopt(struct workshop *workshop, struct kernel_build *build, int64_t id, bool trial)
{
	struct assembly *assembly = (struct assembly *)build;

	build->id = id;
	build->trial = trial;
	assembly->pin = (struct pin){ .kernel = build->config->name, .id = id };
	workshop_pin(workshop, &assembly->pin);
}

void workshop_release(struct workshop *workshop, struct kernel_build *build)
{
	struct assembly *assembly = (struct assembly *)build;

	if (!build)
		return;
	if (build->id)
		workshop_unpin(workshop, &assembly->pin);
	prebuilt_close(assembly->files);
	arena_free(&assembly->arena);
	free(assembly);
}

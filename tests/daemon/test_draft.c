/* A draft's types, from what the compiler writes as DWARF and as BTF, lie in memory as the compiler's do. */
#include "daemon/describe/object.h"
#include "daemon/describe/survey.h"
#include "sys/compare.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <linux/kd.h>
#include <mtd/mtd-abi.h>
#include <sys/ioctl.h>

static const char driver[] =
	"enum mode { SLOW = 2, FAST = 7 };\n"
	"typedef struct { short x; long y; } point_t;\n"
	"struct request {\n"
	"	char tag; unsigned low : 3, : 5, mid : 1, : 1, high : 9; enum mode mode; point_t corners[2];\n"
	"	union { int id; char name[5]; }; point_t *more; int fd; int parent; char last; int rest[];\n"
	"};\n"
	"#line 1 \"gadget.h\"\n"
	"struct decoy { char bytes[sizeof(struct request)]; } decoy;\n"
	"#line 9 \"gadget.c\"\n"
	"int handle(struct request *request) { return request->tag; }\n";

static struct sys *compile_draft(struct command *command, const struct probe_tally *tally, struct buf *text)
{
	struct trial_target target = { .device = "/dev/bus/9-pin", .open_flags = O_RDWR | O_NONBLOCK };
	struct survey survey = { .target = &target, .commands = command, .ncommands = 1, .nhandles = 1 };
	struct error err;

	survey.readable = survey.mappable = true;
	draft_print(&survey, tally, text);
	struct sys *sys = sys_compile("draft.txt", buf_str(text), NULL, ARCH_X86_64, &err);

	if (!sys)
		test_fail("%s\n%s", buf_str(text), err.text);
	return sys;
}

static const struct type *argument_of(const struct sys *sys)
{
	static const char name[] = "ioctl$bus_9_pin_draft_1234";

	return sys_find_call(sys, name, strlen(name))->args[2].type->ptr.elem;
}

static const struct field *field_named(const struct type *type, const char *name)
{
	for (size_t i = 0; i < type->group.nfields; i++)
		if (strcmp(type->group.fields[i].name, name) == 0)
			return &type->group.fields[i];
	test_fail("%s has no %s", type->name, name);
}

static void check_request(const struct ctype *c_type)
{
	struct command command = { .request = { .number = 0x1234, .size = 72 },
				   .type = c_type,
				   .type_source = "a test" };
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(sys_freep) struct sys *sys = compile_draft(&command, &(struct probe_tally){ 0 }, &text);
	const struct type *type = argument_of(sys);
	const struct field *high = field_named(type, "high");
	size_t compared = 0;

	if (!compare_layouts(type, c_type, false, &compared, &text))
		test_fail("%s", buf_str(&text));
	assert_int_equal(8 * high->offset + high->bit_offset, 18);
	assert_int_equal(field_named(type, "mode")->type->flags.values[2], 7);
	assert_int_equal(field_named(type, "corners")->type->size, 32);
	assert_int_equal(field_named(type, "more")->offset, 48);
	assert_int_equal(field_named(type, "more")->type->ptr.elem->array.elem->size, 16);
	assert_int_equal(field_named(type, "fd")->type->kind, TYPE_RESOURCE);
	assert_int_equal(field_named(type, "rest")->offset, 68);
	assert_true(type->varlen);
}

static void the_handlers_parameter_gives_the_layout(void **state)
{
	static const char *const formats[][2] = { { "-gdwarf-4", "DWARF" },
						  { "-gdwarf-5", "DWARF" },
						  { "-gbtf", "BTF" } };
	const char *modules[] = { test_path("my-gadget.ko"), NULL };
	const struct kernel_config kernel = { .modules = modules };

	for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
		const char *argv[] = { "x86_64-linux-gnu-gcc",
				       formats[i][0],
				       "-c",
				       test_write("gadget.c", driver),
				       "-o",
				       modules[0],
				       NULL };
		struct candidates candidates = { .size = 72 };

		assert_int_equal(test_run(NULL, argv).status, 0);
		assert_null(debug_object_open(&kernel, wire_module_hash("other")));
		struct debug_object *object = debug_object_open(&kernel, wire_module_hash("my_gadget"));

		assert_non_null(object);
		assert_string_equal(debug_object_function_at(object, 2), "handle");
		debug_object_offer_types(object, 2, &candidates);
		assert_int_equal(candidates.count, 2);
		const struct candidate *best = &candidates.items[candidates.items[1].score > candidates.items[0].score];

		assert_string_equal(best->type->name, "request");
		assert_string_equal(best->source, formats[i][1]);
		assert_int_not_equal(candidates.items[0].score, candidates.items[1].score);
		check_request(best->type);
		free(candidates.items);
		debug_object_close(object);
	}
}

static void without_a_type_the_findings_give_the_fields(void **state)
{
	struct finding findings[] = {
		{ .place = { 1, 1 }, .values = { 0x6b }, .nvalues = 1 },
		{ .place = { 4, 4 }, .role = ROLE_LENGTH, .partner = 8 },
		{ .place = { 8, 8 }, .role = ROLE_POINTER },
		{ .place = { 16, 4 }, .bounded = true, .min = 1, .max = 9 },
		{ .place = { 20, 4 }, .role = ROLE_GIVES_HANDLE, .partner = 1 },
	};
	struct command command = { .request = { .number = 0x1234, .size = 1000 },
				   .dir = DIR_IN,
				   .findings = findings,
				   .nfindings = ARRAY_LEN(findings) };
	char title[] = "BUG\nreboot(a int8)\x1b[2J";
	struct probe_tally tally = { .crashes = &(struct probe_crash){ .title = title }, .ncrashes = 1 };
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(sys_freep) struct sys *sys = compile_draft(&command, &tally, &text);
	const struct type *type = argument_of(sys);

	assert_int_equal(type->size, 1000);
	assert_int_equal(field_named(type, "at_1")->type->flags.values[1], 0x6b);
	assert_string_equal(field_named(type, "at_4")->type->len.path[0], "at_8");
	assert_int_equal(field_named(type, "at_8")->type->kind, TYPE_PTR);
	assert_int_equal(field_named(type, "at_16")->type->integer.max, 9);
	assert_int_equal(field_named(type, "at_20")->type->resource->nmakers, 1);
	/* A board's text stays a comment. */
	assert_null(sys_find_call(sys, "reboot", strlen("reboot")));
	assert_null(strchr(buf_str(&text), '\x1b'));
}

static void harmful_requests_are_known_before_they_are_sent(void **state)
{
	SCOPED(trial_target_free) struct trial_target target = { 0 };
	struct request request = { .number = KDSETMODE, .passing = PASS_VALUE };
	struct error err;

	assert_ok(trial_target_init(&target, "/dev/tty1", ARCH_ARM64, &err), &err);
	assert_false(trial_device_is_harmful(&target));
	assert_false(trial_request_is_harmful(&target, &request));
	request_set(&request, (struct place){ 0, 4 }, KD_GRAPHICS);
	assert_true(trial_request_is_harmful(&target, &request));
	assert_true(trial_request_is_harmful(&target, &(struct request){ .number = OTPLOCK }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_handlers_parameter_gives_the_layout),
		cmocka_unit_test(harmful_requests_are_known_before_they_are_sent),
		cmocka_unit_test(without_a_type_the_findings_give_the_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* `labfuzz sys describe` through a daemon, on the demo driver, whose written description is the answer. */
#include "sys/sys.h"
#include "tests/support/demo.h"
#include "tests/support/mock_lab.h"

static const struct syscall *find_ioctl(const struct sys *sys, uint64_t number)
{
	for (size_t i = 0; i < sys->ncalls; i++)
		if (strcmp(sys->calls[i].base_name, "ioctl") == 0 && sys->calls[i].args[1].type->constant == number)
			return &sys->calls[i];
	test_fail("the draft lacks ioctl %#jx", (uintmax_t)number);
}

static void compare_arguments(const struct syscall *written, const struct syscall *drafted)
{
	const struct type *right = written->args[2].type->ptr.elem, *pointer = drafted->args[2].type;

	assert_int_equal(pointer->kind, TYPE_PTR);
	assert_int_equal(pointer->ptr.dir, written->args[2].type->ptr.dir);
	assert_int_equal(pointer->ptr.elem->size, right->size);
	for (size_t i = 0; right->kind == TYPE_STRUCT && i < right->group.nfields; i++) {
		const struct field *field = &pointer->ptr.elem->group.fields[i];
		enum type_kind kind = right->group.fields[i].type->kind;

		assert_string_equal(field->name, right->group.fields[i].name);
		assert_int_equal(field->offset, right->group.fields[i].offset);
		if (kind == TYPE_RESOURCE || kind == TYPE_PTR || kind == TYPE_LEN)
			assert_int_equal(field->type->kind, kind);
	}
}

static size_t compare_with_the_written(const struct sys *draft)
{
	struct error err;
	SCOPED(sys_freep) struct sys *built_in = sys_load(NULL, NULL, ARCH_X86_64, NULL, &err);
	size_t count = 0;

	assert_ok(built_in, &err);
	for (const struct syscall *written = built_in->calls; written < built_in->calls + built_in->ncalls; written++) {
		if (!strstr(written->name, "$PLANTED_"))
			continue;
		const struct syscall *drafted = find_ioctl(draft, written->args[1].type->constant);

		assert_null(drafted->unrunnable);
		assert_int_equal(drafted->ninputs, written->ninputs);
		assert_int_equal(drafted->noutputs, written->noutputs);
		if (written->nargs > 2)
			compare_arguments(written, drafted);
		count++;
	}
	return count;
}

static void the_draft_matches_the_driver_and_outlives_its_crash(void **state)
{
	struct mock_lab lab = mock_lab_new("lab");
	SCOPED(freep)
	char *sections =
		xasprintf("[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
			  "devices = /dev/plant*\n[kernel demo]\narch = x86_64\nimage = %s\nroot = %s\nmodules = %s\n",
			  demo_kernel(ARCH_X86_64), demo_root(ARCH_X86_64), demo_module(ARCH_X86_64));
	struct error err;

	mock_lab_write(&lab, sections);
	mock_lab_start(&lab);
	struct outcome run = mock_lab_run(&lab, NULL, "sys", "describe", "a", "/dev/planted", "--json");

	mock_lab_stop(&lab);
	if (run.status)
		test_fail("%s", run.err);
	json_auto_t *operation = outcome_json(run);
	const char *text = text_at(operation, "draft.text");

	test_write("draft/gadget.txt", text);
	SCOPED(sys_freep) struct sys *alone = sys_load(test_path("draft"), NULL, ARCH_X86_64, NULL, &err);

	assert_ok(alone, &err);
	SCOPED(sys_freep) struct sys *beside = sys_load(NULL, test_path("draft"), ARCH_ARM64, NULL, &err);

	assert_ok(beside, &err);
	assert_true(number_at(operation, "draft.ioctls") == (double)compare_with_the_written(alone));
	assert_true(json_is_true(json_at(operation, "draft.complete")));
	assert_contains(text_at(operation, "draft.crashes.0"), "planted_set_vendor_register");
	assert_contains(text, ", 0xd3");
	assert_contains(text, "size\tint32[1:4096]\n");
	assert_null(strstr(text, "write$"));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_draft_matches_the_driver_and_outlives_its_crash) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

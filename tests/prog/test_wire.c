/* The wire form, against bytes worked out from executor/wire.h. */
#include "tests/prog/forms.h"

/* Bars part the header, and each call's start, writes, arguments and reads. */
static void the_board_gets_these_bytes(void **state)
{
	static const struct {
		const char *text, *hex;
	} rows[] = {
		{ "", "00 00 00" },
		{ "nothing()", "01 00 00 | 0e 00 00 | 00 | 00 | 00" },
		{ "slow(0xffffffffffffffff) (async)", "01 00 00 | 0f 03 ac02 00 | 00 | 01 0001 | 00" },
		{ "slow(0) (fail_nth: 5, rerun: 7)", "01 00 00 | 0f 0e ac02 05 07 00 | 00 | 01 0000 | 00" },
		{ "test$numbers(0x7f, 0x1234, 0xfffffffffffffffe, 2, AUTO)",
		  "01 00 00 | 13 00 00 | 00 | 05 00fe01 00a4d001 0003 036604 00feffffff1f | 00" },
		{ "test$padding(&(0x7f0000000010)={0x11, 0x22334455, 0x6677, 0x8899, AUTO})",
		  "01 00 30 | 13 00 00 | 01 00 10 19 11000000 22334455 7766000000000000 9988000000000000 07 | 01 0110 | 00" },
		/* 5 | 0x13 << 3; 0xa | 0x10b << 4, high byte first; 0x12345 | 8 << 20. Then 0x77; 9 | (8 + 1) << 4. */
		{ "test$bitfields(&AUTO={5, 0x13, 0x66, 0xa, 0x10b, 0x12345, AUTO}, &AUTO={0x77, 9, 1})",
		  "01 00 0b | 13 00 00 | 02 00 00 07 9d6610ba452381 00 08 02 7799 | 02 0100 0108 | 00" },
		{ "r0 = socket(AUTO, 1)\nclose(r0/2+3)",
		  "02 01 00 | 05 00 01 | 00 | 02 0004 0002 | 00 | 03 00 00 | 00 | 01 0200010203 | 00" },
		{ "test$handle(&AUTO=<r0=>0, 0)\n"
		  "test$resources(&AUTO={0x55, 9, <r1=>0, r0, 3, 0})\n"
		  "close(r1)",
		  "03 02 20"
		  "| 13 00 00 | 00 | 02 0100 0000 | 01 000012"
		  "| 13 00 00 | 03 00 08 05 5500000009  01 14 12 0200e8480000  01 16 12 03a39c0104 | 01 0108 | 01 011004"
		  "| 03 00 00 | 00 | 01 0201010000 | 00" },
		{ "writev(1, &AUTO=[{&AUTO='hi', AUTO}], AUTO)",
		  "01 00 12 | 0b 00 00 | 02 00 00 09 1000000020000000 02  00 10 02 6869 | 03 0002 0100 0002 | 00" },
		/* Mapped regions are no part of the extent; output buffers are, and are not sent. */
		{ "munmap(&(0x7f0000002000/0x2000), AUTO)", "01 00 00 | 0d 00 00 | 00 | 02 018040 00808001 | 00" },
		{ "read(1, &AUTO=\"\"/16, AUTO)", "01 00 10 | 09 00 00 | 00 | 03 0002 0100 0020 | 00" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_board_bytes(*state, rows[i].text, rows[i].hex);
}

static void zeros_are_sent_where_memory_may_hold_something_else(void **state)
{
	static const struct {
		const char *before, *before_hex, *write_hex;
	} rows[] = {
		{ "read(1, &(0x7f0000000000)=\"\"/8, 8)", "09 00 00 | 00 | 03 0002 0100 0010 | 00", "01 61" },
		{ "read(1, &(0x7f0000000000)=\"\"/11, 11)", "09 00 00 | 00 | 03 0002 0100 0016 | 00", "03 610000" },
		{ "read(1, &(0x7f0000000000)=\"\"/8, 32)", "09 00 00 | 00 | 03 0002 0100 0040 | 00", "04 61000000" },
		{ "mmap(&(0x7f0000000000/0x1000), AUTO, 1)", "0c 00 00 | 00 | 03 0100 008040 0002 | 00",
		  "04 61000000" },
		{ "mmap(&(0x7f0000001000/0x1000), AUTO, 1)", "0c 00 00 | 00 | 03 018020 008040 0002 | 00", "01 61" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		SCOPED(freep) char *text = xasprintf("%s\nunlink(&(0x7f0000000008)='a'/4)", rows[i].before);
		SCOPED(freep)
		char *hex = xasprintf("02 00 0c | %s | 02 00 00 | 01 00 08 %s | 01 0108 | 00", rows[i].before_hex,
				      rows[i].write_hex);

		assert_board_bytes(*state, text, hex);
	}
}

static void decoding_takes_values_from_the_board_bytes(void **state)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "test$padding(&AUTO={1, 0x22334455})");
	SCOPED(buf_free) struct buf wire = { 0 };
	struct error err = { 0 };
	size_t len = prog_encode(prog, &wire);
	char *field = memmem(wire.data, len, "\x22\x33\x44\x55", 4);

	assert_non_null(field);
	field[3] = 0x66;

	SCOPED(prog_freep) struct prog *decoded = prog_decode(*state, wire.data, wire.len, &err);

	assert_ok(decoded, &err);
	assert_text(decoded, "test$padding(&(0x7f0000000000)={0x1, 0x22334466})\n");
	/* No program puts anything in padding. */
	field[-1] = 1;
	assert_null(prog_decode(*state, wire.data, wire.len, &err));
	assert_contains(err.text, "damaged");
}

static void damaged_wire_is_refused_or_sound(void **state)
{
	SCOPED(call_table_freep) struct call_table *table = table_of(*state, NULL);
	struct rng rng = { test_seed() };
	size_t accepted = 0, refused = 0;

	for (int i = 0; i < 6000; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, &rng, 3);
		SCOPED(buf_free) struct buf wire = { 0 };
		struct error err = { 0 };

		prog_encode(prog, &wire);
		for (uint64_t n = 1 + rng_below(&rng, 3); n; n--) {
			size_t at = rng_below(&rng, wire.len), span = rng_one_in(&rng, 8) ? 1 + rng_below(&rng, 9) : 1;

			memset(wire.data + at, (uint8_t)rng_next(&rng) >> rng_below(&rng, 8), MIN(span, wire.len - at));
		}

		size_t len = rng_one_in(&rng, 8) ? rng_below(&rng, wire.len) : wire.len;
		/* An exact copy, so that the sanitizer sees a read past the end. */
		SCOPED(freep) char *damaged = xmemdup(wire.data, len);
		SCOPED(prog_freep) struct prog *decoded = prog_decode(*state, damaged, len, &err);

		if (decoded)
			assert_sound(*state, decoded);
		else
			assert_contains(err.text, "damaged");
		*(decoded ? &accepted : &refused) += 1;
	}
	assert_true(accepted && refused);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_board_gets_these_bytes),
		cmocka_unit_test(zeros_are_sent_where_memory_may_hold_something_else),
		cmocka_unit_test(decoding_takes_values_from_the_board_bytes),
		cmocka_unit_test(damaged_wire_is_refused_or_sound),
	};

	return cmocka_run_group_tests(tests, load_features, free_features);
}

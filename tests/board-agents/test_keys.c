#include "board-agents/ssh/key.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

struct maker {
	pthread_t thread;
	const char *dir;
	ssh_key key;
	struct error err;
};

static ssh_key make(const char *dir)
{
	struct error err;
	ssh_key key = key_load_or_make(test_path(dir), "lab", &err);

	assert_ok(key, &err);
	return key;
}

static void *make_on_thread(void *arg)
{
	struct maker *maker = arg;

	maker->key = key_load_or_make(maker->dir, "lab", &maker->err);
	return NULL;
}

static void agents_that_start_at_once_share_one_private_key(void **state)
{
	struct maker makers[8];
	struct stat info;

	for (size_t i = 0; i < ARRAY_LEN(makers); i++) {
		makers[i].dir = test_path("race");
		assert_int_equal(pthread_create(&makers[i].thread, NULL, make_on_thread, &makers[i]), 0);
	}
	for (size_t i = 0; i < ARRAY_LEN(makers); i++)
		pthread_join(makers[i].thread, NULL);
	SCOPED(key_freep) ssh_key stored = make("race");

	for (size_t i = 0; i < ARRAY_LEN(makers); i++) {
		assert_ok(makers[i].key, &makers[i].err);
		assert_int_equal(ssh_key_cmp(makers[i].key, stored, SSH_KEY_CMP_PUBLIC), 0);
		ssh_key_free(makers[i].key);
	}
	assert_int_equal(stat(test_path("race/lab"), &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
}

static void a_missing_public_file_is_made_again(void **state)
{
	ssh_key_free(make("half"));
	const char *line = test_read(test_path("half/lab.pub"));

	assert_contains(line, "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5");
	assert_int_equal(unlink(test_path("half/lab.pub")), 0);
	ssh_key_free(make("half"));
	assert_string_equal(test_read(test_path("half/lab.pub")), line);
}

static void a_damaged_key_is_named_and_left_alone(void **state)
{
	const char *path = test_write("damaged/lab", "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA");
	struct error err;

	assert_null(key_load_or_make(test_path("damaged"), "lab", &err));
	assert_contains(err.text, "damaged/lab: not an SSH private key");
	assert_string_equal(test_read(path), "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA");
}

static void a_key_saved_on_windows_reads_the_same(void **state)
{
	SCOPED(key_freep) ssh_key key = make("windows");
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	buf_puts(&text, "\xef\xbb\xbf\r\n");
	for (const char *at = test_read(test_path("windows/lab")); *at; at++)
		buf_printf(&text, "%s%c", *at == '\n' ? "\r" : "", *at);
	SCOPED(key_freep) ssh_key saved = key_load(test_write("saved", buf_str(&text)), &err);

	assert_ok(saved, &err);
	assert_int_equal(ssh_key_cmp(saved, key, SSH_KEY_CMP_PRIVATE), 0);
}

static void a_passphrase_is_an_error_and_not_a_prompt(void **state)
{
	SCOPED(key_freep) ssh_key key = make("locked");
	struct error err;

	assert_int_equal(ssh_pki_export_privkey_file(key, "secret", NULL, NULL, test_path("locked/key")), SSH_OK);
	assert_null(key_load(test_path("locked/key"), &err));
	assert_contains(err.text, "has a passphrase");
}

/* The key is a published Ed25519 test vector. */
static void the_dropbear_form_holds_the_seed_and_the_public_key(void **state)
{
	static const char file[] = "-----BEGIN OPENSSH PRIVATE KEY-----\n"
				   "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n"
				   "QyNTUxOQAAACDXWpgBgrEKt9VL/tPJZAc6DuFy89qmIyWvAhpo9wdRGgAAAIgAAAAAAAAA\n"
				   "AAAAAAtzc2gtZWQyNTUxOQAAACDXWpgBgrEKt9VL/tPJZAc6DuFy89qmIyWvAhpo9wdRGg\n"
				   "AAAECdYbGd7/1aYLqESvSS7CzEREnFaXsyaRlwO6wDHK5/YNdamAGCsQq31Uv+08lkBzoO\n"
				   "4XLz2qYjJa8CGmj3B1EaAAAAAAECAwQF\n"
				   "-----END OPENSSH PRIVATE KEY-----\n";
	static const char expected[] = "\0\0\0\x0bssh-ed25519\0\0\0\x40"
				       "\x9d\x61\xb1\x9d\xef\xfd\x5a\x60\xba\x84\x4a\xf4\x92\xec\x2c\xc4"
				       "\x44\x49\xc5\x69\x7b\x32\x69\x19\x70\x3b\xac\x03\x1c\xae\x7f\x60"
				       "\xd7\x5a\x98\x01\x82\xb1\x0a\xb7\xd5\x4b\xfe\xd3\xc9\x64\x07\x3a"
				       "\x0e\xe1\x72\xf3\xda\xa6\x23\x25\xaf\x02\x1a\x68\xf7\x07\x51\x1a";
	SCOPED(buf_free) struct buf stored = { 0 };
	struct error err;
	SCOPED(key_freep) ssh_key key = key_load(test_write("vector", file), &err);

	assert_ok(key, &err);
	assert_ok(key_add_dropbear(&stored, key, &err), &err);
	assert_int_equal(stored.len, sizeof(expected) - 1);
	assert_memory_equal(stored.data, expected, stored.len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agents_that_start_at_once_share_one_private_key),
		cmocka_unit_test(a_missing_public_file_is_made_again),
		cmocka_unit_test(a_damaged_key_is_named_and_left_alone),
		cmocka_unit_test(a_key_saved_on_windows_reads_the_same),
		cmocka_unit_test(a_passphrase_is_an_error_and_not_a_prompt),
		cmocka_unit_test(the_dropbear_form_holds_the_seed_and_the_public_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

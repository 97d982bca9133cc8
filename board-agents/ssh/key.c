#include "board-agents/ssh/key.h"

#include "base/file.h"
#include "base/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_KEY_FILE_BYTES 65536
#define ED25519_PAIR_BYTES 64

static void text_freep(char **text)
{
	ssh_string_free_char(*text);
}

/* Without a callback, OpenSSL would ask on the terminal. */
static int refuse_passphrase(const char *prompt, char *out, size_t len, int echo, int verify, void *asked)
{
	*(bool *)asked = true;
	return -1;
}

ssh_key key_load(const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	ssh_key key = NULL;
	bool asked = false;

	if (!file_read_text(path, MAX_KEY_FILE_BYTES, &text, err))
		return NULL;
	const char *start = buf_str(&text) + strspn(buf_str(&text), " \t\n");

	if (ssh_pki_import_privkey_base64(start, NULL, refuse_passphrase, &asked, &key) == SSH_OK)
		return key;
	error_format(err, ERROR_INPUT, "%s: %s", path,
		     asked ? "the key has a passphrase, which labfuzz cannot enter" : "not an SSH private key");
	return NULL;
}

static bool make_key(const char *path, struct error *err)
{
	SCOPED(key_freep) ssh_key key = NULL;
	SCOPED(text_freep) char *text = NULL;

	if (ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key) != SSH_OK ||
	    ssh_pki_export_privkey_base64(key, NULL, NULL, NULL, &text) != SSH_OK)
		return error_set(err, ERROR_LAB, "%s: libssh cannot make an Ed25519 key", path);
	return file_write(path, text, strlen(text), 0600, err);
}

static bool is_missing(const char *path)
{
	return access(path, F_OK) != 0 && errno == ENOENT;
}

/* A run that was killed between the two files left only the private one. */
static bool ensure_public_file(const char *path, ssh_key key, struct error *err)
{
	SCOPED(freep) char *public_path = xasprintf("%s.pub", path);
	SCOPED(buf_free) struct buf line = { 0 };
	SCOPED(buf_free) struct buf stored = { 0 };
	struct error unreadable;

	if (!key_add_public(&line, key, err))
		return false;
	if (file_read(public_path, MAX_KEY_FILE_BYTES, &stored, &unreadable) &&
	    strcmp(buf_str(&stored), buf_str(&line)) == 0)
		return true;
	return file_write(public_path, line.data, line.len, 0644, err);
}

ssh_key key_load_or_make(const char *dir, const char *name, struct error *err)
{
	if (!file_make_dirs(dir, 0700, err))
		return NULL;
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);
	SCOPED(closep) int lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) != 0) {
		error_format_errno(err, ERROR_LAB, "cannot lock %s", dir);
		return NULL;
	}
	if (is_missing(path) && !make_key(path, err))
		return NULL;
	ssh_key key = key_load(path, err);

	if (key && !ensure_public_file(path, key, err)) {
		ssh_key_free(key);
		return NULL;
	}
	return key;
}

bool key_fingerprint(ssh_key key, char out[KEY_FINGERPRINT_SIZE], struct error *err)
{
	unsigned char *hash = NULL;
	size_t len = 0;

	if (ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &len) != SSH_OK)
		return error_set(err, ERROR_LAB, "libssh cannot hash the key");
	SCOPED(text_freep) char *text = ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, len);

	ssh_clean_pubkey_hash(&hash);
	if (!text)
		return error_set(err, ERROR_LAB, "libssh cannot print the key's fingerprint");
	snprintf(out, KEY_FINGERPRINT_SIZE, "%s", text);
	return true;
}

bool key_add_public(struct buf *out, ssh_key key, struct error *err)
{
	SCOPED(text_freep) char *text = NULL;

	if (ssh_pki_export_pubkey_base64(key, &text) != SSH_OK)
		return error_set(err, ERROR_LAB, "libssh cannot export the public key");
	buf_printf(out, "%s %s labfuzz\n", ssh_key_type_to_char(ssh_key_type(key)), text);
	return true;
}

/* Decodes the base64 between the BEGIN and END lines, or adds nothing. Its padding becomes zeros. */
static void add_unarmoured(struct buf *out, const char *text)
{
	SCOPED(buf_free) struct buf digits = { 0 };

	for (const char *at = strchrnul(text, '\n'); *at && *at != '-'; at++)
		if (*at != '\n')
			buf_putc(&digits, *at);
	int len =
		EVP_DecodeBlock((uint8_t *)buf_reserve(out, digits.len), (uint8_t *)buf_str(&digits), (int)digits.len);

	out->len += MAX(len, 0);
}

static uint32_t take_u32(struct reader *in)
{
	uint32_t value = 0;

	for (int i = 0; i < 4; i++)
		value = value << 8 | reader_byte(in);
	return value;
}

static struct reader take_string(struct reader *in)
{
	uint32_t len = take_u32(in);
	const uint8_t *bytes = reader_bytes(in, len);

	return reader_of(bytes, bytes ? len : 0);
}

static void put_string(struct buf *out, struct reader string)
{
	for (int shift = 24; shift >= 0; shift -= 8)
		buf_putc(out, (int)(reader_left(&string) >> shift & 0xff));
	buf_add(out, string.at, reader_left(&string));
}

/*
 * libssh hands out the private half only in OpenSSH's container:
 *
 * container := "openssh-key-v1\0" cipher kdf kdf_options u32 nkeys, public_key private
 * private   := u32 check, u32 check, type public pair comment
 * dropbear  := type pair                 the pair is the seed, then the public key
 */
bool key_add_dropbear(struct buf *out, ssh_key key, struct error *err)
{
	SCOPED(text_freep) char *text = NULL;
	SCOPED(buf_free) struct buf container = { 0 };

	if (ssh_key_type(key) != SSH_KEYTYPE_ED25519 ||
	    ssh_pki_export_privkey_base64(key, NULL, NULL, NULL, &text) != SSH_OK)
		return error_set(err, ERROR_INPUT, "not an Ed25519 private key");
	add_unarmoured(&container, text);
	struct reader in = reader_of(container.data, container.len);

	reader_bytes(&in, sizeof("openssh-key-v1"));
	for (int i = 0; i < 3; i++)
		take_string(&in);
	take_u32(&in);
	take_string(&in);
	struct reader private = take_string(&in);

	reader_bytes(&private, 8);
	struct reader type = take_string(&private);

	take_string(&private);
	struct reader pair = take_string(&private);

	if (reader_left(&pair) != ED25519_PAIR_BYTES)
		return error_set(err, ERROR_LAB, "libssh exported the key in an unknown format");
	put_string(out, type);
	put_string(out, pair);
	return true;
}

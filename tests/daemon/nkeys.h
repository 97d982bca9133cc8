/* NATS' keys and tokens for a test, since Debian has no tool that makes them. */
#ifndef TESTS_DAEMON_NKEYS_H
#define TESTS_DAEMON_NKEYS_H

#include "tests/support/test.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#define NKEY_BYTES 32

struct nkey {
	unsigned char secret[NKEY_BYTES];
	char public[64], seed[64];
};

static const char base32[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
static const char base64url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static inline void add_digits(struct buf *out, const void *data, size_t len, const char *digits, unsigned width)
{
	const unsigned char *bytes = data;

	for (size_t at = 0; at < 8 * len; at += width) {
		unsigned digit = 0;

		for (size_t bit = at; bit < at + width; bit++)
			digit = digit << 1 | (bit < 8 * len && bytes[bit / 8] >> (7 - bit % 8) & 1);
		buf_putc(out, digits[digit]);
	}
}

/* Base32 of the prefix, the key, and their CRC-16/XMODEM with its low byte first. */
static inline void spell_key(char *out, const unsigned char *prefix, size_t prefix_len, const unsigned char *key)
{
	SCOPED(buf_free) struct buf raw = { 0 };
	SCOPED(buf_free) struct buf text = { 0 };
	uint16_t crc = 0;

	buf_add(&raw, prefix, prefix_len);
	buf_add(&raw, key, NKEY_BYTES);
	for (size_t i = 0; i < raw.len; i++) {
		crc ^= (unsigned char)raw.data[i] << 8;
		for (int bit = 0; bit < 8; bit++)
			crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
	}
	buf_putc(&raw, crc & 0xff);
	buf_putc(&raw, crc >> 8);
	add_digits(&text, raw.data, raw.len, base32, 5);
	memcpy(out, buf_str(&text), text.len + 1);
}

/* role is the public key's first letter: O for an operator, A for an account, U for a user. */
static inline struct nkey nkey_new(char role)
{
	unsigned char prefix = (role - 'A') << 3, public[NKEY_BYTES];
	const unsigned char seed_prefix[] = { ('S' - 'A') << 3 | prefix >> 5, (prefix & 31) << 3 };
	size_t len = sizeof(public);
	struct nkey key;

	assert_int_equal(RAND_bytes(key.secret, NKEY_BYTES), 1);

	EVP_PKEY *pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, key.secret, NKEY_BYTES);

	assert_int_equal(EVP_PKEY_get_raw_public_key(pair, public, &len), 1);
	EVP_PKEY_free(pair);
	spell_key(key.public, &prefix, 1, public);
	spell_key(key.seed, seed_prefix, 2, key.secret);
	return key;
}

/* members are those of the token's `nats` object. The caller frees it. */
static inline char *nkey_jwt(const struct nkey *issuer, const struct nkey *subject, const char *members)
{
	static const char header[] = "{\"typ\":\"JWT\",\"alg\":\"ed25519-nkey\"}";
	SCOPED(freep)
	char *claims =
		xasprintf("{\"iat\":1,\"iss\":\"%s\",\"name\":\"test\",\"sub\":\"%s\",\"nats\":{%s,\"version\":2}}",
			  issuer->public, subject->public, members);
	EVP_PKEY *pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, issuer->secret, NKEY_BYTES);
	EVP_MD_CTX *signer = EVP_MD_CTX_new();
	unsigned char signature[64];
	size_t len = sizeof(signature);
	struct buf jwt = { 0 };

	add_digits(&jwt, header, strlen(header), base64url, 6);
	buf_putc(&jwt, '.');
	add_digits(&jwt, claims, strlen(claims), base64url, 6);
	assert_int_equal(EVP_DigestSignInit(signer, NULL, NULL, NULL, pair), 1);
	assert_int_equal(EVP_DigestSign(signer, signature, &len, (unsigned char *)jwt.data, jwt.len), 1);
	buf_putc(&jwt, '.');
	add_digits(&jwt, signature, len, base64url, 6);
	EVP_MD_CTX_free(signer);
	EVP_PKEY_free(pair);
	return buf_take(&jwt);
}

#endif

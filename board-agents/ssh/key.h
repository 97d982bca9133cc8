/* SSH keys: the lab's, which logs in to boards, and the host keys that labfuzz makes for them. */
#ifndef BOARD_AGENTS_SSH_KEY_H
#define BOARD_AGENTS_SSH_KEY_H

#include "base/buf.h"
#include "base/error.h"

#include <libssh/libssh.h>

#define KEY_FINGERPRINT_SIZE 64

/* Reads a private key that has no passphrase. The caller releases it with ssh_key_free(). */
ssh_key key_load(const char *path, struct error *err);
/*
 * Like key_load() on dir/name, but first makes an Ed25519 key there, and dir/name.pub, if there
 * is none. Threads and processes that ask at once all get the same key.
 */
ssh_key key_load_or_make(const char *dir, const char *name, struct error *err);

static inline void key_freep(ssh_key *key)
{
	ssh_key_free(*key);
}

/* "SHA256:...", as ssh-keygen -l prints it. */
MUST_CHECK bool key_fingerprint(ssh_key key, char out[KEY_FINGERPRINT_SIZE], struct error *err);
/* Appends the public half as a line of authorized_keys. */
MUST_CHECK bool key_add_public(struct buf *out, ssh_key key, struct error *err);
/* Appends an Ed25519 private key as dropbear stores it. */
MUST_CHECK bool key_add_dropbear(struct buf *out, ssh_key key, struct error *err);

#endif

#include "board-agents/deploy/bootimg.h"

#include <endian.h>
#include <openssl/evp.h>
#include <string.h>

#define NAME_BYTES 16
#define ID_BYTES 32
#define ARGS_BYTES 512
#define EXTRA_ARGS_BYTES 1024
#define VENDOR_ARGS_BYTES 2048
#define FIXED_PAGE_BYTES 4096 /* of a boot image from version 3 on */
#define RAMDISK_ENTRY_BYTES 108

static const uint32_t header_bytes[BOOTIMG_MAX_VERSION + 1] = { 1632, 1648, 1660, 1580, 1584 };
static const uint32_t vendor_header_bytes[BOOTIMG_MAX_VERSION + 1] = { [3] = 2112, [4] = 2128 };

static void put32(struct buf *out, uint32_t value)
{
	uint32_t little = htole32(value);

	buf_add(out, &little, sizeof(little));
}

static void put64(struct buf *out, uint64_t value)
{
	put32(out, value);
	put32(out, value >> 32);
}

static void put_zeros(struct buf *out, size_t count)
{
	memset(buf_reserve(out, count), 0, count);
	out->len += count;
}

static void put_field(struct buf *out, const char *text, size_t len, size_t field_bytes)
{
	buf_add(out, text, len);
	put_zeros(out, field_bytes - len);
}

static void end_page(struct buf *out, size_t page_bytes)
{
	put_zeros(out, (page_bytes - out->len % page_bytes) % page_bytes);
}

static void put_part(struct buf *out, const struct buf *part, size_t page_bytes)
{
	if (part->len)
		buf_add(out, part->data, part->len);
	end_page(out, page_bytes);
}

/* SHA-1 of each part that the version has, followed by its size. Some bootloaders check it. */
static bool compute_id(const struct bootimg *image, uint8_t id[ID_BYTES], struct error *err)
{
	static const struct buf absent;
	/* The second-stage loader and the recovery overlay are never present. */
	const struct buf *parts[] = { image->kernel, image->ramdisk, &absent, &absent, image->dtb };
	size_t nparts = ARRAY_LEN(parts) - (BOOTIMG_DTB_VERSION - image->version);
	EVP_MD_CTX *sha = EVP_MD_CTX_new();
	bool ok = sha && EVP_DigestInit_ex(sha, EVP_sha1(), NULL);

	for (size_t i = 0; ok && i < nparts; i++) {
		uint32_t size = htole32(parts[i]->len);

		ok = EVP_DigestUpdate(sha, parts[i]->data, parts[i]->len) && EVP_DigestUpdate(sha, &size, sizeof(size));
	}
	ok = ok && EVP_DigestFinal_ex(sha, id, NULL);
	EVP_MD_CTX_free(sha);
	return ok || error_set(err, ERROR_LAB, "OpenSSL cannot compute SHA-1");
}

/* Some bootloaders put a blank between the two fields and some do not, so cut after a blank where possible. */
static size_t first_field_len(const char *cmdline, size_t len)
{
	if (len < ARGS_BYTES)
		return len;
	for (size_t cut = ARGS_BYTES - 1; cut > 0 && len - cut < EXTRA_ARGS_BYTES; cut--)
		if (cmdline[cut - 1] == ' ')
			return cut;
	return ARGS_BYTES - 1;
}

static bool put_early_header(const struct bootimg *image, struct buf *out, struct error *err)
{
	size_t len = strlen(image->cmdline), cut = first_field_len(image->cmdline, len);
	uint8_t id[ID_BYTES] = { 0 };

	if (!compute_id(image, id, err))
		return false;
	put32(out, image->kernel->len);
	put32(out, image->kernel_address);
	put32(out, image->ramdisk->len);
	put32(out, image->ramdisk->len ? image->ramdisk_address : 0);
	put64(out, 0); /* the second-stage loader's size and address */
	put32(out, image->tags_address);
	put32(out, image->page_bytes);
	put32(out, image->version);
	put32(out, 0); /* Android's version */
	put_zeros(out, NAME_BYTES);
	put_field(out, image->cmdline, cut, ARGS_BYTES);
	buf_add(out, id, sizeof(id));
	put_field(out, image->cmdline + cut, len - cut, EXTRA_ARGS_BYTES);
	if (image->version >= 1) {
		put32(out, 0); /* the recovery overlay's size and offset */
		put64(out, 0);
		put32(out, header_bytes[image->version]);
	}
	if (image->version == BOOTIMG_DTB_VERSION) {
		put32(out, image->dtb->len);
		put64(out, image->dtb_address);
	}
	return true;
}

static void put_late_header(const struct bootimg *image, struct buf *out)
{
	put32(out, image->kernel->len);
	put32(out, image->ramdisk->len);
	put32(out, 0); /* Android's version */
	put32(out, header_bytes[image->version]);
	put_zeros(out, 4 * sizeof(uint32_t));
	put32(out, image->version);
	put_field(out, image->cmdline, strlen(image->cmdline), ARGS_BYTES + EXTRA_ARGS_BYTES);
	if (image->version >= 4)
		put32(out, 0); /* the signature's size */
}

bool bootimg_write(const struct bootimg *image, struct buf *out, struct error *err)
{
	bool late = image->version >= BOOTIMG_VENDOR_VERSION;
	size_t page_bytes = late ? FIXED_PAGE_BYTES : image->page_bytes;
	/* Each field ends with a NUL. */
	size_t max_len = ARGS_BYTES + EXTRA_ARGS_BYTES - (late ? 1 : 2), len = strlen(image->cmdline);

	if (len > max_len)
		return error_set(err, ERROR_INPUT,
				 "the kernel's command line has %zu bytes, and a boot image holds %zu", len, max_len);
	buf_puts(out, "ANDROID!");
	if (late)
		put_late_header(image, out);
	else if (!put_early_header(image, out, err))
		return false;
	end_page(out, page_bytes);
	put_part(out, image->kernel, page_bytes);
	put_part(out, image->ramdisk, page_bytes);
	if (image->version == BOOTIMG_DTB_VERSION)
		put_part(out, image->dtb, page_bytes);
	return true;
}

void bootimg_write_vendor(const struct bootimg *image, struct buf *out)
{
	buf_puts(out, "VNDRBOOT");
	put32(out, image->version);
	put32(out, image->page_bytes);
	put32(out, image->kernel_address);
	put32(out, image->ramdisk_address);
	put32(out, 0); /* the vendor ramdisk's size */
	put_zeros(out, VENDOR_ARGS_BYTES);
	put32(out, image->tags_address);
	put_zeros(out, NAME_BYTES);
	put32(out, vendor_header_bytes[image->version]);
	put32(out, image->dtb->len);
	put64(out, image->dtb_address);
	if (image->version >= 4) {
		put64(out, 0); /* the ramdisk table's size and its number of entries */
		put32(out, RAMDISK_ENTRY_BYTES);
		put32(out, 0); /* the bootconfig's size */
	}
	end_page(out, image->page_bytes);
	put_part(out, image->dtb, image->page_bytes);
}

#include "daemon/kernels/download.h"

#include "base/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_S 60L
#define STALL_TIMEOUT_S 300L
#define MAX_REDIRECTS 10L
#define BLOCK_BYTES 65536

struct transfer {
	int fd;
	const char *path;
	EVP_MD_CTX *digest;
	const struct interrupt *interrupt;
	bool gave_up; /* err then says why */
	struct error *err;
};

static size_t take_piece(char *data, size_t size, size_t count, void *ctx)
{
	struct transfer *transfer = ctx;

	if (file_write_all(transfer->fd, data, count) && EVP_DigestUpdate(transfer->digest, data, count))
		return count;
	error_format_errno(transfer->err, ERROR_LAB, "cannot write %s", transfer->path);
	transfer->gave_up = true;
	return 0;
}

static int should_stop(void *ctx, curl_off_t total, curl_off_t done, curl_off_t to_send, curl_off_t sent)
{
	struct transfer *transfer = ctx;

	transfer->gave_up |= !interrupt_check(transfer->interrupt, transfer->err);
	return transfer->gave_up;
}

static bool receive(const char *url, struct transfer *transfer, struct error *err)
{
	char cause[CURL_ERROR_SIZE] = "";
	CURL *curl = curl_easy_init();

	if (!curl)
		return error_set(err, ERROR_LAB, "cannot start libcurl");
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,ftp,file");
	curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(curl, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "labfuzz");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_piece);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	CURLcode code = curl_easy_perform(curl);

	curl_easy_cleanup(curl);
	return !transfer->gave_up &&
	       (code == CURLE_OK || error_set(err, ERROR_LAB, "%s", cause[0] ? cause : curl_easy_strerror(code)));
}

static bool check_sum(EVP_MD_CTX *digest, const char *expected, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	unsigned char sum[EVP_MAX_MD_SIZE];
	unsigned len = 0;

	EVP_DigestFinal_ex(digest, sum, &len);
	for (unsigned i = 0; i < len; i++)
		buf_printf(&text, "%02x", sum[i]);
	return strcasecmp(buf_str(&text), expected) == 0 ||
	       error_set(err, ERROR_LAB, "its SHA-256 is %s, but lab.conf expects %s", buf_str(&text), expected);
}

bool download_file(const struct source_config *source, const char *path, const struct tool_site *site,
		   struct error *err)
{
	SCOPED(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	SCOPED(buf_free) struct buf shown = { 0 };

	if (fd < 0)
		return error_errno(err, ERROR_LAB, "cannot write %s", path);
	struct transfer transfer = { fd, path, EVP_MD_CTX_new(), &site->interrupt, .err = err };

	tool_note(site, "Downloading %s", source->url);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	bool ok = (transfer.digest && EVP_DigestInit_ex(transfer.digest, EVP_sha256(), NULL)) ||
		  error_set(err, ERROR_LAB, "OpenSSL has no SHA-256");

	ok = ok && receive(source->url, &transfer, err) && check_sum(transfer.digest, source->sha256, err);
	curl_global_cleanup();
	EVP_MD_CTX_free(transfer.digest);
	if (ok)
		return true;
	unlink(path);
	tool_add_redacted(&shown, source->url);
	return error_prefix(err, "%.200s", buf_str(&shown));
}

static void archive_freep(struct archive **archive)
{
	archive_free(*archive);
}

static bool refuse(struct archive *archive, struct error *err)
{
	const char *cause = archive_error_string(archive);

	return error_set(err, ERROR_LAB, "cannot unpack the download: %s", cause ? cause : "it is damaged");
}

static bool extract(struct archive *in, struct archive_entry *entry, struct archive *out, const char *dir,
		    struct error *err)
{
	const char *name = archive_entry_pathname(entry), *target = archive_entry_hardlink(entry);
	mode_t type = archive_entry_filetype(entry);

	if (!name || (!target && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK))
		return true;
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);
	SCOPED(freep) char *target_path = target ? xasprintf("%s/%s", dir, target) : NULL;

	archive_entry_copy_pathname(entry, path);
	if (target_path)
		archive_entry_copy_hardlink(entry, target_path);
	/* Or it could not be read or removed. */
	archive_entry_set_perm(entry, archive_entry_perm(entry) | (type == AE_IFDIR ? 0700 : 0600));
	return archive_read_extract2(in, entry, out) == ARCHIVE_OK || refuse(in, err);
}

bool download_unpack(const char *path, const char *dir, const struct interrupt *interrupt, struct error *err)
{
	SCOPED(archive_freep) struct archive *in = archive_read_new();
	SCOPED(archive_freep) struct archive *out = archive_write_disk_new();
	struct archive_entry *entry;
	int status;

	archive_read_support_filter_gzip(in);
	archive_read_support_filter_bzip2(in);
	archive_read_support_filter_xz(in);
	archive_read_support_filter_zstd(in);
	archive_read_support_format_tar(in);
	archive_read_support_format_cpio(in);
	archive_read_support_format_zip(in);
	archive_write_disk_set_options(out, ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
	if (!file_make_dirs(dir, 0755, err))
		return false;
	/* libarchive refuses a link anywhere in a path. */
	SCOPED(freep) char *real = realpath(dir, NULL);

	if (!real)
		return error_errno(err, ERROR_LAB, "%s", dir);
	if (archive_read_open_filename(in, path, BLOCK_BYTES) != ARCHIVE_OK)
		return refuse(in, err);
	/* A warning is about a name that is not ASCII. */
	while ((status = archive_read_next_header(in, &entry)) == ARCHIVE_OK || status == ARCHIVE_WARN)
		if (!interrupt_check(interrupt, err) || !extract(in, entry, out, real, err))
			return false;
	return status == ARCHIVE_EOF || refuse(in, err);
}

/*
 * System call descriptions, compiled from syzlang for one architecture.
 * Everything here is immutable plain data that lives until sys_free(); any thread may read it.
 */
#ifndef SYS_SYS_H
#define SYS_SYS_H

#include "base/arch.h"
#include "base/arena.h"
#include "base/buf.h"

enum dir { DIR_IN = 1, DIR_OUT = 2, DIR_INOUT = 3 };

enum type_kind {
	TYPE_INT,
	TYPE_CONST,
	TYPE_FLAGS,
	TYPE_LEN,
	TYPE_PROC,
	TYPE_RESOURCE,
	TYPE_VMA,
	TYPE_PTR,
	TYPE_BUFFER, /* strings, file names, array[int8] and void */
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
};

enum len_unit {
	LEN_ELEMENTS, /* len: elements of an array, bytes of anything else */
	LEN_BYTES,    /* bytesize, bytesizeN: bytes / divisor */
	LEN_BITS,     /* bitsize */
	LEN_OFFSET,   /* offsetof */
};

enum buffer_kind { BUFFER_BLOB, BUFFER_STRING, BUFFER_FILENAME };

/* The processor mode that a text[] buffer holds machine code for. text[target] is resolved when compiling. */
enum code_kind { CODE_NONE, CODE_X86_REAL, CODE_X86_16, CODE_X86_32, CODE_X86_64, CODE_ARM64, CODE_PPC64 };

/* fmt[]: the number lies in memory as "%020llu", "0x%016llx" or "%023llo", with no NUL. */
enum number_format { FORMAT_BINARY, FORMAT_DEC, FORMAT_HEX, FORMAT_OCT };

/* Starts at a sibling, "parent", an enclosing struct's name or "syscall"; then field names. */
struct path {
	const char *const *steps;
	size_t nsteps;
};

/* csum[]: the Internet checksum of a struct, taken with this field at 0. */
struct checksum {
	const char *over; /* "parent", or the name of an enclosing struct */
	/* The sum starts with the IPv4 or IPv6 pseudo-header, whose addresses are the packet's src_ip and dst_ip. */
	bool pseudo;
	uint8_t protocol;
};

enum condition_kind {
	CONDITION_NUMBER,
	CONDITION_VALUE, /* of the integer field at `path` */
	CONDITION_EQUAL,
	CONDITION_NOT_EQUAL,
	CONDITION_AND, /* & */
	CONDITION_OR,  /* || */
};

/* Holds where it is not 0. It nests at most 64 deep. */
struct condition {
	enum condition_kind kind;
	uint64_t number;
	struct path path;
	const struct condition *left, *right;
};

struct bytes {
	const uint8_t *data;
	size_t len;
};

struct resource {
	const char *name;
	unsigned id;		       /* its index in sys.resources */
	const struct resource *parent; /* NULL for a root such as fd */
	const uint64_t *values;	       /* special values, inherited ones first; never empty, [0] is the default */
	size_t nvalues;
	/* Calls that always give this resource or a kind of it: not inside a union or an optional pointer. */
	const struct syscall *const *makers;
	size_t nmakers;
};

/*
 * A struct member, union option or call argument. Padding is not a field.
 *
 * In a struct, offset counts from the end of the last variable-length field before this one,
 * or from the struct's start where there is none. For a bitfield it is the offset of the
 * storage unit (type->size bytes), whose bits from bit_offset up hold the value. A unit's other
 * bits may belong to other fields or, in a packed struct, lie past the struct's end.
 */
struct field {
	const char *name;
	const struct type *type;
	uint64_t offset;
	enum dir dir; /* from (in), (out) or (inout); 0 takes the enclosing direction */
	unsigned bit_offset;
	/*
	 * Of a union's option: it may be chosen only while this holds. One option can always be chosen.
	 * A path starts as that of a length would in the union's place: among the union's siblings.
	 */
	const struct condition *condition;
};

/* Types form cycles only through optional pointers, and through arrays that may be empty. */
struct type {
	enum type_kind kind;
	const char *name; /* a struct or union by its own name, a template's without arguments */
	uint64_t size;	  /* in bytes; 0 where varlen */
	uint64_t align;
	bool varlen;
	bool optional;
	bool big_endian;
	unsigned bit_len; /* of a bitfield, or 0 */
	/* With a format, size is that of the text (20, 18 or 23), and value_size that of the integer. */
	enum number_format format;
	unsigned value_size;
	const struct checksum *checksum; /* set on a TYPE_CONST of 0, two bytes long */
	union {
		struct {
			bool ranged;
			uint64_t min, max, step; /* inclusive; min may be negative, so use max - min */
		} integer;
		struct {
			uint64_t constant;
			const char *constant_name; /* NULL for a literal */
		};
		struct {
			const uint64_t *values;	  /* never empty */
			const char *const *names; /* of each value's constant; NULL for a literal */
			size_t nvalues;
			bool bitmask; /* the values share no bits, so they combine */
		} flags;
		struct {
			enum len_unit unit;
			unsigned divisor;
			/* Starts at a sibling, "parent", an enclosing struct's name or "syscall"; then field names. */
			const char *const *path;
			size_t npath;
		} len;
		struct {
			uint64_t start, per_worker;
		} proc;
		const struct resource *resource;
		struct {
			uint64_t min_pages, max_pages; /* both 0 for any */
		} vma;
		struct {
			const struct type *elem;
			enum dir dir;
		} ptr;
		struct {
			enum buffer_kind kind;
			bool no_zero; /* stringnoz */
			bool ranged;
			uint64_t min_len, max_len;
			const struct bytes *values; /* a string's choices, with their NUL and padding */
			size_t nvalues;
			enum code_kind code; /* of a blob */
			bool compressed;     /* a blob in zlib's format: compressed_image */
			const char *glob;    /* of a string that names a board's file: "PATTERN:-EXCLUDED:..." */
		} buffer;
		struct {
			const struct type *elem;
			bool ranged;
			uint64_t min_len, max_len;
		} array;
		/*
		 * A varlen struct ends tail_size bytes after its last variable-length field, and is
		 * then padded to a multiple of tail_align, which is 1 without align[]. A varlen union is as long as
		 * its option. Any other is as long as its longest, and unlike in C it is not padded.
		 */
		struct {
			const struct field *fields;
			size_t nfields;
			uint64_t tail_size, tail_align;
			/*
			 * The index of a struct's out_overlay field, or 0. From there on the fields are outputs, with
			 * offsets that start again at 0, and the struct is as long as its longer half.
			 */
			size_t overlay;
			uint64_t input_tail_size; /* as tail_size, for the half before the overlay */
			/*
			 * This varlen union stands for a struct's conditional field. Its options are value and void.
			 * It is no level in a path: a length inside it has the field's siblings.
			 */
			bool conditional;
		} group;
	};
};

struct syscall {
	const char *name;      /* "ioctl$FIONREAD" */
	const char *base_name; /* "ioctl" */
	unsigned id;	       /* its index in sys.calls */
	uint64_t number;       /* as the executor takes it: see WIRE_PSEUDO_BASE */
	const struct field *args;
	size_t nargs;
	const struct type *result;	      /* a TYPE_RESOURCE, or NULL */
	const struct resource *const *inputs; /* resources it cannot do without */
	size_t ninputs;
	const struct resource *const *outputs; /* resources it can give */
	size_t noutputs;
	unsigned timeout_ms, prog_timeout_ms; /* how much longer the call, and its whole program, may take */
	bool no_generate, no_minimize;
	bool ignore_return;  /* its result is no error code, such as a time */
	bool breaks_returns; /* the results of later calls mean nothing */
	bool remote_cover;   /* it sets off work in other tasks */
	/* Why it cannot run on any board (disabled, unknown pseudo-call, resource that nothing makes), or NULL. */
	const char *unrunnable;
};

struct sys_omission {
	const char *call;
	const char *lacks; /* a constant such as "__NR_open", or a name from another architecture's file */
};

/* Calls that the architecture lacks, or whose constants it lacks, are left out. */
struct sys {
	enum arch arch;
	const struct syscall *calls; /* in name order */
	size_t ncalls;
	const struct resource *resources;
	size_t nresources;
	const struct sys_omission *omissions; /* the calls left out, in name order */
	size_t nomissions;
};

/*
 * Compiles dir's *.txt with their *.txt.const files, or the built-in descriptions where dir is NULL, and beside them
 * the folder `extra` (optional). On failure err holds the first mistake, and diagnostics (optional) all of them, one
 * "file:line:column: text" a line.
 */
struct sys *sys_load(const char *dir, const char *extra, enum arch arch, struct buf *diagnostics, struct error *err);
/* Compiles one description from memory. consts is the text of a .const file, or NULL. */
struct sys *sys_compile(const char *name, const char *text, const char *consts, enum arch arch, struct error *err);
void sys_free(struct sys *sys);

static inline void sys_freep(struct sys **sys)
{
	sys_free(*sys);
}

const struct syscall *sys_find_call(const struct sys *sys, const char *name, size_t name_len);

static inline bool type_is_conditional(const struct type *type)
{
	return type->kind == TYPE_UNION && type->group.conditional;
}

/* Whether kind is ancestor, or descends from it. */
bool resource_is_a(const struct resource *kind, const struct resource *ancestor);

/* enabled has an entry for each call. Clears those that are unrunnable or whose inputs no enabled call makes. */
void sys_restrict(const struct sys *sys, bool *enabled);
/*
 * The same, with reasons: why_off has an entry for each call, NULL where it is on. The caller sets those that it
 * turns off itself. The calls that go off here get a reason that names the first cause, which lives in arena.
 */
void sys_restrict_why(const struct sys *sys, const char **why_off, struct arena *arena);

#endif

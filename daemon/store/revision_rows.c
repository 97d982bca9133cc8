#include "daemon/store/revision_rows.h"

#include "daemon/store/sql.h"

void store_put_revisions(struct store *store, const char *identity, const struct revision *revisions, size_t count)
{
	SCOPED(freep) struct statement *statements = xcalloc(count, sizeof(*statements));

	for (size_t i = 0; i < count; i++) {
		statements[i] = (struct statement){
			"DELETE FROM corpus WHERE build = ?1 AND hash = ?2",
			{ sql_text(identity), sql_integer((int64_t)revisions[i].hash) },
		};
		if (revisions[i].signal) {
			statements[i].sql = "UPDATE corpus SET signal = ?3 WHERE build = ?1 AND hash = ?2";
			statements[i].values[2] = sql_blob(revisions[i].signal, revisions[i].signal_len);
		}
	}
	store_write(store, statements, count);
}

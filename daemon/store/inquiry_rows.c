#include "daemon/store/sql.h"

const char inquiry_tables[] = "";

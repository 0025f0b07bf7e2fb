#include "parka/table.h"

namespace parka {

const char* Version() { return PARKA_VERSION; }

}  // namespace parka

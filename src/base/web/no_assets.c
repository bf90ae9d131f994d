/* Takes the place of the generated table in a build without the pages. */
#include "base/web/web.h"

const struct web_asset web_assets[] = {{0}};

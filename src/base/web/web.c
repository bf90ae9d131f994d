#include "base/web/web.h"

const struct web_asset *web_asset(const char *name)
{
    for (const struct web_asset *asset = web_assets; asset->name; asset++) {
        if (strcmp(asset->name, name) == 0)
            return asset;
    }
    return NULL;
}

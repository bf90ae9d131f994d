#include "client/feature.h"
#include "client/invite/door_commands.h"
#include "client/known/known_commands.h"
#include "client/pins/pin_commands.h"
#include "client/route/route_commands.h"

static const struct feature *const features[] = {
    &sandbox_feature, &shell_feature, &tunnel_feature, &agent_feature, &transfer_feature,
    &project_feature, &door_feature,  &invite_feature, &route_feature, &room_feature,
    &pins_feature,    &known_feature, &look_feature,
};

_Static_assert(COUNT(features) <= FEATURES_MAX, "a client has a slot for each feature");

const struct feature *feature_at(size_t index)
{
    return index < COUNT(features) ? features[index] : NULL;
}

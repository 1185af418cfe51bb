/* What a model's answer cost. */
#pragma once

#include "runner/providers/model.h"

/* Sets `cost` from the evidence's tokenUsage, at the config's prices or else the vendor's list prices. Sets none where
 * the list might give too little, as for a long prompt or a tier of service. */
void prices_set_cost(struct value *evidence, const struct model_call *call);

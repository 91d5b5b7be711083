// The whole public API.
#pragma once

#include "lamella/batch.h"
#include "lamella/build.h"
#include "lamella/convert.h"
#include "lamella/error.h"
#include "lamella/expression.h"
#include "lamella/options.h"
#include "lamella/report.h"
#include "lamella/row_selection.h"
#include "lamella/scan.h"
#include "lamella/source.h"
#include "lamella/text.h"
#include "lamella/type.h"
#include "lamella/version.h"
#include "lamella/write.h"

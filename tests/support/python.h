/* What the tests of CPython share. */
#pragma once

#include "tests/support/folded.h"
#include "tests/support/process.h"

#define SCENES "tests/fixtures/scenes.py"
#define DEBIAN_PYTHON "/usr/bin/python3"

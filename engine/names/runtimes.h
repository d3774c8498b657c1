#pragma once

/* If a mapped file's name gives away a runtime, how to make that runtime name its code. Or NULL. */
const char *runtime_remedy(const char *file_name);

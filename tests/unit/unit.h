/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* core/diagnostic.h has its own */

#include <glib.h>
#include <string.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

static inline void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        assert_string_equal(text ? text : "(null)", part);
}

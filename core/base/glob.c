#include "base/glob.h"

#include <string.h>

bool qd_glob_matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

char *qd_glob_next(char **rest) {
    char *name = *rest + strspn(*rest, " "), *at = name;
    bool quoted = false;
    for (int depth = 0; *at && (*at != ',' || quoted || depth > 0); at++) {
        quoted ^= *at == '\'';
        depth += quoted ? 0 : (*at == '[') - (*at == ']');
    }
    *rest = *at ? at + 1 : NULL;
    while (at > name && at[-1] == ' ')
        at--;
    *at = '\0';
    return name;
}

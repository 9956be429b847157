#include "date.h"

#include <ctype.h>
#include <time.h>

/* Moves on in the text only if it has that form. */
static bool take(const char **text, const char *form, struct tm *fields) {
    struct tm read = *fields;
    const char *rest = strptime(*text, form, &read);
    if (rest) {
        *text = rest;
        *fields = read;
    }
    return rest != NULL;
}

static double take_fraction(const char **text) {
    double digits = 0, scale = 1;
    if (**text == '.' || **text == ',')
        for (++*text; isdigit((unsigned char)**text) && scale < 1e15; scale *= 10)
            digits = 10 * digits + (*(*text)++ - '0');
    return digits / scale;
}

bool qd_read_date(const char *text, qd_date *date) {
    struct tm fields = {0};
    *date = (qd_date){0};
    if (!take(&text, "%Y-%m-%d", &fields) || fields.tm_year + 1900 < 1000)
        return false;
    if (take(&text, "T%H:%M", &fields) || take(&text, " %H:%M", &fields)) {
        if (take(&text, ":%S", &fields))
            date->fraction = take_fraction(&text);
        take(&text, "%z", &fields);
    }
    long offset = fields.tm_gmtoff;
    int day = fields.tm_mday; /* timegm() moves one that its month does not have */
    date->seconds = timegm(&fields) - offset;
    return *text == '\0' && fields.tm_mday == day;
}

qd_date_string qd_date_text(int64_t seconds) {
    qd_date_string date;
    struct tm fields;
    bool is_whole = gmtime_r(&(time_t){seconds}, &fields) &&
                    strftime(date.text, sizeof date.text, "%F %T", &fields) == sizeof date.text - 1;
    return is_whole ? date : (qd_date_string){""};
}
